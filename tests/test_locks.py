"""File systems that refuse flock, and jobs that move from one machine to another."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import counts, slices_done, stack, wait_for, write_exchange

from ctridge import load_scan
from ctridge.volume import lock
from ctridge.volume.unfinished import Unfinished

fcntl = pytest.importorskip("fcntl")
COMMAND = "reconstruct scan.h5 --tau 1 -o out.npy --resume"
ELSEWHERE = """
import fcntl, socket, ctridge.cli, ctridge.volume.lock
fcntl.flock = lambda *_: None  # As where the system's locks hold on one machine only.
socket.gethostname = lambda: "another-node"
ctridge.volume.lock._LEASE_SECONDS = 1.5
ctridge.cli.program()
"""


@pytest.fixture(autouse=True, params=[errno.ENOSYS, errno.ENOLCK, 524])
def no_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(lock, "_LEASE_SECONDS", 1.5)
    write_exchange("scan.h5", *counts(stack(4), 4))


once = pytest.mark.parametrize("no_flock", [errno.ENOSYS], indirect=True)


def test_a_volume_is_made_and_leaves_nothing_behind(run):
    run(COMMAND)
    assert sorted(path.name for path in Path().iterdir()) == ["out.npy", "scan.h5"]


@once
def test_a_second_run_is_still_kept_out(run):
    with Unfinished(Path("out.npy")).locked():
        assert "nother run is writing" in run(COMMAND, status=1).stderr


@once
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGSTOP])
def test_a_job_that_was_killed_or_frozen_on_another_machine_is_taken_over(run, stop):
    write_exchange("scan.h5", *counts(stack(24, noise=0.01), 24))
    with subprocess.Popen([sys.executable, "-c", ELSEWHERE, *COMMAND.split()], stderr=subprocess.PIPE) as other:
        try:
            wait_for(lambda: slices_done("out.npy") > 0)
            other.send_signal(stop)
            said = run(COMMAND).stderr
            made = Path("out.npy").read_bytes()
        finally:
            other.send_signal(signal.SIGCONT)
        assert b"Traceback" not in other.communicate()[1]
    assert ("Waiting" in said, "Resuming" in said, other.returncode != 0) == (True, True, True)
    run("reconstruct scan.h5 --tau 1 -o whole.npy")
    assert Path("out.npy").read_bytes() == made == Path("whole.npy").read_bytes()
    assert not list(Path().glob("*.partial"))


def test_hdf5_opens_without_a_lock(monkeypatch):
    def refusing(name, flags, access, really=h5py.h5f.open):
        if access.get_file_locking()[0]:
            fcntl.flock()
        return really(name, flags, access)

    monkeypatch.setattr(h5py.h5f, "open", refusing)
    assert load_scan("scan.h5").frames.read([0]).shape == (90, 1, 64)


@once
@pytest.mark.parametrize("locking", [None, False])
def test_hdf5_opens_while_the_caller_has_it_open_too(locking):
    with h5py.File("scan.h5", locking=locking) as file:
        np.testing.assert_array_equal(load_scan("scan.h5").frames.read([0]), np.float32(file["exchange/data"][:, :1]))
