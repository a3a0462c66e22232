"""A new method, correction, reader or output format is one file and one line."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import HALF_TURN, counts, distance, scan_of, sinogram, stack, truth, with_changes, write_exchange
from scipy.ndimage import uniform_filter1d

from ctridge import load_scan, reconstruct
from ctridge.corrections import pipeline, rings, table
from ctridge.methods.fbp import Fbp
from ctridge.methods.table import METHODS
from ctridge.regression.solution import Solution

PAGE = (Path(__file__).parent.parent / "docs/development.md").read_text("utf-8")
EXAMPLE = r"In `ctridge/(\S+)`:\n\n```python\n(.*?)```\n\nIn the table of `ctridge/(\S+)`: `(.*?)`\n"


def test_the_examples_in_the_manual_work():
    changes = {}
    for name, code, table_name, line in re.findall(EXAMPLE, PAGE, re.DOTALL):
        changes |= {name: code, table_name: (",\n)\n", f",\n    {line}\n)\n")}
    assert len(changes) == 8
    run = with_changes(changes)
    np.savetxt("scan.txt", -np.log(0.7 * np.exp(-sinogram()) + 0.3))
    words = "scan.txt --range 0 180 --scatter 0.3"
    record = json.loads(run(f"reconstruct {words} --method landweber --steps 300 -o slice.raw --json").stdout)
    assert (record["method"], record["steps"]) == ("landweber", 300)
    assert distance(np.fromfile("slice.raw", "<f4").reshape(64, 64), truth()) < 0.07
    assert "landweber" in run(f"compare {words}").stdout

    write_exchange("scan.h5", *counts(stack(3), 3))
    volume = "reconstruct scan.h5 --method landweber --format raw --memory 1GB --resume --json"
    assert [json.loads(run(volume).stdout).get("skipped") for _ in range(2)] == [None, True]
    assert Path("scan.raw").stat().st_size == 4 * 3 * 64 * 64
    assert "only to landweber" in run("reconstruct --steps 3", status=2).stderr


ROWS = np.float32(stack(1) * np.random.default_rng(0).uniform(0.5, 1, (1, 40, 1)))


def in_pieces(scan, method):
    pieces = (slice(0, 7), slice(7, 9), slice(9, 40))
    return np.concatenate([reconstruct(scan, method, slices=rows).image for rows in pieces])


def test_a_correction_with_a_margin_has_no_seams(monkeypatch):
    def blurred(block, known):
        block.values[:] = uniform_filter1d(block.values, 5, axis=1)
        return block

    expected = reconstruct(scan_of(uniform_filter1d(ROWS, 5, axis=1)), "fbp").image
    monkeypatch.setattr(rings, "blurred", blurred, raising=False)
    monkeypatch.setattr(pipeline, "CORRECTIONS", (*table.CORRECTIONS, table.Correction("rings:blurred", margin=2)))
    monkeypatch.setitem(table.FAULT_OF, "blurred", "")
    assert distance(in_pieces(scan_of(ROWS), "fbp"), expected) < 1e-6


@pytest.mark.parametrize(("binning", "place", "weight"), [(1, (3, 30), 0), (2, (3, 15), 0.75)])
def test_a_method_is_told_which_rays_were_not_measured(monkeypatch, binning, place, weight):
    class Watching(Fbp):
        def prepare(self, projector):
            return lambda one, tick: seen.append(one.weights) or Solution(projector.adjoint(one.sinogram))

    seen, (data, flats, darks) = [], counts(stack(2), 2)
    data[3, 0, 30] = 0
    monkeypatch.setitem(METHODS, "fbp", Watching)
    reconstruct(load_scan(data, theta=HALF_TURN, flats=flats, darks=darks), "fbp", slices=0, bin=binning)
    assert (seen[0][place], np.count_nonzero(seen[0] != 1)) == (weight, 1)
