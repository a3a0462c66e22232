"""Ways in which a user's file could be lost, or a result be made from two inputs."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from helpers import HALF_TURN, contents, counts, stack, write_exchange

OUR_NAMES = ["lock", "job.json", "next", "draft", "journal", "draft.png", "spool-frames"]


def write_scan(path, scale=1.0, rows=6):
    Path(path).parent.mkdir(exist_ok=True)
    return write_exchange(path, *counts(scale * stack(rows), rows))


@pytest.mark.parametrize("options", ["", "--overwrite", "--resume", "--slices 2"])
def test_a_users_folder_with_the_name_of_unfinished_work_keeps_its_files(run, options):
    write_scan("v.tif.partial/scan.h5")
    Path("v.tif.partial/notes").mkdir()
    for name in ("notes/a.txt", "preview.png", "spool-speeds.txt"):
        Path("v.tif.partial", name).write_text("mine")
    before = contents("v.tif.partial")
    run("reconstruct v.tif.partial/scan.h5 --method fbp -o v.tif", options)
    assert (contents("v.tif.partial"), Path("v.tif").exists()) == (before, True)


@pytest.mark.parametrize("name", [*OUR_NAMES, ""])
@pytest.mark.parametrize("options", ["", "--overwrite", "--resume"])
def test_a_users_file_under_one_of_our_names_is_refused_and_kept(run, name, options):
    write_scan("scan.h5")
    mine = Path("v.tif.partial", name)
    mine.parent.mkdir(exist_ok=True)
    mine.write_text('{"mine": 1}')
    before = contents()
    assert "v.tif.partial" in run("reconstruct scan.h5 --method fbp -o v.tif", options, status=1).stderr
    assert contents() == before


def link_angles(file):
    with h5py.File("kept.h5", "w") as kept:
        kept["theta"] = HALF_TURN
    del file["exchange/theta"]
    file["exchange/theta"] = h5py.ExternalLink("kept.h5", "theta")


def link_through_a_third_file(file):
    write_scan("frames.h5")
    with h5py.File("kept.h5", "w") as kept:
        kept["data"] = h5py.ExternalLink("frames.h5", "exchange/data")
    del file["exchange/data"]
    file["exchange/data"] = h5py.ExternalLink("kept.h5", "data")


def link_what_is_never_read(file):
    with h5py.File("kept.h5", "w") as kept:
        kept["note"] = "text"
    file["log"] = h5py.ExternalLink("/moved/from/here/kept.h5", "note")


def map_a_link(file):
    """As an Eiger detector's master file does."""
    write_scan("kept.h5")
    file["part"] = h5py.ExternalLink("kept.h5", "exchange/data")
    layout = h5py.VirtualLayout((90, 6, 64), float)
    layout[:] = h5py.VirtualSource(".", "part", layout.shape)
    del file["exchange/data"]
    file.create_virtual_dataset("exchange/data", layout)


def store_outside(file):
    values = file.pop("exchange/data")[()]
    file.create_dataset("exchange/data", data=values, external="kept.h5")


@pytest.mark.parametrize(
    "link", [link_angles, link_through_a_third_file, link_what_is_never_read, map_a_link, store_outside]
)
def test_a_file_that_a_scan_links_to_is_never_overwritten(run, link):
    with h5py.File(write_scan("scan.h5"), "r+") as file:
        link(file)
    before = contents()
    assert "is an input" in run("reconstruct scan.h5 --method fbp -o kept.h5 --overwrite", status=1).stderr
    assert contents() == before
    run("reconstruct scan.h5 --method fbp -o other.h5")
    run("reconstruct scan.h5 --method fbp -o other.h5 --overwrite")


@pytest.mark.parametrize("command", ["denoise --sigma 1", "simulate"])
def test_nor_is_one_that_an_image_links_to(run, command):
    run("reconstruct --method fbp -o kept.h5")
    with h5py.File("image.h5", "w") as file:
        file["image"] = h5py.ExternalLink("kept.h5", "image")
    assert "is an input" in run(command, "image.h5 -o kept.h5 --overwrite", status=1).stderr


@pytest.mark.parametrize("readable", [True, False])
def test_nor_one_that_a_later_scan_of_the_call_links_to(run, readable):
    write_scan("first/kept.h5")
    with h5py.File(write_scan("second.h5"), "r+") as file:
        link_angles(file)
        if not readable:
            del file["exchange/data"]
    before = Path("kept.h5").read_bytes()
    said = run("reconstruct first/kept.h5 second.h5 --method fbp --format h5 -o ./ --overwrite", status=1).stderr
    assert ("kept.h5 is an input" in said, Path("kept.h5").read_bytes()) == (True, before)


def test_nor_a_view_of_a_later_scan(run):
    write_scan("p7.h5")
    Path("views").mkdir()
    for index, view in enumerate(stack(2).astype(np.float32)):
        tifffile.imwrite(f"views/p{index}.tif", view)
    before = contents("views")
    run("reconstruct p7.h5 views --range 0 180 --method fbp -o views/ --overwrite", status=1)
    assert before.items() <= contents("views").items()
