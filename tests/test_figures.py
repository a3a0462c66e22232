"""What makes a figure fit for a paper."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import imageio.v3 as iio
import numpy as np
import pytest
from helpers import counts, stack, write_exchange
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.patches import Rectangle

from ctridge import reconstruct, sweep
from ctridge.figures.canvas import render
from ctridge.figures.images import bar_length

MM = {"m": 1e3, "mm": 1, "µm": 1e-3, "nm": 1e-6, "pm": 1e-9}


@pytest.fixture
def scan():
    Path("private").mkdir()
    write_exchange("private/$my_scan$.h5", *counts(stack(2), 2))
    return Path("private/$my_scan$.h5").absolute()


@given(st.floats(1e-9, 1e6))
def test_a_scale_bar_has_a_round_length(most):
    length, text = bar_length(most, in_mm=True)
    number, unit = text.split()
    assert float(number) * MM[unit] == pytest.approx(length)
    assert number.rstrip("0") in ("1", "2", "5")
    assert 0.39 * most < length <= 1.0001 * most


@pytest.mark.parametrize(("options", "unit", "width"), [({"pixel_size": 0.002}, "µm", 128), ({"bin": 2}, "pixels", 64)])
def test_a_scale_bar_is_as_long_as_it_says(scan, options, unit, width):
    figure = reconstruct(scan, "fbp", slices=0, **options).plot()
    (bar,) = (one for one in figure.artists if isinstance(one, Rectangle) and one.get_facecolor()[:3] == (1, 1, 1))
    number, named = figure.texts[-1].get_text().split()
    assert named == unit
    assert bar.get_window_extent().width / figure.axes[0].bbox.width == pytest.approx(float(number) / width)


@pytest.mark.parametrize("shape", [(1, 30, 64), (2, 300, 300), (9, 64, 20), (40, 64, 64), (900, 12, 64), (64, 3, 3)])
def test_cuts_have_square_pixels_and_legible_text(check_text, scan, shape):
    volume = np.random.default_rng(0).random(shape, np.float32)
    result = replace(reconstruct(scan, "fbp"), image=volume[0] if shape[0] == 1 else volume, rows=range(shape[0]))
    check_text(result.plot)
    for plot in result.plot().axes[:-1]:
        wide, high = np.abs([np.diff(plot.get_xlim()), np.diff(plot.get_ylim())]).ravel()
        assert plot.bbox.width / wide == pytest.approx(plot.bbox.height / high, rel=0.01)


def test_the_window_sets_black_and_white(scan):
    found = sweep(scan, [1], [])
    image = found.winner.result.image
    for result, (y, x) in ((found, (250, 200)), (found.winner.result, (430, 400))):
        greys = [int(render(result.plot(window=(low, low + 4 * image.max())))[y, x, 0]) for low in (0, -image.max())]
        assert greys[1] - greys[0] == pytest.approx(64, abs=2)


def test_vector_figures_keep_their_text_and_the_record(run, scan):
    run("sweep", scan, "--taus 1,10 --sigmas 1 --figure-format svg -o out")
    drawing = ElementTree.parse("out/grid.svg")
    texts = ["".join(one.itertext()) for one in drawing.iterfind(".//{*}text")]
    assert "$my_scan$: 90 views, 64 × 64 pixels" in texts
    assert not any("pilot" in text for text in texts)
    assert "private" not in Path("out/grid.svg").read_text("utf-8")
    assert json.loads(drawing.findtext(".//{*}description"))["inputs"] == [scan.name]


def test_a_folder_in_another_format_replaces_the_figures_but_not_an_edited_one(run, scan):
    def written(options):
        run(*options, scan, "--bin 4 -o out --overwrite")
        return sorted(path.name for path in Path("out").iterdir() if path.suffix not in (".tif", ".csv"))

    assert written(["sweep --taus 1 --sigmas 1 --figure-format pdf"]) == ["curves.pdf", "grid.pdf"]
    assert b"/FontFile2" in Path("out/grid.pdf").read_bytes()  # TrueType, which journals ask for.
    assert written(["sweep --taus 1 --sigmas 1 --figure-format svg"]) == ["curves.svg", "grid.svg"]
    Path("out/grid.svg").write_bytes(Path("out/grid.svg").read_bytes().replace(b"Ridge", b"Ours"))
    assert written(["sweep --taus 1 --sigmas 1"]) == ["curves.png", "grid.png", "grid.svg"]


@pytest.mark.parametrize("command", ["info -o out.png", "sweep --method fbp --angles 20,30 -o out", "reconstruct"])
def test_no_message_is_printed_twice(run, command):
    run("simulate --size 48 --angles 40 --rows 3 --photons 1e4 --flaws center,zingers,pixels,views -o scan.h5")
    name, *options = command.split()
    lines = run(name, "scan.h5", *options).stderr.splitlines()
    kinds = ["".join(letter for letter in line if not letter.isdigit()) for line in lines]
    assert len(set(kinds)) == len(kinds) > 2


def test_a_figures_name_is_not_taken_for_a_folder(run):
    assert "--figure-format" in run("sweep -o grid.pdf", status=2).stderr


def test_the_pictures_of_pieces_share_a_window(run):
    values = stack(12)
    values[:, 6:] = 0.25 * values[:, :6]
    write_exchange("scan.h5", *counts(values, 12))
    for row in (2, 8):
        run(f"reconstruct scan.h5 --method fbp --slices {row} -o {row}.png")
    bright, dim = (iio.imread(f"{row}.png").astype(float) for row in (2, 8))
    assert bright.max() > 200
    assert np.median(dim[bright > 100] / bright[bright > 100]) == pytest.approx(0.25, abs=0.01)
