import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from ctridge import CtridgeError, ParallelBeam, Projector, omp_regression

FORMS = [np.asarray, sparse.csr_array, sparse.csc_matrix, aslinearoperator]
each_form = pytest.mark.parametrize("form", FORMS)


def afresh(X, y, T):
    solutions, active, residual = np.zeros((X.shape[1], T)), [], y
    for t in range(T):
        scores = np.abs(X.T @ residual)
        scores[active] = -1
        active.append(scores.argmax())
        solutions[active, t] = np.linalg.lstsq(X[:, active], y)[0]
        residual = y - X @ solutions[:, t]
    return solutions


@given(st.integers(1, 40), st.integers(1, 200), st.sampled_from(FORMS), st.integers(0, 99))
def test_each_step_is_least_squares_on_the_most_correlated_columns(samples, features, form, seed):
    generator = np.random.default_rng(seed)
    X, y = (
        generator.standard_normal((samples, features)) * generator.uniform(0.1, 9, features),
        generator.standard_normal(samples),
    )
    T = min(samples, features)
    np.testing.assert_allclose(omp_regression(form(X), y, T), afresh(X, y, T), atol=1e-8)


@each_form
def test_the_path_is_that_of_scikit_learn(form):
    linear_model, generator = pytest.importorskip("sklearn.linear_model"), np.random.default_rng(0)
    X, y = generator.standard_normal((300, 900)), generator.standard_normal(300)
    X /= np.linalg.norm(X, axis=0)
    expected = linear_model.orthogonal_mp(X, y, n_nonzero_coefs=220, return_path=True)
    np.testing.assert_allclose(omp_regression(form(X), y, 220), expected, atol=1e-8, rtol=0)


def test_ones_against_sevens_give_the_known_pixels_and_errors():
    digits = pytest.importorskip("sklearn.datasets").load_digits()
    from sklearn.model_selection import train_test_split

    kept = np.isin(digits.target, [1, 7])
    X, tested, y, known = train_test_split(
        digits.data[kept], np.where(digits.target[kept] == 1, 1, -1), test_size=0.33, random_state=0
    )
    solutions = omp_regression(X, y, 10)
    assert np.argsort(-np.count_nonzero(solutions, axis=1))[:6].tolist() == [19, 3, 29, 18, 60, 20]
    assert ((tested @ solutions >= 0) != (known[:, None] > 0)).sum(axis=0).tolist() == [69, 6, 5, 2, 1, 1, 1, 0, 1, 1]


@each_form
def test_zero_and_repeated_columns_and_steps_past_the_rank(form):
    generator = np.random.default_rng(0)
    base, y = generator.standard_normal((20, 3)), generator.standard_normal(20)
    X = np.hstack([np.zeros((20, 2)), base, base, base @ generator.standard_normal((3, 30))])
    solutions = omp_regression(form(X), y, 38)
    assert np.count_nonzero(solutions, axis=0).tolist() == [1, 2] + [3] * 36
    np.testing.assert_allclose(X @ solutions[:, -1], base @ np.linalg.lstsq(base, y)[0])


@each_form
@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
def test_an_exact_fit_stays(form, scale):
    X = np.random.default_rng(0).standard_normal((30, 12))
    solutions = omp_regression(form(X), scale * X[:, [3, 8]].sum(axis=1), 12)
    np.testing.assert_allclose(solutions[:, 1:].T, [scale * np.isin(range(12), [3, 8])] * 11, rtol=1e-10)


@pytest.mark.parametrize(
    ("X", "y", "T"),
    [
        (np.eye(3), np.ones(3), 4),
        (np.eye(3), np.ones(3), 0),
        (np.eye(3), np.ones(2), 1),
        (np.ones(3), np.ones(3), 1),
        (np.eye(3), [1j, 0, 0], 1),
        (np.eye(3), [1, np.inf, 0], 1),
        (np.diag([1, np.nan, 1]), np.ones(3), 1),
    ],
)
def test_bad_arguments_are_refused(X, y, T):
    with pytest.raises(CtridgeError):
        omp_regression(X, y, T)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("center", ["", "--center 90"])
def test_forty_beads_come_back_from_twelve_views(run, seed, center):
    generator, beads = np.random.default_rng(seed), np.zeros((128, 128))
    beads.flat[generator.choice(beads.size, 40, replace=False)] = generator.uniform(0.5, 1.5, 40)
    np.save("beads.npy", Projector(ParallelBeam(128, np.arange(12) * 15, 181)).forward(beads))
    run(f"reconstruct beads.npy --range 0 180 {center} --size 128 --method omp --nonzeros 60 -o out.npy")
    np.testing.assert_allclose(np.load("out.npy"), beads, atol=1e-4)


def test_the_method_needs_a_possible_count_and_takes_no_tau(run):
    assert "needs --nonzeros" in run("reconstruct --method omp", status=2).stderr
    run("reconstruct --method omp --nonzeros 5 --tau 1", status=2)
    run("reconstruct --nonzeros 5", status=2)
    assert "less than half" in run("reconstruct --method omp --nonzeros 5").stderr
    run("simulate --size 4 --rows 2 -o tiny.h5")
    assert "the image has 16" in run("reconstruct tiny.h5 --method omp --nonzeros 17", status=1).stderr
    run("reconstruct tiny.h5 --method omp --nonzeros 3 -o three.npy")
    assert np.count_nonzero(np.load("three.npy"), axis=(1, 2)).tolist() == [3, 3]
