"""The files that a command reads, so that none of them is overwritten.

Readers `note` each file as they open it, so a new reader needs no list of its own.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

Links = Callable[[Path], Iterable[Path]]
_watcher: ContextVar["Inputs | None"] = ContextVar("watcher", default=None)


class Inputs:
    def __init__(self) -> None:
        self.read: set[Path] = set()
        self.links: dict[Path, Links] = {}

    @contextmanager
    def watching(self) -> Iterator["Inputs"]:
        """Take note of the files that this thread opens."""
        token = _watcher.set(self)
        try:
            yield self
        finally:
            _watcher.reset(token)

    def reached(self) -> Iterator[Path]:
        """The files that were read, and all that they link to. Links are followed only as this is iterated."""
        yield from self.read
        for path, links in self.links.items():
            yield from links(path)


def note(path: Path, links: Links | None = None) -> None:
    """`path` is about to be read. `links` lists the files that it leads to."""
    if inputs := _watcher.get():
        inputs.read.add(path.absolute())
        if links:
            inputs.links[path.absolute()] = links
