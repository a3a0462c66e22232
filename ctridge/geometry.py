"""Where the image, the views and the detector lie. docs/conventions.md has the picture."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ctridge.errors import CtridgeError, check_choice, check_count, check_number
from ctridge.limits import FOOTPRINTS, MAX_COLUMNS, MAX_RAYS, MAX_SIZE, MAX_VIEWS

Array = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]


def default_columns(size: int) -> int:
    """The odd number of detector columns that sees the corners of a `size` × `size` image."""
    check_count("The image size", size, MAX_SIZE)
    return math.isqrt(2 * int(size) ** 2) | 1


def even_angles(views: int, start: float = 0.0, stop: float = 180.0, endpoint: bool = False) -> Doubles:
    """`views` evenly spaced angles, in degrees."""
    check_count("The number of views", views, MAX_VIEWS)
    return np.linspace(start, stop, views, endpoint=endpoint, dtype=np.float64)


def direction_ranks(angles: Doubles, period: float = 180.0) -> Indices:
    """Number the views' directions from the lowest angle on. Views `period` degrees apart share a number."""
    tolerance = 1e-3
    directions = (angles - angles.min() + tolerance) % period
    order = np.argsort(directions)
    ranks = np.empty(angles.size, np.intp)
    ranks[order] = np.cumsum(np.diff(directions[order], prepend=directions.min()) > tolerance)
    return ranks


@dataclass(frozen=True, eq=False, init=False)
class ParallelBeam:
    """A `size` × `size` image seen by `columns` detector columns at `angles` degrees.

    The pixel `u` right of and `v` above the image's middle lands on column
    ``p = u·cos α + v·sin α + center``. Its weight in column k is ``max(0, 1 − |p − k|/w) / w``,
    where w is 1 for the "linear" footprint and ``max(|cos α|, |sin α|)`` for "joseph".
    """

    size: int
    angles: Doubles
    columns: int
    center: float
    footprint: str

    def __init__(
        self, size: int, angles: ArrayLike, columns: int, center: float | None = None, footprint: str = "joseph"
    ) -> None:
        degrees = np.array(angles, dtype=np.float64, ndmin=1)
        degrees.flags.writeable = False
        check_count("The image size", size, MAX_SIZE)
        check_count("The number of columns", columns, MAX_COLUMNS)
        check_count("The number of views", degrees.size, MAX_VIEWS)
        check_count("Views times columns", degrees.size * columns, MAX_RAYS)
        if degrees.ndim != 1 or not np.isfinite(degrees).all():
            raise CtridgeError("The angles must be a flat list of finite numbers, in degrees.")
        center = (columns - 1) / 2 if center is None else float(center)
        check_number("The center", center, -2 * MAX_COLUMNS, 2 * MAX_COLUMNS)
        check_choice("The footprint", footprint, FOOTPRINTS)
        vars(self).update(size=int(size), angles=degrees, columns=int(columns), center=center, footprint=footprint)

    @property
    def views(self) -> int:
        return self.angles.size

    @property
    def image_shape(self) -> tuple[int, int]:
        return self.size, self.size

    @property
    def sinogram_shape(self) -> tuple[int, int]:
        return self.views, self.columns

    def select(self, views: Indices | NDArray[np.bool_]) -> Self:
        """The same scanner with only some of its views."""
        return replace(self, angles=self.angles[views])

    def directions(self) -> tuple[Doubles, Doubles]:
        """cos α and sin α of every view."""
        radians = np.deg2rad(self.angles % 360)
        return np.cos(radians), np.sin(radians)

    def half_widths(self) -> Doubles:
        """The footprint's w in every view."""
        if self.footprint == "linear":
            return np.ones(self.views)
        return np.asarray(np.abs(self.directions()).max(axis=0))
