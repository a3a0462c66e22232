"""`--memory` against the peak of a real process."""

import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from helpers import distance, sinogram, stack, stored
from PIL import Image
from scipy.io import savemat

from ctridge import CtridgeError, load_scan
from ctridge.simulate.ellipses import Ellipse

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
MEASURED = """
import atexit, pathlib, ctridge.cli
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
ctridge.cli.program()
"""


def measured(words, megabytes):
    command = [sys.executable, "-c", MEASURED, *words.split(), "--memory", f"{megabytes}MB"]
    outcome = subprocess.run(command, capture_output=True, text=True)
    return outcome, int(re.search(r"VmHWM:\s*(\d+)", outcome.stdout)[1]) * 1024 / 1e6


def counts_of(views, rows, columns):
    lines = sinogram(
        np.arange(views) * 180 / views, columns, ellipses=[Ellipse(2 / columns, 9, 5, columns / 3, columns / 4)]
    )
    return np.broadcast_to((2e4 * np.exp(-lines)).astype("u2")[:, None], (views, rows, columns))


def in_sinogram_chunks(path, values):
    with h5py.File(path, "w") as file:
        file.create_dataset("exchange/data", data=values, chunks=(len(values), 4, values.shape[2]), compression="lzf")


FBP = "--range 0 180 --method fbp -o out/"
CONE = "--range 0 180 --cone 900 900 --pixel-size 1 --center 99.5 --no-check"
CASES = {
    f"reconstruct a.npz --slices :40 {FBP}": lambda: np.savez("a.npz", counts_of(500, 1000, 400)),
    f"reconstruct b.npz --slices :40 {FBP}": lambda: np.savez_compressed("b.npz", counts_of(400, 600, 400)),
    f"reconstruct a.h5 --slices :90 {FBP}": lambda: in_sinogram_chunks("a.h5", counts_of(400, 500, 400)),
    f"reconstruct a.npy --angles 60 {FBP}": lambda: np.save("a.npy", counts_of(9000, 9, 256)),
    "reconstruct a.npy --range 0 180 --method tv --remove-rings": lambda: np.save("a.npy", counts_of(90, 4, 400)),
    f"reconstruct a.mat --slices :9 {FBP}": lambda: savemat(
        "a.mat", {"a": counts_of(400, 400, 400)}, do_compression=True
    ),
    f"reconstruct a.npy {CONE} --slices 20:50 --method fbp": lambda: np.save("a.npy", counts_of(120, 400, 200)),
    f"reconstruct a.npy {CONE} --slices 60:64 --method tv --tau 1 --max-iterations 11": lambda: np.save(
        "a.npy", counts_of(20, 200, 200)
    ),
    "denoise a.jpg --sigma 1": lambda: Image.new("L", (3500, 3000)).save("a.jpg"),
    "denoise a.npy --sigma 1": lambda: np.save("a.npy", np.ones((80, 1000, 1000), np.float32)),
    "denoise a.npy": lambda: np.save("a.npy", np.random.default_rng(0).random((2, 640, 640), np.float32)),
    "denoise a.tif --tv 0.01": lambda: tifffile.imwrite("a.tif", np.tile(np.eye(4, dtype="f4"), (5, 400, 400))),
}


@linux
@pytest.mark.parametrize("words", CASES)
def test_the_least_memory_that_is_accepted_is_enough(run, words):
    CASES[words]()
    run("reconstruct --method tv --tau 1 --max-iterations 1 -o warm.npy")  # Compiling is not counted.
    run("reconstruct --method fbp --angles 179 -o gridded.npy")
    if "--cone" in words:
        run("simulate --size 16 --angles 20 --cone 80 120 -o cone.h5")
        run("reconstruct cone.h5 --tau 1 --method tv")
    outcome, allowed = measured(words, 1)[0], 1
    while needed := re.search(r"needs about (\d+) MB", outcome.stderr):
        assert int(needed[1]) > allowed
        outcome, peak = measured(words, allowed := int(needed[1]))
        assert peak < allowed < 700
    assert (outcome.returncode, allowed > 1) == (0, True), outcome.stderr


@linux
@pytest.mark.parametrize(("shape", "named"), [((4000, 1, 40000), "32768"), ((4000, 1, 30000), "--memory")])
def test_a_scan_that_is_too_large_is_refused_unread(shape, named):
    np.lib.format.open_memmap("scan.npy", "w+", np.float32, shape)  # Sparse on the disk.
    outcome, peak = measured("reconstruct scan.npy --range 0 180", 500)
    assert (outcome.returncode, named in outcome.stderr, peak < 150) == (1, True, True)


@pytest.mark.parametrize(
    "options", ["--slices 99", "--size 9000 --memory 1GB", "--size 3000 --projector matrix", "--angles 999", "--bin 64"]
)
def test_options_are_checked_before_any_reading(run, monkeypatch, options):
    np.save("scan.npy", stack(3)[..., :60])
    monkeypatch.setattr("ctridge.frames.Frames.read", None)
    run("reconstruct scan.npy --range 0 180 --theta-unit deg --axes view,row,column", options, status=1)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("values", [stack(5).astype(">f4"), sinogram()])
def test_an_archive_is_read_in_place_whatever_its_layout(save, order, values):
    save("a.npz", before=np.arange(5), scan=np.asarray(values, order=order))
    np.testing.assert_array_equal(stored(load_scan("a.npz", angle_range=(0, 180))).squeeze(), values)


def test_a_large_matlab_array_is_loaded_only_once_it_is_allowed():
    savemat("a.mat", {"scan": stack(200), "theta": np.arange(0, 180, 2.0)}, do_compression=True)
    assert distance(stored(load_scan("a.mat")), stack(200)) < 1e-6
    savemat("b.mat", {"scan": np.zeros((400, 40000), "u1")}, do_compression=True)
    Path("b.mat").write_bytes(Path("b.mat").read_bytes()[:-9] + bytes(9))  # Loading it would fail.
    with pytest.raises(CtridgeError, match="32768"):
        load_scan("b.mat", angle_range=(0, 180))
