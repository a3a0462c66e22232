"""What the workflows return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.geometry.box import Box
from ctridge.limits import AFFORDABLE_DB
from ctridge.methods.method import Method
from ctridge.provenance import Provenance
from ctridge.quality.loss import Loss

if TYPE_CHECKING:
    from ctridge.api.showing import Figure
    from ctridge.quality.resolution import RingCorrelation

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

    def plot(self, window: Window | None = None) -> "Figure":
        """The slice, or three cuts through the volume, as a matplotlib figure. `window` is (black, white)."""
        from ctridge.api.showing import plot

        return plot(self, "images", window)

    def _repr_png_(self) -> bytes:
        return self.plot()._repr_png_()  # type: ignore[attr-defined, no-any-return]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.image, dtype, copy=copy)


@dataclass(frozen=True, eq=False)
class Panel:
    """One image of a sweep or a comparison, with its scores."""

    result: Result
    varied: str
    """What its row varies: "tau", "sigma", "center", "views" or "method"."""
    estimated_error: float | None = None
    noise: float | None = None
    sharpness: float | None = None
    best: bool = False
    """The best of its row."""
    seconds: float | None = None
    """What a comparison took to solve it."""
    loss: Loss | None = None
    """In a sweep over views, against the best panel."""

    @property
    def setting(self) -> tuple[str, Any]:
        """The name and value of what its row varies."""
        return self.varied, getattr(self.result, self.varied)

    @property
    def family(self) -> str:
        """Its method, or "gaussian" for a filtered image."""
        return self.result.method if self.result.sigma is None else "gaussian"

    @property
    def title(self) -> str:
        return self.result.recipe.title if self.result.sigma is None else "Gaussian"

    def record(self) -> dict[str, object]:
        """Its row of results.csv."""
        result = self.result
        return {
            "method": self.family,
            **{name: getattr(result, name) for name in ("views", "center", "tau", "sigma", "iterations")},
            **{name: getattr(self, name) for name in ("estimated_error", "noise", "sharpness")},
            **{name: getattr(result, name) for name in ("rmse", "psnr", "ssim")},
            "best": self.best,
        }


class _Figures:
    """What a command writes as a folder."""

    def plot(self: Any, kind: str = "images", window: Window | None = None) -> "Figure":
        """The "images" or the "curves", as a matplotlib figure. `window` is (black, white)."""
        from ctridge.api.showing import plot

        return plot(self, kind, window)

    def save(
        self: Any,
        folder: str | PathLike[str],
        *,
        window: Window | None = None,
        figure_format: str = "png",
        overwrite: bool = False,
    ) -> Path:
        """Write the command's files to `folder`, and return that. `figure_format` is "png", "pdf" or "svg"."""
        from ctridge.api.showing import save_folder

        return save_folder(self, folder, window, figure_format, overwrite)

    def _repr_png_(self) -> bytes:
        return self.plot()._repr_png_()  # type: ignore[attr-defined, no-any-return]


@dataclass(frozen=True, eq=False)
class Sweep(_Figures):
    """One slice at many settings, or by many methods."""

    name: str
    panels: tuple[Panel, ...]
    winner: Panel
    """The best of all or, where none can be judged, the middle one."""
    estimate: str | None
    """What the panels' `estimated_error` is: the distance to the "pilot", the "held-out" error or, in a sweep over
    views, the RMSE that the "unused views" show."""
    automatic: float | None
    """What `--tau auto` chooses for this slice or, in a sweep over centers, what `--center auto` finds."""
    reference: Array | None = field(repr=False)

    @property
    def rows(self) -> dict[str, tuple[Panel, ...]]:
        """The panels, by what their row varies."""
        return {varied: tuple(row) for varied, row in groupby(self.panels, lambda panel: panel.varied)}

    @property
    def varied(self) -> str:
        return self.panels[0].varied

    @property
    def has_curves(self) -> bool:
        return self.varied != "method"

    @property
    def enough_views(self) -> int | None:
        """In a sweep over views, the fewest that are likely to be within 1 dB of the best."""
        enough = (one for one in self.panels if one.loss and one.loss.likely <= AFFORDABLE_DB)
        return next((one.result.views for one in enough), None)


@dataclass(frozen=True, eq=False)
class Uncertainty(_Figures):
    """How far an image is from the truth, by chance and by design. All is in the image's unit."""

    name: str
    result: Result
    std: Array = field(repr=False)
    """Each pixel's standard deviation over repeated scans."""
    bias: Array = field(repr=False)
    """The mean of repeated scans, less the truth."""
    estimated: bool
    """Whether the pilot stood in for the truth."""
    noise: tuple[float, float]
    """The least and the greatest standard deviation of a ray."""
    taus: Doubles
    """Empty unless the method is ridge, with no Gaussian filter."""
    bias_squared: Doubles
    """At each of `taus`, as a mean over the pixels."""
    variance: Doubles
    halves: tuple[Array, Array] | None = field(default=None, repr=False)
    """The images from every other view and from the rest. None if the views have one direction."""
    frc: "RingCorrelation | None" = field(default=None, repr=False)
    """Their Fourier ring correlation."""
    stated: Mapping[str, float | None] = field(default_factory=dict, repr=False)
    """The `noise` and the `tol` of the repeats, as they were given."""

    @property
    def has_curves(self) -> bool:
        return bool(self.taus.size)

    def settings(self) -> dict[str, object]:
        """Those of its image, with the command that makes the maps."""
        made = self.result.provenance
        return self.result.settings() | made.using(**self.stated).settings("uncertainty")

    def records(self) -> list[dict[str, object]]:
        """The rows of bias_variance.csv."""
        rows = zip(self.taus.tolist(), self.bias_squared.tolist(), self.variance.tolist(), strict=True)
        return [
            {"tau": tau, "bias_squared": bias, "variance": variance, "mean_squared_error": bias + variance}
            for tau, bias, variance in rows
        ]

    @property
    def rms_std(self) -> float:
        return _rms(self.std)

    @property
    def rms_bias(self) -> float:
        return _rms(self.bias)

    @property
    def split_half(self) -> float | None:
        """The root mean square of half the difference of the `halves`: noise, and the streaks of half the views."""
        return None if self.halves is None else _rms(self.halves[0] - self.halves[1]) / 2

    @property
    def resolution(self) -> float | None:
        """The shortest period on which the `halves` agree, in `resolution_unit`. None if they agree on none."""
        cutoff = self.frc and self.frc.cutoff
        return self.pixel_width / cutoff if cutoff else None

    @property
    def resolution_unit(self) -> str:
        """Pixels are unbinned ones."""
        return "pixels" if self.result.pixel_size is None else "mm"

    @property
    def pixel_width(self) -> float:
        """Of the image, in `resolution_unit`."""
        return self.result.pixel_size or self.result.rows.step

    def resolution_text(self) -> str:
        if self.resolution is None:
            return "not measurable"
        return f"{self.resolution:.3g} {self.resolution_unit}" + " or finer" * (self.resolution <= 2 * self.pixel_width)

    @property
    def best_tau(self) -> float | None:
        return float(self.taus[np.argmin(self.bias_squared + self.variance)]) if self.taus.size else None


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))
