import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from helpers import counts, distance, write_exchange
from hypothesis import given, settings
from hypothesis import strategies as st
from shaky_scans import FAR, core, errors, grains, jitter, lamella, prisms, shaken, shaky_scan, wander

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.block import Block
from ctridge.calibration.calibrate import calibrate
from ctridge.corrections.align import align, moved
from ctridge.corrections.table import Control
from ctridge.facts import Calibration
from ctridge.simulate.ellipsoids import draw_ellipsoids
from ctridge.volume.budget import Budget
from ctridge.volume.unfinished import Unfinished

ALIGN = Control(asked={"align": True})
HALF, FULL, TILTS = np.arange(45) * 4.0, np.arange(72) * 5.0, np.linspace(-60, 60, 41)
ROWS, COLUMNS = 24, 48


def views(make, angles, shifts, rows=ROWS, source=FAR, **geometry):
    return shaken(make(COLUMNS, rows, 5), angles, shifts, rows, COLUMNS, source, **geometry)


def found(values, angles, source=FAR, control=ALIGN, **options):
    return calibrate(shaky_scan(values, angles, source, 20_000, **options), control)


@cache
def shaky_grains():
    """The views and their shifts, which have no rigid part: the object is to come out where it is."""
    shifts, waves = jitter(45), np.c_[np.ones(45), np.cos(np.deg2rad(HALF)), np.sin(np.deg2rad(HALF))]
    shifts -= np.c_[np.full(45, shifts[:, 0].mean()), waves @ np.linalg.lstsq(waves, shifts[:, 1])[0]]
    return views(grains, HALF, shifts), shifts


@pytest.mark.parametrize(
    ("make", "angles", "rows", "source", "motion"),
    [
        (core, HALF, ROWS, FAR, jitter),
        (core, HALF, ROWS, FAR, wander),
        (lamella, TILTS, 32, FAR, jitter),
        (grains, np.arange(12) * 111.246 % 180, ROWS, FAR, jitter),
        (prisms, FULL, 1, 100, jitter),
        (grains, FULL[::2], ROWS, 100, jitter),
    ],
)
def test_shifts_of_two_pixels_are_found_to_a_fifth(make, angles, rows, source, motion):
    shifts = motion(angles.size) * [rows > 1, 1]
    known = found(views(make, angles, shifts, rows, source), angles, source)
    assert errors(known.shifts, shifts, angles).max() < 0.2
    assert known.misfit < 0.1


@pytest.mark.parametrize(("rows", "source"), [(ROWS, FAR), (1, 100), (ROWS, 100)])
def test_a_steady_scan_stays_as_it_is_and_only_a_shaky_one_is_told_of_the_option(rows, source):
    angles, shifts = FULL[::2] / (2 if source == FAR else 1), jitter(36) * [rows > 1, 1]
    steady, shaky = (views(grains, angles, size * shifts, rows, source) for size in (0, 1))
    scan = shaky_scan(steady, angles, source, 5000)
    plain, aligned = (reconstruct(scan, "fbp", slices="middle", align=align) for align in (False, True))
    assert np.array_equal(plain.image, aligned.image)
    assert (plain.warnings, aligned.corrections) == ((), {})
    assert "--align" in " ".join(found(shaky, angles, source, Control(), center=23.5).warnings)


def test_a_center_that_jitter_hides_names_the_option():
    with pytest.raises(CtridgeError, match=r"(?s)do not fix the rotation axis.*Use --align"):
        found(views(grains, TILTS, jitter(41)), TILTS, control=Control(check=False))


def test_the_default_image_is_as_good_as_a_steady_scans_and_in_its_place():
    values, shifts = shaky_grains()
    truth = draw_ellipsoids(grains(COLUMNS, ROWS, 5), COLUMNS, ROWS)[10:14]
    steady, aligned = (
        reconstruct(shaky_scan(one, HALF, photons=2000), slices=slice(10, 14), align=one is values)
        for one in (views(grains, HALF, 0 * shifts), values)
    )
    assert distance(aligned.image, truth) < 1.25 * distance(steady.image, truth)
    assert aligned.tau == pytest.approx(steady.tau, rel=0.3)
    assert aligned.center == pytest.approx(23.5, abs=0.1)
    assert aligned.corrections["align"] == pytest.approx(np.sqrt((shifts**2).sum(axis=1).mean()), abs=0.05)


def test_an_object_that_is_even_along_the_axis_is_moved_only_across():
    known = found(views(prisms, HALF, shifts := jitter(45), 12), HALF)
    assert not known.shifts[:, 0].any()
    assert errors(known.shifts, shifts, HALF)[1] < 0.2


def test_views_are_aligned_to_a_stated_center_unless_it_is_far_off():
    values = views(prisms, HALF, shifts := shaky_grains()[1] * [0, 1], 1, center=24.5)
    known = found(values, HALF, center=23.5)
    waves = np.c_[np.cos(np.deg2rad(HALF)), np.sin(np.deg2rad(HALF))]
    assert known.center == (23.5, 23.5)
    assert np.linalg.lstsq(waves, known.shifts[:, 1] - shifts[:, 1] - 1)[1][0] < 45 * 0.1**2
    with pytest.raises(CtridgeError, match="--center auto"):
        found(values, HALF, center=33)


def test_the_turn_is_found_and_dropped_views_keep_their_places():
    values = views(prisms, FULL, shifts := jitter(72) * [0, 1], 1)
    known = found(values, None, control=ALIGN._replace(dropped=(20,)), theta_unit=None)
    assert known.angles == pytest.approx(FULL)
    assert errors(known.shifts[known.order], shifts[known.order], known.ascending)[1] < 0.2


def test_a_leaning_axis_is_found_too():
    known = found(views(core, HALF, shifts := shaky_grains()[1], lean=3), HALF)
    assert errors(known.shifts, shifts, HALF).max() < 0.2
    assert known.tilt == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_scan_too_large_to_hold_is_binned_and_then_refined_on_a_strip(monkeypatch, compression):
    values, shifts = shaky_grains()
    monkeypatch.setattr("ctridge.calibration.held_views.MOST_HELD", 5000)
    chunks = {"chunks": (1, ROWS, COLUMNS), "compression": compression} if compression else {}
    path = write_exchange("scan.h5", *counts(values, ROWS), theta=HALF, **chunks)
    known = calibrate(load_scan(path), ALIGN)
    assert errors(known.shifts, shifts, HALF).max() < 0.2
    assert known.center == pytest.approx((23.5, 23.5), abs=0.15)


def test_the_command_says_the_size_and_has_no_seams_and_resumes_without_a_search(run, monkeypatch):
    values, shifts = shaky_grains()
    write_exchange("scan.h5", *counts(values, ROWS), theta=HALF)
    command = "reconstruct scan.h5 --method fbp --align"
    outcome = run(command, "-o whole.npy --json")
    sizes = re.search(r"by (\S+) pixels rms across the axis and (\S+) along", outcome.stderr).groups()
    assert list(map(float, sizes)) == pytest.approx(shifts.std(axis=0)[::-1], abs=0.05)
    assert "align" in json.loads(outcome.stdout)["corrections"]
    run(command, "--slices 12 -o one.npy")
    assert distance(np.load("one.npy"), np.load("whole.npy")[12]) < 1e-5

    monkeypatch.setattr(Budget, "of", lambda *_, **__: Budget(1, 6, 0, 2))
    with monkeypatch.context() as patch:
        store, full = Unfinished.store, Path("missing/disk").touch
        patch.setattr(
            Unfinished, "store", lambda work, slab: full() if work.journal["done"].any() else store(work, slab)
        )
        run(command, "-o out.npy", status=1)
    monkeypatch.setattr("ctridge.calibration.shifts.Search", None)
    assert "Resuming" in run(command, "-o out.npy --resume").stderr
    assert distance(np.load("out.npy"), np.load("whole.npy")) < 1e-5


def test_too_few_views_are_refused():
    with pytest.raises(CtridgeError, match="--align needs 6 views"):
        found(shaky_grains()[0][:4], HALF[:4], center=23.5)


@settings(max_examples=25)
@given(st.floats(-5, 5), st.floats(-5, 5))
def test_a_blob_is_moved_back_and_rays_from_outside_have_no_weight(down, right):
    def blob(row, column):
        rows, columns = np.indices((1, 30, 40), np.float32)[1:]
        return np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 12)

    scan = shaky_scan(values := blob(15 + down, 20 + right), [0])
    block = align(Block(range(30), values), Calibration(scan, (), shifts=np.array([[down, right]])))
    assert np.abs(block.values - blob(15, 20)).max() < 0.02
    outside = np.s_[0, 15, 39 if right > 0 else 0], np.s_[0, 29 if down > 0 else 0, 20]
    weights = np.ones_like(values) if block.weights is None else block.weights
    for place, shift in zip(outside, (right, down), strict=True):
        assert weights[place] == (abs(shift) <= 0.5) or abs(shift) == pytest.approx(0.5)


def test_moving_across_keeps_the_noise():
    noise = np.random.default_rng(0).standard_normal((200, 1, 200), np.float32)
    assert moved(noise, jitter(200) * [0, 1], range(1))[..., 20:-20].std() == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(
    ("beam", "wrong", "named"),
    [("", "--range 0 360", "--range 0 180"), ("--fan 100 170", "--clockwise", "--clockwise")],
)
def test_shifts_do_not_hide_a_wrong_description(run, beam, wrong, named):
    run(f"simulate --size 64 --angles 120 --photons 5e4 --flaws center {beam} -o scan.h5")
    assert named in run(f"reconstruct scan.h5 --method fbp --align {wrong}", status=1).stderr.splitlines()[-1]
