"""Some detector rows of all views, on their way from readings to line integrals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ctridge.arrays import Array, Indices

COUNTED = ("repaired", "zingers", "pixels", "rings")
"""Rays with no usable reading, zingers, faulty detector pixels, and stripes."""


@dataclass(frozen=True, eq=False)
class Block:
    """Arrays are (view or frame, row, column)."""

    rows: Sequence[int]
    values: Array
    flats: Array | None = None
    darks: Array | None = None
    weights: Array | None = None
    """Of each ray: 0 for one that was not measured. None if all are 1."""
    mended: Mapping[str, Indices] = field(default_factory=dict)
    """For each of `COUNTED` that was found, how many in each row."""

    @staticmethod
    def joined(rows: Sequence[int], parts: Sequence[Block]) -> Block:
        """Corrected `parts` that hold these `rows` in turn."""
        if len(parts) == 1:
            return parts[0]
        weights = None
        if any(part.weights is not None for part in parts):
            weights = np.hstack([np.ones_like(one.values) if one.weights is None else one.weights for one in parts])
        names = {name for part in parts for name in part.mended}
        mended = {name: np.hstack([one.mended.get(name, [0] * len(one.rows)) for one in parts]) for name in names}
        return Block(rows, np.hstack([part.values for part in parts]), weights=weights, mended=mended)

    @property
    def totals(self) -> dict[str, int]:
        """What was mended in all of its rows."""
        return {name: int(counts.sum()) for name, counts in self.mended.items()}

    def counting(self, name: str, counts: Indices) -> Block:
        return replace(self, mended={**self.mended, name: self.mended.get(name, 0) + counts})

    def part(self, rows: Sequence[int]) -> Block:
        """Some of its rows. A range of them is not copied."""
        places = [self.rows.index(row) for row in rows]
        where = slice(places[0], places[-1] + 1) if isinstance(rows, range) else places
        flats, darks, weights = (
            None if one is None else one[:, where] for one in (self.flats, self.darks, self.weights)
        )
        mended = {name: counts[where] for name, counts in self.mended.items()}
        return Block(rows, self.values[:, where], flats, darks, weights, mended)
