"""Running chunks on the workers of a Dask scheduler, which must see the scan's files under the same paths."""

import logging
import pickle
import textwrap
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ctridge import __version__
from ctridge.errors import CtridgeError
from ctridge.projection.threads import single_blas_thread
from ctridge.volume.chunks import Chunk, Job, as_finished, solve_chunk

_SECONDS_TO_CONNECT = 10
_log = logging.getLogger(__name__)


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def run(self, job: Job, chunks: Sequence[range], most: int) -> Generator[Chunk, None, None]:
        """Yield chunks as they finish, with at most `most` under way. Dask repeats those of a worker that dies."""
        import cloudpickle
        from distributed import wait

        client = self._client
        try:
            if not client.nthreads():
                _log.warning("The scheduler has no workers yet. Waiting for one.")
            # A task, not scattered data, so that Dask can make it again.
            shared = client.submit(_unpack, cloudpickle.dumps(job), __version__, pure=False)
            yield from as_finished(
                lambda indices: client.submit(_solve, shared, indices, pure=False),
                lambda futures: wait(futures, return_when="FIRST_COMPLETED").done,
                chunks,
                lambda: min(2 * self.threads(), most),
            )
        except (CtridgeError, MemoryError):
            raise
        except Exception as error:  # Dask has no one class for a lost scheduler, worker or task.
            raise CtridgeError(f"The Dask cluster failed: {_reason(error)}") from error


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError as error:
        raise CtridgeError("--scheduler needs Dask: pip install 'ctridge[cluster]'") from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=True)
    except (OSError, ValueError, TypeError) as error:
        raise CtridgeError(f"Cannot reach a Dask scheduler at {address}: {_reason(error)}") from error
    # Dask logs a traceback for each attempt to reach a lost scheduler, and `run` reports that in a line.
    theirs = logging.getLogger("distributed.client")
    level = theirs.level
    theirs.setLevel(logging.CRITICAL + 1)
    try:
        with client:
            yield Cluster(client)
    finally:
        theirs.setLevel(level)


def _unpack(job: bytes, version: str) -> Job:
    if version != __version__:
        raise CtridgeError(f"A Dask worker has ctridge {__version__}, but this is {version}.\nInstall the same on all.")
    unpacked: Job = pickle.loads(job)
    return unpacked


def _solve(job: Job, indices: range) -> Chunk:
    with single_blas_thread():
        return solve_chunk(job, indices)


def _reason(error: Exception) -> str:
    return textwrap.shorten(str(error).partition("Futures: [")[0], 300) or type(error).__name__
