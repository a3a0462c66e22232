"""Scans that state no angles, and fan scans."""

import numpy as np
import pytest
from helpers import FULL_TURN, distance, image_of, sinogram, truth
from scipy import sparse

from ctridge import CtridgeError, FanBeam, Projector, load_scan, reconstruct

FAN = {"fan": (100, 100), "pixel_size": 1}


def noisy(data):
    return data + np.random.default_rng(0).normal(0, 0.002, data.shape)


@pytest.mark.parametrize("endpoint", [False, True])
@pytest.mark.parametrize(("turn", "source"), [(180, None), (360, None), (360, 100)])
def test_a_half_or_full_turn_is_recognised(turn, source, endpoint):
    angles, geometry = np.linspace(0, turn, 90, endpoint=endpoint), FAN if source else {}
    data = noisy(sinogram(angles, center=33.2, source=source))
    assert distance(image_of(data, **geometry), image_of(data, theta=angles, **geometry)) < 1e-3


@pytest.mark.parametrize("endpoint", [False, True])
@pytest.mark.parametrize(("views", "noise"), [(600, 0), (400, 0.005), (181, 0.02)])
def test_a_full_turn_is_recognised_through_noise(report, views, noise, endpoint):
    angles = np.linspace(0, 360, views, endpoint=endpoint)
    np.save("scan.npy", sinogram(angles) + np.random.default_rng(0).normal(0, noise, (views, 64)))
    assert report("info scan.npy")["angle_stop"] == pytest.approx(angles[-1])


@pytest.mark.parametrize("arc", [90, 150, 170, 200, 270, 330, 350, 540, 720])
def test_any_other_arc_stops_and_names_the_option(arc):
    with pytest.raises(CtridgeError, match="`angle_range="):
        image_of(noisy(sinogram(np.linspace(0, arc, 120, endpoint=False), center=33.2)))


@pytest.mark.parametrize("angles", [FULL_TURN, np.arange(0, 225, 2.0), np.arange(32) * 11.25])
def test_the_center_of_a_fan(angles):
    result = reconstruct(load_scan(noisy(sinogram(angles, center=34.25, source=100)), theta=angles, **FAN), tau=3)
    assert result.center == pytest.approx(34.25, abs=0.25)
    assert distance(result.image, truth()) < 0.15


def test_a_fan_that_turns_the_other_way():
    data = noisy(sinogram(-FULL_TURN, source=100))
    with pytest.raises(CtridgeError, match="`clockwise=True`"):
        image_of(data, theta=FULL_TURN, **FAN)
    assert distance(image_of(data, theta=FULL_TURN, clockwise=True, **FAN), truth()) < 0.07


@pytest.mark.parametrize("theta", [FULL_TURN, None])
def test_a_fan_taken_for_parallel_beam_stops(theta):
    with pytest.raises(CtridgeError, match="`fan"):
        image_of(sinogram(FULL_TURN, source=70), theta=theta)


@pytest.mark.parametrize("binning", [1, 2])
def test_a_fan_is_in_the_unit_of_its_pixel_at_the_axis(binning):
    scan = load_scan(sinogram(FULL_TURN, source=150), theta=FULL_TURN, fan=(30, 75), pixel_size=0.5)
    result = reconstruct(scan, tau=15, bin=binning)
    expected = truth().reshape(64 // binning, binning, -1, binning).mean(axis=(1, 3)) / 0.2
    assert result.pixel_size == pytest.approx(0.2 * binning)
    assert distance(result.image, expected) < 0.08


@pytest.mark.parametrize(
    ("description", "named"),
    [
        ({"fan": (100, 200)}, "`pixel_size`"),
        ({"fan": (200, 100), "pixel_size": 1}, "behind"),
        ({**FAN, "footprint": "linear"}, "joseph"),
    ],
)
def test_a_fan_that_makes_no_sense(description, named):
    with pytest.raises(CtridgeError, match=named):
        image_of(sinogram(FULL_TURN, source=100), theta=FULL_TURN, **description)


def test_several_rows_of_a_fan_may_be_cone_beam():
    data = np.stack([sinogram(FULL_TURN, source=100)] * 3, axis=1)
    with pytest.raises(CtridgeError, match="cone beam"):
        image_of(data, theta=FULL_TURN, **FAN)
    assert image_of(data, theta=FULL_TURN, slices=slice(0, 3), **FAN).shape == (3, 64, 64)


@pytest.mark.parametrize("image", ["", "truth.npy"])
def test_fan_beam_through_every_command(run, report, image):
    np.save("truth.npy", truth())
    run(f"simulate {image} --size 64 --angles 120 --fan 60 110 --photons 1e6 -o fan.h5")
    assert report("info fan.h5")["geometry"] == "fan"
    free, stored = (report(f"reconstruct fan.h5 --tau 10 --projector {form}") for form in ("matrix-free", "matrix"))
    assert free["psnr"] > 28
    assert stored["psnr"] == pytest.approx(free["psnr"], abs=0.05)
    assert report("reconstruct fan.h5 --tau 10 --pixel-size 0.1")["psnr"] == pytest.approx(free["psnr"], abs=0.05)
    assert report("sweep fan.h5 --angles 40")["psnr"] > 22


def test_the_matrix_of_a_fan(run):
    run("matrix --size 12 --angles 4 --fan 20 50 -o X.npz")
    assert (sparse.load_npz("X.npz") != Projector(FanBeam(12, [0, 90, 180, 270], 17, 50)).matrix()).nnz == 0
