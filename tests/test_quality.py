import numpy as np
import pytest
from helpers import radius, truth
from scipy.ndimage import gaussian_filter

from ctridge.quality.appearance import Gauge
from ctridge.quality.metrics import reference_scores


def test_psnr_takes_the_range_of_the_reference_as_its_peak():
    reference = 5 + 100 * truth() / truth().max()
    scores = reference_scores(reference + 1, reference)
    assert (scores["rmse"], scores["psnr"]) == pytest.approx((1, 40), abs=1e-3)
    assert reference_scores(reference, reference) == {"rmse": 0, "psnr": None, "ssim": pytest.approx(1)}


DISC = np.float32(np.clip(40.5 - radius(128), 0, 1))
NOISE = np.random.default_rng(0).standard_normal(DISC.shape, np.float32)


def test_noise_is_the_deviation_over_the_edge_height():
    assert Gauge(DISC).measure(DISC + 0.05 * NOISE)[0] == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize("sigma", [2, 4])
def test_sharpness_is_the_peak_slope_of_a_gaussian_edge(sigma):
    assert Gauge(DISC).measure(gaussian_filter(DISC, sigma))[1] == pytest.approx(
        1 / (sigma * (2 * np.pi) ** 0.5), rel=0.1
    )


def test_noise_does_not_pass_for_sharpness():
    gauge, blurred = Gauge(DISC), gaussian_filter(DISC, 2)
    assert gauge.measure(blurred + 0.2 * NOISE)[1] == pytest.approx(gauge.measure(blurred)[1], rel=0.15)


def test_darkening_wins_nothing():
    gauge, image = Gauge(DISC), DISC + 0.05 * NOISE
    assert gauge.measure(0.01 * image + 0.002) == pytest.approx(gauge.measure(image), rel=1e-3)


def test_a_blank_image_has_no_noise_or_sharpness():
    assert Gauge(0 * DISC).measure(0 * DISC) == (None, None)


def test_the_edges_of_a_small_object_do_not_count_as_noise():
    small = np.float32(np.clip(5.5 - radius(128), 0, 1))
    assert Gauge(small).measure(small)[0] is None


@pytest.mark.parametrize("size", [7, 64, 71, 195])
def test_ssim_is_that_of_scikit_image(size):
    from skimage.metrics import structural_similarity

    reference = truth(size) + np.eye(size, dtype=np.float32) / 50
    image = np.random.default_rng(0).normal(reference, 0.003).astype(np.float32)
    expected = structural_similarity(reference.astype(float), image.astype(float), data_range=np.ptp(reference))
    assert reference_scores(image, reference)["ssim"] == pytest.approx(expected, abs=1e-4)
