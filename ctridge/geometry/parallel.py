"""Parallel beam."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ctridge.arrays import Array, Doubles
from ctridge.errors import check_choice, check_count
from ctridge.geometry.beam import Beam
from ctridge.geometry.spacing import view_spacing
from ctridge.limits import FOOTPRINTS, MAX_SIZE

if TYPE_CHECKING:
    from ctridge.geometry.cone import ConeBeam


def default_columns(size: int) -> int:
    """The odd number of detector columns that sees the corners of a `size` × `size` image."""
    check_count("The image size", size, MAX_SIZE)
    return math.isqrt(2 * int(size) ** 2) | 1


@dataclass(frozen=True, eq=False, init=False)
class ParallelBeam(Beam):
    """A pixel lands on column ``p = u·cos α + v·sin α + center``.

    Its weight in column k is ``max(0, 1 − |p − k|/w) / w``, where w is 1 for the "linear" footprint and
    ``max(|cos α|, |sin α|)`` for "joseph".
    """

    footprint: str = "joseph"

    period, lanczos_steps = 180.0, 4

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

    @property
    def matrix_entries(self) -> int:
        return 2 * self.size**2 * self.views

    def fbp_weights(self, columns: Doubles) -> Array:
        if self.is_half_acquisition:
            return self._parker_weights(columns, 0 * columns)
        return view_spacing(self.angles, 180)[:, None].astype(np.float32)


class Source:
    """What a scan states of its beam, before the angles and the center are known. This one is infinitely far away."""

    kind: ClassVar[str] = "parallel"
    period: ClassVar[float] = ParallelBeam.period
    footprints: ClassVar[tuple[str, ...]] = FOOTPRINTS
    """Those that the beam has, the usual one for a matrix last."""
    distance: float | None = None
    """From the axis, in unbinned image pixels, if the rays diverge."""
    magnification = 1.0
    is_solid: ClassVar[bool] = False
    """Whether its rays cross from one slice to the next."""

    def beam(
        self, size: int, angles: ArrayLike, columns: int, center: float | None = None, footprint: str = "joseph"
    ) -> Beam:
        return ParallelBeam(size, angles, columns, center, footprint)

    def solid(self, plane: Beam, rows: int, center_row: float | None) -> ConeBeam | None:
        """The beam of the whole detector, if the rows are not separate slices that each have the beam `plane`."""
        return None

    def columns_for(self, size: int) -> int:
        """The odd number of columns that sees the corners of the image."""
        return default_columns(size)

    def check_rows(self, name: str, rows: int) -> None:
        """Refuse a scan whose rows may not be the separate slices that this beam takes them for."""

    def scaled(self, factor: float) -> Self:
        """The same source, measured in pixels that are `factor` times as wide."""
        return self

    def distances(self, pitch: float) -> tuple[float, float] | None:
        """To the axis and to the detector, as `--fan` and `--cone` give them, if a detector pixel is `pitch` wide."""
        return None
