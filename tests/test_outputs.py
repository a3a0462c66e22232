import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from helpers import sinogram, wait_for
from PIL import Image, PngImagePlugin

from ctridge.outputs.destination import Destination


@pytest.fixture
def scan(run):
    run("simulate --size 32 --angles 30 --rows 3 --photons 1e4 -o scan.h5")
    return "scan.h5 --tau 5"


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def test_every_format_holds_the_same_values_and_the_settings(run, scan):
    for suffix in ("npy", "tif", "h5", "png"):
        run(f"reconstruct {scan} --slices 1 --pixel-size 0.5 -o out/slice.{suffix}")
    image = np.load("out/slice.npy")
    assert (image.shape, image.dtype) == ((32, 32), np.float32)
    with tifffile.TiffFile("out/slice.tif") as tiff, h5py.File("out/slice.h5") as file:
        for values, settings in (tiff.asarray(), tiff.shaped_metadata[0]), (file["image"][()], file["image"].attrs):
            np.testing.assert_array_equal(values, image)
            assert (settings["tau"], settings["pixel_size"], settings["unit"]) == (5, 0.5, "per mm")
        assert tiff.pages[0].get_resolution(tifffile.RESUNIT.MILLIMETER) == pytest.approx((2, 2))
    assert np.corrcoef(iio.imread("out/slice.png").ravel(), image.ravel())[0, 1] > 0.99
    assert len(names("out")) == 4


def test_three_slices_are_three_grey_pages_and_each_equals_itself_alone(run, scan):
    run(f"reconstruct {scan} -o volume.tif")
    run(f"reconstruct {scan} --slices 2 --threads 1 -o alone.npy")
    with Image.open("volume.tif") as stack:
        assert (stack.n_frames, stack.mode) == (3, "F")
    np.testing.assert_array_equal(tifffile.imread("volume.tif")[2], np.load("alone.npy"))


def test_a_folder_gets_the_format_and_a_preview(run, scan):
    assert run(f"reconstruct {scan} --format npy -o new/").stdout.strip() == str(Path("new/scan.npy"))
    run(f"reconstruct {scan} --format png -o pictures/")
    assert (names("new"), names("pictures")) == (["scan.npy", "scan.png"], ["scan.png"])


def test_a_taken_default_name_gets_a_number(run, scan):
    Path("scan.png").write_text("mine")
    assert [run(f"reconstruct {scan}").stdout for _ in range(2)] == ["scan_2.tif\n", "scan_3.tif\n"]
    assert Path("scan.png").read_text() == "mine"


def test_a_stated_name_is_replaced_only_on_request(run, scan):
    Path("out.npy").write_text("mine")
    assert "--overwrite" in run(f"reconstruct {scan} -o out.npy", status=1).stderr
    assert Path("out.npy").read_text() == "mine"
    run(f"reconstruct {scan} -o out.npy --overwrite")
    assert np.load("out.npy").shape == (3, 32, 32)


def test_a_sweep_keeps_its_folders_files(run):
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    run("sweep -o out", status=1)
    assert names("out") == ["results.csv"]


def test_an_input_is_never_overwritten(run):
    tifffile.imwrite("sino.tif", sinogram())
    np.save("angles.npy", np.arange(0, 180, 2))
    Path("link.tif").symlink_to("sino.tif")
    before = [Path(name).read_bytes() for name in ("sino.tif", "angles.npy")]
    command = "reconstruct sino.tif --theta angles.npy --tau 5 --overwrite"
    for output in ("sino.tif", "./", "link.tif", "angles.npy"):
        assert "is an input" in run(f"{command} -o {output}", status=1).stderr
    assert [run(command).stdout for _ in range(2)] == ["sino_2.tif\n", "sino_3.tif\n"]
    assert [Path(name).read_bytes() for name in ("sino.tif", "angles.npy")] == before


@pytest.mark.parametrize("name", ["a.b.hdf5", "my scan.H5", "=$1 größe.h5"])
def test_odd_names(run, scan, name):
    Path("scan.h5").rename(name)
    assert run("reconstruct --tau 5", Path(name)).stdout == f"{Path(name).stem}.tif\n"


def test_a_name_that_another_run_takes_meanwhile_is_left_to_it():
    def slow_writer(path):
        Path("a.txt").write_text("theirs")
        path.write_text("ours")

    paths = Destination(lambda number: [Path(f"a{number}.txt")], numbered=True, overwrite=False).write([slow_writer])
    assert (paths[0].read_text(), Path("a.txt").read_text()) == ("ours", "theirs")


def test_a_file_system_without_hard_links(run, scan, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(os, "link", refuse)
    run(f"reconstruct {scan}")
    assert names() == ["scan.h5", "scan.png", "scan.tif"]


@pytest.mark.skipif(os.name != "posix", reason="needs a file size limit")
@pytest.mark.parametrize(
    "words", ["reconstruct --tau 1e4 -o old.tif", "reconstruct --tau 1e4 -o old.h5", "simulate -o old.h5"]
)
def test_a_full_disk_keeps_the_old_file_and_leaves_no_part(words):
    import resource

    name = words.split()[-1]
    Path(name).write_text("old")
    outcome = subprocess.run(
        [sys.executable, "-B", "-m", "ctridge", *words.split(), "--overwrite"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert outcome.returncode == 1
    assert f"Cannot write {name}" in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert (names(), Path(name).read_text()) == ([name], "old")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_run_leaves_no_hidden_draft(name):
    np.save("in.npy", np.random.default_rng(0).random((60, 500, 500), np.float32))
    with subprocess.Popen([sys.executable, "-m", "ctridge", "denoise", "in.npy", "--tv", "1"]) as process:
        wait_for(lambda: list(Path().glob(".ctridge-*/*")))
        for _ in range(2):
            process.send_signal(getattr(signal, name))
    assert (process.returncode, names()) == (-getattr(signal, name), ["in.npy"])


def test_overwriting_a_folder_leaves_no_stale_figure_and_all_else(run, scan):
    run("uncertainty scan.h5 -o out")
    others = [*names("out"), "notes.txt", "saved.png"]
    run("sweep scan.h5 -o out")
    Path("out/notes.txt").write_text("mine")
    shutil.copy("out/grid.png", "out/saved.png")
    run("compare scan.h5 -o out --overwrite")
    assert names("out") == sorted([*others, "grid.png", "panels.tif", "results.csv"])


def test_a_stale_file_that_the_user_changed_stays(run):
    pytest.importorskip("sklearn")
    run("classify --classes 1 7 -o out")
    Path("out/errors.csv").write_text("mine")
    with Image.open("out/errors.png") as picture:
        texts = PngImagePlugin.PngInfo()
        texts.add_text("ctridge", picture.info["ctridge"])
        picture.rotate(180).save("out/errors.png", pnginfo=texts)
    run("classify -o out --overwrite")
    assert names("out") == ["confusion.csv", "confusion.png", "errors.csv", "errors.png", "unknown.png"]
    run("classify --classes 1 7 -o out --overwrite")
    assert names("out") == ["errors.csv", "errors.png", "pixels.png"]
