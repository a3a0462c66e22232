"""Ways in which a user's file could be lost, or a result be made from two inputs."""

from pathlib import Path

import pytest
from helpers import contents, counts, stack, write_exchange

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
