from dataclasses import replace
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import FULL_TURN, HALF_TURN, OBJECT, counts, distance, make_beam, scan_of, stack, truth, write_exchange
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, ndimage
from simulated_physics import KEV, PIXEL, WAVELENGTH, even_parts, fringed_balls, fringed_rods, slice_of_balls

from ctridge import CtridgeError, load_scan, reconstruct, uncertainty
from ctridge.corrections.pipeline import Pipeline
from ctridge.corrections.table import NAMES
from ctridge.facts import Calibration
from ctridge.outputs.volume_file import VolumeFile

BEAM = {"energy": KEV, "distance": 15, "pixel_size": PIXEL}
WORDS = f"--energy {KEV} --distance 15 --pixel-size {PIXEL}"
FAINT = [one._replace(value=one.value / 4) for one in OBJECT]


@cache
def balls():
    return fringed_balls(HALF_TURN, 0.01, 200, 10, width=64)


def balls_scan(values=None):
    values = np.random.default_rng(0).poisson(5000 * balls()) if values is None else values
    return load_scan(values, theta=HALF_TURN, flats=5000, **BEAM | {"distance": 10})


def retrieved(lines, ratio, rows=None):
    """By the filter alone."""
    scan = scan_of(lines, np.arange(len(lines)), **BEAM)
    return Pipeline(Calibration(scan, NAMES, "attenuation"), {"paganin": ratio})(rows or range(scan.rows)).values


@pytest.mark.parametrize("method", [None, "fbp"])
def test_fresnel_fringes_become_the_true_attenuation(method):
    result, true = reconstruct(balls_scan(), method, slices=32, paganin=200), slice_of_balls(32, 0.01, 64) / PIXEL
    assert (result.corrections, result.warnings) == ({"paganin": 200}, ())
    assert result.image[even_parts(true)].mean() == pytest.approx(true[even_parts(true)].mean(), rel=0.03)
    # A fringe would overshoot the values that lie around it.
    beyond = np.maximum(result.image - ndimage.maximum_filter(true, 7), ndimage.minimum_filter(true, 7) - result.image)
    assert beyond.max() < 0.1 * true.max()


def test_without_the_option_the_check_names_it():
    result = reconstruct(balls_scan(), "fbp", slices=32)
    assert result.image.min() < -0.01 / PIXEL
    assert ["--paganin" in warning for warning in result.warnings] == [True]
    assert not reconstruct(balls_scan(), "fbp", slices=32, no_check=True).warnings


def test_a_zinger_is_still_removed_before_it_is_spread():
    values = 5000 * balls()
    values[40, 32, 3] *= 1.8
    clean, hit = (reconstruct(balls_scan(one), "fbp", slices=32, paganin=200) for one in (5000 * balls(), values))
    assert (clean.corrections.get("zingers"), hit.corrections["zingers"]) == (None, 1)
    assert distance(hit.image, clean.image) < 1e-3


@pytest.mark.parametrize(("kind", "rows"), [("fan", 1), ("cone", 9)])
def test_a_magnified_scan_takes_its_distance_from_the_geometry(kind, rows):
    to_axis, to_detector = 12.0, 60.0  # The fringes are those of a plane wave after 12 · 48 / 60 mm.
    seen = fringed_rods(FAINT, make_beam(64, FULL_TURN, 64, None, to_axis / PIXEL), 400, 9.6)
    stated = {kind: (to_axis, to_detector), "pixel_size": 5 * PIXEL, "energy": KEV, "axes": "view,row,column"}
    scan = load_scan(np.repeat(1e4 * seen[:, None], rows, axis=1), theta=FULL_TURN, flats=1e4, **stated)
    image, true = reconstruct(scan, "fbp", slices="middle", paganin=400).image, truth(64, FAINT) / PIXEL
    assert image[even_parts(true)].mean() == pytest.approx(true[even_parts(true)].mean(), rel=0.03)
    assert distance(image, true) < 0.15


@pytest.mark.parametrize("rows", [1, 64])
def test_it_agrees_with_algotom(rows):
    """Their filter is on the logarithm unless told, and its window is right only without padding."""
    from algotom.prep.filtering import fresnel_filter

    view = balls()[0] if rows > 1 else balls()[0, 32:33]
    theirs = fresnel_filter(view, np.pi * WAVELENGTH * 15 * 100 / PIXEL**2, 1 + (rows > 1), pad=0, apply_log=False)
    assert distance(retrieved(-np.log(np.stack([view] * 2)), 100)[0], -np.log(theirs)) < 1e-3


@settings(max_examples=20)
@given(st.integers(2, 70), st.integers(24, 40), st.floats(1, 3000), st.data())
def test_any_rows_are_those_of_the_whole_mirrored_view(rows, columns, ratio, data):
    lines = np.random.default_rng(rows).uniform(0, 1, (2, rows, columns)) + (np.arange(rows) > rows / 2)[:, None]
    start = data.draw(st.integers(0, rows - 1))
    some, whole = range(start, data.draw(st.integers(start + 1, rows))), retrieved(lines, ratio)
    np.testing.assert_allclose(retrieved(lines, ratio, some), whole[:, some], atol=1e-5)
    squares = (fft.fftfreq(2 * rows, PIXEL)[:, None] ** 2 + fft.fftfreq(2 * columns, PIXEL) ** 2) * np.pi * WAVELENGTH
    mirrored = np.pad(np.exp(-lines), [(0, 0), (0, rows), (0, columns)], "symmetric")
    exact = fft.ifft2(fft.fft2(mirrored) / (1 + 15 * ratio * squares)).real[:, :rows, :columns]
    np.testing.assert_allclose(np.exp(-whole), exact, atol=3e-3)


def test_rows_that_are_time_steps_are_filtered_apart():
    scan = replace(scan_of(stack(3), **BEAM), separate_rows=True)
    alone = reconstruct(scan_of(stack(3)[:, 0], **BEAM), "fbp", paganin=300).image
    assert distance(reconstruct(scan, "fbp", paganin=300).image[0], alone) < 1e-5


@pytest.mark.parametrize("options", ["", "--bin 2 --tilt 2 --drop-views 5", "--cone 9 24 --center 31.5"])
def test_a_volume_has_no_seams_and_corrects_each_row_once(run, report, monkeypatch, options):
    data, flats, darks = counts(stack(1) * np.random.default_rng(0).uniform(0.5, 1, (1, 40, 1)), 40)
    data[3, 20, 30] = 0
    write_exchange("scan.h5", data, flats, darks)
    words = f"reconstruct scan.h5 {WORDS} {options} --paganin 100 --beam-hardening 0.1 --method fbp --no-check"
    run(words, "--slices 20 -o one.npy")
    monkeypatch.setattr("ctridge.volume.two_passes._VALUES_AT_ONCE", 20_000)
    read, plain = [], Pipeline.read
    monkeypatch.setattr(Pipeline, "read", lambda one, rows: read.extend([] if one.before else rows) or plain(one, rows))
    made = report(words, "-o all.npy")["corrections"]
    assert (made["paganin"], made["beam_hardening"], made["repaired"]) == (100, 0.1, 1)
    assert distance(np.load("all.npy")[10 if "bin" in options else 20], np.load("one.npy")) < 1e-4
    assert len(read) < 5 * 40  # Calibration's too. Each slab alone would take 21 rows or more.
    assert not list(Path().glob("*.partial"))


def test_stopped_work_is_resumed_with_both_corrections(run, monkeypatch):
    write_exchange("scan.h5", *counts(stack(12) - 0.1 * stack(12) ** 2, 12))
    words, write = f"reconstruct scan.h5 {WORDS} --paganin 2 --beam-hardening auto --method fbp", VolumeFile.write
    said = run(words, "-o whole.npy").stderr
    assert "Retrieved the phase with δ/β = 2 at 20 keV and 15 mm" in said and "Corrected beam hardening" in said

    def failing(volume, first, slices):
        if first > 5:
            raise OSError
        write(volume, first, slices)

    with monkeypatch.context() as patch:
        patch.setattr(VolumeFile, "write", failing)
        run(words, "-o out.npy", status=1)
    assert "Resuming" in run(words, "-o out.npy --resume").stderr
    assert distance(np.load("out.npy"), np.load("whole.npy")) < 1e-5


def test_the_smoothed_noise_passes_the_check_and_is_measured():
    seen = fringed_rods(FAINT, make_beam(64, HALF_TURN, 64), 1000, 15)
    draws = np.random.default_rng(0).poisson(100 * seen, (6, *seen.shape))
    scans = [load_scan(one, theta=HALF_TURN, flats=100, center=31.5, air="none", **BEAM) for one in draws]
    images = [reconstruct(scan, "fbp", paganin=1000, no_check=True).image for scan in scans]
    found = uncertainty(scans[0], method="fbp", paganin=1000)
    assert not found.result.warnings
    assert np.mean(found.std**2) ** 0.5 == pytest.approx(np.var(images, axis=0, ddof=1).mean() ** 0.5, rel=0.15)


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({}, "give `energy=KEV` and `distance=MM` and `pixel_size=MM`"),
        (BEAM | {"distance": 0}, "give `distance=MM`\\."),
        (BEAM | {"distance": None, "fan": (9, 9)}, "give `distance=MM`\\."),
        (BEAM | {"pixel_size": 2e-6}, "would spread each ray over .* columns.*\n.*`pixel_size=2e-06`"),
    ],
)
def test_what_is_missing_or_absurd_is_named(stated, words):
    with pytest.raises(CtridgeError, match=words):
        reconstruct(scan_of(stack(1), **stated), paganin=100)


def test_a_filter_that_does_nothing_is_warned_of():
    result = reconstruct(scan_of(stack(1), **BEAM | {"pixel_size": 2}), "fbp", paganin=100)
    assert "changes almost nothing" in result.warnings[0]


def test_its_rows_count_against_the_memory(run):
    write_exchange("scan.h5", *counts(stack(4), 4))
    said = run(f"reconstruct scan.h5 {WORDS} --paganin 1000 --memory 200MB", status=1).stderr
    assert "a lower --paganin, which reaches 31 rows" in said  # 7 · √(λ·z·δ/β / 4π) / pixel


def with_settings(path, **settings):
    with h5py.File(path, "a") as file:
        for name, (value, unit) in settings.items():
            file.create_dataset(name, data=value).attrs["units"] = unit
    return path


@pytest.mark.parametrize(
    ("energy", "expected"), [(([25e3], "eV"), 25), ((25, "keV"), 25), ((25, ""), None), ((np.nan, "keV"), None)]
)
def test_data_exchange_states_them_with_units(report, energy, expected):
    names = "measurement/instrument/monochromator/energy", "measurement/instrument/detector_motor_stack/setup/z"
    with_settings(write_exchange("scan.h5", *counts(stack(1))), **dict(zip(names, (energy, (6, "cm")), strict=True)))
    record = report("info scan.h5")
    assert (record.get("energy"), record["distance"]) == (expected, 60)


def test_nexus_states_them_and_an_absurd_energy_stops_only_paganin(run):
    data, flats, _ = counts(stack(1), dark=0)
    with h5py.File("a.nx", "w") as file:
        file["entry/instrument/detector/data"] = np.concatenate([flats, data])
        file["entry/instrument/detector/image_key"] = [1] * 3 + [0] * 90
        file["entry/sample/rotation_angle"] = np.r_[0, 0, 0, HALF_TURN]
    stated = {"beam/incident_energy": (3e9, "eV"), "detector/distance": (1, "m"), "source/distance": (-9, "m")}
    stated |= {"detector/x_pixel_size": (20, "um")}
    scan = load_scan(with_settings("a.nx", **{f"entry/instrument/{name}": one for name, one in stated.items()}))
    assert (scan.distance, scan.pixel_size) == pytest.approx((900, 0.018))
    run("reconstruct a.nx --method fbp")
    assert "Give --energy" in run("reconstruct a.nx --paganin 9 -o b.tif", status=1).stderr
    assert "at 30 keV and 900 mm" in run("reconstruct a.nx --method fbp --paganin 9 --energy 30 -o b.tif").stderr


def test_a_zeiss_microscope_states_its_energy(data):
    assert load_scan(next((data / "zeiss_chip").glob("*.txrm"))).energy == pytest.approx(9.2, rel=1e-4)


def test_smooth_noise_is_not_taken_for_a_wide_object():
    rod = [one._replace(value=one.value / 10) for one in OBJECT]
    seen = np.random.default_rng(0).poisson(2e4 * fringed_rods(rod, make_beam(128, HALF_TURN, 128), 200, 15))
    result = reconstruct(seen, "fbp", theta=HALF_TURN, flats=2e4, paganin=200, crop="auto", **BEAM)
    assert (result.settings()["calibration"]["grid"], max(result.shape) < 90) == (128, True)
