"""The check of a scan's description against its data, and the default method."""

import re

import imageio.v3 as iio
import numpy as np
import pytest
from clean_scans import clean_scan
from helpers import FULL_TURN, HALF_TURN, distance, radius, scan_of, sinogram, truth

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.simulate.ellipses import Ellipse


def noisy(lines):
    return lines + np.random.default_rng(0).normal(0, 0.004, lines.shape)


@pytest.mark.parametrize(
    ("lines", "stated", "named"),
    [
        (sinogram(FULL_TURN), "--range 0 180", "--range 0 360"),
        (sinogram(), "--range 0 360", "--range 0 180"),
        (sinogram(np.arange(100) * 2.1), "--range 0 180", "--range 0 2[01]"),
        (sinogram(np.arange(160) * 4.5), "--range 0 360", "--range 0 720"),
        (sinogram(center=35), "--range 0 180 --center 31.5", "--center auto"),
        (np.exp(-2 * sinogram()), "--range 0 180 --signal attenuation --center 31.5", "--signal intensity"),
        (sinogram(FULL_TURN, source=90), "--range 0 360", "--fan"),
        (sinogram(FULL_TURN, source=90), "--range 0 360 --center 31.5", "--fan"),
        (sinogram(-FULL_TURN, source=90), "--range 0 360 --fan 45 90 --pixel-size 1", "--clockwise"),
        (sinogram(FULL_TURN, source=140), "--range 0 360 --fan 15 30 --pixel-size 0.5", r"--fan 3\d\S* [67]\d"),
    ],
)
def test_a_wrong_description_stops_and_its_advice_gives_the_right_image(run, report, lines, stated, named):
    np.save("scan.npy", noisy(lines))
    said = run("reconstruct scan.npy --tau 3", stated, status=1).stderr
    assert re.search(named, said)
    run("reconstruct scan.npy --tau 3 --no-check", stated)
    advice = re.search(r"(--[a-z][^,(]*)", said.splitlines()[-1])[1]
    record = report("reconstruct scan.npy --tau 3 -o out.npy", stated, advice)
    scale = 2 if "signal" in named else 1
    assert distance(np.load("out.npy") * (record["pixel_size"] or 1), scale * truth()) < 0.12
    assert record["misfit"] < 0.03


def test_golden_angles_that_are_stated_as_even():
    with pytest.raises(CtridgeError, match=r"137\.5.*`theta`|137\.5.*\n.*`theta`"):
        reconstruct(load_scan(noisy(sinogram(np.arange(90) * 137.50776 % 360)), angle_range=(0, 360)), "fbp")


def test_parallel_beam_that_is_stated_as_a_fan():
    with pytest.raises(CtridgeError, match="Leave out `fan`"):
        reconstruct(scan_of(noisy(sinogram(FULL_TURN)), FULL_TURN, source=80), "fbp")


def test_data_that_fit_nothing_get_a_warning_that_describes_the_residual():
    shifts = np.random.default_rng(0).normal(0, 1.5, 90)
    jittery = np.vstack(
        [sinogram([angle], center=31.5 + shift) for angle, shift in zip(HALF_TURN, shifts, strict=True)]
    )
    [warning] = reconstruct(scan_of(jittery), "fbp").warnings
    assert float(re.search(r"shifted by about (\S+) columns", warning)[1]) == pytest.approx(1.5, rel=0.35)
    [warning] = reconstruct(scan_of(sinogram() + 0.9 * np.sin(np.arange(64) / 5) ** 2), "fbp").warnings
    assert "uneven light" in warning


def test_info_shows_the_misfit_and_its_residual_also_of_a_wrong_description(report):
    np.save("scan.npy", noisy(sinogram()))
    right, wrong = (report(f"info scan.npy --range 0 180 --center {at} -o {at}.png") for at in (31.5, 36))
    assert right["misfit"] < 0.02 < 0.1 < wrong["misfit"]
    assert (right["unsettled"], "--center auto" in wrong["unsettled"]) == (None, True)
    colour = [np.ptp(iio.imread(f"{at}.png")[150:600, 850:1200, :3].astype(int), axis=2).mean() for at in (31.5, 36)]
    assert colour[1] > 10


@pytest.mark.parametrize("seed", range(32))
def test_a_clean_scan_is_neither_stopped_nor_changed(seed):
    """benchmarks/flaws.py runs many more."""
    scan, _ = clean_scan(seed, most_views=300)
    result = reconstruct(scan, "fbp", slices=0)
    plain = reconstruct(scan, "fbp", slices=0, size=result.size, no_correct="all", no_check=True)
    assert distance(result.image, plain.image) < 0.01
    assert all("no views over" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("angles", "options", "method"),
    [
        (np.arange(200) * 0.9, "", "tv"),
        (np.arange(240) * 0.75, "", "fbp"),
        (np.arange(240) * 0.75, "--angles 60", "tv"),
        (np.arange(240) * 0.6, "--method auto", "tv"),
        *((HALF_TURN, words, "ridge") for words in ("--tau 5", "--sigma 1", "--tol 1e-3", "--projector matrix")),
    ],
)
def test_the_default_method(run, report, angles, options, method):
    np.savez("scan.npz", data=noisy(sinogram(angles)), theta=angles)
    record = report("reconstruct scan.npz --center 31.5 -o out.npy", options)
    assert record["method"] == method
    if method != "ridge":
        settings = "--method tv" if method == "tv" else "--method fbp --cutoff auto"
        run("reconstruct scan.npz --center 31.5 -o same.npy", options, settings)
        np.testing.assert_array_equal(np.load("out.npy"), np.load("same.npy"))


def test_the_default_says_what_it_chose_and_keeps_negative_values(run):
    np.save("scan.npy", sinogram(ellipses=[Ellipse(0.02, 10, 0, 8, 8), Ellipse(-0.02, -10, 4, 8, 8)]))
    said = run("reconstruct scan.npy --range 0 180 --center 31.5 --signal attenuation --air none -o out.npy").stderr
    assert re.search("Chose --method fbp .* --method kernel", said)
    assert np.load("out.npy").min() < -0.018
    assert "only to" in run("reconstruct --method auto --tau 3", status=2).stderr


@pytest.mark.parametrize("photons", [2000, 100_000])
@pytest.mark.parametrize("views", [64, 1000])
def test_the_default_gives_true_values(views, photons):
    rods = [Ellipse(value, x, y, 10, 10) for value, x, y in [(0.012, -30, 5), (-0.005, 5, 30), (0.02, 22, -20)]]
    angles, random = np.arange(views) * 180 / views, np.random.default_rng(0)
    means = photons * np.exp(-sinogram(angles, 128, ellipses=[Ellipse(0.01, 0, 0, 56, 52), *rods]))
    scans = (load_scan(random.poisson(means), flats=photons, theta=angles) for _ in range(4))
    image = np.mean([reconstruct(scan).image for scan in scans], axis=0)
    for rod in rods:
        inside = truth(128, [Ellipse(1, rod.x, rod.y, 7, 7)]) > 0.99
        assert image[inside].mean() == pytest.approx(0.01 + rod.value, rel=0.03)


def test_ridge_says_what_it_takes_from_a_large_feature():
    result = reconstruct(scan_of(sinogram(columns=128, ellipses=[Ellipse(0.02, 0, 0, 20, 20)])), tau=400)
    assert 1 - result.image[radius(128) < 10].mean() / 0.02 == pytest.approx(result.value_loss, abs=0.02)
    assert result.value_loss > 0.05


@pytest.mark.parametrize("source", [None, 150])
def test_the_default_size_of_a_half_acquisition_holds_the_object(source):
    result = reconstruct(scan_of(sinogram(FULL_TURN, 36, 5.5, source=source), FULL_TURN, source, center=5.5), "fbp")
    assert result.size == 60
    assert distance(result.image, truth(60)) < 0.1


def test_ridge_gives_a_disc_that_just_fits_the_detector_its_value():
    image = reconstruct(scan_of(sinogram(ellipses=[Ellipse(0.02, 0, 0, 31.7, 31.7)])), tau=5).image
    assert image[radius(64) < 29].mean() == pytest.approx(0.02, rel=0.015)


def test_a_fan_over_only_a_half_turn_is_warned_of():
    [warning] = reconstruct(scan_of(sinogram(source=90), source=90), "fbp").warnings
    assert "over 219°" in warning


def test_at_a_very_low_dose_the_default_smooths_less_than_tv(run, report):
    lines = sinogram(np.arange(40) * 4.5, 128, ellipses=[Ellipse(0.004, 0, 0, 56, 50), Ellipse(0.003, 20, 0, 12, 12)])
    np.save("scan.npy", lines + np.random.default_rng(0).normal(0, 0.15, lines.shape))
    words = "reconstruct scan.npy --range 0 180 --center 63.5 --signal attenuation --air none"
    assert report(words)["tau"] < report(words, "--method tv")["tau"]
    assert "true values" in run(words).stderr
