"""Neighbouring slices of a parallel or fan scan, for a prior that ties them together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ctridge.arrays import Array, Doubles
from ctridge.geometry.beam import Beam


@dataclass(frozen=True, eq=False, init=False)
class Stack(Beam):
    """Each row sees only its own slice, by a beam of the same `kind`.

    Its center lies `shifts[row]` columns from the stack's. Its grid leaves out `insets[row]` pixels on each side, which
    no ray then crosses. So a row has the same matrix in any stack as it has alone.
    """

    kind: Beam
    shifts: tuple[float, ...]
    insets: tuple[int, ...]

    typical_rows: ClassVar[int] = 5

    def __init__(
        self,
        size: int,
        angles: ArrayLike,
        columns: int,
        center: float,
        kind: Beam,
        shifts: tuple[float, ...],
        insets: tuple[int, ...],
    ) -> None:
        super().__init__(size, angles, columns, center)
        vars(self).update(kind=kind, shifts=shifts, insets=insets)
        vars(self).update({name: getattr(kind, name) for name in ("footprint", "period", "lanczos_steps")})

    @staticmethod
    def of(planes: Sequence[Beam]) -> Stack:
        """These may differ in their centers, and by an even number in their sizes."""
        middle, size = planes[len(planes) // 2], max(plane.size for plane in planes)
        shifts = tuple(plane.center - middle.center for plane in planes)
        insets = tuple((size - plane.size) // 2 for plane in planes)
        return Stack(size, middle.angles, middle.columns, middle.center, middle, shifts, insets)

    @property
    def rows(self) -> int:
        return len(self.shifts)

    @property
    def image_shape(self) -> tuple[int, ...]:
        return self.rows, self.size, self.size

    @property
    def sinogram_shape(self) -> tuple[int, ...]:
        return self.views, self.rows, self.columns

    @cached_property
    def plane(self) -> Beam:
        return replace(self.kind, size=self.size, angles=self.angles, columns=self.columns, center=self.center)

    @cached_property
    def planes(self) -> list[Beam]:
        """Rows that are alike share one."""
        rows = list(zip(self.shifts, self.insets, strict=True))
        own = {row: replace(self.plane, size=self.size - 2 * row[1], center=self.center + row[0]) for row in set(rows)}
        return [own[row] for row in rows]

    @property
    def matrix_entries(self) -> int:
        return self.rows * self.plane.matrix_entries

    def lines(self, columns: ArrayLike) -> tuple[Doubles, Doubles, Doubles]:
        return self.plane.lines(columns)

    def shadow(self, radius: float) -> float:
        return self.plane.shadow(radius)

    def within_source(self, radius: float) -> float:
        return self.plane.within_source(radius)

    def covered(self) -> NDArray[np.bool_]:
        return np.stack([np.pad(plane.covered(), inset) for plane, inset in zip(self.planes, self.insets, strict=True)])

    def fbp_weights(self, columns: Doubles) -> Array:
        return self.plane.fbp_weights(columns)

    def with_margin(self, slices: range, margin: int) -> range:
        return range(max(slices.start - margin, 0), min(slices.stop + margin, self.rows))

    def explaining(self, rows: range) -> range:
        return rows

    def part(self, rows: range, slices: range) -> Self:
        return replace(self, shifts=self.shifts[rows.start : rows.stop], insets=self.insets[rows.start : rows.stop])
