"""What must hold whichever method is chosen."""

import json

import numpy as np
import pytest
import tifffile
from helpers import HALF_TURN, distance, radius, scan_of, sinogram, truth

from ctridge import reconstruct
from ctridge.simulate.ellipses import Ellipse

WEAK = {"ridge": {"tau": 1}, "kernel": {"tau": 1}, "tv": {"tau": 0.01}, "learned": {}, "fbp": {}}
each_method = pytest.mark.parametrize("method", WEAK)


@each_method
@pytest.mark.parametrize(("views", "factor", "source"), [(30, 1, None), (180, 2, None), (30, 2, 150), (180, 1, 150)])
def test_a_disc_has_its_attenuation_in_the_stated_unit(method, views, factor, source):
    angles = np.arange(views) * (360 if source else 180) / views
    values = sinogram(angles, 96, ellipses=[Ellipse(0.02 * 0.5, 3, -2, 30, 30)], source=source)
    scan = scan_of(values, angles, source and source * 0.5, pixel_size=0.5)
    image = reconstruct(scan, method, bin=factor, **WEAK[method]).image
    assert image[radius(96 // factor) < 20 / factor].mean() == pytest.approx(0.02, rel=0.02)


@each_method
@pytest.mark.parametrize(
    "angles",
    [
        np.r_[0:60:0.5, 60:180:3.0],
        np.r_[HALF_TURN, [40.0] * 30],
        np.arange(120) * 111.246 % 360,
        np.random.default_rng(0).uniform(0, 180, 150),
    ],
)
def test_uneven_views_make_no_direction_brighter(method, angles):
    image = reconstruct(scan_of(sinogram(angles), angles), method, **WEAK[method]).image
    assert distance(image[radius(64) < 30], truth()[radius(64) < 30]) < 0.09


@each_method
def test_a_missing_wedge_throws_no_streaks_from_its_edges(method):
    angles = np.arange(0, 120, 1.0)
    image = reconstruct(scan_of(sinogram(angles), angles), method).image
    assert distance(image, truth()) < 0.55
    assert image.max() < 1.2 * truth().max()


@each_method
@pytest.mark.parametrize("sigma", [None, "auto"])
def test_an_empty_slice_is_zero_and_the_others_finish(method, sigma):
    stack = np.stack([0 * sinogram(), sinogram(), 0 * sinogram()], axis=1)
    result = reconstruct(scan_of(stack), method, sigma=sigma)
    assert not result.image[::2].any()
    assert distance(result.image[1], truth()) < 0.15
    empty = reconstruct(scan_of(stack[:, 0]), method, sigma=sigma)
    assert not empty.image.any()
    assert empty.converged


@each_method
@pytest.mark.parametrize("columns", [1, 2, 5])
def test_a_tiny_problem_is_finite(method, columns):
    image = reconstruct(scan_of(np.ones((4, columns)), [0, 45, 90, 135]), method, size=columns).image
    assert 0 < image.mean() < 2


@each_method
def test_the_command_stores_the_settings_that_make_the_image_again(run, report, method):
    record = report(f"reconstruct --method {method} -o first.tif")
    with tifffile.TiffFile("first.tif") as file:
        stored = json.loads(file.pages[0].description)
    names = [name for name in ("method", "tau", "kernel", "length_scale", "filter", "cutoff") if stored.get(name)]
    assert all(record[name] == stored[name] for name in names)
    run("reconstruct -o again.tif", *(f"--{name.replace('_', '-')} {stored[name]}" for name in names))
    assert distance(tifffile.imread("again.tif"), tifffile.imread("first.tif")) < 1e-3


@pytest.mark.parametrize(
    "words",
    [
        "reconstruct --method fbp --tau 1",
        "reconstruct --method fbp --tau auto",
        "reconstruct --method fbp --max-iterations 5",
        "reconstruct --filter hann",
        "reconstruct --method tv --cutoff 0.5",
        "reconstruct --method tv --kernel matern",
        "reconstruct --method tv --projector matrix",
        "reconstruct --length-scale 3",
        "reconstruct --method kernel --kernel identity --length-scale 3",
        "reconstruct --method fbp --cutoff 0",
        "reconstruct --angles 16,32",
        "sweep --method tv --sigmas 1,2",
        "sweep --method fbp",
        "sweep --angles 16,32 --taus 1,2",
        "sweep --angles 16,32 --center 130,137",
        "sweep --angles 16,x",
        "compare --tau 1",
    ],
)
def test_an_option_that_does_not_apply_is_wrong_usage(run, words):
    assert "Error" in run(words, status=2).stderr
