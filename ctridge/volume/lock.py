"""One run at a time in a folder, on any file system and from any machine."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ctridge.errors import CtridgeError

LOCK, LEASE = "lock", "ctridge-lease"
_LEASE_SECONDS = 10.0
_log = logging.getLogger(__name__)


class Busy(CtridgeError):
    def __init__(self, output: Path) -> None:
        super().__init__(f"Another run is writing {output}.\nWait for it, or choose another name with -o.")


@contextmanager
def exclusive(folder: Path, output: Path, mark: bytes) -> Iterator[Callable[[], None]]:
    """Hold `folder`, with `mark` in its lock file. The context gives a check to call before each write.

    The system's lock answers at once, but some file systems refuse it, and some keep it to one machine. So a run also
    renews a lease. That passes on at once if its process is gone from this machine, and else once it has run out.
    """
    from filelock import SoftFileLease, Timeout, lock_descriptor

    with (folder / LOCK).open("a+b", buffering=0) as lock, ExitStack() as stack:
        with suppress(OSError):
            if not lock_descriptor(lock.fileno(), blocking=False):
                raise Busy(output)
        if not lock.tell():
            lock.write(mark)
        lease = SoftFileLease(folder / LEASE, lease_duration=_LEASE_SECONDS, heartbeat_interval=_LEASE_SECONDS / 10)
        for seconds in (_LEASE_SECONDS / 50, 1.2 * _LEASE_SECONDS):
            with suppress(Timeout):
                stack.enter_context(lease.acquire(seconds))
                break
            if seconds < _LEASE_SECONDS:
                _log.info("Waiting %.0f s to see whether another run is still writing %s.", _LEASE_SECONDS, output)
        else:
            raise Busy(output)

        def check() -> None:
            if getattr(lease.owner, "token", None) != lease.token:
                raise CtridgeError(f"{folder} was moved, or another run took it over while this one stood still.")

        yield check
