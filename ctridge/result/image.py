"""A reconstructed slice or volume."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ctridge.arrays import Array, Doubles
from ctridge.geometry.box import Box
from ctridge.methods.method import Method
from ctridge.provenance import Provenance
from ctridge.readers.levels import Levels

if TYPE_CHECKING:
    from ctridge.api.showing import Figure


Window = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Result:
    """A slice as (y, x), or a volume as (row, y, x), with the settings that made it.

    Values are attenuation per mm if `pixel_size` is known, else per unbinned pixel.
    """

    image: Array = field(repr=False)
    recipe: Method
    views: int
    center: float
    """In unbinned columns, at the middle one of `rows`."""
    rows: range
    """The first detector row of each slice. Its step is the binning."""
    pixel_size: float | None
    """The width of an image pixel in mm."""
    iterations: int
    """The most that any slice took."""
    converged: bool
    """False if any slice stopped at the step limit."""
    contrast_loss: float | None = None
    """For ridge, the share of a small detail's contrast that τ takes away."""
    value_loss: float | None = None
    """The same of the inside of a large feature."""
    rmse: float | None = None
    psnr: float | None = None
    ssim: float | None = None
    corrections: Mapping[str, float] = field(default_factory=dict)
    """Those that were made, each with its count or size."""
    misfit: float | None = None
    """The share of the data that the check of the scan's description left unexplained."""
    warnings: tuple[str, ...] = ()
    """Flaws of the scan that could not be mended."""
    center_row: float | None = None
    """Of a cone, the unbinned row that is level with the source."""
    provenance: Provenance = field(default_factory=Provenance, repr=False)
    crop: Box | None = None
    """The part of each slice that `image` holds, as (left, top, width, height)."""
    whole_size: int | None = field(default=None, repr=False)
    separate_rows: bool = False
    """Whether its slices are time steps or channels, and not heights."""
    shifts: Doubles | None = field(default=None, repr=False)
    """What `align` undid: for each view in the file, the rows down and the columns to the right."""
    window: Window | None = field(default=None, repr=False)
    """Black and white for its pictures, if the slices of its scan share them."""
    windowing: Callable[[Levels], Levels] | None = field(default=None, repr=False)
    """Finds the window for integers that all slices of its scan share, by reading that scan again."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the result, and not its scan."""
        return vars(self) | {"windowing": None}

    @property
    def method(self) -> str:
        return self.recipe.name

    @property
    def tau(self) -> float | None:
        return self.recipe.tau  # type: ignore[no-any-return]

    @property
    def sigma(self) -> float | None:
        return self.recipe.sigma  # type: ignore[no-any-return]

    @property
    def size(self) -> int:
        """The width of a slice, before any crop."""
        return self.whole_size if self.crop and self.whole_size else int(self.image.shape[-1])

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows), *self.image.shape[-2:])[len(self.rows) == 1 :]

    @property
    def unit(self) -> str:
        return "per pixel" if self.pixel_size is None else "per mm"

    def settings(self) -> dict[str, object]:
        """Everything but the image and its scores, as plain values."""
        names = ("method", "tau", "sigma", "views", "center", "size", "iterations", "converged", "pixel_size", "unit")
        return {name: getattr(self, name) for name in names} | {
            **self.recipe.settings(),
            **({} if self.center_row is None else {"center_row": self.center_row}),
            "slices": len(self.rows),
            "first_row": self.rows[0],
            "bin": self.rows.step,
            **({"crop": list(self.crop)} if self.crop else {}),
            **({"separate_rows": True} if self.separate_rows else {}),
            "corrections": dict(self.corrections),
            "misfit": self.misfit,
            **self.provenance.settings(),
        }

    def plot(self, window: Window | None = None) -> "Figure":  # noqa: UP037  # help() evaluates it.
        """The slice, or three cuts through the volume, as a matplotlib figure. `window` is (black, white)."""
        from ctridge.api.showing import plot

        return plot(self, "images", window)

    def save(
        self,
        path: str | PathLike[str],
        *,
        format: str | None = None,
        dtype: DTypeLike | None = None,
        window: Window | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Write it as the command's `-o` does, and return its path.

        Parameters
        ----------
        path : path
            It ends in .tif, .tiffs, .zarr, .h5, .npy or .png; or in / for a folder, which gets a picture too.
        format : str
            What a folder gets. Default: "tif".
        dtype : "float32", "uint16" or "uint8"
            Integers map the `window` to their full range.
        window : (float, float)
            In the result's unit. Default: for integers, one that holds every slice of the scan.
        overwrite : bool
            Replace a result that exists. An input is never replaced.
        """
        from ctridge.api.showing import save

        return save(self, path, format=format, dtype=dtype, window=window, overwrite=overwrite)

    def _repr_png_(self) -> bytes:
        return self.plot()._repr_png_()  # type: ignore[attr-defined, no-any-return]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.image, dtype, copy=copy)
