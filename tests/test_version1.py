"""What release 0.1.0 saved. `version1/make.py` says how the files were made."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from helpers import contents, distance, with_changes
from version1.make import COMMANDS, TIME

from ctridge import load_scan


@pytest.fixture(autouse=True)
def work(in_empty_folder):
    with zipfile.ZipFile(Path(__file__).parent / "version1/work.zip") as archive:
        archive.extractall()
    for path in Path().rglob("*"):
        os.utime(path, (TIME, TIME))


def values(path):
    if path.endswith(".h5"):
        with h5py.File(path) as file:
            return file["image"][()]
    return {"npy": np.load, "tif": tifffile.imread, "png": iio.imread}[path[-3:]](path)


def is_as_then(output):
    """Another processor rounds otherwise, which moves LSQR's thirtieth step at τ = 0 by 0.24 % in 0.1.0 too."""
    now, then = (values(f"{folder}/{output}") for folder in ("stopped", "finished"))
    if output.endswith(".png"):  # The middle slice alone and in any window, since the figure around it has changed.
        now, then = (picture[150:500, 150:450].astype(float) for picture in (now, then))
        now, then = (picture[np.maximum(now, then) < 255] for picture in (now, then))
        return distance(now * (now @ then) / (now @ now), then) < 0.01
    return distance(now, then) < 5e-3


@pytest.mark.parametrize("output", COMMANDS)
def test_unfinished_work_resumes_with_the_command_that_began_it(run, report, output):
    command = f"reconstruct {COMMANDS[output]} -o stopped/{output} --resume"
    assert "Resuming: 2 of" in run(command).stderr
    assert is_as_then(output)
    assert not Path(f"stopped/{output}.partial").exists()
    assert report(command)["skipped"]


FINISHED = {f"{words} -o finished/{output}" for output, words in COMMANDS.items()}
FINISHED |= {"scan.h5 --slices middle -o finished/slice.tif", "--tau 100 --size 16 --format npy -o finished/"}


@pytest.mark.parametrize("words", sorted(FINISHED))
def test_a_finished_result_is_skipped(report, words):
    before = contents()
    assert report(f"reconstruct {words} --resume")["skipped"]
    assert contents() == before


def test_other_settings_are_still_told_apart(run):
    assert "other settings" in run("reconstruct scan.h5 --tau 7 -o finished/defaults.tif --resume", status=1).stderr
    assert "differs in --bin" in run("reconstruct scan.h5 --bin 2 -o stopped/defaults.tif --resume", status=1).stderr


def test_a_run_that_was_killed_before_it_had_chosen_or_while_it_drew(run):
    Path("early.tif.partial").mkdir()
    Path("early.tif.partial/lock").touch()
    shutil.copy("finished/tv.png", "stopped/tv.png.partial/preview.png")
    run("reconstruct scan.h5 -o early.tif --resume")
    run(f"reconstruct {COMMANDS['tv.png']} -o stopped/tv.png --resume")
    assert not Path("early.tif.partial").exists()
    assert not Path("stopped/tv.png.partial").exists()


def test_a_simulated_scan_opens_whole():
    scan = load_scan("fan.h5")
    assert (scan.fan, scan.size, scan.reference.shape, scan.rows, scan.views) == ((40, 60), 16, (16, 16), 6, 30)


DOUBLING = """
def doubled(block, known):
    block.values[:] *= 2
    return block
"""
LATER_RELEASE = {
    "methods/table.py": ("DEFAULT = Auto.name", 'DEFAULT = "fbp"'),
    "methods/ridge.py": (
        "tol = tolerance(1e-5)",
        'tol = tolerance(0.3)\n    extra = Option("New.", "X", (0, 9), default=1)',
    ),
    "methods/penalised.py": ("= 1000, 200", "= 2, 2"),
    "methods/fbp.py": ('{"filter": "ramp"}', '{"filter": "hann"}'),
    "corrections/table.py": (
        "default=5",
        "default=9",
        '    Correction("rings',
        '    Correction("new:doubled"),\n    Correction("rings',
    ),
    "corrections/new.py": DOUBLING,
    "calibration/center.py": ("return round(top, 2), round(top +", "return round(top + 1, 2), round(top + 1 +"),
    "volume/region.py": ("(scan.size or scan.columns) // factor", "(scan.size or scan.columns) // factor + 2"),
}


def test_new_options_defaults_and_corrections_do_not_reach_old_work(run, monkeypatch):
    """Nor work that today's release began."""
    from ctridge.volume.unfinished import Unfinished

    def once(work, slab, store=Unfinished.store):
        store(work, slab)
        raise KeyboardInterrupt

    monkeypatch.setattr(Unfinished, "store", once)
    run("reconstruct scan.h5 --threads 1 -o stopped/today.tif", status=130)
    monkeypatch.setattr(Unfinished, "store", once.__defaults__[0])
    run("reconstruct scan.h5 -o finished/today.tif")
    later = with_changes(LATER_RELEASE)
    for output in ("defaults.tif", "today.tif", "tv.png", "fan.h5"):
        words = COMMANDS.get(output, "scan.h5")
        assert "Resuming" in later(f"reconstruct {words} -o stopped/{output} --resume").stderr
        assert is_as_then(output)
    assert json.loads(later("reconstruct scan.h5 -o finished/defaults.tif --resume --json").stdout)["skipped"]
    assert json.loads(later("reconstruct scan.h5 -o new.tif --no-check --json").stdout)["method"] == "fbp"
    assert (
        "other settings" in later("reconstruct scan.h5 --method ridge --no-check -o new.tif --resume", status=1).stderr
    )


def test_work_that_would_not_join_is_made_again_with_its_settings():
    """As if a later release read the file otherwise."""
    later = with_changes({"corrections/normalise.py": ("values=np.log(ratio, out=ratio)", "values=2 * np.log(ratio)")})
    outcome = later("reconstruct scan.h5 -o stopped/defaults.tif --resume --json")
    assert "made again" in outcome.stderr
    assert json.loads(outcome.stdout)["method"] == "ridge"
    assert distance(values("stopped/defaults.tif"), 2 * values("finished/defaults.tif")) < 0.02
