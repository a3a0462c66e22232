"""A scan as the instrument saved it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array, Doubles, Indices
from ctridge.errors import check_number
from ctridge.geometry import Source
from ctridge.inputs import Inputs

Take = Callable[[int, Sequence[int]], NDArray[Any]]


@dataclass(frozen=True)
class Frames:
    """A stack of detector images that stays in its file until rows of it are read."""

    stored_shape: tuple[int, ...]
    take: Take
    """Reads ascending indices along one stored axis, and all of the other two."""
    order: tuple[int, ...] = (0, 1, 2)
    """The stored axes that hold the views, the rows and the columns."""
    grain: tuple[int, ...] = (1, 1, 1)
    """The block, along the stored axes, that is decoded whole to give any value in it."""
    in_memory: bool = False

    @staticmethod
    def of(array: NDArray[Any]) -> "Frames":
        """Frames from a 3-D array, or from a 2-D sinogram."""
        stack = array[:, None, :] if array.ndim == 2 else array
        return Frames(
            stack.shape, lambda axis, indices: stack[(slice(None),) * axis + (list(indices),)], in_memory=True
        )

    @staticmethod
    def joined(parts: Sequence["Frames"]) -> "Frames":
        """Stacks of the same height and width, one after another."""

        def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
            if axis:
                return np.concatenate([part.take(axis, indices) for part in parts])
            pages = [(part, page) for part in parts for page in range(part.stored_shape[0])]
            return np.concatenate([pages[index][0].take(0, [pages[index][1]]) for index in indices])

        page = parts[0].stored_shape[1:]
        # Opening many files is slow too, however little is read from each.
        grain = parts[0].grain if len(parts) == 1 else (1, *page)
        return Frames((sum(part.stored_shape[0] for part in parts), *page), take, grain=grain)

    def pages(self, chosen: Indices) -> "Frames":
        """Only the `chosen` indices of the first stored axis."""

        def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
            return self.take(axis, indices)[chosen] if axis else self.take(0, chosen[list(indices)].tolist())

        return Frames((chosen.size, *self.stored_shape[1:]), take, grain=self.grain, in_memory=self.in_memory)

    def watched(self, inputs: Inputs) -> "Frames":
        """The same, but a read fails if one of its files has changed since `inputs` first saw it."""

        def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
            with inputs.watching():
                return self.take(axis, indices)

        return replace(self, take=take)

    def transposed(self) -> "Frames":
        """The same values with the stored axes reversed, as a column-major format means them."""
        return replace(
            self,
            stored_shape=self.stored_shape[::-1],
            take=lambda axis, indices: self.take(2 - axis, indices).T,
            grain=self.grain[::-1],
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        views, rows, columns = (self.stored_shape[axis] for axis in self.order)
        return views, rows, columns

    @property
    def reads_rows_alone(self) -> bool:
        return self.grain[self.order[1]] == 1

    def read(self, indices: Sequence[int], axis: int = 1) -> Array:
        """The given rows, or with `axis` 0 views, as a new (view, row, column) array of unscaled values."""
        with np.errstate(over="ignore"):
            return np.array(self.take(self.order[axis], indices).transpose(self.order), np.float32, order="C")


@dataclass(frozen=True, eq=False)
class Scan:
    """Detector readings, and what the file or the user states about them. None means "not stated".

    `load_scan` returns one with its axes settled and any angles in degrees.
    """

    name: str
    frames: Frames = field(repr=False)
    axes_known: bool = False
    angles: Doubles | None = field(default=None, repr=False)
    angle_unit: str | None = None
    angle_source: str = ""
    """Where the angles are from, or where the format keeps them, for messages."""
    is_view: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Where flats and darks are stored among the views, which frames are views. Angles may be given for all."""
    clockwise: bool = False
    """The user states that the scanner turns the other way. `angles` allow for it already."""
    missing: str = ""
    """Describes a gap in a numbered series of files."""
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
    source: Source = field(default_factory=Source)
    reference: Array | None = field(default=None, repr=False)
    """The true image, in the unit of the results."""
    default_views: int | None = None
    """How many views to use unless told. Default: all."""
    files: tuple[Path, ...] = field(default=(), repr=False)
    """The files that make up the scan, the one that names it first."""
    inputs: Inputs = field(default_factory=Inputs, repr=False)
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

    @property
    def fan(self) -> tuple[float, float] | None:
        """The source's distances as the user would give them: in mm or, without a pixel size, in pixels."""
        return self.source.distances(self.pixel_size or 1)

    @property
    def pixel_at_axis(self) -> float:
        """An unbinned image pixel's width in the unit of the results: mm, or else 1."""
        return self.pixel_size / self.source.magnification if self.pixel_size else 1.0

    def check_column(self, center: object) -> None:
        check_number(f"The center of {self.name}", center, 0, self.columns - 1)
