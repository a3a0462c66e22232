"""A result says how to make it again."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import HALF_TURN, counts, distance, sinogram, stack, write_exchange
from hypothesis import given
from hypothesis import strategies as st

from ctridge import __version__, reconstruct, sweep
from ctridge.cli import main
from ctridge.names import listed_names
from ctridge.outputs.destination import stored_settings
from ctridge.provenance import command_line


@pytest.fixture
def home(tmp_path):
    """A scan as a folder of views, with flats in a folder beside it, and the angles in a file."""
    home, (data, flats, _) = (
        tmp_path / "private place",
        counts(stack(4) + np.random.default_rng(0).normal(0, 0.01, (90, 4, 64)), 4),
    )
    for folder, frames in (("my scan", data), ("open", flats)):
        (home / folder).mkdir(parents=True)
        for number, frame in enumerate(frames):
            tifffile.imwrite(home / folder / f"run7_{number}.tif", frame)
    np.savetxt(home / "angles.txt", HALF_TURN)
    return home


def again(run, command):
    run(*map(Path, shlex.split(command)[1:]), "-o again.npy --overwrite")
    return np.load("again.npy")


@pytest.mark.parametrize(
    "options",
    [
        "--angles 30 --slices 1:3 --size 40",
        "--method fbp --cutoff auto --bin 2 --pixel-size 0.0123 --remove-rings --drop-views 3,17:20",
        "--sigma auto --slices 2 --center 31.2:31.6 --no-correct rings,views --no-check --axes view,row,column",
    ],
)
def test_the_recorded_command_makes_the_same_image(run, home, monkeypatch, options):
    described = home / "my scan", "--flats", home / "open", "--darks 100 --theta", home / "angles.txt"
    run("reconstruct", *described, options, "-o first.tif")
    image, settings = tifffile.imread("first.tif"), stored_settings(Path("first.tif"))
    assert settings["ctridge"] == __version__
    assert {"my scan/run7_*.tif", "angles.txt"} < set(settings["inputs"])
    assert "private" not in json.dumps(settings)
    assert ("--no-correct views,rings" in settings["command"]) == ("--no-correct" in options)
    assert "auto" not in settings["command"]
    assert settings["calibration"]["signal"] == "intensity"
    monkeypatch.chdir(home)
    assert distance(again(run, settings["command"]), image) < 1e-3


def test_each_panel_and_map_has_its_own_command(run):
    write_exchange("scan.h5", *counts(stack(3), 3))
    for lists in ({"taus": [3], "sigmas": [2]}, {"centers": [30, 34], "taus": [3]}, {"angles": [9, 20], "taus": [3]}):
        for panel in sweep("scan.h5", **lists).panels[::-1][:1]:
            assert distance(again(run, panel.result.settings()["command"]), panel.result.image) < 1e-2
    run("uncertainty scan.h5 --noise 0.01 --bin 2 -o first")
    run(*stored_settings(Path("first/std.tif"))["command"].split()[1:], "-o second")
    assert distance(tifffile.imread("second/std.tif"), tifffile.imread("first/std.tif")) < 1e-3


def test_arrays_are_named_and_not_stored():
    settings = reconstruct(sinogram(), "fbp", theta=HALF_TURN).settings()
    assert settings["inputs"] == []
    assert settings["command"].startswith("ctridge reconstruct ARRAY --theta ARRAY --method fbp")


def test_a_long_list_of_inputs_is_cut_short():
    files = [Path("/far/away", f"{letter}{other}.h5") for letter in "abcdefgh" for other in "abcde"]
    names = listed_names(Path("scan.h5").absolute(), files)
    assert (names[0], names[-1]) == ("aa.h5", "and 10 more")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), st.floats(-1e6, 1e6))
def test_any_name_and_number_survive_the_shell(name, start):
    words = shlex.split(command_line("reconstruct", [name], {"angle_range": (start, 180), "clockwise": True}))
    parsed = main.commands["reconstruct"].make_context("reconstruct", words[2:]).params
    assert Path(*parsed["scans"]) == Path(name)
    assert (parsed["angle_range"], parsed["clockwise"]) == (pytest.approx((start, 180), rel=1e-9), True)


def test_info_shows_the_record_and_denoise_adds_to_it(run, report):
    run("simulate --size 64 --angles 90 --photons 1e5 --flaws hardening -o scan.h5")
    made = report("reconstruct scan.h5 --method fbp --beam-hardening auto -o a.npy")
    assert f"--beam-hardening {made['corrections']['beam_hardening']:g} " in made["command"]
    assert made["command"] in run("info a.npy").stdout
    run("denoise a.npy --sigma auto -o b.h5")
    record = report("info b.h5")
    assert (record["command"], record["denoise_inputs"]) == (made["command"], ["a.npy"])
    assert record["denoise_command"] == f"ctridge denoise a.npy --sigma {record['denoise_sigma']:g}"
    assert report("info scan.h5")["columns"] == 91
