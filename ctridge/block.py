"""Some detector rows of all views, on their way from readings to line integrals."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctridge.arrays import Array


@dataclass(frozen=True, eq=False)
class Block:
    """Arrays are (view or frame, row, column)."""

    rows: Sequence[int]
    values: Array
    flats: Array | None = None
    darks: Array | None = None
    weights: Array | None = None
    """Of each ray: 0 for one that was not measured. None if all are 1."""

    def part(self, rows: Sequence[int]) -> "Block":
        """Some of its rows. A range of them is not copied."""
        places = [self.rows.index(row) for row in rows]
        where = slice(places[0], places[-1] + 1) if isinstance(rows, range) else places
        others = (None if array is None else array[:, where] for array in (self.flats, self.darks, self.weights))
        return Block(rows, self.values[:, where], *others)
