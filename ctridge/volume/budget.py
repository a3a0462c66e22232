"""How many slices to read, and to solve, at a time. All sizes are in bytes."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ctridge.errors import CtridgeError, check_number
from ctridge.frames import Frames
from ctridge.machine import usable_memory
from ctridge.volume.staging import least_room

_SHARE_OF_MACHINE = 0.5
PROGRAM = 275_000_000  # Python and its libraries.
_SLAB_BYTES, _SLAB_SLICES = 15_000_000, 16
_SLAB_WORK = 2_000_000_000  # Well under a second, which is what a kill can lose.
_SLABS_PER_SOLVER = 16  # So that all of them finish at nearly the same time.


class Storage(NamedTuple):
    """What it takes to read some stacks: all the while, during a read, and to stage them."""

    resident: int
    decoding: int
    staging: int

    @staticmethod
    def of(*stacks: Frames) -> Storage:
        decoding, staging = max(one.decoding_bytes for one in stacks), max(map(least_room, stacks))
        return Storage(sum(one.resident for one in stacks), decoding, staging)


class Shared(NamedTuple):
    """Where neighbouring slabs need many of the same rows. They are then few and thick, and solved one at a time."""

    solving: Callable[[int], int]
    """For a slab of so many slices."""
    enough: int
    """The slices beyond which a thicker slab would save little."""
    finished: int
    """For each slice of a slab that is done."""


@dataclass(frozen=True)
class Needs:
    """What a job takes."""

    name: str
    slices: int
    storage: Storage
    solving: int
    """For each slab that is being solved."""
    passing: int
    """For each slice, from when it is read until it is written."""
    work: int
    """For a slice: matrix entries times steps."""
    fixed: int
    """All the while, with the program itself."""
    before: int
    """The most that is held before the first slab or after the last, besides that."""
    margin: int = 0
    """Slices' worth of rows that are read and corrected beside each slab."""
    advice: str = ""
    shared: Shared | None = None

    @property
    def held(self) -> int:
        return self.fixed + self.storage.resident + self.storage.decoding

    def check(self, memory: int | None) -> None:
        """Refuse a stated `memory` that one slice does not fit in. The default is only a guide."""
        slabs = self.solving + self.passing * min(self.slices, 2)
        slabs = self.solving + self.shared.solving(1) if self.shared else slabs
        most = self.held + max(slabs, self.before, self.storage.staging * bool(self.slices > 1 or self.shared))
        check_memory(f"One slice of {self.name}", most, memory, self.advice)
        if self.shared and memory is None and most > usable_memory():
            raise CtridgeError(
                f"One slice of {self.name} needs about {most / 1e9:.3g} GB, with the slices beside it, and "
                f"this machine has {usable_memory() / 1e9:.3g} GB.\nUse a larger one{self.advice}."
            )


@dataclass(frozen=True)
class Budget:
    solvers: int
    """Slabs that are solved at once."""
    slices: int
    """In a slab."""
    spare: int
    """What is left for decoded readings."""
    waiting: int
    """Slabs that may be under way elsewhere, and so come back all at once."""

    @staticmethod
    def of(needs: Needs, threads: int, memory: int | None, remote: bool = False) -> Budget:
        if needs.slices == 1:
            return Budget(1, 1, 0, 1)
        room = (memory or int(_SHARE_OF_MACHINE * usable_memory())) - needs.held
        if shared := needs.shared:
            most = min(shared.enough, math.ceil(needs.slices / threads) if remote else needs.slices)
            fitting = max(1, bisect_right(range(1, most + 1), room - needs.solving, key=shared.solving))
            slices = math.ceil(needs.slices / math.ceil(needs.slices / fitting))
            spare = max(0, room - needs.solving - shared.solving(slices))
            return Budget(1, slices, spare, max(2, room // (2 * slices * shared.finished)))
        solvers = max(1, min(threads, needs.slices, (room - needs.passing) // (needs.solving + needs.passing)))
        room -= solvers * needs.solving
        fair = math.ceil(needs.slices / (_SLABS_PER_SOLVER * threads))
        quick = min(_SLAB_BYTES // needs.passing, _SLAB_WORK // needs.work, _SLAB_SLICES, fair)
        quick = max(quick, 4 * needs.margin)
        fitting = room // ((solvers + 1) * needs.passing)  # One more slab is being read.
        slices = max(1, min(quick, fitting))
        spare = max(0, room - (solvers + 1) * slices * needs.passing)
        return Budget(solvers, slices, spare, solvers + 1 + spare // (slices * needs.passing))


def check_memory(what: str, needed: int, memory: int | None, advice: str = "") -> None:
    if memory is not None:
        check_number("--memory, in bytes,", memory, 1, math.inf)
    if memory is not None and needed > memory:
        raise CtridgeError(
            f"{what} needs about {math.ceil(needed / 1e7) * 10} MB, and --memory allows {memory / 1e6:.0f} MB.\n"
            f"Raise it{advice}."
        )
