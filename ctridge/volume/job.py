"""What the driver runs, and what comes of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ctridge.arrays import Array
from ctridge.block import COUNTED
from ctridge.progress import Tick
from ctridge.volume.budget import Needs
from ctridge.volume.staging import Stage


def journal_type(width: int, counted: Sequence[str] = COUNTED, height: int | None = None) -> np.dtype:
    """`across` and `down` are the slice's middle row and column, for the preview. A missing score is NaN."""
    counts = [(name, "<i4") for name in ("iterations", "converged", *counted, "done")]
    cuts = ("across", "<f4", (width,)), ("down", "<f4", (height or width,))
    return np.dtype([*cuts, ("rmse", "<f8"), ("ssim", "<f8"), *counts])


class Slab(NamedTuple):
    """Neighbouring slices, finished."""

    first: int
    """The index of its first slice in the volume."""
    images: Array
    records: np.ndarray = np.empty(0)
    """Of a reconstruction, one `journal_type` for each slice."""
    summaries: Sequence[Any] = ()
    """Of a survey, what it keeps of each slice. Its `images` then have no pixels."""


class Job(Protocol):
    """All that was decided once for a volume. Slabs are ranges of its slices. It may be sent to another process."""

    needs: Needs

    def stage(self, slabs: Sequence[range], stage: Stage) -> None:
        """Get ready to read these in any order, and let go of all else."""

    def read(self, slab: range) -> Any:
        """Runs while other slabs are solved."""

    def solve(self, slab: range, readings: Any, threads: int, tick: Tick) -> Slab: ...
