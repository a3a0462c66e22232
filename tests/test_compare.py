import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from helpers import FULL_TURN, distance, read_rows, scan_of, sinogram

from ctridge import compare, load_scan
from ctridge.cli import main
from ctridge.figures.grid import draw_grid


def test_the_default_comparison(run):
    outcome = run("compare")
    rows = read_rows(Path("sample_compare/results.csv"))
    psnr = {row["method"]: float(row["psnr"]) for row in rows}
    assert list(psnr) == ["fbp", "ridge", "gaussian", "kernel", "tv", "learned"]
    assert psnr["learned"] - 2 > psnr["tv"] > psnr["kernel"] + 3 > psnr["ridge"] + 4
    assert [row["method"] for row in rows if row["best"]] == ["learned"]
    assert sorted(path.name for path in Path("sample_compare").iterdir()) == ["grid.png", "panels.tif", "results.csv"]
    assert outcome.stdout.splitlines()[-1] == f"ctridge reconstruct --method learned --tau {rows[-1]['tau']}"


@pytest.mark.parametrize(
    "options",
    [
        "--range 0 360 --angles 40 --center 33:33 --slices 1:2",
        "--range -360 -3 --endpoint --fan 100 150 --pixel-size 0.5 --bin 2 --remove-rings --center 33",
    ],
)
def test_the_printed_command_makes_the_winner(report, options):
    exact = sinogram(FULL_TURN, center=33, source=300 if "--fan" in options else None)
    np.save("my $can.npy", np.random.default_rng(0).normal(np.stack([exact] * 3, axis=1), 0.02))
    record = report("compare", Path("my $can.npy"), options, "-o out")
    assert record["method"] in ("tv", "learned")
    place = [panel["method"] for panel in record["panels"]].index(record["method"])
    assert all(panel["seconds"] >= 0 and panel["estimated_error"] for panel in record["panels"])
    assert CliRunner().invoke(main, [*shlex.split(record["command"])[1:], "-o", "winner.npy"]).exit_code == 0
    assert distance(np.load("winner.npy"), tifffile.imread("out/panels.tif")[place]) < 1e-6


def test_the_grid_is_legible(check_text):
    for scan in (load_scan(), scan_of(0 * sinogram()), scan_of(sinogram([10]), [10])):
        check_text(lambda scan=scan: draw_grid(compare(scan)))
