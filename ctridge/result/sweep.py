"""One slice at many settings."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ctridge.arrays import Array
from ctridge.limits import AFFORDABLE_DB
from ctridge.quality.loss import Loss
from ctridge.result.figures import Figures
from ctridge.result.image import Result

if TYPE_CHECKING:
    pass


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


@dataclass(frozen=True, eq=False)
class Sweep(Figures):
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
