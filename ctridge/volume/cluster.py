"""Solving slabs on the workers of a Dask scheduler, which must see the scan's files under the same paths."""

import logging
import pickle
import textwrap
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pkgutil import resolve_name
from typing import Any

from ctridge import __version__
from ctridge.errors import CtridgeError
from ctridge.progress import Tick, no_tick
from ctridge.projection.threads import single_blas_thread
from ctridge.volume.budget import Budget
from ctridge.volume.executors import Executor, as_finished
from ctridge.volume.job import Job, Slab

_SECONDS_TO_CONNECT = 10
_log = logging.getLogger(__name__)


class Cluster(Executor):
    """`threads` are for one slice."""

    remote = True

    def __init__(self, client: Any, threads: int | None) -> None:
        super().__init__(threads or 1)
        self._client = client

    def threads(self) -> int:
        with _reported():
            return max(1, sum(self._client.nthreads().values()))

    def check_workers(self) -> None:
        """Only the standard library is sent: a worker without ctridge would die unpickling anything of ours."""
        with _reported():
            versions = self._client.run(resolve_name, "ctridge:__version__", on_error="return")
        if wrong := {address: found for address, found in versions.items() if found != __version__}:
            address, found = min(wrong.items())
            raise CtridgeError(
                f"The Dask worker {address} has {f'ctridge {found}' if isinstance(found, str) else 'no ctridge'}.\n"
                f"Install ctridge {__version__} on every worker; {len(wrong)} of {len(versions)} lack it."
            )

    def run(self, job: Job, slabs: Sequence[range], budget: Budget, tick: Tick) -> Generator[Slab]:
        """Dask repeats the slabs of a worker that dies."""
        import cloudpickle
        from distributed import wait

        client, solve = self._client, _by_value(__version__, self._threads)
        with _reported():
            if not client.nthreads():
                _log.warning("The scheduler has no workers yet. Waiting for one.")
                client.wait_for_workers(1)
            self.check_workers()
            shared = client.submit(bytes, cloudpickle.dumps(job), pure=False)  # A task, so that Dask can make it again.
            submit = partial(client.submit, solve, shared, pure=False)
            yield from as_finished(submit, wait, slabs, lambda: min(2 * self.threads(), budget.waiting))


@contextmanager
def connected(address: str, threads: int | None) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError as error:
        raise CtridgeError("--scheduler needs Dask: pip install 'ctridge[cluster]'") from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=True)
    except (OSError, ValueError, TypeError) as error:
        raise CtridgeError(f"Cannot reach a Dask scheduler at {address}: {_reason(error)}") from error
    # Dask logs a traceback for each attempt to reach a lost scheduler, and `_reported` says that in a line.
    theirs = logging.getLogger("distributed.client")
    level = theirs.level
    theirs.setLevel(logging.CRITICAL + 1)
    try:
        with client:
            (cluster := Cluster(client, threads)).check_workers()
            yield cluster
    finally:
        theirs.setLevel(level)


def _by_value(version: str, threads: int) -> Callable[[bytes, range], Any]:
    """A task that any Python can unpickle, so that a worker which joins later fails it cleanly if it is not fit."""

    def task(job: bytes, slab: range) -> Any:
        if (found := resolve_name("ctridge:__version__")) != version:
            raise RuntimeError(f"a worker has ctridge {found}, but this is {version}.")
        return resolve_name("ctridge.volume.cluster:_solve")(job, slab, threads)

    return task


def _solve(packed: bytes, slab: range, threads: int) -> Slab:
    job = _unpacked(packed)
    with single_blas_thread():
        return job.solve(slab, job.read(slab), threads, no_tick)


_unpacked: Callable[[bytes], Job] = lru_cache(maxsize=1)(pickle.loads)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except CtridgeError, MemoryError:
        raise
    except Exception as error:  # Dask has no one class for a lost scheduler, worker or task.
        raise CtridgeError(f"The Dask cluster failed: {_reason(error)}") from error


def _reason(error: Exception) -> str:
    return textwrap.shorten(str(error).partition("Futures: [")[0], 300) or type(error).__name__
