from contextlib import suppress

import numpy as np
import pytest
from helpers import distance, make_beam, scan_of, sinogram
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from scipy.spatial.distance import cdist

from ctridge import CtridgeError, Projector, kernel_ridge, load_scan, reconstruct
from ctridge.solvers.kernel import KernelRidge
from ctridge.solvers.slice import Slice

FORMS = [np.asarray, sparse.csr_array, aslinearoperator]


def primal(H, y, tau):
    return np.linalg.solve(H.T @ H + tau * np.eye(H.shape[1]), H.T @ y)


def problem(samples, features, seed=0):
    generator = np.random.default_rng(seed)
    return generator.standard_normal((samples, features)), generator.standard_normal(samples)


@given(st.integers(1, 25), st.integers(1, 25), st.floats(1e-3, 1e3), st.sampled_from(FORMS))
def test_the_dual_fit_is_the_primal_one_with_more_features_than_samples_or_fewer(samples, features, tau, form):
    H, y = problem(samples, features)
    K = H @ H.T
    np.testing.assert_allclose(K @ kernel_ridge(form(K), y, tau), H @ primal(H, y, tau), atol=1e-7)


def test_a_new_point_is_predicted_by_the_kernel_alone():
    def features(x):
        return np.stack([np.ones_like(x), 2**0.5 * x, x**2], axis=1)

    known, new = np.linspace(-1, 1, 12), np.array([-3, 0.123, 2])
    alpha = kernel_ridge((1 + np.outer(known, known)) ** 2, np.sin(3 * known), 0.1)
    expected = features(new) @ primal(features(known), np.sin(3 * known), 0.1)
    np.testing.assert_allclose((1 + np.outer(new, known)) ** 2 @ alpha, expected)


def test_features_rebuilt_from_the_eigenvectors_give_the_same_fit():
    points, y = problem(30, 2)
    K = np.exp(-(cdist(points, points) ** 2))
    values, vectors = np.linalg.eigh(K)
    H = vectors * np.sqrt(np.maximum(values, 0))
    np.testing.assert_allclose(K @ kernel_ridge(K, y, 0.3), H @ primal(H, y, 0.3), atol=1e-9)


@pytest.mark.parametrize("form", [*FORMS, np.float32])
def test_a_singular_kernel_at_tau_zero_gives_least_squares(form):
    H, y = problem(20, 4)
    K = H @ H.T
    alpha = kernel_ridge(form(K), y, 0)
    np.testing.assert_allclose(K @ alpha, H @ np.linalg.lstsq(H, y)[0], atol=1e-5)
    np.testing.assert_allclose(alpha, np.linalg.pinv(K, rcond=1e-10) @ y, atol=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_several_targets_and_zero_ones(form):
    H, y = problem(8, 20)
    alpha = kernel_ridge(form(H @ H.T), np.stack([y, 0 * y], axis=1), 2)
    np.testing.assert_allclose(alpha, np.linalg.solve(H @ H.T + 2 * np.eye(8), y)[:, None] * [1, 0], atol=1e-10)


@pytest.mark.parametrize(
    ("K", "y", "tau"),
    [(np.eye(3), [1, 2], 1), (np.eye(2), [1, np.nan], 1), (np.eye(2), [1, 2], -1), ([[1, 2], [0, 1]], [1, 2], 1)],
)
def test_bad_arguments_are_refused(K, y, tau):
    with pytest.raises(CtridgeError):
        kernel_ridge(K, y, tau)


@pytest.mark.parametrize("source", [None, 60])
@pytest.mark.parametrize(
    ("kernel", "covariance"), [("matern", lambda r: np.exp(-r)), ("gaussian", lambda r: np.exp(-r * r / 2))]
)
def test_the_method_is_the_dense_formula(kernel, covariance, source):
    angles, noise = np.arange(0, 360, 25.0), np.random.default_rng(0).normal(0, 0.01, (15, 24))
    projector = Projector(make_beam(24, angles, 24, source_distance=source))
    X = projector.matrix().toarray().astype(float)
    pixels = np.indices((24, 24)).reshape(2, -1).T
    y, C = X @ (0.02 * (np.hypot(*(pixels - 10).T) < 6)) + noise.ravel(), covariance(cdist(pixels, pixels) / 3)
    expected = C @ X.T @ np.linalg.solve(X @ C @ X.T + 5 * np.eye(len(X)), y)
    scan = scan_of(y.reshape(15, 24), angles, source)
    found = reconstruct(scan, "kernel", 5, kernel=kernel, length_scale=3, tol=1e-5, weights="none")
    assert distance(found.image.ravel(), expected) < 1e-3
    weights = np.random.default_rng(1).choice(np.float32([0, 0.1, 1, 5]), len(X))
    expected = np.linalg.solve(C @ X.T @ (weights[:, None] * X) + 5 * np.eye(len(C)), C @ X.T @ (weights * y))
    one = Slice(projector, np.float32(y).reshape(15, 24), weights.reshape(15, 24))
    assert distance(KernelRidge(projector, kernel, 3).solve(one, 5, 1e-5, 999)[0].values.ravel(), expected) < 1e-3


@pytest.mark.parametrize("tau", [10, 100, 1e4])
def test_the_identity_kernel_is_ridge(tau):
    scan = load_scan()
    assert distance(reconstruct(scan, "kernel", tau, kernel="identity").image, reconstruct(scan, tau=tau).image) < 1e-3


@pytest.mark.parametrize("options", [{"tau": 0}, {"tau": 1e15}, {"length_scale": 1000}, {"length_scale": 0.01}])
@pytest.mark.parametrize("kernel", ["matern", "gaussian"])
def test_extreme_settings_stay_bounded(kernel, options):
    noisy = sinogram() + np.random.default_rng(0).normal(0, 0.01, (90, 64))
    assert np.abs(reconstruct(scan_of(noisy), "kernel", kernel=kernel, **options).image).max() < 0.3


@pytest.mark.parametrize("form", FORMS)
def test_an_ill_conditioned_kernel_is_solved_or_refused_but_never_wrong(form):
    points, y = np.linspace(0, 1, 200), np.random.default_rng(0).standard_normal(200)
    K = np.exp(-(np.subtract.outer(points, points) ** 2) / 0.02)
    assert distance((K + 1e-6 * np.eye(200)) @ kernel_ridge(form(K), y, 1e-6), y) < 1e-6
    with suppress(CtridgeError):
        assert distance((K + 1e-9 * np.eye(200)) @ kernel_ridge(form(K), y, 1e-9), y) < 1e-4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-25, 1e-8, 1e8, 1e25])
@pytest.mark.parametrize(("gain", "tau"), [(1, 0.1), (1e-9, 1e-10), (1e6, 1e5), (1, 0)])
def test_an_iterated_solution_scales_with_y(dtype, scale, gain, tau):
    H, y = problem(40, 80)
    K = gain * H @ H.T
    expected = np.linalg.solve(K + tau * np.eye(40), y)
    operator, scaled = aslinearoperator(K.astype(dtype)), (scale * y).astype(dtype)
    assert distance(kernel_ridge(operator, scaled, tau).astype(float) / scale, expected) < 3e-3

    def close(alpha):
        return distance(alpha.astype(float) / scale, expected) < 1e-2

    if gain >= 1:
        assert close(kernel_ridge(operator, scaled, tau, stop=close, start=(scale * expected / 2).astype(dtype)))
