"""The files that a command reads, so that none is overwritten, and none changes unnoticed.

Readers `note` each file as they open it, so a new reader needs no list of its own.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Self

from ctridge.errors import CtridgeError

Links = Callable[[Path], Iterable[Path]]
FILES_SAMPLED, _PIECES, _PIECE = 4, 32, 4096
_watcher: ContextVar[tuple[Inputs, set[Path]] | None] = ContextVar("watcher", default=None)


class Changed(CtridgeError):
    """An input is no longer what it was, so work on it cannot be resumed either."""


class Inputs:
    def __init__(self) -> None:
        self.states: dict[Path, tuple[bool, int]] = {}
        """For each file as it was first read: whether its bytes were sampled, and a number for its state."""
        self.links: dict[Path, Links] = {}

    @contextmanager
    def watching(self) -> Iterator[Self]:
        """Take note of the files that this thread opens. Fail at the end if one is not as it was first read."""
        token = _watcher.set((self, opened := set[Path]()))
        try:
            yield self
        finally:
            _watcher.reset(token)
            for path in opened:
                if self.states[path] != _state(path, self.states[path][0]):
                    raise Changed(f"{path} changed after it was opened.\nOnce it is complete, start again.")

    def reached(self) -> Iterator[Path]:
        """The files that were read, and all that they link to. Links are followed only as this is iterated."""
        yield from list(self.states)
        for path, links in list(self.links.items()):
            yield from links(path)


def note(*paths: Path, links: Links | None = None) -> None:
    """These files are about to be read. `links` lists the files that one leads to."""
    if watcher := _watcher.get():
        inputs, opened = watcher
        for path in map(Path.absolute, paths):
            opened.add(path)
            if path not in inputs.states:
                inputs.states[path] = _state(path, len(inputs.states) < FILES_SAMPLED)
            if links:
                inputs.links[path] = links


def sample_of(path: Path, size: int) -> bytes:
    """Evenly spread pieces of a file. They tell it from another that was given the same size and time."""
    with path.open("rb", buffering=0) as stream:
        return b"".join(stream.read(_PIECE) for _ in map(stream.seek, (size * k // _PIECES for k in range(_PIECES))))


def _state(path: Path, sampled: bool) -> tuple[bool, int]:
    with suppress(OSError):
        status = path.stat()
        sample = sample_of(path, status.st_size) if sampled and path.is_file() else b""
        return sampled, zlib.crc32(sample + b"%d %d" % (status.st_size, status.st_mtime_ns))
    return sampled, -1
