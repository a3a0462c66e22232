"""Ways in which a user's file could be lost, or a result be made from two inputs."""

import os
from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from helpers import HALF_TURN, contents, counts, stack, write_exchange

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.outputs.volume_file import VolumeFile

OUR_NAMES = ["lock", "job.json", "next", "draft", "journal", "draft.png", "spool-frames", "ctridge-lease"]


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


def test_a_result_or_an_empty_folder_of_the_users_under_that_name_stays(run):
    write_scan("scan.h5")
    run("reconstruct scan.h5 --slices 3 --method fbp -o v.tif.partial/preview.png")
    Path("w.tif.partial").mkdir()
    for name in ("v.tif", "w.tif"):
        run("reconstruct scan.h5 --method fbp -o", name)
    assert (Path("v.tif.partial/preview.png").exists(), Path("w.tif.partial").exists()) == (True, True)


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
    file.create_dataset("exchange/data", data=values, external=Path("kept.h5").absolute())


@pytest.mark.parametrize(
    "link", [link_angles, link_through_a_third_file, link_what_is_never_read, map_a_link, store_outside]
)
def test_a_file_that_a_scan_links_to_is_never_overwritten(run, link):
    with h5py.File(write_scan("scan.h5"), "r+") as file:
        link(file)
    before = contents()
    assert "is an input" in run("reconstruct scan.h5 --method fbp -o kept.h5 --overwrite", status=1).stderr
    assert contents() == before
    Path("elsewhere").mkdir()
    Path("elsewhere/scan.h5").symlink_to("../scan.h5")
    with chdir("elsewhere"):
        said = run("reconstruct scan.h5 --method fbp -o ../kept.h5 --overwrite", status=1).stderr
    assert "is an input" in said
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


@pytest.mark.parametrize("options", ["", "--dataset exchange/data"])
def test_nor_a_view_of_a_later_scan(run, options):
    write_scan("p7.h5")
    Path("views").mkdir()
    for index, view in enumerate(stack(2).astype(np.float32)):
        tifffile.imwrite(f"views/p{index}.tif", view)
    before = contents("views")
    run("reconstruct p7.h5 views --range 0 180 --method fbp -o views/ --overwrite", options, status=1)
    assert before.items() <= contents("views").items()


@pytest.fixture
def midway(monkeypatch):
    """Have something happen once, when the first slices are written."""

    def arrange(happen):
        write, waiting = VolumeFile.write, [happen]

        def writing(*arguments):
            write(*arguments)
            while waiting:
                waiting.pop()()

        monkeypatch.setattr(VolumeFile, "write", writing)

    return arrange


def save_linked(values):
    write_exchange("kept.h5", values)
    if not Path("scan.h5").exists():
        with h5py.File(write_exchange("scan.h5", None), "r+") as file:
            file["part"] = h5py.ExternalLink("kept.h5", "exchange/data")
            layout = h5py.VirtualLayout(values.shape, values.dtype)
            layout[:] = h5py.VirtualSource(".", "part", values.shape)
            file.create_virtual_dataset("exchange/data", layout)


def save_sinograms(values):
    Path("rows").mkdir(exist_ok=True)
    for row in range(values.shape[1]):
        tifffile.imwrite(f"rows/s{row}.tif", values[:, row])


SAVERS = {
    "scan.h5": lambda values: write_exchange(Path("new.h5"), values).replace("scan.h5"),
    "scan.npy": lambda values: np.save("scan.npy", values),
    "scan.tif": lambda values: tifffile.imwrite("scan.tif", values),
    "rows": save_sinograms,
}


@pytest.mark.parametrize("same_time", [False, True])
@pytest.mark.parametrize("name", SAVERS)
def test_an_input_that_is_replaced_during_a_run_stops_it(run, midway, name, same_time):
    values = stack(40).astype(np.float32)
    SAVERS[name](values)
    before = Path(name).stat()

    def replace():
        SAVERS[name](2 * values)
        if same_time:
            os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))

    midway(replace)
    command = f"reconstruct {name} --range 0 180 --method fbp --threads 1 -o out.npy"
    said = run(command, status=1).stderr
    assert ("changed after it was opened" in said, "--resume" in said) == (True, False)
    assert "input has changed" in run(command, "--resume", status=1).stderr
    assert not Path("out.npy").exists()


def test_so_does_a_file_behind_a_virtual_dataset_and_a_link():
    save_linked(stack(4))
    scan = load_scan("scan.h5")
    save_linked(2 * stack(4))
    with pytest.raises(CtridgeError, match=r"kept\.h5 changed"):
        reconstruct(scan, "fbp")


@pytest.mark.parametrize("soft", [False, True])
def test_so_does_the_middle_of_a_chain_of_links(soft):
    def link(name, target):
        with h5py.File(name, "w") as file:
            file["far/away" if soft else "exchange"] = h5py.ExternalLink(target, "exchange")
            if soft:
                file["exchange"] = h5py.SoftLink("./far/away")

    link("scan.h5", "middle.h5")
    link("middle.h5", write_scan("a.h5"))
    scan = load_scan("scan.h5")
    link("middle.h5", write_scan("other.h5", 2))
    with pytest.raises(CtridgeError, match=r"middle\.h5 changed"):
        reconstruct(scan, "fbp")


def test_linked_angles_that_changed_are_not_resumed(run):
    with h5py.File(write_scan("scan.h5"), "r+") as file:
        link_angles(file)
    run("reconstruct scan.h5 --method fbp")
    with h5py.File("kept.h5", "r+") as file:
        file["theta"][:] = HALF_TURN + 30
    assert "another input" in run("reconstruct scan.h5 --method fbp --resume", status=1).stderr


def test_what_leaves_the_readings_as_they_are_does_not_stop_a_run(run, midway):
    write_scan("scan.h5", rows=40)
    np.savetxt("angles.txt", HALF_TURN)
    midway(lambda: (Path("scan.h5").chmod(0o444), os.link("scan.h5", "backup.h5"), Path("angles.txt").unlink()))
    run("reconstruct scan.h5 --theta angles.txt --method fbp --threads 1 -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), reconstruct(load_scan("scan.h5"), "fbp").image)
