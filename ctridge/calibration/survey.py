"""Some whole projections of a cone scan, with few rows: those of the views that see rays from both sides."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ctridge.arrays import Array, Doubles, Indices
from ctridge.calibration.whole_views import reading_bytes, whole_views
from ctridge.corrections.binning import binned_center
from ctridge.facts import Calibration
from ctridge.scan import Scan

_VIEWS, _ROWS, _COLUMNS = 128, 40, 1024
_COPIES = 8  # Measured.


@dataclass(frozen=True, eq=False)
class Survey:
    """Scaled line integrals as (row, column, view). Lengths are in detector pixels, whatever the binning."""

    values: Array
    angles: Doubles
    """Ascending."""
    heights: Doubles
    """Of each row, from the one that is level with the source."""
    first: float
    """Where the first column lies on the detector."""
    width: int
    """Of a column."""
    distance: float
    """The source's. It is negative for a scan that turns the other way."""

    @property
    def columns(self) -> int:
        return len(self.values[0])

    @property
    def last(self) -> float:
        return self.first + self.width * (self.columns - 1)

    @property
    def half_fan(self) -> float:
        """Also how much nearer to the source than the axis an object in view can be, as a share of the distance."""
        return self.width * self.columns / 2 / abs(self.distance)

    def halved(self) -> Survey:
        pairs = self.values[:, : self.columns - 1 : 2] + self.values[:, 1::2]
        return replace(self, values=pairs / 2, first=self.first + self.width / 2, width=2 * self.width)


def is_surveyed(scan: Scan) -> bool:
    """A fan is only if its direction is open."""
    return scan.source.is_solid or bool(scan.either_way and scan.source.distance)


def survey_bytes(scan: Scan) -> int:
    """The most that reading one and matching its rays hold."""
    return _COPIES * 4 * min(scan.views, _VIEWS) * _ROWS * min(scan.columns, _COLUMNS) + reading_bytes(scan)


def survey_of(known: Calibration) -> Survey:
    scan, columns = known.scan, known.scan.columns - sum(known.unlit)
    assert known.angles is not None and scan.source.distance
    views, height, width = (
        _chosen(known, scan.source.distance),
        math.ceil(scan.rows / _ROWS),
        math.ceil(columns / _COLUMNS),
    )
    rows = [range(start, min(start + height, scan.rows)) for start in range(0, scan.rows, height)]
    values = np.ascontiguousarray(whole_views(known, views, rows, width).transpose(1, 2, 0))
    left, own, right = values[:, :-2], values[:, 1:-1], values[:, 2:]
    own[:] = np.clip(own, np.minimum(left, right), np.maximum(left, right))  # Against zingers and faulty pixels.
    heights = np.array([np.mean(run) for run in rows]) - scan.level_row
    first = known.unlit[0] - binned_center(0, columns, width) * width
    return Survey(values, known.angles[views], heights, first, width, scan.source.distance)


def _chosen(known: Calibration, distance: float) -> Indices:
    """By ascending angle, within one turn."""
    angles = known.ascending - known.ascending[0]
    fan = 2 * math.degrees(math.atan(known.scan.columns / 2 / distance))
    reach = fan + 3 * float(np.median(np.diff(angles)))
    useful = (angles < angles[-1] - 180 + reach) | (angles > 180 - reach)
    useful[[0, -1]] = True
    views = known.order[useful & (angles < 360 - 1e-6) & (np.diff(angles, prepend=-1) > 1e-6)]
    stride = math.ceil(views.size / _VIEWS)  # Even steps make the errors of opposite views cancel.
    return np.asarray(views[(views.size - 1) % stride // 2 :: stride])
