"""Fan beam on a flat detector."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ctridge.arrays import Array, Doubles
from ctridge.errors import CtridgeError, check_number
from ctridge.geometry.beam import Beam
from ctridge.geometry.parallel import Source, default_columns
from ctridge.limits import MAX_DISTANCE


@dataclass(frozen=True, eq=False, init=False)
class FanBeam(Beam):
    """A flat detector, and a source R = `source_distance` image pixels from the axis.

    A pixel lands on column ``p = R·(u·cos α + v·sin α) / (R − u·sin α + v·cos α) + center``. Each ray
    interpolates linearly in every image row that it crosses, or every column if it runs nearer to the
    horizontal. That is Joseph's method, and as R grows it becomes the parallel "joseph" footprint.
    """

    source_distance: float

    period, lanczos_steps = 360.0, 8  # A few large eigenvalues belong to the pixels near the source.

    def __init__(
        self, size: int, angles: ArrayLike, columns: int, source_distance: float, center: float | None = None
    ) -> None:
        super().__init__(size, angles, columns, center)
        check_number("The source's distance in pixels", source_distance, 0, MAX_DISTANCE)
        if source_distance <= size / 2:
            raise _inside(source_distance, size, "source_distance is in the image's pixels.")
        vars(self).update(source_distance=float(source_distance))

    @property
    def distance(self) -> float:
        return self.source_distance

    def finer(self, factor: int) -> Self:
        return Beam.finer(replace(self, source_distance=self.source_distance * factor), factor)

    def lines(self, columns: ArrayLike) -> tuple[Doubles, Doubles, Doubles]:
        cos, sin, offsets = super().lines(columns)
        fan = np.arctan(offsets / self.source_distance)
        along, across = np.cos(fan), np.sin(fan)
        return cos * along + sin * across, sin * along - cos * across, self.source_distance * across

    def shadow(self, radius: float) -> float:
        return radius / math.sqrt(max(1 - (radius / self.source_distance) ** 2, 0.1))

    def within_source(self, radius: float) -> float:
        return min(radius, self.source_distance / math.sqrt(2))

    @property
    def matrix_entries(self) -> int:
        return 2 * self.size * self.columns * self.views

    def fbp_weights(self, columns: Doubles) -> Array:
        fan = np.arctan((columns - self.center) / self.source_distance)
        return self._parker_weights(columns, np.rad2deg(fan)) * np.cos(fan).astype(np.float32)


@dataclass(frozen=True)
class FanSource(Source):
    """Its distances are always in detector pixels."""

    to_axis: float
    to_detector: float

    kind, period, footprints = "fan", FanBeam.period, ("joseph",)

    def __post_init__(self) -> None:
        # An image pixel is a detector pixel seen at the axis, so the detector's distance counts those to the axis.
        vars(self).update(distance=self.to_detector, magnification=self.to_detector / (self.to_axis or math.nan))

    def beam(
        self, size: int, angles: ArrayLike, columns: int, center: float | None = None, footprint: str = "joseph"
    ) -> Beam:
        if footprint not in self.footprints:
            raise CtridgeError(f"{self.kind.title()} beam has only the joseph footprint, not {footprint}.")
        if self.to_detector <= size / 2:
            raise _inside(self.to_detector, size, f"Check the distances of --{self.kind}, and their unit.")
        return FanBeam(size, angles, columns, self.to_detector, center)

    def columns_for(self, size: int) -> int:
        if (distance := self.to_detector) < 0.75 * size:
            raise CtridgeError(
                f"At size {size} the source must be {0.75 * size:g} pixels or more from the detector, not {distance:g}."
            )
        return math.ceil(default_columns(size) / math.sqrt(1 - size**2 / 2 / distance**2)) | 1

    def check_rows(self, name: str, rows: int) -> None:
        if rows > 1:
            raise CtridgeError(
                f"{name} is a fan scan with {rows} rows, so it may be cone beam, where only the middle row is a fan.\n"
                "If so, use --cone instead of --fan. --slices middle or A:B treats those rows as separate fans."
            )

    def scaled(self, factor: float) -> Self:
        return replace(self, to_axis=self.to_axis / factor, to_detector=self.to_detector / factor)

    def distances(self, pitch: float) -> tuple[float, float]:
        return float(f"{self.to_axis * pitch:.13g}"), float(f"{self.to_detector * pitch:.13g}")


def _inside(distance: float, size: int, advice: str) -> CtridgeError:
    where = f"The source is {distance:.4g} pixels from the axis, which is inside an image {size} wide."
    return CtridgeError(f"{where}\n{advice}")
