"""A scan as the instrument saved it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.geometry import Array, Doubles

Take = Callable[[int, Sequence[int]], NDArray[Any]]


@dataclass(frozen=True)
class Frames:
    """A stack of detector images that stays in its file until rows of it are read."""

    stored_shape: tuple[int, ...]
    take: Take
    """Reads ascending indices along one stored axis, and all of the other two."""
    order: tuple[int, ...] = (0, 1, 2)
    """The stored axes that hold the views, the rows and the columns."""

    @staticmethod
    def of(array: NDArray[Any]) -> "Frames":
        """Frames from a 3-D array, or from a 2-D sinogram. A memory map is read only where asked."""
        stack = array[:, None, :] if array.ndim == 2 else array
        return Frames(stack.shape, lambda axis, indices: stack[(slice(None),) * axis + (list(indices),)])

    @property
    def shape(self) -> tuple[int, int, int]:
        views, rows, columns = (self.stored_shape[axis] for axis in self.order)
        return views, rows, columns

    def read(self, rows: Sequence[int]) -> Array:
        """The given rows as a new (view, row, column) array, with the stored values unscaled."""
        with np.errstate(over="ignore"):
            return np.array(self.take(self.order[1], rows).transpose(self.order), np.float32, order="C")


@dataclass(frozen=True, eq=False)
class Scan:
    """Detector readings, and what the file or the user states about them. None means "not stated".

    `load_scan` returns one with its axes settled and its angles in degrees.
    """

    name: str
    frames: Frames = field(repr=False)
    axes_known: bool = False
    angles: Doubles | None = field(default=None, repr=False)
    angle_unit: str | None = None
    angle_source: str = ""
    """Where the angles are from, or where the format keeps them, for messages."""
    flats: Frames | None = field(default=None, repr=False)
    darks: Frames | None = field(default=None, repr=False)
    signal: str | None = None
    air: float | str = "auto"
    """What a ray through air reads after flat correction: a number, "none" or "auto"."""
    center: tuple[float, float] | None = None
    """The column of the rotation axis in the first row and in the last."""
    size: int | None = None
    """The width of an image that is known to hold the whole object."""
    footprint: str = "joseph"
    pixel_size: float | None = None
    """The detector pitch in mm."""
    reference: Array | None = field(default=None, repr=False)
    """The true image, in the unit of the results."""
    default_views: int | None = None
    """How many views to use unless told. Default: all."""
    files: tuple[Path, ...] = field(default=(), repr=False)
    """Every file that is read, so that none is overwritten."""
    origins: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For each field that does not come from the file: "option" or "data"."""

    def stating(self, origin: str, **values: Any) -> "Scan":
        """A copy with those of `values` that are not None, noted as coming from `origin`."""
        given = {name: value for name, value in values.items() if value is not None}
        return replace(self, **given, origins={**self.origins, **dict.fromkeys(given, origin)})

    @property
    def views(self) -> int:
        return self.frames.shape[0]

    @property
    def rows(self) -> int:
        return self.frames.shape[1]

    @property
    def columns(self) -> int:
        return self.frames.shape[2]
