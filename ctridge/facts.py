"""What is known about a scan, and where each fact is from. `calibration/` works it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ctridge.arrays import Doubles, Indices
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
    """The sampled rows. Once the object is found, those that hold it, the one nearest the middle first."""
    sample: Block | None = None
    """The readings of the sampled rows, so that they are decoded only once."""

    def found(self, origin: str = "data", **facts: Any) -> Self:
        return replace(self, **facts, origins={**self.origins, **dict.fromkeys(facts, origin)})

    @property
    def order(self) -> Indices:
        """The views by ascending angle. Every sinogram has them so."""
        return np.arange(self.scan.views) if self.angles is None else np.argsort(self.angles, kind="stable")

    @property
    def ascending(self) -> Doubles:
        assert self.angles is not None
        return self.angles[self.order]

    def center_at(self, row: float) -> float:
        assert self.center is not None
        top, bottom = self.center
        return top + (bottom - top) * row / max(self.scan.rows - 1, 1)
