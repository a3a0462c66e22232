"""What is known about a scan, and where each fact is from. `calibration/` works it out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ctridge.arrays import Array, Doubles, Indices
from ctridge.block import Block
from ctridge.scan import Scan


@dataclass(frozen=True, eq=False)
class Calibration:
    """The facts that `Scan` has too mean the same here. One is None, or "auto", only until it is settled."""

    scan: Scan
    """Without flats and darks that do not apply."""
    corrections: Sequence[str]
    """The names of those that may run."""
    signal: str | None = None
    air: float | str = "auto"
    angles: Doubles | None = None
    center: tuple[float, float] | None = None
    origins: Mapping[str, str] = field(default_factory=dict)
    unlit: tuple[int, int] = (0, 0)
    """How many columns at each end the beam does not reach."""
    air_by_row: bool = False
    span: float = 0.0
    """The range of the line integrals."""
    rows: Sequence[int] = ()
    """The sampled rows. Once the object is found, those that hold it, first the one nearest the middle, or a
    cone's source."""
    sample: Block | None = None
    """The readings of the sampled rows, so that they are decoded only once."""
    dropped: tuple[int, ...] = ()
    """The views that are left out, by their place in the file."""
    drift: Array | None = None
    """For each view in the file, the attenuation that the beam's own changes add to it."""
    dead_rows: tuple[int, ...] = ()
    """Those of a cone's detector that have no usable reading."""
    zingers: bool = False
    """Whether the sampled rows prove that the scan has some."""
    stripes: tuple[float, ...] = ()
    """If every column has a faint one, their standard deviation in each band of widths."""
    tilt: float = 0.0
    """The degrees by which the projections are turned. Positive if the axis lies farther right in later rows."""
    shown_center: tuple[float, float] | None = None
    """The center that a cone's opposite rays show, if they fix it, whatever is stated."""
    unproven_slope: float = 0.0
    """The columns for each row by which the axis seems to lean beyond that, too unsurely or too little to be turned."""
    backwards: bool = False
    """Whether those rays match far better with the `angles` negated."""
    asked: Mapping[str, Any] = field(default_factory=dict)
    """The options of the corrections that run only if they are asked for."""
    shifts: Doubles | None = None
    """For each view in the file, the rows and the columns by which the object lies too far down and to the right."""
    steady: Block | None = None
    """The line integrals of the sampled rows with the `shifts` undone, if that takes rows which the sample lacks."""
    fitted_center: tuple[float, float] | None = None
    """The center that was found with the `shifts`. It serves where no view has an opposite."""
    stored: Mapping[str, Any] | None = None
    """What unfinished work has kept of an earlier calibration, so that it need not be found again."""
    hardening: float | None = None
    """The C of y + C·y²."""
    filtered: Callable[[Sequence[int]], Block] | None = None
    """Reads some rows, once a whole volume has been taken through the step with a `reach`."""
    sizes: Mapping[str, float] = field(default_factory=dict)
    """Of the corrections that hold for the whole scan, as they are reported."""
    warnings: tuple[str, ...] = ()
    """Flaws that cannot be mended."""
    checked: bool = False
    """Whether the description is to be checked against the data."""
    misfit: float | None = None
    """The share of the data that the check could not explain."""

    def found(self, origin: str = "data", **facts: Any) -> Self:
        return replace(self, **facts, origins={**self.origins, **dict.fromkeys(facts, origin)})

    def mending(self, name: str, size: float, **facts: Any) -> Self:
        return replace(self, **facts, sizes={**self.sizes, name: float(f"{size:.3g}") if size % 1 else int(size)})

    def warning(self, message: str) -> Self:
        return replace(self, warnings=(*self.warnings, message))

    @property
    def order(self) -> Indices:
        """The views that are kept, by ascending angle. Every sinogram has them so."""
        order = np.arange(self.scan.views) if self.angles is None else np.argsort(self.angles, kind="stable")
        return order[~np.isin(order, self.dropped)] if self.dropped else order

    @property
    def ascending(self) -> Doubles:
        assert self.angles is not None
        return self.angles[self.order]

    @property
    def is_filtered(self) -> bool:
        """Whether phase retrieval has smoothed its line integrals, and their noise."""
        return "paganin" in self.sizes

    @property
    def states_a_lean(self) -> bool:
        """By its degrees, which may be 0, or by two centers."""
        return isinstance(self.scan.tilt, float) or len({*(self.scan.center or ())}) > 1

    @property
    def slope(self) -> float:
        """How many columns the center moves from one row to the next."""
        return self.center_at(1) - self.center_at(0) if self.center else 0.0

    def center_at(self, row: float) -> float:
        assert self.center is not None
        top, bottom = self.center
        return top + (bottom - top) * row / max(self.scan.rows - 1, 1)

    def axis_at(self, row: float) -> float:
        """The same once the projections are corrected. A cone's rows are solved together, about one column."""
        return self.center_at(self.scan.level_row if self.scan.source.is_solid else row)

    def corrected_center(self, row: float) -> float:
        """Where the axis does lie in a corrected row. That differs from `axis_at` only if a lean is left in a cone."""
        return self.axis_at(row) if self.tilt else self.center_at(row)
