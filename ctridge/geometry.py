"""Where the image, the views and the detector lie. docs/conventions.md has the picture."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ctridge.arrays import Doubles, Indices
from ctridge.errors import CtridgeError, check_choice, check_count, check_number
from ctridge.limits import FOOTPRINTS, MAX_COLUMNS, MAX_DISTANCE, MAX_RAYS, MAX_SIZE, MAX_VIEWS


def default_columns(size: int) -> int:
    """The odd number of detector columns that sees the corners of a `size` × `size` image."""
    check_count("The image size", size, MAX_SIZE)
    return math.isqrt(2 * int(size) ** 2) | 1


def even_angles(views: int, start: float = 0.0, stop: float = 180.0, endpoint: bool = False) -> Doubles:
    """`views` evenly spaced angles, in degrees."""
    check_count("The number of views", views, MAX_VIEWS)
    return np.linspace(start, stop, views, endpoint=endpoint, dtype=np.float64)


def check_fan(source_axis: float, source_detector: float) -> None:
    if not 0 < source_axis <= source_detector <= MAX_DISTANCE:
        raise CtridgeError(
            f"A fan's source is {source_axis:g} from the axis and {source_detector:g} from the detector, but the "
            "detector must lie at or behind the axis.\nUse --fan SOURCE_AXIS SOURCE_DETECTOR, both from the source."
        )


def direction_ranks(angles: Doubles, period: float) -> Indices:
    """Number the views' directions from the lowest angle on. Views `period` degrees apart share a number."""
    tolerance = 1e-3
    directions = (angles - angles.min() + tolerance) % period
    order = np.argsort(directions)
    ranks = np.empty(angles.size, np.intp)
    ranks[order] = np.cumsum(np.diff(directions[order], prepend=directions.min()) > tolerance)
    return ranks


@dataclass(frozen=True, eq=False, init=False)
class Geometry(ABC):
    """A `size` × `size` image seen by `columns` detector columns at `angles` degrees, turning about column `center`.

    Pixel positions are `u` right of and `v` above the image's middle.
    """

    size: int
    angles: Doubles
    columns: int
    center: float

    period: ClassVar[float]
    """The turn, in degrees, after which a view repeats."""

    def __init__(self, size: int, angles: ArrayLike, columns: int, center: float | None) -> None:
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
        vars(self).update(size=int(size), angles=degrees, columns=int(columns), center=center)

    @property
    def views(self) -> int:
        return self.angles.size

    @property
    def image_shape(self) -> tuple[int, int]:
        return self.size, self.size

    @property
    def sinogram_shape(self) -> tuple[int, int]:
        return self.views, self.columns

    def select(self, views: Indices) -> Self:
        """The same scanner with only some of its views."""
        return replace(self, angles=self.angles[views])

    def directions(self) -> tuple[Doubles, Doubles]:
        """cos α and sin α of every view."""
        radians = np.deg2rad(self.angles % 360)
        return np.cos(radians), np.sin(radians)

    @abstractmethod
    def lines(self, columns: ArrayLike) -> tuple[Doubles, Doubles, Doubles]:
        """The rays that reach `columns`, as ``u·cos θ + v·sin θ = s``: cos θ, sin θ and s, to broadcast by view."""

    @abstractmethod
    def finer(self, factor: int) -> Self:
        """The same scanner with pixels and columns that are `factor` times narrower."""


@dataclass(frozen=True, eq=False, init=False)
class ParallelBeam(Geometry):
    """A pixel lands on column ``p = u·cos α + v·sin α + center``.

    Its weight in column k is ``max(0, 1 − |p − k|/w) / w``, where w is 1 for the "linear" footprint and
    ``max(|cos α|, |sin α|)`` for "joseph".
    """

    footprint: str

    period = 180.0

    def __init__(
        self, size: int, angles: ArrayLike, columns: int, center: float | None = None, footprint: str = "joseph"
    ) -> None:
        super().__init__(size, angles, columns, center)
        check_choice("The footprint", footprint, FOOTPRINTS)
        vars(self).update(footprint=footprint)

    def half_widths(self) -> Doubles:
        """The footprint's w in every view."""
        if self.footprint == "linear":
            return np.ones(self.views)
        return np.asarray(np.abs(self.directions()).max(axis=0))

    def lines(self, columns: ArrayLike) -> tuple[Doubles, Doubles, Doubles]:
        cos, sin = self.directions()
        return cos[:, None], sin[:, None], np.asarray(columns, np.float64) - self.center

    def finer(self, factor: int) -> Self:
        center = (self.center + 0.5) * factor - 0.5
        return replace(self, size=self.size * factor, columns=self.columns * factor, center=center)


@dataclass(frozen=True, eq=False, init=False)
class FanBeam(Geometry):
    """A flat detector, and a source R = `source_distance` image pixels from the axis.

    A pixel lands on column ``p = R·(u·cos α + v·sin α) / (R − u·sin α + v·cos α) + center``. Each ray
    interpolates linearly in every image row that it crosses, or every column if it runs nearer to the
    horizontal. That is Joseph's method, and as R grows it becomes the parallel "joseph" footprint.
    """

    source_distance: float

    period = 360.0
    footprint: ClassVar[str] = "joseph"

    def __init__(
        self, size: int, angles: ArrayLike, columns: int, source_distance: float, center: float | None = None
    ) -> None:
        super().__init__(size, angles, columns, center)
        check_number("The source's distance in pixels", source_distance, 0, MAX_DISTANCE)
        if source_distance <= size / 2:
            raise CtridgeError(
                f"The source is {source_distance:.4g} pixels from the axis, which is inside an image {size} wide.\n"
                "Check the distances of --fan, and their unit."
            )
        vars(self).update(source_distance=float(source_distance))

    def lines(self, columns: ArrayLike) -> tuple[Doubles, Doubles, Doubles]:
        fan = np.arctan((np.asarray(columns, np.float64) - self.center) / self.source_distance)
        cos, sin = (wave[:, None] for wave in self.directions())
        along, across = np.cos(fan), np.sin(fan)
        return cos * along + sin * across, sin * along - cos * across, self.source_distance * across

    def finer(self, factor: int) -> Self:
        center, distance = (self.center + 0.5) * factor - 0.5, self.source_distance * factor
        return replace(
            self, size=self.size * factor, columns=self.columns * factor, center=center, source_distance=distance
        )


Beam = ParallelBeam | FanBeam


def make_beam(
    size: int,
    angles: ArrayLike,
    columns: int,
    center: float | None = None,
    source_distance: float | None = None,
    footprint: str = "joseph",
) -> Beam:
    """Fan beam if there is a `source_distance`, else parallel."""
    if source_distance is None:
        return ParallelBeam(size, angles, columns, center, footprint)
    if footprint != FanBeam.footprint:
        raise CtridgeError(f"Fan beam has only the {FanBeam.footprint} footprint, not {footprint}.")
    return FanBeam(size, angles, columns, source_distance, center)
