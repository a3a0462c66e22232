import numpy as np
import pytest
from helpers import HALF_TURN, OBJECT, distance, sinogram, truth

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.phantoms import head


def solved(data, theta, **settings):
    return reconstruct(load_scan(data, theta=theta), tau=10, **settings)


@pytest.mark.parametrize(("columns", "center"), [(63, 31), (64, 31.5), (545, 272)])
@pytest.mark.parametrize("binning", [1, 2])
def test_a_centred_disc_is_symmetric(columns, center, binning):
    result = solved(
        sinogram(columns=columns, ellipses=[Ellipse(0.02, 0, 0, columns / 3, columns / 3)]), HALF_TURN, bin=binning
    )
    assert result.center == center
    assert distance(result.image[::-1, ::-1], result.image) < 1e-3


@pytest.mark.parametrize("turn", [180, 360])
@pytest.mark.parametrize("start", [0, 37, -100])
def test_off_centre_with_few_views_noise_and_an_air_level(start, turn):
    angles = start + np.arange(32) * turn / 32
    data = sinogram(angles, 128, 84.25, head(80)) + 0.3 + np.random.default_rng(0).normal(0, 0.01, (32, 128))
    assert solved(data, angles).center == pytest.approx(84.25, abs=0.25)


def test_all_views_are_used_whatever_angles_says():
    assert solved(sinogram(center=29.4), HALF_TURN, angles=3).center == pytest.approx(29.4, abs=0.1)


def test_an_object_wider_than_the_detector():
    angles = np.arange(180.0)
    data = sinogram(angles, 80, 43.3, [Ellipse(0.01, 3, 0, 60, 52), *OBJECT])
    assert solved(data, angles).center == pytest.approx(43.3, abs=0.25)


def test_a_full_turn_with_the_axis_near_the_edge_of_the_detector():
    angles = np.arange(0, 360, 2.0)
    result = solved(sinogram(angles, 44, 10.3), angles, size=64)
    assert result.center == pytest.approx(10.3, abs=0.25)
    assert distance(result.image, truth()) < 0.08


def test_a_short_arc_stops_and_names_the_option():
    angles = np.arange(30.0)
    with pytest.raises(CtridgeError, match="`center`"):
        solved(sinogram(angles, center=30), angles)


def test_a_tilted_axis_is_fitted_over_the_rows_that_hold_the_object():
    rows = [sinogram(center=30 + 3 * row / 20) * (row > 4) for row in range(21)]
    data = np.stack(rows, axis=1) + np.random.default_rng(0).normal(0, 0.003, (90, 21, 64))
    for row in (5, 20):
        result = solved(data, HALF_TURN, slices=row)
        assert result.center == pytest.approx(30 + 3 * row / 20, abs=0.1)
        assert distance(result.image, truth()) < 0.08


def test_a_stated_tilt(report):
    np.save("scan.npy", np.stack([sinogram()] * 3, axis=1))
    assert report("reconstruct scan.npy --range 0 180 --no-check --center 30:33 --slices 2 --tau 10")["center"] == 33


def test_an_object_in_only_a_few_rows_is_found():
    data = np.random.default_rng(0).normal(0, 0.003, (90, 100, 64))
    data[:, 12:15] += sinogram(center=35)[:, None]
    assert solved(data, HALF_TURN, slices=13).center == pytest.approx(35, abs=0.1)


def test_a_hot_pixel_does_not_move_the_center():
    data = sinogram(center=33)
    data[10, 20] = 100
    assert solved(data, HALF_TURN).center == pytest.approx(33, abs=0.25)


@pytest.mark.parametrize("noise", [0, 0.003])
def test_scattered_beads_in_twelve_views_give_their_center(noise):
    generator, angles = np.random.default_rng(0), np.arange(12) * 15.0
    beads = [Ellipse(0.2, *generator.uniform(-35, 35, 2), 1, 1) for _ in range(30)]
    values = generator.normal(sinogram(angles, 128, 66.4, beads), noise)
    assert reconstruct(load_scan(values, theta=angles), "fbp").center == pytest.approx(66.4, abs=0.25)


@pytest.mark.parametrize("center", [6.3, 20.3, 55.3, 150.7])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_an_axis_near_the_detectors_edge_is_found_on_a_full_turn(center, noise):
    angles = np.arange(360.0)
    values = np.random.default_rng(0).normal(sinogram(angles, 170, center, head(256)), noise)
    assert reconstruct(load_scan(values, theta=angles, signal="attenuation"), "fbp").center == pytest.approx(
        center, abs=0.25
    )
