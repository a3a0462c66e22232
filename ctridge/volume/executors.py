"""Solving slabs on this machine's threads. `cluster.py` has the other executor."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from ctridge.errors import check_count
from ctridge.limits import MAX_THREADS
from ctridge.machine import usable_threads
from ctridge.progress import Tick
from ctridge.volume.budget import Budget
from ctridge.volume.job import Job, Slab


class Executor:
    remote = False
    """Whether the job goes to other processes."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads or usable_threads()
        check_count("The number of threads", 1 if threads is None else threads, MAX_THREADS)

    def threads(self) -> int:
        return self._threads

    def run(self, job: Job, slabs: Sequence[range], budget: Budget, tick: Tick) -> Generator[Slab]:
        """Yield slabs as they finish. One more thread than may solve is reading, and the caller writes meanwhile."""
        if len(slabs) == 1:
            yield job.solve(slabs[0], job.read(slabs[0]), self.threads(), tick)
            return
        turn, stopping = threading.Semaphore(budget.solvers), threading.Event()
        each = max(1, self.threads() // budget.solvers)

        def go_on() -> None:
            if stopping.is_set():
                raise InterruptedError

        def solve(slab: range) -> Slab:
            readings = job.read(slab)
            with turn:
                go_on()
                return job.solve(slab, readings, each, go_on)

        with ThreadPoolExecutor(budget.solvers + 1, thread_name_prefix="ctridge-slab") as pool:
            try:
                yield from as_finished(lambda slab: pool.submit(solve, slab), wait, slabs, lambda: budget.solvers + 1)
            finally:
                stopping.set()


def as_finished(
    submit: Callable[[range], Any], wait: Callable[..., Any], slabs: Sequence[range], window: Callable[[], int]
) -> Iterator[Slab]:
    """Keep no more than `window` futures out, so that results never pile up."""
    waiting, out = iter(slabs), set[Any]()
    while out := out | {submit(slab) for slab in islice(waiting, max(window() - len(out), 0))}:
        for future in wait(out, return_when="FIRST_COMPLETED").done:
            out.remove(future)
            yield future.result()
