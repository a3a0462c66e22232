import numpy as np
import pytest
from helpers import FULL_TURN, HALF_TURN, distance, radius, scan_of, sinogram, truth
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import next_fast_len
from skimage.transform import iradon

from ctridge import ParallelBeam, reconstruct
from ctridge.geometry.spacing import view_spacing
from ctridge.methods.fbp import FILTERS
from ctridge.projection.gridding import Gridding
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.phantoms import head

NOISY = np.random.default_rng(0).normal(sinogram(columns=65), 0.02)


def fbp(values, angles=HALF_TURN, source=None, center=None, **options):
    scan = scan_of(values, angles, source, **{"center": center} if center else {})
    return reconstruct(scan, "fbp", **options).image


@pytest.mark.parametrize("name", FILTERS)
def test_each_filter_is_that_of_scikit_image(name):
    inside = radius(65) < 28
    assert distance(fbp(NOISY, filter=name)[inside], iradon(NOISY.T, HALF_TURN, filter_name=name)[inside]) < 0.02


def test_a_lower_cutoff_removes_noise_and_keeps_the_mean():
    sharp, smooth = (fbp(NOISY, filter="hann", cutoff=cutoff) for cutoff in (1, 0.4))
    assert smooth[:8].std() < 0.6 * sharp[:8].std()
    assert smooth.sum() == pytest.approx(sharp.sum(), rel=0.01)


def test_the_corners_beyond_the_detector_are_empty():
    assert abs(fbp(sinogram())[radius(64) > 33].mean()) < 1e-4


@pytest.mark.parametrize(
    "angles",
    [
        FULL_TURN,
        np.arange(0, 361, 2.0),
        np.arange(0, 226, 1.5),  # Half a turn and the fan.
        np.arange(-100, 200, 2.0),
        np.arange(0, 500, 3.0),
    ],
)
@pytest.mark.parametrize("source", [None, 90])
def test_a_line_counts_once_however_often_it_is_measured(angles, source):
    image, inside = fbp(sinogram(angles, 72, source=source), angles, source, size=64), radius(64) < 30
    assert distance(image[inside], truth()[inside]) < 0.07


@pytest.mark.parametrize("source", [None, 120])
def test_a_full_turn_with_the_axis_near_the_detectors_edge(source):
    angles = np.arange(0, 360, 1.5)
    image = fbp(sinogram(angles, 44, 8.3, source=source), angles, source, 8.3, size=64)
    assert distance(image[radius(64) < 30], truth()[radius(64) < 30]) < 0.08


def test_an_object_wider_than_the_detector_has_no_bright_rim():
    image = fbp(sinogram(ellipses=[Ellipse(0.02, 0, 0, 42, 42)]))
    np.testing.assert_allclose(image[radius(64) < 30], 0.02, rtol=0.03)


def test_a_missing_wedge_is_not_given_to_the_views_at_its_edges():
    np.testing.assert_allclose(np.rad2deg(view_spacing(np.r_[0:60:2, 100:130:2.0], 180)), 2)
    np.testing.assert_allclose(view_spacing(np.r_[0:90:0.5, 90:180:9.0], 180).sum(), np.pi)
    np.testing.assert_allclose(np.rad2deg(view_spacing(np.array([0, 0, 60, 120, 180.0]), 180)), [20, 20, 60, 60, 20])


@given(st.integers(20, 90), st.integers(1, 9), st.integers(0, 99))
def test_gridding_is_the_sum_of_the_views_interpolated_exactly(size, views, seed):
    generator, columns = np.random.default_rng(seed), 2 * size + seed % 2
    angles = generator.choice([0, 90, 180, -90, 45, *generator.uniform(-400, 400, 9)], views)
    geometry = ParallelBeam(size, angles, columns, columns / 2 + generator.uniform(-3, 3))
    values = generator.standard_normal(geometry.sinogram_shape, np.float32)
    length, (cos, sin) = next_fast_len(columns, real=True), geometry.directions()
    down, across = np.indices((size, size)).reshape(2, -1, 1) - (size - 1) / 2
    lands, frequencies = across * cos - down * sin + geometry.center, np.fft.fftfreq(length)
    spectra = np.fft.fft(values, length) * np.sinc(frequencies) ** 2 / length
    expected = (np.exp(2j * np.pi * lands[..., None] * frequencies) * spectra).sum(axis=(1, 2)).real
    assert distance(Gridding(geometry, 1)(values).ravel(), expected) < 5e-3


def test_many_views_give_the_image_of_scikit_image_too():
    angles = np.arange(300) * 0.6
    values = sinogram(angles, 201, ellipses=head(190))
    assert (
        distance(
            fbp(values, angles, filter="hann")[radius(201) < 98],
            iradon(values.T, angles, filter_name="hann")[radius(201) < 98],
        )
        < 5e-3
    )
