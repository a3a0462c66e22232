"""What the benchmarks share."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

COMMAND = [sys.executable, "-m", "ctridge"]


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def run(*words: object, folder: str) -> None:
    subprocess.run([*COMMAND, *map(str, words)], cwd=folder, check=True, capture_output=True)


def peak_megabytes() -> float:
    """The most memory that any command has held so far."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def real_scan(name: str) -> Path:
    if "CTRIDGE_TEST_DATA" not in os.environ:
        sys.exit("Set CTRIDGE_TEST_DATA to the folder of real scans that docs/development.md describes.")
    return Path(os.environ["CTRIDGE_TEST_DATA"], name).absolute()
