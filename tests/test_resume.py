import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import contents, counts, distance, slices_done, stack, wait_for, write_exchange

from ctridge.outputs.volume_file import VolumeFile
from ctridge.volume.reconstruction import Reconstruction
from ctridge.volume.unfinished import Unfinished

COMMAND = "reconstruct scan.h5 --tau 10"


@pytest.fixture(autouse=True)
def scan():
    write_exchange("scan.h5", *counts(stack(24, noise=0.01), 24))


@pytest.fixture
def fill_disk(run, monkeypatch):
    """Run a command on a disk that is full after five chunks."""

    def interrupted(command):
        written, write = [], VolumeFile.write

        def failing(volume, first, slices):
            written.append(first)
            write(volume, first, slices if len(written) <= 5 else slices[:, :9])
            if len(written) > 5:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(VolumeFile, "write", failing)
            return run(command, "--threads 2", status=1)

    return interrupted


@pytest.mark.parametrize("suffix", ["tif", "npy", "h5", "png"])
def test_after_a_full_disk_only_the_rest_is_solved(run, fill_disk, monkeypatch, suffix):
    run(f"reconstruct scan.h5 --per-slice -o whole.{suffix}")
    said = fill_disk(f"reconstruct scan.h5 --per-slice -o out.{suffix}").stderr
    assert all(words in said for words in ("No space left", f"out.{suffix}", "5 of 24 slices are kept", "--resume"))
    assert not Path(f"out.{suffix}").exists()
    solved, solve = [], Reconstruction.solve
    monkeypatch.setattr(
        Reconstruction, "solve", lambda job, indices, *rest: solved.extend(indices) or solve(job, indices, *rest)
    )
    assert (
        "Chose" not in run(f"reconstruct scan.h5 --per-slice -o out.{suffix} --resume --threads 1 --memory 1GB").stderr
    )
    assert len(solved) == 19
    assert Path(f"out.{suffix}").read_bytes() == Path(f"whole.{suffix}").read_bytes()
    assert not list(Path().glob("*.partial"))


def test_slabs_that_a_prior_ties_join_those_of_the_stopped_run(run, fill_disk, monkeypatch):
    write_exchange("scan.h5", *counts(stack(42, noise=0.03), 42))
    command = "reconstruct scan.h5 --method tv --tau 0.3 --angles 15 --size 52"
    run(command, "-o whole.npy")
    monkeypatch.setattr("ctridge.volume.solid_budget._SLAB_OVER_MARGINS", 1)
    assert "30 of 42 slices are kept" in fill_disk(f"{command} -o out.npy").stderr
    run(command, "-o out.npy --resume")
    assert 0 < max(map(distance, np.load("out.npy"), np.load("whole.npy"), strict=True)) < 0.01


def test_unfinished_work_is_not_thrown_away_unasked(run, fill_disk):
    fill_disk(COMMAND)
    assert "--resume" in run(COMMAND, "-o scan.tif", status=1).stderr
    assert "--resume" in run(COMMAND, "--slices 3 -o scan.tif", status=1).stderr
    numbered = run(COMMAND)
    assert (numbered.stdout, "scan.tif is unfinished" in numbered.stderr) == ("scan_2.tif\n", True)
    assert slices_done("scan.tif") == 5
    run("reconstruct scan.h5 --method fbp --overwrite")
    assert not Path("scan.tif.partial").exists()


@pytest.mark.parametrize("option", ["--resume", "--overwrite"])
def test_files_that_a_user_put_among_unfinished_work_stay(run, fill_disk, option):
    fill_disk(COMMAND)
    mine = {f"scan.tif.partial/{name}": b"mine" for name in ("notes.txt", "preview.png", "spool-x")}
    for name, content in mine.items():
        Path(name).write_bytes(content)
    assert run(COMMAND, option).stdout == "scan.tif\n"
    assert contents("scan.tif.partial") == mine


@pytest.mark.parametrize(
    ("change", "named"),
    [("--tau 11", "--tau"), ("--slices 0:24", "--slices"), ("--center 31", "--center"), ("--method tv", "--method")],
)
@pytest.mark.parametrize("overwrite", ["", "--overwrite"])
def test_other_settings_are_refused(run, fill_disk, change, named, overwrite):
    fill_disk(COMMAND)
    assert f"differs in {named}" in run(COMMAND, change, "--resume", overwrite, status=1).stderr
    assert slices_done("scan.tif") == 5


@pytest.mark.parametrize("finished", [False, True])
def test_another_input_is_refused_even_with_the_same_size_and_time(run, fill_disk, finished):
    run(COMMAND) if finished else fill_disk(COMMAND)
    before = Path("scan.h5").stat()
    write_exchange("scan.h5", *counts(0.9 * stack(24), 24))
    os.utime("scan.h5", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "input" in run(COMMAND, "--resume", status=1).stderr


@pytest.mark.parametrize("options", ["", "--format npy", "--format h5 -o out/", "--slices 3", "--slices 3 -o one.png"])
def test_a_finished_scan_is_skipped_unless_it_was_made_otherwise(run, report, options):
    first = report(COMMAND, options, "--resume")
    stamp = Path(first["output"]).stat().st_mtime_ns
    again = report(COMMAND, options, "--resume")
    assert again.pop("skipped")
    assert again | {"seconds": 0} == {name: first[name] for name in again} | {"seconds": 0}
    assert {"output", "preview", "tau", "iterations", "converged", "slices"} <= again.keys()
    assert "other settings" in run(COMMAND, options, "--sigma 1 --resume", status=1).stderr
    assert Path(first["output"]).stat().st_mtime_ns == stamp
    assert report(COMMAND, options, "--sigma 1 --resume --overwrite")["sigma"] == 1


def test_a_result_that_would_have_the_inputs_name_is_resumed_under_its_number(run):
    assert [run(COMMAND, "--format h5 --resume").stdout for _ in range(2)] == ["scan_2.h5\n"] * 2


def test_work_that_got_a_numbered_name_is_found_again(run, fill_disk):
    run("reconstruct scan.h5 --method fbp")
    assert "scan_2.tif.partial" in fill_disk(COMMAND).stderr
    assert [run(COMMAND, "--resume").stdout for _ in range(2)] == ["scan_2.tif\n"] * 2
    assert not list(Path().glob("*.partial"))


def test_a_stop_between_the_preview_and_the_volume_is_resumed(run, monkeypatch):
    with monkeypatch.context() as patch:
        replace = Path.replace

        def stopping(draft, target):
            if str(target) == "scan.tif":
                raise KeyboardInterrupt
            return replace(draft, target)

        patch.setattr(Path, "replace", stopping)
        run(COMMAND, status=130)
    assert Path("scan.png").exists()
    assert "24 of 24" in run(COMMAND, "--resume").stderr
    assert sorted(path.name for path in Path().iterdir()) == ["scan.h5", "scan.png", "scan.tif"]


def test_a_file_of_the_users_is_not_taken_for_a_finished_one(run):
    tifffile.imwrite("scan.tif", np.ones((8, 8)))
    assert "not made by reconstruct" in run(COMMAND, "--resume", status=1).stderr
    Path("scan.tif").rename("scan.png")
    assert "scan.png exists" in run(COMMAND, "--resume", status=1).stderr


@pytest.mark.parametrize("options", ["", "--resume", "--overwrite", "--overwrite --slices 3"])
def test_two_runs_cannot_write_one_output(run, options):
    with Unfinished(Path("out.tif")).locked():
        assert "nother run is writing" in run(COMMAND, "-o out.tif", options, status=1).stderr
    assert not Path("out.tif").exists()


def test_damaged_or_newer_work_is_named(run, fill_disk):
    fill_disk(COMMAND)
    job = Path("scan.tif.partial/job.json")
    stored = json.loads(job.read_text())
    assert stored["format_version"] == 2
    for text, message in (
        (json.dumps(stored | {"format_version": 3}), "Upgrade"),
        ("{", "job.json"),
        ('{"format_version": 1}', "job.json"),
    ):
        job.write_text(text)
        assert message in run(COMMAND, "--resume", status=1).stderr
    job.write_text(json.dumps(stored))
    os.truncate("scan.tif.partial/draft", 5000)
    assert "cut short" in run(COMMAND, "--resume", status=1).stderr


def start(*words):
    return subprocess.Popen(
        [sys.executable, "-m", "ctridge", *" ".join(words).split()], stderr=subprocess.PIPE, text=True
    )


def test_killed_at_random_and_resumed_a_run_ends_as_an_unbroken_one(run):
    write_exchange("scan.h5", *counts(stack(100, noise=0.01), 100))
    run("reconstruct scan.h5 --tau 1 -o whole.tif")
    generator = random.Random(0)
    for attempt in range(6):
        done = slices_done("out.tif")
        with start("reconstruct scan.h5 --tau 1 -o out.tif --resume") as process:
            if attempt % 4:
                wait_for(lambda done=done: slices_done("out.tif") > done or process.poll() is not None)
            time.sleep(generator.uniform(0, 0.05 if attempt % 4 else 1))
            process.send_signal({2: signal.SIGINT, 3: signal.SIGTERM}.get(attempt, signal.SIGKILL))
            said = process.communicate()[1]
        if status := {2: 130, 3: -signal.SIGTERM}.get(attempt):
            assert (process.returncode, "slices are kept" in said, "Traceback" in said) == (status, True, False)
        assert not Path("out.tif").exists() or Path("out.tif").read_bytes() == Path("whole.tif").read_bytes()
    run("reconstruct scan.h5 --tau 1 -o out.tif --resume")
    assert Path("out.tif").read_bytes() == Path("whole.tif").read_bytes()
