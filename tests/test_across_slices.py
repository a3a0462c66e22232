"""TV across the slices of parallel and fan volumes."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from helpers import distance, make_beam, scan_of
from hypothesis import given, settings
from hypothesis import strategies as st

from ctridge import ConeBeam, Projector, reconstruct, sweep
from ctridge.geometry import Stack
from ctridge.methods.table import METHODS, method_named
from ctridge.quality.links import link
from ctridge.simulate.ellipses import Ellipse, draw_ellipses, project_ellipses
from ctridge.solvers.fbp import FilteredBackProjection
from ctridge.solvers.slice import Slice

ANGLES = np.arange(0, 360, 13.0)


def cut(height, width=1):
    """Through a block with a slanting rod, and a ball."""
    ball = max(16 - (height - 5) ** 2, 1e-6) ** 0.5
    block = Ellipse(0.04, 1, -1, 12 * width, 10 * width, 20)
    return [block, Ellipse(0.04, 0.5 * height - 5, 3, 2.5, 2.5), Ellipse(-0.03, 4, -4, ball, ball)]


def rows_of(cuts, centers=None, source=None):
    centers = [15.5] * len(cuts) if centers is None else centers
    beams = [make_beam(32, ANGLES, 32, center, source) for center in centers]
    return np.random.default_rng(0).normal(
        np.stack(list(map(project_ellipses, cuts, beams, strict=True)), axis=1), 0.06
    )


CUTS = [cut(height) for height in range(12)]
ROWS = rows_of(CUTS)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 2), st.floats(3, 8)), min_size=1, max_size=4), st.sampled_from([None, 30]))
def test_a_stack_is_its_rows_side_by_side(rows, source):
    planes = [make_beam(7 + 2 * more, ANGLES[:5], 12, center, source) for more, center in rows]
    projector, generator = Projector(Stack.of(planes)), np.random.default_rng(0)
    volume, rays = generator.random(projector.geometry.image_shape), generator.random((5, len(rows), 12))
    for row, (plane, inset) in enumerate(zip(planes, projector.geometry.insets, strict=True)):
        own = volume[row, inset:, inset:][: plane.size, : plane.size]
        np.testing.assert_allclose(projector.forward(volume)[:, row], Projector(plane).forward(own), atol=1e-4)
    X = projector.matrix()
    assert distance(projector.forward(volume).ravel(), X @ volume.ravel()) < 1e-5
    assert distance(projector.adjoint(rays).ravel(), X.T @ rays.ravel()) < 1e-5


def test_so_is_its_fbp():
    plane, rows = make_beam(32, ANGLES, 32), np.float32(ROWS[:, :3])
    each = [FilteredBackProjection(Projector(plane))(rows[:, row], "ramp", 1) for row in range(3)]
    assert distance(FilteredBackProjection(Projector(Stack.of([plane] * 3)))(rows, "ramp", 1), each) < 1e-5


@pytest.mark.parametrize(("source", "rows"), [(None, 8), (60, 8), (None, 2)])
def test_a_volume_gains_by_default(source, rows):
    scan, true = scan_of(rows_of(CUTS[:rows], source=source), ANGLES, source), [draw_ellipses(one, 32) for one in CUTS]
    apart, coupled = (
        reconstruct(scan, slices=slice(rows), per_slice=flag, no_check=True).image for flag in (True, None)
    )
    assert distance(coupled, true[:rows]) < 0.95 * distance(apart, true[:rows])


@pytest.mark.parametrize("case", ["lean", "widening", "binned"])
def test_pieces_and_single_slices_join(case):
    options, scan = {"bin": 2 if case == "binned" else 1, "no_check": True}, scan_of(ROWS, ANGLES)
    if case == "lean":
        scan = scan_of(rows_of(CUTS, np.linspace(15, 16, 12)), ANGLES, center=(15, 16))
    if case == "widening":
        scan = scan_of(rows_of([cut(row, 0.7 + row / 25) for row in range(12)]), ANGLES)
        options["size"] = 18
    whole, step = reconstruct(scan, "tv", **options), options["bin"]
    for rows in (slice(10, 12), slice(4, 5)):
        piece = reconstruct(scan, "tv", slices=rows, threads=3, **options)
        assert piece.tau == whole.tau
        assert distance(piece.image, whole.image[rows.start // step : -(-rows.stop // step)].squeeze()) < 0.01


def test_sweep_and_compare_show_the_slice_of_the_volume(report, run):
    np.save("scan.npy", ROWS)
    np.savetxt("angles.txt", ANGLES)
    record = report("compare scan.npy --theta angles.txt --axes view,row,column --center 15.5 --slices 2 -o out")
    tau = record["panels"][-2]["tau"]
    whole = reconstruct(scan_of(ROWS, ANGLES, air="auto"), "tv", tau).image
    assert record["method"] == "learned"
    assert distance(tifffile.imread("out/panels.tif")[-2], whole[2]) < 0.01
    run(*shlex.split(record["command"])[1:], "-o winner.npy")
    assert distance(np.load("winner.npy"), tifffile.imread("out/panels.tif")[-1]) < 1e-6
    found = sweep(scan_of(ROWS, ANGLES, air="auto"), [tau], method="tv", slices=9)
    assert distance(found.winner.result.image, whole[9]) < 0.01


def test_compare_passes_the_options_to_the_methods_that_take_them(report):
    record = report("compare --bin 6 --per-slice --weights none")
    taken = {one["method"] for one in record["panels"] if one.get("per_slice") and one["weights"] == "none"}
    assert {"kernel", "tv"} <= taken
    assert ("--per-slice" in record["command"]) == (record["method"] in taken)


def test_time_steps_and_earlier_work_are_solved_slice_by_slice():
    scan, alone = scan_of(ROWS[:, :3], ANGLES), reconstruct(scan_of(ROWS[:, 1], ANGLES), "tv", 0.3, no_check=True).image
    assert distance(reconstruct(scan, "tv", 0.3, no_check=True).image[1], alone) > 0.02
    assert distance(reconstruct(scan, "tv", 0.3, no_check=True, per_slice=True).image[1], alone) < 1e-5
    assert distance(reconstruct(replace(scan, separate_rows=True), "tv", 0.3, no_check=True).image[1], alone) < 1e-5
    assert METHODS["tv"](**method_named("tv").values()).stacks
    assert not METHODS["tv"](tau=0.3).stacks


def test_unrelated_rows_are_not_tied():
    others = [[Ellipse(0.05, 0, 0, 13, 5, 60 * row)] for row in range(3)]
    scan = scan_of(rows_of(others), ANGLES)
    assert (
        distance(
            reconstruct(scan, "tv", 0.3, no_check=True).image,
            reconstruct(scan, "tv", 0.3, no_check=True, per_slice=True).image,
        )
        < 0.01
    )


@settings(max_examples=30)
@given(st.integers(20, 80), st.integers(40, 200), st.sampled_from([0, 1e-30, 1, 1e30]), st.integers(0, 99))
def test_noise_alone_parts_no_rows(views, columns, scale, seed):
    assert link(*np.float32(scale * np.random.default_rng(seed).standard_normal((2, views, columns)))) == 1


@pytest.mark.parametrize(("name", "tau"), [("tv", 0.3), ("kernel", 20)])
def test_per_slice_makes_a_very_narrow_cone_separate_fans(name, tau):
    beam, rows = ConeBeam(32, ANGLES, 32, 3, 1e5), np.float32(ROWS[:, ::4])
    method = method_named(name, tau=tau, per_slice=True, tol=2e-4)
    fans = [method.solve(Slice(Projector(beam.plane), rows[:, row]), lambda: None).values for row in range(3)]
    assert distance(method.solve(Slice(Projector(beam), rows), lambda: None).values, fans) < 0.01
