import numpy as np
import pytest
from helpers import distance, sinogram
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator

from ctridge import CtridgeError, ParallelBeam, Projector, construct_X, load_scan, reconstruct
from ctridge.regression.ridge import augment, ridge_path, solve_augmented


def dense_ridge(X, y, tau):
    X = X.astype(float)
    return np.linalg.solve(X.T @ X + tau * np.eye(X.shape[1]), X.T @ y)


@pytest.mark.parametrize("form", ["matrix", "matrix-free"])
@pytest.mark.parametrize("tau", [1, 10, 1000])
def test_reconstruct_equals_the_normal_equations(tau, form):
    angles, generator = np.arange(0, 180, 9.0), np.random.default_rng(0)
    X = construct_X(20, angles).toarray()
    y = X @ generator.random(400) + generator.normal(0, 0.3, len(X))
    np.save("y_20.npy", y)
    np.save("alphas_20.npy", angles)
    scan, expected = load_scan("y_20.npy"), dense_ridge(X, y, tau).reshape(20, 20)
    assert distance(reconstruct(scan, tau=tau, projector=form).image, expected) < 2e-3
    assert distance(reconstruct(scan, tau=tau, projector=form, tol=1e-8).image, expected) < 1e-5


@given(
    st.integers(1, 30), st.integers(1, 30), st.lists(st.floats(0.5, 1e4), min_size=1, max_size=5), st.integers(0, 99)
)
def test_the_shared_pass_equals_the_normal_equations(samples, features, taus, seed):
    generator = np.random.default_rng(seed)
    X, y = generator.standard_normal((samples, features), np.float32), generator.standard_normal(samples, np.float32)
    found = dict(ridge_path(aslinearoperator(X), y, taus, 1e-7, [500] * len(taus)))
    for index, tau in enumerate(taus):
        assert found[index].converged
        assert distance(found[index].values, dense_ridge(X, y, tau)) < 1e-4


def test_the_shared_pass_stops_where_scipy_does():
    angles = np.arange(0, 180, 6.0)
    X, y = Projector(ParallelBeam(64, angles, 64)).operator(), sinogram(angles).ravel()
    taus = [1.0, 10.0, 1000.0]
    for index, shared in ridge_path(X, y, taus, 1e-5, [1000] * 3):
        alone = solve_augmented(augment(X, taus[index]), y, 1e-5, 1000)
        assert abs(shared.iterations - alone.iterations) <= 1 + 0.1 * alone.iterations
        assert distance(shared.values, alone.values) < 1e-3


def test_the_shared_pass_predicts_without_forming_the_solution():
    generator = np.random.default_rng(0)
    X, new, y = (generator.standard_normal(shape, np.float32) for shape in ((20, 12), (3, 12), 20))
    [(_, found)] = ridge_path(aslinearoperator(X), y, [2.0], 1e-7, [100], observe=aslinearoperator(new))
    assert distance(found.values, new @ dense_ridge(X, y, 2)) < 1e-4


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_any_scale_gives_the_same_image_and_tau(scale):
    plain, scaled = (
        reconstruct(load_scan(sinogram() * factor, angle_range=(0, 180)), "ridge") for factor in (1, scale)
    )
    assert scaled.tau == plain.tau
    assert distance(np.float64(scaled.image) / scale, plain.image) < 1e-3


@pytest.mark.parametrize("tau", [0, 5, "auto"])
def test_an_empty_slice_gives_zeros(tau):
    assert not reconstruct(load_scan(np.zeros((20, 16)), angle_range=(0, 180)), tau=tau).image.any()


def test_a_problem_that_converges_in_one_step():
    X, y = aslinearoperator(np.float32([[2]])), np.float32([6])
    assert solve_augmented(X, y, 1e-5, 10).values == pytest.approx([3])
    assert [one.values[0] for _, one in ridge_path(X, y, [0, 4], 1e-5, [10, 10])] == pytest.approx([3, 1.5])


def test_tau_zero_stops_at_200_steps_and_says_so():
    result = reconstruct(load_scan(), tau=0)
    assert (result.iterations, result.converged) == (200, False)


@pytest.mark.parametrize(
    "settings",
    [{"tau": -1}, {"tau": np.nan}, {"tau": "big"}, {"sigma": -1}, {"method": "magic"}, {"size": 10**6}, {"angles": 0}],
)
def test_python_refuses(settings):
    with pytest.raises(CtridgeError):
        reconstruct(load_scan(), **settings)
