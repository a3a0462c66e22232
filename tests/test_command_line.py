import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import distance
from scipy.ndimage import gaussian_filter

import ctridge

COMMAND = [sys.executable, "-m", "ctridge"]


def modules_loaded_by(*words):
    outcome = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *words], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr
    return {line.rpartition("|")[2].strip() for line in outcome.stderr.splitlines()}


def test_version(run):
    assert run("--version").stdout == f"ctridge {ctridge.__version__}\n"


def test_help_does_not_import_numpy():
    loaded = modules_loaded_by("reconstruct", "--help")
    assert "click" in loaded
    assert "numpy" not in loaded


def test_the_owners_command_stores_the_matrix_and_needs_no_compiler():
    assert not {"numba", "matplotlib"} & modules_loaded_by("reconstruct", "--angles", "64", "--tau", "100")
    assert sorted(path.name for path in Path().iterdir()) == ["sample.png", "sample.tif"]


def test_json(report):
    record = report("reconstruct --tau 100")
    expected = {
        "input": None,
        "output": "sample.tif",
        "preview": "sample.png",
        "method": "ridge",
        "tau": 100,
        "views": 64,
    }
    expected |= {"center": 137, "size": 195, "slices": 1, "converged": True}
    assert {name: record[name] for name in expected} == expected
    assert all(record[name] > 0 for name in ("iterations", "seconds", "psnr", "ssim"))


def test_stdout_has_only_the_path_and_quiet_keeps_only_warnings(run):
    outcome = run("reconstruct --tau 100 --quiet")
    assert (outcome.stdout, outcome.stderr) == ("sample.tif\n", "")
    assert "limit of 3 steps" in run("reconstruct --tau 100 --quiet --max-iterations 3").stderr


def test_sigma_alone_filters_the_tau_zero_image(run):
    run("reconstruct --tau 0 -o plain.npy")
    run("reconstruct --sigma 2 -o smooth.npy")
    assert distance(np.load("smooth.npy"), gaussian_filter(np.load("plain.npy"), 2)) < 1e-6


def test_the_chosen_tau_makes_the_same_image_again(run, report):
    record = report("reconstruct")
    run(f"reconstruct --method {record['method']} --tau {record['tau']} -o again.npy")
    assert distance(np.load("again.npy"), tifffile.imread(record["output"])) < 1e-3


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("reconstruct --tau -1", "--tau"),
        ("reconstruct --tau nan", "--tau"),
        ("reconstruct --sigma inf", "--sigma"),
        ("reconstruct --angles 0", "--angles"),
        ("reconstruct --size 1000000", "16384"),
        ("reconstruct --slices 3:1", "--slices"),
        ("reconstruct --center left", "--center"),
        ("reconstruct --endpoint", "--range"),
        ("reconstruct --theta a.txt --range 0 180", "not both"),
        ("reconstruct -o image.jpg", ".tif"),
        ("reconstruct -o image.tif --format npy", "--format"),
        ("reconstruct a.h5 b.h5 -o image.tif", "folder"),
        ("reconstruct --center 30,5", "point"),
        ("reconstruct --ring-width 7", "--remove-rings"),
        ("sweep --center 1,2 --sigmas 3", "--sigmas"),
        ("sweep --taus 1,x", "--taus"),
        ("sweep --taus ,", "--taus"),
        ("simulate -o scan.tif", ".h5"),
        ("matrix --size 8", "--angles"),
    ],
)
def test_wrong_usage(run, words, named):
    assert named in run(words, status=2).stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("reconstruct --angles 180", "has 179"),
        ("reconstruct --slices 1", "rows 0:1"),
        ("reconstruct --center 300", "274"),
        ("reconstruct --size 4000 --tau 1 --projector matrix", "limit"),
        ("sweep --size 16000", "limit"),
        ("sweep nowhere.h5", "nowhere.h5 does not exist"),
        ("matrix --size 4096 --angles 180", "limit"),
        ("simulate --size 8000 --angles 5000 --rows 1000", "1000000000"),
    ],
)
def test_refusals(run, words, named):
    assert named in run(words, status=1).stderr
    assert not list(Path().iterdir())


def test_a_bad_scan_is_reported_and_the_others_finish(run):
    for folder in "ab":
        run(f"simulate --size 24 --photons 1000 --seed {ord(folder)} -o {folder}/scan.h5")
    outcome = run("reconstruct a/scan.h5 missing.h5 b/scan.h5 --tau 5 --json --overwrite -o out/", status=1)
    first, failed, second = map(json.loads, outcome.stdout.splitlines())
    assert failed == {"input": "missing.h5", "error": "missing.h5 does not exist."}
    assert (tifffile.imread(first["output"]) != tifffile.imread(second["output"])).any()


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal and signals")
def test_a_long_solve_shows_a_bar_on_a_terminal_and_ctrl_c_leaves_nothing():
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    endless = ["reconstruct", "--size", "1001", "--tau", "0", "--tol", "0", "--max-iterations", "100000"]
    with subprocess.Popen(
        COMMAND + endless, stderr=theirs, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as process:
        os.close(theirs)
        shown = b""
        while b"Solving" not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(ours)
    assert not list(Path().iterdir())


def test_runs_where_numba_has_no_writable_folder():
    script = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "from ctridge.cli import main; main(['reconstruct', '--tau', '100', '--projector', 'matrix-free'])"
    )
    outcome = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (outcome.returncode, outcome.stdout) == (0, "sample.tif\n")
    assert "NUMBA_CACHE_DIR" in outcome.stderr
