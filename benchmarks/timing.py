"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

COMMAND = [sys.executable, "-m", "ctridge"]
_WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(done.stderr if done.returncode else 0)
"""


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def run(*words: object, folder: str | Path, command: list[str] = COMMAND) -> tuple[float, float]:
    """The seconds that a command takes, and the most megabytes that it holds."""
    # A child's peak starts from its parent's, so a small process starts the command and reads the peak.
    watcher = [sys.executable, "-S", "-c", _WATCH, *command, *map(str, words)]
    seconds, peak = subprocess.run(watcher, cwd=folder, check=True, stdout=subprocess.PIPE).stdout.split()
    return float(seconds), float(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def command_median(line: str, folder: Path, repeats: int = 5) -> tuple[float, float]:
    seconds, peaks = zip(*(run(*line.split(), folder=folder) for _ in range(repeats)), strict=True)
    return statistics.median(seconds), max(peaks)


def array_megabytes(work: Callable[[], object]) -> float:
    """The most that `work` allocates, which leaves out Python and its libraries."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def row(name: str, peer: float, ours: float, megabytes: float, remark: str = "") -> None:
    def shown(seconds: float) -> str:
        return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.2g} ms"

    print(
        f"| {name} | {shown(peer)} | {shown(ours)} | {peer / ours:.3g}× | {megabytes:.0f} MB | {remark} |", flush=True
    )


def real_scan(name: str) -> Path:
    if "CTRIDGE_TEST_DATA" not in os.environ:
        sys.exit("Set CTRIDGE_TEST_DATA to the folder of real scans that docs/development.md describes.")
    return Path(os.environ["CTRIDGE_TEST_DATA"], name).absolute()
