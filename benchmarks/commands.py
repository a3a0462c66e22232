"""Whole processes: beside plain scripts, on the first run, and two at once."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
from timing import command_median, median_seconds, row, run

from ctridge import load_scan
from ctridge.workflows.steps import posed

PLAIN = Path(__file__).absolute().parent / "plain"


def plain_scripts(folder: Path) -> None:
    problem, whole = posed(load_scan(), 1)
    np.savez(folder / "sample.npz", y=whole.sinogram[problem.views], angles=problem.beam.angles)
    run("sweep", folder=folder)  # Compiles the kernels if they are not cached.
    peers = {
        "reconstruct --angles 64 --tau 100": [PLAIN / "reconstruct.py"],
        "sweep": [PLAIN / "sweep.py"],
        "--help": ["-c", "import click"],
    }
    for line, words in peers.items():
        peer = np.median([run(*words, folder=folder, command=[sys.executable])[0] for _ in range(7)])
        row(f"`ctridge {line}`", peer, *command_median(line, folder, 7))


def first_run(folder: Path) -> None:
    run("simulate", "--size", 256, "--angles", 200, "-o", "dense.h5", folder=folder)
    run("simulate", "--fan", 400, 600, "-o", "fan.h5", folder=folder)
    for index, line in enumerate(("compare", "compare dense.h5", "compare fan.h5")):
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / f"cache{index}")):
            cold, warm = (run(*line.split(), folder=folder)[0] for _ in range(2))
        print(f"`ctridge {line}` compiles for {cold - warm:.1f} s")


def two_at_once(folder: Path) -> None:
    run("simulate", "--size", 641, "--angles", 180, "--photons", 1e4, "-o", "medium.h5", folder=folder)
    with ThreadPoolExecutor(2) as pool:
        for line in ("sweep", "reconstruct medium.h5 --method tv"):

            def command(_: object = None, line: str = line) -> None:
                run(*line.split(), folder=folder)

            alone, together = median_seconds(command, 3), median_seconds(lambda: list(pool.map(command, range(2))), 3)
            print(f"`ctridge {line}`: two at once take {together / (2 * alone):.2f} of two in turn")
