import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import counts, distance, slices_done, stack, wait_for, write_exchange

from ctridge.volume import cluster


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as started:
        yield started


def through(run, local, words, limit=0):
    run(f"reconstruct {words} -o here.npy --overwrite")
    run(f"reconstruct {words} -o there.npy --overwrite --scheduler {local.scheduler_address}")
    assert distance(np.load("there.npy"), np.load("here.npy")) <= limit


@pytest.mark.parametrize(
    "options", ["", "--method kernel", "--method tv --bin 2 --per-slice", "--method fbp", "--slices 4 --tau 9"]
)
def test_workers_make_the_same_slices(run, local, options):
    write_exchange("scan.h5", *counts(stack(9, noise=0.01), 9))
    through(run, local, f"scan.h5 {options}", 0 if options else 0.01)  # The default ties slices, in other slabs there.


def test_workers_read_the_views_that_were_filtered_here(run, local):
    write_exchange("scan.h5", *counts(stack(9, noise=0.01), 9))
    beam = "--energy 20 --distance 15 --pixel-size 0.002"
    through(run, local, f"scan.h5 --method fbp --paganin 100 {beam} --beam-hardening 0.1")


@pytest.mark.parametrize(("options", "limit"), [("--method fbp", 1e-5), ("--method tv --tau 0.1", 0.02)])
def test_workers_share_the_slabs_of_a_cone(run, local, options, limit):
    run("simulate --size 24 --angles 20 --cone 80 120 -o scan.h5")
    run(f"reconstruct scan.h5 {options} -o here.npy")
    run(f"reconstruct scan.h5 {options} -o there.npy --scheduler {local.scheduler_address}")
    assert distance(np.load("there.npy"), np.load("here.npy")) < limit


def test_from_every_kind_of_storage(run, local):
    values = stack(9).astype(np.float32)
    Path("views").mkdir()
    for index, view in enumerate(values):
        tifffile.imwrite(f"views/p{index}.tif", view)
    tifffile.imwrite("packed.tif", values, compression="zlib")
    np.savez("scan.npz", values)
    np.save("scan.npy", values)
    for source in ("views", "views --slices 2", "packed.tif", "scan.npz", "scan.npy", ""):
        through(run, local, f"{source} --range 0 180 --tau 10")


def test_a_killed_worker_changes_nothing(run, local):
    write_exchange("scan.h5", *counts(stack(60, noise=0.01), 60))
    killed = []

    def kill():
        wait_for(lambda: slices_done("there.npy") > 10)
        os.kill(next(iter(local.workers.values())).pid, signal.SIGKILL)
        killed.append(slices_done("there.npy"))

    killer = threading.Thread(target=kill)
    killer.start()
    through(run, local, "scan.h5 --tau 1")
    killer.join()
    assert 10 < killed[0] < 60


def test_a_scheduler_that_is_not_there_is_named(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unused.getsockname()[1]}", "nonsense://"):
            assert f"Dask scheduler at {address}" in run(f"reconstruct --scheduler {address}", status=1).stderr


def test_without_dask_one_line_says_how_to_get_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run("reconstruct --scheduler anywhere", status=1).stderr.strip().endswith("pip install 'ctridge[cluster]'")


# Run on a worker before it starts.
UNFIT = {
    "no ctridge": "import sys\nsys.modules['ctridge'] = None",
    "ctridge 0.0.1": "import ctridge\nctridge.__version__ = '0.0.1'",
}


@pytest.mark.parametrize("has", UNFIT)
@pytest.mark.parametrize("late", [False, True])
def test_a_worker_that_is_not_fit_is_named_and_writes_nothing(run, local, monkeypatch, has, late):
    write_exchange("scan.h5", *counts(stack(40), 40))
    Path("unfit.py").write_text(UNFIT[has])
    if late:  # It joins after the check.
        monkeypatch.setattr(cluster.Cluster, "check_workers", lambda _: None)
    words = f"-m dask worker {local.scheduler_address} --host 127.0.0.1 --nthreads 4 --no-nanny --no-dashboard"
    with subprocess.Popen(
        [sys.executable, *words.split(), "--preload", "unfit.py"], stderr=subprocess.DEVNULL
    ) as worker:
        try:
            wait_for(lambda: len(local.scheduler.workers) == 3)
            said = run(f"reconstruct scan.h5 --tau 1 -o out.npy --scheduler {local.scheduler_address}", status=1).stderr
        finally:
            worker.kill()
    wait_for(lambda: len(local.scheduler.workers) == 2)
    assert ("Dask cluster failed" in said and "ctridge" in said) if late else (has in said and "1 of 3" in said)
    assert not Path("out.npy").exists()
    assert late or "center" not in said
