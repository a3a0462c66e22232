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

    def part(self, rows: range) -> "Block":
        """Neighbouring rows of it, without a copy."""
        first = self.rows.index(rows.start)
        where = slice(first, first + len(rows))
        others = (None if array is None else array[:, where] for array in (self.flats, self.darks, self.weights))
        return Block(rows, self.values[:, where], *others)
