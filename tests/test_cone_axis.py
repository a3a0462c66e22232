"""The axis, the lean and the direction of cone scans, from exact line integrals."""

import logging
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy

from ctridge import load_scan
from ctridge.calibration.calibrate import calibrate
from ctridge.calibration.survey import survey_of
from ctridge.corrections.pipeline import Pipeline, sampled
from ctridge.corrections.table import Control
from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.geometry import ConeBeam, Source
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import Ellipsoid, project_ellipsoids, sphere
from ctridge.simulate.noise import count_photons

ROWS, COLUMNS, PHOTONS, PAD = 48, 64, 20_000, 4
UNCHECKED = Control(check=False)


def body(width=20.0, depth=18.0, z=0.0):
    rng = np.random.default_rng(1)
    places = rng.uniform(-0.5, 0.5, (12, 3)) * [width, width, min(depth, 40)]
    grains = [sphere(rng.uniform(0.02, 0.05), x, y, z + height, rng.uniform(2, 4)) for x, y, height in places]
    return (Ellipsoid(Ellipse(0.5 / width, 2, -1, width, 0.8 * width, 25), z, depth), *grains)


BODY, WIDE, TALL, FLAT = body(), body(width=42), body(depth=90), body(depth=10, z=5)
BEADS = (sphere(0.2, 12, 5, -14, 3), sphere(0.2, -9, 11, 1, 3), sphere(0.2, 3, -15, 13, 3))


@cache
def integrals(solid=BODY, arc=360, center=33.3, lean=0.0, distance=130.0, level=25.2):
    """A leaning detector's pixels are interpolated from those of an upright one with half the pitch."""
    finer = [Ellipsoid(Ellipse(w[0] / 2, *(2 * x for x in w[1:5]), w[5]), 2 * z, 2 * depth) for w, z, depth in solid]
    places = [2 * (one + PAD) + 0.5 for one in (center, level)]
    beam = ConeBeam(8, angles_of(arc), 2 * (COLUMNS + 2 * PAD), 2 * (ROWS + 2 * PAD), 2 * distance, *places)
    down, across = np.indices((2 * ROWS, 2 * COLUMNS)) - (np.array([level, center]) * 2 + 0.5)[:, None, None]
    sin, cos = math.sin(math.radians(lean)), math.cos(math.radians(lean))
    at = places[1] + down * cos + across * sin, places[0] + across * cos - down * sin
    views = np.array([scipy.ndimage.map_coordinates(one, at, order=1) for one in project_ellipsoids(finer, beam, 1)])
    return views.reshape(-1, ROWS, 2, COLUMNS, 2).mean(axis=(2, 4))


def angles_of(arc):
    return np.linspace(0, arc, 60, endpoint=arc < 360)


def cone(stated=None, way=1, **scanner):
    distance = scanner.get("distance", 130.0)
    options = {"theta": way * angles_of(scanner.get("arc", 360)), "theta_unit": "deg", "flats": PHOTONS}
    options |= {"cone": (distance, distance), "pixel_size": 1, "center_row": scanner.get("level", 25.2)}
    return load_scan(
        count_photons(integrals(**scanner), PHOTONS, 0), axes="view,row,column", **options | (stated or {})
    )


def axis_error(known, center=33.3, lean=0.0, level=25.2, **_):
    return max(abs(known.center_at(row) - center - math.tan(math.radians(lean)) * (row - level)) for row in known.rows)


@pytest.mark.parametrize(
    "scanner",
    [
        {"lean": 2.5},
        {"arc": 210},
        {"arc": 200, "solid": TALL, "lean": 1.0},
        {"arc": 200, "solid": BEADS},
        {"solid": WIDE, "center": 11.6, "distance": 200.0, "lean": -1.5},
        {"arc": 205, "solid": FLAT, "level": 3.0, "distance": 160.0},
    ],
)
def test_the_axis_is_found_and_a_clean_scan_is_left_alone(scanner):
    known = calibrate(cone(**scanner))
    assert axis_error(known, **scanner) < 0.25
    assert set(known.sizes) == ({"tilt"} if "lean" in scanner else set())
    assert not known.warnings and not any(sampled(known).totals.values())
    assert known.rows[0] == min(known.rows, key=lambda row: abs(row - known.scan.level_row))
    assert known.rows[0] == 25 or "level" in scanner


@pytest.mark.parametrize(
    ("stated", "middle"),
    [({"tilt": 2.5}, 33.23), ({"tilt": 2.5, "center": 33}, 33), ({"center": (32, 34)}, 33), ({"center": 33.2}, 33.2)],
)
def test_what_is_stated_keeps_its_meaning(stated, middle):
    known = calibrate(cone(stated, lean=2.5), UNCHECKED)
    assert known.center_at(23.5) == pytest.approx(middle, abs=0.05)
    assert known.tilt == pytest.approx(2.5, abs=0.2)


def test_turning_stands_the_axis_at_one_column_however_the_rows_are_grouped():
    known = calibrate(cone({"tilt": 2.5, "center": 33.226}, lean=2.5), UNCHECKED)
    assert known.axis_at(0) == known.axis_at(47) == pytest.approx(33.3, abs=0.01)
    exact = replace(known.scan, frames=Frames.of(integrals(lean=2.5)), flats=None)
    pipeline = Pipeline(replace(known, scan=exact, signal="attenuation", air="none", sample=None))
    whole = pipeline(range(ROWS)).values
    error, unturned = (
        scipy.ndimage.gaussian_filter(one - integrals(), (0, 2, 2)).std() for one in (whole, integrals(lean=2.5))
    )
    assert error < unturned / 3
    for step in (1, 7):
        parts = [pipeline(range(row, min(row + step, ROWS))).values for row in range(0, ROWS, step)]
        np.testing.assert_array_equal(np.hstack(parts), whole)


def test_a_sample_too_large_to_turn_is_shifted_to_the_same_column(monkeypatch):
    monkeypatch.setattr("ctridge.calibration.rotation._MOST_TURNED", 0)
    known = calibrate(cone(solid=TALL, lean=3.0))
    means = sampled(known).values.mean(axis=0)  # Over a full turn these are symmetric about the axis.
    np.testing.assert_allclose(means @ np.arange(COLUMNS) / means.sum(axis=1), 33.3, atol=0.15)
    assert not known.warnings


def test_a_lean_can_be_left_in():
    known = calibrate(cone(lean=2.5), Control.taken({"no_correct": "tilt"}))
    assert not known.tilt and known.axis_at(0) == pytest.approx(33.3, abs=0.1)


@pytest.mark.parametrize(
    ("scanner", "way"),
    [
        ({"arc": 210}, 1),
        ({"arc": 210, "lean": -2.0}, -1),
        ({"arc": 190, "distance": 600.0}, -1),
        ({"arc": 181, "solid": BEADS}, -1),
    ],
)
def test_the_data_decide_an_open_direction(scanner, way, caplog):
    with caplog.at_level(logging.INFO):  # A resumed run is not checked, and must find the same.
        known = calibrate(replace(cone(way=way, **scanner), either_way=True), UNCHECKED)
    np.testing.assert_array_equal(known.angles, angles_of(scanner.get("arc", 360)))
    assert caplog.text.count("negated") == (way < 0) and axis_error(known, **scanner) < 0.25


def test_a_round_object_keeps_the_stated_direction():
    for way in (1, -1):
        scan = replace(cone(way=way, solid=(Ellipsoid(Ellipse(0.03, 0, 0, 20, 20), 0, 15),)), either_way=True)
        np.testing.assert_array_equal(calibrate(scan, UNCHECKED).angles, scan.angles)


@pytest.mark.parametrize(
    ("stated", "scanner", "advice"),
    [
        ({"theta": -angles_of(210)}, {"arc": 210}, "with --clockwise"),
        ({"center": 37}, {}, "--center auto"),
        ({"tilt": -6}, {"lean": 2.5}, "--tilt auto"),
    ],
)
def test_a_wrong_description_stops(stated, scanner, advice):
    with pytest.raises(CtridgeError, match=advice):
        calibrate(cone(stated, **scanner))


def test_a_file_chunked_by_sinograms_gives_the_same_survey():
    known = calibrate(cone(), UNCHECKED)
    scan = replace(known.scan, frames=replace(known.scan.frames, chunk_shape=(60, 1, COLUMNS)))
    np.testing.assert_allclose(survey_of(replace(known, scan=scan)).values, survey_of(known).values, atol=1e-6)


def test_a_few_rows_or_a_short_arc_do_no_harm():
    stated = {"theta_unit": "deg", "signal": "attenuation", "axes": "view,row,column", "cone": (130, 130)}
    for rows, views, center in ((2, 60, None), (48, 15, 33.3)):
        values, level = integrals()[:views, 25 - rows // 2 :][:, :rows], 0.2 + rows // 2
        scan = load_scan(values, theta=angles_of(360)[:views], pixel_size=1, center=center, center_row=level, **stated)
        known = calibrate(scan)
        assert not known.tilt and known.axis_at(0) == pytest.approx(33.3, abs=0.1)


@pytest.mark.parametrize("arc", [60, 120])
@pytest.mark.parametrize("solid", [BODY, WIDE, BEADS])
def test_an_arc_with_no_opposite_rays_keeps_what_is_stated(arc, solid):
    known = calibrate(replace(cone({"center": 33.3}, arc=arc, solid=solid), either_way=True))
    assert (known.shown_center, known.angles[-1], known.axis_at(0)) == (None, arc, 33.3)


def test_pepper(data):
    stated = {"angle_range": (0, -360), "endpoint": True, "cone": (1001.3, 1098), "pixel_size": 0.5984}
    known = calibrate(replace(load_scan(data / "pepper", center_row=95.4, **stated), either_way=True))
    assert known.angles[-1] == 360 and known.axis_at(0) == pytest.approx(119.2, abs=0.2) and not known.warnings


def test_molar(data):
    scan = load_scan(data / "molar", angle_range=(0, 240), cone=(476, 476), pixel_size=1)
    known = calibrate(scan)
    assert known.center == pytest.approx((75.15, 75.15), abs=0.2) and not known.warnings
    with pytest.raises(CtridgeError, match="Use --cone 4"):
        calibrate(replace(scan, source=Source()))
