"""An image's noise, bias and resolution."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.result.figures import Figures
from ctridge.result.image import Result

if TYPE_CHECKING:
    from ctridge.quality.resolution import RingCorrelation


@dataclass(frozen=True, eq=False)
class Uncertainty(Figures):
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
    frc: "RingCorrelation | None" = field(default=None, repr=False)  # noqa: UP037  # inspect evaluates it.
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
