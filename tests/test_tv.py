import numpy as np
import pytest
from helpers import distance, make_beam, scan_of, sinogram
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from ctridge import Projector, denoise, load_scan, reconstruct
from ctridge.geometry import Stack
from ctridge.simulate.ellipses import project_ellipses
from ctridge.simulate.phantoms import head
from ctridge.solvers.tv import Descent, TotalVariation


def differences(*shape, links=None):
    """A matrix for each neighbour. One that is outside the image is the pixel itself."""
    index = np.arange(np.prod(shape)).reshape(shape)
    eye, found = sparse.eye_array(index.size, format="csr"), []
    for axis, length in enumerate(shape):
        for step in (1, -1):
            near = index.take(np.clip(np.arange(length) + step, 0, length - 1), axis).ravel()
            found.append(eye[near] - eye)
            if axis == 0 and links is not None:
                factors = np.append(links, 0) if step > 0 else np.append(0, links)
                found[-1] = sparse.diags_array(factors.repeat(index[0].size)) @ found[-1]
    return found


def excess_over_convex_solver(image, X, y, tau, non_negative, weights=1.0, links=None):
    cp = pytest.importorskip("cvxpy")
    beta = cp.Variable(image.size)
    tv = cp.sum(cp.norm(cp.vstack([D @ beta for D in differences(*image.shape, links=links)]), axis=0)) / 2**0.5
    objective = cp.sum_squares(cp.multiply(np.sqrt(weights).ravel(), X @ beta - y.ravel())) + tau * tv
    least = cp.Problem(cp.Minimize(objective), [beta >= 0] * non_negative).solve(solver="CLARABEL")
    beta.value = image.ravel().astype(float)
    return objective.value / least - 1


def solve(geometry, y, tau, threads=None, weights=None):
    return Descent(TotalVariation(Projector(geometry, threads)), np.float32(y), 0, weights).run(tau, 1e-3, 1000)


def uneven_weights(generator, shape):
    """Over three decades, with holes, a dead column and a lost view."""
    weights = np.float32(10 ** generator.uniform(-2, 1, shape) * (generator.random(shape) > 0.05))
    weights[..., shape[-1] // 2] = weights[shape[0] // 2] = 0
    return weights


@pytest.mark.parametrize("source", [None, 50])
@pytest.mark.parametrize("tau", [0.02, 0.3, 5])
def test_the_objective_is_that_of_a_convex_solver(tau, source):
    geometry = make_beam(28, np.arange(0, 360, 19.0), 45, source_distance=source)
    y = np.random.default_rng(0).normal(project_ellipses(head(28), geometry), 0.03)
    found = solve(geometry, y, tau)
    assert found.converged
    assert found.values.min() >= 0
    assert -1e-5 < excess_over_convex_solver(found.values, Projector(geometry).matrix(), y, tau, True) < 5e-3


@pytest.mark.parametrize("source", [None, 50])
def test_so_it_is_with_weights(source):
    geometry, generator = make_beam(20, np.arange(0, 360, 19.0), 31, source_distance=source), np.random.default_rng(0)
    y, weights = generator.normal(project_ellipses(head(20), geometry), 0.03), uneven_weights(generator, (19, 31))
    found, X = solve(geometry, y, 0.3, weights=weights), Projector(geometry).matrix()
    assert found.converged
    assert -1e-5 < excess_over_convex_solver(found.values, X, y, 0.3, True, weights) < 1e-2


def test_and_across_slices_of_any_center_and_grid():
    angles, generator, links = np.arange(0, 180, 20.0), np.random.default_rng(0), np.float32([1, 0.4, 0])
    planes = [make_beam(size, angles, 17, center) for size, center in ((10, 8), (10, 8.3), (12, 8.6), (12, 8.9))]
    y = np.stack([generator.normal(project_ellipses(head(10), plane), 0.05) for plane in planes], 1, dtype="f4")
    projector, weights = Projector(Stack.of(planes)), generator.choice(np.float32([0, 0.5, 1, 2]), y.shape)
    found = Descent(TotalVariation(projector), y, 0, weights, links).run(0.3, 1e-4, 1000).values
    assert -1e-5 < excess_over_convex_solver(found, projector.matrix(), y, 0.3, True, weights, links) < 5e-3


@pytest.mark.parametrize("weight", [0.05, 0.3, 3])
def test_so_is_that_of_the_filter(weight):
    noisy = np.random.default_rng(0).normal(np.tri(17, 30) - 5, 0.2)
    assert excess_over_convex_solver(denoise(noisy, tv=weight), sparse.eye_array(510), noisy, 2 * weight, False) < 5e-3


@settings(max_examples=40)
@given(
    size=st.integers(1, 60),
    views=st.integers(1, 80),
    arc=st.sampled_from([10, 90, 180, 360, 720]),
    source=st.sampled_from([None, 0.51, 0.75, 3]),
    tau=st.sampled_from([0, 1e-4, 0.1, 10, 1e15]),
    seed=st.integers(0, 99),
)
def test_the_steps_are_stable_in_any_geometry(size, views, arc, source, tau, seed):
    generator = np.random.default_rng(seed)
    angles, center = np.sort(generator.uniform(0, arc, views)), generator.uniform(0.2, 0.8) * 2 * size
    geometry = make_beam(size, angles, 2 * size + 1, center, source and source * size)
    projector = Projector(geometry)
    y = projector.forward(generator.uniform(0.9, 1.1, (size, size)))
    assert np.linalg.norm(projector.forward(solve(geometry, y, tau).values) - y) <= 0.2 * np.linalg.norm(y) + min(
        tau, 10
    )
    weights = uneven_weights(generator, y.shape)
    image = Descent(TotalVariation(projector), y, 0, weights).run(tau, 0, 60).values
    assert np.linalg.norm((projector.forward(image) - y)[weights > 1]) <= np.linalg.norm(y) + min(tau, 10)


def test_a_mirrored_scan_gives_the_mirrored_image():
    noisy = np.random.default_rng(0).normal(sinogram(), 0.02)
    one, other = (reconstruct(scan_of(values), "tv", 0.3).image for values in (noisy, noisy[:, ::-1]))
    assert distance(one, other[::-1, ::-1]) < 1e-4


def test_threads_change_nothing():
    geometry = make_beam(480, np.arange(0, 180, 12), 480)
    y = project_ellipses(head(480), geometry)
    np.testing.assert_array_equal(solve(geometry, y, 0.5, 1).values, solve(geometry, y, 0.5, 3).values)


def test_a_solve_that_hits_its_limit_says_so(run):
    assert "hit its limit of 7 steps" in run("reconstruct --method tv --tau 1 --max-iterations 7").stderr


def test_tv_is_far_better_than_ridge_on_the_sample():
    assert reconstruct(load_scan(), "tv").psnr > reconstruct(load_scan(), "ridge").psnr + 5
