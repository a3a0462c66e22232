"""One ordinary thread pool, whose idle threads sleep.

OpenMP and BLAS threads spin while they wait, which makes two processes on the same cores many
times slower than the same two in turn. So kernels release the interpreter lock and run here, and
solvers hold BLAS to one thread.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ctridge.limits import MAX_THREADS

ENTRIES_PER_THREAD = 2_000_000  # Of X. With less to do, waking a thread costs more than it saves.


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads, so each process gets a pool of its own."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="ctridge")


def run_all[Task](work: Callable[[Task], object], tasks: Sequence[Task], threads: int) -> None:
    """Call `work` on every task, on at most `threads` threads, of which the caller is one."""
    threads = min(threads, len(tasks))

    def run_share(first: int) -> None:
        for task in tasks[first::threads]:
            work(task)

    others = [_pool(os.getpid()).submit(run_share, first) for first in range(1, threads)]
    run_share(0)
    for other in others:
        other.result()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def single_blas_thread() -> AbstractContextManager[Any]:
    """A context in which BLAS starts no threads of its own."""
    return _libraries().limit(limits=1, user_api="blas")  # type: ignore[no-any-return]


class Scratch(threading.local):
    """Arrays that each thread keeps between calls. Faulting in new pages costs more than most work on them."""

    def __init__(self, allocate: Callable[..., np.ndarray] = np.empty) -> None:
        self._allocate, self._arrays = allocate, dict[str, tuple[object, np.ndarray]]()

    def array(self, name: str, *arguments: object) -> np.ndarray:
        """With whatever it last held, if it was then allocated with the same `arguments`."""
        if name not in self._arrays or self._arrays[name][0] != arguments:
            self._arrays[name] = arguments, self._allocate(*arguments)
        return self._arrays[name][1]
