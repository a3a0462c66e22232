import numpy as np
import pytest
from helpers import HALF_TURN, distance, make_beam, scan_of, sinogram, truth
from hypothesis import given, settings
from hypothesis import strategies as st

from ctridge import ConeBeam, Projector, reconstruct
from ctridge.quality.ray_weights import ray_weights
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.noise import count_photons
from ctridge.solvers.slice import Slice

DENSE = [Ellipse(0.07, 0, 0, 28, 28), Ellipse(0.04, 9, 3, 6, 6), Ellipse(-0.05, -12, -14, 5, 3)]


def counted(photons, seed=0):
    return -np.log(np.maximum(count_photons(sinogram(ellipses=DENSE)[:, None], photons, seed)[:, 0], 0.5) / photons)


def weights_of(values, repairs=None):
    return ray_weights(Slice(Projector(make_beam(64, HALF_TURN, 64)), np.float32(values), repairs))


def test_weights_follow_the_counts():
    exact = sinogram(ellipses=DENSE)
    variances = np.exp(exact) / 1000 + 0.07**2  # Poisson's, and one pixel of the material.
    expected = (np.average(variances, weights=exact) / variances) ** 0.75
    assert np.percentile(np.abs(np.log(weights_of(counted(1000)) / expected)), 95) < 0.25


@pytest.mark.parametrize("noise", [0, 0.01, 0.3])
def test_weights_do_no_harm_where_all_rays_have_the_same_noise(noise):
    scan, true = scan_of(np.random.default_rng(0).normal(sinogram(ellipses=DENSE), noise)), truth(ellipses=DENSE)
    plain, weighed = (reconstruct(scan, "tv", weights=weights, no_check=True).image for weights in ("none", "auto"))
    assert distance(weighed, true) < 1.02 * distance(plain, true)


def test_a_row_has_the_same_weights_in_any_slab():
    rows = np.float32([counted(500), 0 * counted(500), counted(5000)])
    weights = ray_weights(Slice(Projector(ConeBeam(64, HALF_TURN, 64, 3, 1000)), rows.swapaxes(0, 1)))
    np.testing.assert_allclose(weights.swapaxes(0, 1), [weights_of(rows[0]), 1 + rows[1], weights_of(rows[2])], 1e-5)


@settings(max_examples=30)
@given(st.integers(1, 30), st.integers(1, 40), st.sampled_from([0, 1e-30, 1, -5, 1e30]), st.integers(0, 99))
def test_any_data_have_finite_positive_weights(views, columns, scale, seed):
    values = np.float32(scale * np.random.default_rng(seed).exponential(np.linspace(0, 1, columns), (views, columns)))
    weights = ray_weights(Slice(Projector(make_beam(8, np.arange(views), columns)), values))
    assert weights is None or (np.isfinite(weights).all() and weights.min() > 0)


@pytest.mark.parametrize("method", ["tv", "kernel"])
def test_weights_give_a_better_image_of_a_dense_object(method):
    scan, true = scan_of(counted(500)), truth(ellipses=DENSE)
    plain, weighed = (reconstruct(scan, method, weights=weights, no_check=True).image for weights in ("none", None))
    assert distance(weighed, true) < 0.97 * distance(plain, true)


@pytest.mark.parametrize(("method", "tau"), [("tv", 0.03), ("kernel", 3)])
def test_a_repaired_ray_weighs_nothing(method, tau):
    values = sinogram()
    whole = reconstruct(scan_of(values), method, tau, no_check=True).image
    for view in range(0, 90, 3):
        values[view, view // 2 : view // 2 + 10] = np.nan
    plain, weighed = (
        reconstruct(scan_of(values), method, tau, weights=weights, no_check=True) for weights in ("none", "auto")
    )
    assert weighed.corrections["repaired"] == 300
    assert distance(weighed.image, whole) < 0.4 * distance(plain.image, whole)


def test_the_option_reaches_the_default_method_and_not_ridge(report, run):
    assert report("reconstruct --weights none")["weights"] == "none"
    assert "only to kernel or tv" in run("reconstruct --method ridge --weights none", status=2).stderr
