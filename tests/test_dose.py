import json
import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import scan_of, sinogram
from hypothesis import given
from hypothesis import strategies as st

from ctridge import sweep
from ctridge.figures.curves import draw_curves
from ctridge.figures.grid import draw_grid
from ctridge.quality.loss import Loss, decibels
from ctridge.simulate.scans import simulate_scan


@pytest.mark.parametrize(
    ("method", "photons", "beam", "counts", "enough"),
    [
        ("tv", 1e7, {}, [12, 24, 48, 96, 192], (24, 48)),  # The pixel grid limits it, so "all views" is wrong.
        ("tv", 500, {"rows": 3}, [12, 24, 48], (48,)),
        ("fbp", 500, {}, [24, 48, 96, 192], (192,)),
        ("fbp", 1e7, {"fan": (100, 150)}, [50, 100, 190, 400], (100, 190)),
        ("fbp", 1e7, {"cone": (100, 150), "rows": 4}, [25, 50, 100, 200], (100, 200)),
    ],
)
def test_without_the_reference_as_many_views_are_enough(method, photons, beam, counts, enough):
    scan = simulate_scan(48, counts[-1], photons=photons, **beam)
    true, found = (
        sweep(one, method=method, angles=counts, no_check=True, no_correct="all", threads=1)
        for one in (scan, replace(scan, reference=None, true_volume=None))
    )
    assert true.enough_views in enough
    assert abs(counts.index(found.enough_views) - counts.index(true.enough_views)) <= 1
    assert true.panels[0].loss == pytest.approx([true.winner.result.psnr - true.panels[0].result.psnr] * 3)
    assert found.panels[0].loss.least < true.panels[0].loss.likely < found.panels[0].loss.most


def test_the_command_states_ranges(run, check_text):
    np.save("scan.npy", np.random.default_rng(0).normal(sinogram(), 0.05))
    words = "sweep scan.npy --range 0 180 --method fbp --angles 22,45,90"
    assert "The fewest within 1 dB of the best: 90." in run(words).stdout
    record = json.loads(run(words, "--json").stdout, parse_constant=pytest.fail)
    assert (record["enough_views"], record["estimate"]) == (90, "unused views")
    half = record["panels"][1]["loss_db"]
    assert 0.5 < half["least"] < 3 < (half["most"] or math.inf)  # FBP's variance falls as 1 / views.
    found = sweep(scan_of(np.load("scan.npy")), method="fbp", angles=[22, 45, 90], bin=4)
    assert all(panel.noise is None for panel in found.panels)
    check_text(lambda: draw_curves(found))
    check_text(lambda: draw_grid(found))


def test_with_a_missing_wedge_a_loss_has_only_an_upper_limit():
    angles = np.arange(90.0)
    found = sweep(scan_of(sinogram(angles), angles), [3], angles=[6, 90], no_check=True)
    assert (found.panels[0].loss.least, found.panels[0].estimated_error) == (0, None)


@pytest.mark.parametrize(("angles", "counts", "enough"), [([0, 180], [1, 2], None), (range(0, 180, 9), [19, 20], 19)])
def test_lists_that_leave_no_view_unused(check_text, angles, counts, enough):
    found = sweep(scan_of(sinogram(angles), angles), [3], angles=counts, no_check=True)
    assert found.enough_views == enough
    check_text(lambda: draw_curves(found))


@given(st.floats(0, 1e6), st.floats(-1, 1e6), st.floats(0, 1e6))
def test_a_higher_floor_never_makes_a_loss_larger(excess, floor, more):
    assert 0 <= decibels(excess, floor + more) <= decibels(excess, floor)


def test_a_loss_in_words():
    losses = [(1, 1, 1), (1, 0.5, 2), (0.1, 0.01, 0.3), (3, 2, math.inf), (1, 0, math.inf)]
    words = ["1.0 dB", "0.5 to 2.0 dB", "at most 0.3 dB", "at least 2.0 dB", "an unknown number of dB"]
    assert [str(Loss(*loss)) for loss in losses] == words
