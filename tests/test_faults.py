"""Each fault that the data show is mended, said once and recorded; and `--no-correct` leaves it."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from helpers import distance, make_beam, sinogram, truth, write_exchange
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.block import Block
from ctridge.corrections.bad_rays import filled
from ctridge.simulate.ellipses import Ellipse, project_ellipses

ANGLES, COLUMNS, CENTER, BEAM = np.arange(144) * 1.25, 128, 61.3, 30_000
SHAPE = [Ellipse(0.012, -2, 3, 50, 42, 20), Ellipse(0.02, 18, 8, 9, 6), Ellipse(-0.008, -15, -14, 14, 7, 50)]
LINES = sinogram(ANGLES, COLUMNS, CENTER, SHAPE)


def clean(lines=LINES):
    return np.random.default_rng(1).poisson(BEAM * np.exp(-lines.astype(float)))[:, None].astype(float)


def solved(counts, angles=ANGLES, **options):
    scan = load_scan(counts, theta=angles, flats=BEAM, center=options.pop("center", None), air=options.pop("air", None))
    return reconstruct(scan, "fbp", **options)


def with_zingers(counts, random):
    counts[random.random(counts.shape) < 0.005] += 12_000
    counts[50, 0, 40:43] += 20_000


def with_faulty_pixels(counts, random):
    counts[..., 30:34], counts[..., 80] = 65_535, 14_000
    counts[..., 70:72] = np.abs(random.normal(0, 20, counts[..., 70:72].shape))


def with_a_false_zero(counts, random):
    counts[..., 95] = 1.6 * counts[..., 95] - 9000


def fading(counts, random):
    counts *= np.linspace(1, 0.6, len(counts))[:, None, None]


def topped_up(counts, random):
    counts *= (1 - np.arange(len(counts)) % 50 / 250)[:, None, None]


def with_bad_views(counts, random):
    counts[20, :, 70:] *= 0.1
    counts[50:52] = np.abs(random.normal(0, 5, counts[:2].shape))
    counts[90] = random.poisson(BEAM, COLUMNS)
    counts[110:114] = counts[109]


def with_stripes(counts, random):
    counts[..., 25] *= 1.1
    counts[..., 44:47] *= 0.9
    counts[..., 85:93] *= 1.08


def with_uneven_gains(counts, random):
    counts *= random.normal(1, 0.02, COLUMNS)


FAULTS = [
    (with_zingers, "zingers", "zingers", 3),
    (with_faulty_pixels, "pixels,rings", "pixels", 10),
    (with_a_false_zero, "pixels,rings", "pixels", 3),
    (fading, "drift", "drift", 10),
    (topped_up, "drift", "drift", 5),
    (with_bad_views, "views,drift", "views", 3),
    (with_stripes, "rings,pixels", "rings", 3),
    (with_uneven_gains, "rings", "faint_rings", 1.5),
]


@pytest.mark.parametrize(("spoil", "switches", "name", "gain"), FAULTS)
def test_a_fault_is_mended_unless_that_is_turned_off(spoil, switches, name, gain):
    expected, counts = solved(clean()), clean()
    spoil(counts, np.random.default_rng(2))
    mended, left = solved(counts), solved(counts, no_correct=switches, no_check=True, center=CENTER, air="none")
    assert (expected.corrections, expected.warnings, mended.warnings) == ({}, (), ())
    assert mended.corrections[name] > 0
    assert name not in left.corrections
    assert mended.center == pytest.approx(CENTER, abs=0.15)
    assert distance(mended.image, expected.image) < min(distance(left.image, expected.image) / gain, 0.09)


def test_the_sizes_are_those_of_the_faults():
    counts = clean()
    fading(counts, None)
    counts[[10, 70, 100], 0, [20, 64, 90]] += 25_000
    counts[..., 40:43], counts[30] = 9000, 0
    counts[..., 90] *= 1.1
    made = solved(counts).corrections
    assert made == {"drift": pytest.approx(0.4, abs=0.01), "views": 1, "zingers": 3, "pixels": 3, "rings": 1}


@pytest.mark.parametrize("suffix", ["tif", "h5"])
def test_each_correction_is_said_once_and_stored_for_a_volume(run, suffix):
    counts = np.repeat(clean(), 4, axis=1)
    counts[[10, 70, 100], [0, 1, 3], [20, 64, 90]] += 25_000
    counts[:, 2, 40], counts[17:20] = 65_535, 0
    write_exchange("scan.h5", counts, np.full((1, 4, COLUMNS), BEAM), theta=ANGLES)
    outcome = run(f"reconstruct scan.h5 --method fbp --json -o out.{suffix}")
    for line in (
        "Removed 3 zingers.",
        "Filled in 1 stuck",
        "Left out 3 blank, shuttered, empty or frozen views: 17:20.",
    ):
        assert outcome.stderr.count(line) == 1
    record = json.loads(outcome.stdout)
    assert (record["corrections"], record["warnings"]) == ({"views": 3, "zingers": 3, "pixels": 1}, [])
    if suffix == "h5":
        with h5py.File("out.h5") as file:
            stored = json.loads(file["image"].attrs["corrections"])
    else:
        with tifffile.TiffFile("out.tif") as file:
            stored = file.shaped_metadata[0]["corrections"]
    assert stored == record["corrections"]
    assert (
        json.loads(run(f"reconstruct scan.h5 --method fbp --json --resume -o out.{suffix}").stdout)["corrections"]
        == stored
    )


def test_a_slice_is_mended_alike_alone_and_in_its_stack():
    counts, random = np.repeat(clean(), 20, axis=1), np.random.default_rng(3)
    for spoil in (with_zingers, with_stripes, with_uneven_gains, fading):
        spoil(counts, random)
    whole = solved(counts).image
    for row in (0, 7, 19):
        assert distance(solved(counts, slices=row).image, whole[row]) < 1e-5


def test_one_hot_line_integral_goes_and_a_foil_seen_edge_on_stays():
    foil = sinogram(ANGLES[::6], COLUMNS, CENTER, [*SHAPE, Ellipse(0.2, 0, 5, 30, 0.4)])
    expected, hot = reconstruct(load_scan(foil, theta=ANGLES[::6], center=CENTER), "fbp"), foil.copy()
    hot[5, 30] = 50
    result = reconstruct(load_scan(hot, theta=ANGLES[::6], center=CENTER), "fbp")
    assert (expected.corrections, result.corrections) == ({}, {"zingers": 1})
    assert distance(result.image, expected.image) < 0.005


def test_small_pores_and_beads_outlive_the_zingers_among_them():
    details = [Ellipse(value, x, y, 1.2, 1.2) for value, x, y in [(-0.012, 20, -20), (-0.012, -30, 10), (0.2, 5, 28)]]
    counts = clean(sinogram(ANGLES, COLUMNS, CENTER, SHAPE + details))
    expected = solved(counts).image
    with_zingers(counts, np.random.default_rng(4))
    image, spots = solved(counts).image, np.abs(truth(COLUMNS, details)) > 0.008
    assert distance(image[spots], expected[spots]) < 0.03


@pytest.mark.parametrize("wall", [1, 4])
def test_a_centred_tube_keeps_its_wall_while_stripes_go(wall):
    tube = [Ellipse(0.05, 0, 0, 30, 30), Ellipse(-0.05, 0, 0, 30 - wall, 30 - wall)]
    counts = clean(sinogram(ANGLES, COLUMNS, CENTER, SHAPE + tube))
    expected, inside = solved(counts).image, truth(COLUMNS, tube) > 0.02
    counts[..., 75] *= 1.1
    counts *= np.random.default_rng(0).normal(1, 0.005, COLUMNS)
    result = solved(counts)
    assert result.corrections["rings"] == 1
    assert result.image[inside].mean() == pytest.approx(expected[inside].mean(), rel=0.03)


def test_a_beam_that_changes_behind_an_object_with_no_air_around_it():
    lines = sinogram(ANGLES, COLUMNS, 63.5, [Ellipse(0.006, 0, 0, 130, 110), *SHAPE[1:]])
    expected, counts = solved(clean(lines), center=63.5, air="none"), clean(lines)
    counts[60:] *= 0.8
    result = solved(counts, center=63.5, air="none")
    assert (expected.corrections, result.corrections["drift"]) == ({}, pytest.approx(0.2, abs=0.01))
    assert distance(result.image, expected.image) < 0.01


def test_a_monitor_gives_the_drift_that_the_data_cannot():
    lines = sinogram(ANGLES, COLUMNS, 63.5, [Ellipse(0.006, 0, 0, 130, 110), *SHAPE[1:]])
    levels = 1 + 0.3 * np.sin(np.deg2rad(2 * ANGLES + 70))
    scan = load_scan(clean(lines) * levels[:, None, None], theta=ANGLES, flats=BEAM, center=63.5, air="none")
    image = reconstruct(scan.stating("file", monitor=levels), "fbp").image
    assert distance(image, solved(clean(lines), center=63.5, air="none").image) < 1e-3


@pytest.mark.parametrize("places", [[0, 0, 0, 144, 144, 144], [0, 48, 48, 96, 96]])
def test_flats_among_the_views_have_no_angles(places):
    frames = np.insert(clean(), places, np.random.default_rng(0).poisson(BEAM, (len(places), 1, COLUMNS)), axis=0)
    result = reconstruct(load_scan(frames, angle_range=(0, 180)), "fbp")
    assert result.corrections == {"views": len(places)}
    assert distance(result.image, solved(clean()).image) < 0.01


def test_drop_views_counts_in_the_order_of_the_file(run, report):
    order = np.random.default_rng(0).permutation(144)
    lines = LINES[order]
    lines[[3, 17, 18, 19]] = lines[[3, 17, 18, 19], ::-1]
    np.save("scan.npy", lines)
    np.savetxt("angles.txt", ANGLES[order])
    record = report("reconstruct scan.npy --theta angles.txt --drop-views 3,17:20 --tau 10 -o out.npy")
    assert (record["views"], record["corrections"]) == (140, {"views": 4})
    assert distance(np.load("out.npy"), truth(COLUMNS, SHAPE)) < 0.06
    assert "0:144" in run("reconstruct scan.npy --theta angles.txt --drop-views 144", status=1).stderr
    for wrong in ("--drop-views 5:2", "--drop-views a", "--no-correct spots"):
        assert wrong.split()[0] in run("reconstruct scan.npy", wrong, status=2).stderr


def leaning(degrees):
    """Spheres in a cylinder, by exact chords on a detector that is turned."""
    rows, columns = np.indices((56, 80)) - np.array([27.5, 39.5])[:, None, None]
    sin, cos = np.sin(np.deg2rad(degrees)), np.cos(np.deg2rad(degrees))
    across, down, turns = columns * cos - rows * sin, rows * cos + columns * sin, np.deg2rad(ANGLES)[:, None, None]
    chords = 0.01 * np.sqrt(np.maximum(33**2 - across**2, 0)) + 0 * turns
    for x, y, z in [(22, 5, -8), (-20, 12, -6), (5, -24, 0), (-15, -18, 10), (18, 17, 16), (0, 25, -18)]:
        offset = across - x * np.cos(turns) - y * np.sin(turns)
        chords += 0.08 * np.sqrt(np.maximum(4**2 - offset**2 - (down - z) ** 2, 0))
    return 2 * chords


@pytest.mark.parametrize(("degrees", "stated"), [(3, {}), (-5, {}), (3, {"tilt": 3, "center": 39.5})])
def test_a_leaning_axis_is_turned_upright(degrees, stated):
    expected = reconstruct(load_scan(leaning(0), theta=ANGLES), "fbp")
    scan = load_scan(leaning(degrees), theta=ANGLES, **stated)
    result, left = reconstruct(scan, "fbp"), reconstruct(scan, "fbp", no_correct="tilt", no_check=True)
    errors = [
        distance(*(ndimage.gaussian_filter(one.image, 0.7) for one in (other, expected))) for other in (result, left)
    ]
    assert (expected.corrections, result.corrections["tilt"]) == ({}, pytest.approx(degrees, abs=0.1))
    assert errors[0] < min(0.03, errors[1] / 4)
    pieces = [reconstruct(scan, "fbp", slices=rows).image for rows in (slice(0, 21), slice(21, 56))]
    assert distance(np.concatenate(pieces), result.image) < 1e-5


def test_a_lean_is_given_in_one_way():
    with pytest.raises(CtridgeError, match="not both"):
        load_scan(leaning(0), theta=ANGLES, tilt=1, center=(39, 40))


def saturated():
    return np.minimum(clean(), 20_000), np.full((1, 1, COLUMNS), 20_000), ANGLES


def aborted():
    counts = clean(sinogram(2 * ANGLES, COLUMNS, CENTER, SHAPE))
    counts[100:] = 0
    return counts, np.full((1, 1, COLUMNS), BEAM), 2 * ANGLES


def with_a_wedge():
    return clean()[:100], np.full((1, 1, COLUMNS), BEAM), ANGLES[:100]


@pytest.mark.parametrize(("make", "word"), [(saturated, "saturated"), (aborted, "aborted"), (with_a_wedge, "55°")])
def test_what_cannot_be_mended_gets_a_warning_that_quiet_keeps(run, make, word):
    counts, flats, angles = make()
    write_exchange("scan.h5", counts, flats, theta=angles)
    outcome = run(f"reconstruct scan.h5 --center {CENTER} --method fbp --quiet --json")
    assert word in outcome.stderr
    assert word in json.loads(outcome.stdout)["warnings"][0]
    assert Path("scan.tif").exists()


def test_a_base_that_is_wider_than_the_detector_is_not_taken_for_air():
    base = project_ellipses([Ellipse(0.004, 0, 0, 140, 140)], make_beam(COLUMNS, ANGLES, COLUMNS, CENTER))
    counts = np.hstack([clean()] * 10 + [clean(base)] * 2)
    image = reconstruct(load_scan(counts, theta=ANGLES), "fbp", slices=11).image
    assert image[44:84, 44:84].mean() == pytest.approx(0.004, rel=0.1)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.floats(0, 0.9))
def test_bad_rays_are_filled_as_by_interpolating_each_line(seed, share):
    random = np.random.default_rng(seed)
    values, bad = np.float32(random.random((5, 2, 9))), random.random((5, 2, 9)) < share
    bad[..., 4] = False
    lines = zip(values.reshape(10, 9), bad.reshape(10, 9), strict=True)
    expected = [np.interp(np.arange(9), np.flatnonzero(~holes), line[~holes]) for line, holes in lines]
    block = filled(Block(range(2), np.where(bad, np.nan, values)), bad)
    np.testing.assert_allclose(block.values.reshape(10, 9), expected, atol=1e-6)
    np.testing.assert_array_equal(block.weights, ~bad)


def test_a_round_sample_that_saturates_the_detector_is_warned_of():
    counts = np.minimum(clean(sinogram(ANGLES, COLUMNS, CENTER, [Ellipse(0.01, 0, 0, 50, 50)])), 18_000)
    assert "saturated" in reconstruct(load_scan(counts, theta=ANGLES, flats=18_000), "fbp").warnings[0]


@pytest.mark.parametrize("rest", ["stalls", "falls off"])
def test_a_scan_that_goes_wrong_early_keeps_its_first_views(rest):
    lines = LINES.copy()
    lines[60:] = lines[59] * (rest == "stalls")
    result = solved(clean(lines), center=CENTER)
    assert result.views == pytest.approx(60, abs=1)
    assert "aborted" in result.warnings[0]


def test_zingers_go_beside_a_hot_column_and_with_no_air_in_view():
    wide = sinogram(ANGLES, COLUMNS, 63.5, [Ellipse(0.006, 0, 0, 130, 110), *SHAPE[1:]])
    hot = clean()
    hot[..., 5] *= 2.5
    for counts, center in ((hot, CENTER), (clean(wide), 63.5)):
        struck = np.random.default_rng(0).random(counts.shape) < 0.005
        found = solved(counts * (1 + 0.3 * struck), center=center, air="none").corrections["zingers"]
        assert found == pytest.approx(struck.sum(), rel=0.1)


def test_dead_edge_columns_and_a_dead_row():
    counts = np.repeat(clean(), 3, axis=1)
    counts[..., :3] = counts[:, 0] = 2
    result = solved(counts)
    assert not result.image[0].any()
    assert distance(result.image[1], solved(clean()).image) < 0.02


def test_looking_for_rings_does_not_move_the_center_of_a_wire_on_the_axis():
    scan = load_scan(
        clean(sinogram(ANGLES, COLUMNS, 65, [*SHAPE, Ellipse(0.8, 0, 0, 0.7, 0.7)])), theta=ANGLES, flats=BEAM
    )
    assert reconstruct(scan, "fbp").center == reconstruct(scan, "fbp", no_correct="all").center


def test_one_stated_center_does_not_hide_a_lean_and_a_wrong_lean_stops():
    result = reconstruct(load_scan(leaning(5), theta=ANGLES, center=39.5), "fbp", slices=10)
    assert result.corrections["tilt"] == pytest.approx(5, abs=0.1)
    with pytest.raises(CtridgeError, match=r"`tilt=.auto"):
        reconstruct(load_scan(leaning(5), theta=ANGLES, tilt=-5), "fbp")
