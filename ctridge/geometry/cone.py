"""Cone beam: a circular orbit, and a flat detector that faces the source."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ctridge.arrays import Array, Doubles
from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.geometry.beam import Beam
from ctridge.geometry.fan import FanBeam, FanSource
from ctridge.limits import MAX_ROWS

_LEAST_MARGIN = 6


@dataclass(frozen=True, eq=False, init=False)
class ConeBeam(FanBeam):
    """A fan of `rows` detector rows, whose source is level with row `center_row`.

    Slice k lies at the height of row k, seen at the axis. A voxel of it with the magnification
    ``m = R / (R − u·sin α + v·cos α)`` lands on the fan's column, and on row ``center_row + m·(k − center_row)``.
    Each ray takes the fan's steps, and interpolates linearly between slices too (Joseph's method). Steps 2j and
    2j + 1 share the height that the ray has midway, which halves that work.
    The volume holds `slices`: by default one for each row.
    """

    rows: int
    center_row: float
    slices: range

    typical_rows: ClassVar[int] = 20
    """Enough to choose the weight of a prior on."""

    def __init__(
        self,
        size: int,
        angles: ArrayLike,
        columns: int,
        rows: int,
        source_distance: float,
        center: float | None = None,
        center_row: float | None = None,
        slices: range | None = None,
    ) -> None:
        super().__init__(size, angles, columns, source_distance, center)
        check_count("The number of rows", rows, 2 * MAX_ROWS)
        center_row, slices = (rows - 1) / 2 if center_row is None else center_row, slices or range(rows)
        check_number("The center row", center_row, -3 * MAX_ROWS, 3 * MAX_ROWS)
        if not isinstance(slices, range) or slices.step != 1:
            raise CtridgeError(f"slices must be a range of neighbouring slices, not {slices!r}.")
        vars(self).update(rows=int(rows), center_row=float(center_row), slices=slices)

    @property
    def image_shape(self) -> tuple[int, ...]:
        return len(self.slices), self.size, self.size

    @property
    def sinogram_shape(self) -> tuple[int, ...]:
        return self.views, self.rows, self.columns

    @property
    def plane(self) -> Beam:
        return FanBeam(self.size, self.angles, self.columns, self.source_distance, self.center)

    @property
    def matrix_entries(self) -> int:
        return 2 * self.rows * super().matrix_entries

    def obliquity(self) -> Array:
        across = np.arange(self.columns) - self.center
        rises = (np.arange(self.rows) - self.center_row)[:, None] / np.hypot(self.source_distance, across)
        return np.asarray(np.hypot(1, rises), np.float32)

    def covered(self) -> NDArray[np.bool_]:
        """Of those in reach, the voxels that lie on the detector in every view; or all, if none does."""
        shares = np.minimum(self._radii() / self.source_distance, 0.99)
        depths, middle = np.array([1 - shares, 1 + shares]), (self.rows - 1) / 2
        offsets = (self.center_row + (index - self.center_row) / depths - middle for index in self.slices)
        always = super().covered() & np.array([(np.abs(one) <= self.rows / 2).all(axis=0) for one in offsets])
        return np.asarray(always if always.any() else super().covered() & np.ones(self.image_shape, bool))

    def gain(self, frequencies: Doubles) -> Array:
        return super().gain(frequencies)[:, None]

    def detector_rows(self, slices: range, radius: float = math.inf) -> range:
        """Those whose rays cross these slices within `radius` of the axis. At least one: the nearest."""
        first, last = self._spread(slices[0] - 1, slices[-1] + 1, 1 / self._depths(radius))
        first = min(max(math.floor(first), 0), self.rows - 1)
        return range(first, min(max(math.ceil(last), first), self.rows - 1) + 1)

    def crossed(self, rows: range, radius: float = math.inf) -> range:
        """The slices that the rays of these rows cross within `radius` of the axis. Some may have no row."""
        first, last = self._spread(rows[0], rows[-1], self._depths(radius))
        return range(math.floor(first), math.ceil(last) + 1)

    def with_margin(self, slices: range, margin: int) -> range:
        """The rows that see these slices and a `margin` beside them."""
        # Rays near the source's level carry little from one slice to the next, and none crosses it.
        offsets = self.center_row - slices[0], slices[-1] - self.center_row
        before, after = (min(margin, _LEAST_MARGIN + int(max(1.5 * offset, -offset))) for offset in offsets)
        return self.detector_rows(range(slices.start - before, slices.stop + after), self._widest)

    def explaining(self, rows: range) -> range:
        """The slices of these rows, and all that their rays cross.

        Some of those lie above or below the detector. A taller object would otherwise pile up in the last slices.
        """
        crossed = self.crossed(rows, self._widest)
        return range(min(crossed.start, rows.start), max(crossed.stop, rows.stop))

    @property
    def _widest(self) -> float:
        """The object's radius, at most. It reaches into the grid's corners only if the detector does."""
        return max(self.size / 2, self.reach)

    def part(self, rows: range, slices: range) -> Self:
        """Only these rows, and a volume of these slices. Both then count from the first of the rows."""
        slices = range(slices.start - rows.start, slices.stop - rows.start)
        return replace(self, rows=len(rows), center_row=self.center_row - rows.start, slices=slices)

    def _depths(self, radius: float) -> Doubles:
        """The least and the greatest distance from the source, over that of the axis."""
        reach = (min(radius, self.size / math.sqrt(2)) + 2) / self.source_distance
        return np.array([max(1 - reach, 1e-3), 1 + reach])

    def _spread(self, first: float, last: float, factors: Doubles) -> tuple[float, float]:
        ends = self.center_row + np.outer([first - self.center_row, last - self.center_row], factors)
        return float(ends.min()), float(ends.max())


@dataclass(frozen=True)
class ConeSource(FanSource):
    """Its `beam` is the fan in its own plane."""

    kind, is_solid = "cone", True

    def check_rows(self, name: str, rows: int) -> None:
        pass

    def solid(self, plane: Beam, rows: int, center_row: float | None) -> ConeBeam:
        return ConeBeam(plane.size, plane.angles, plane.columns, rows, self.to_detector, plane.center, center_row)
