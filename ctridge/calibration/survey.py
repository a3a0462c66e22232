"""Some whole projections of a cone scan, with few rows: those of the views that see rays from both sides."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ctridge.arrays import Array, Doubles, Indices
from ctridge.block import Block
from ctridge.calibration.levels import plainly
from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.corrections.robust import spread
from ctridge.facts import Calibration
from ctridge.frames import Frames
from ctridge.scan import Scan

_VIEWS, _ROWS, _COLUMNS, _FIELDS = 128, 40, 1024, 3
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Survey:
    """Line integrals as (row, column, view). Lengths are in detector pixels, whatever the binning."""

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

    def halved(self) -> "Survey":
        pairs = self.values[:, : self.columns - 1 : 2] + self.values[:, 1::2]
        return replace(self, values=pairs / 2, first=self.first + self.width / 2, width=2 * self.width)


def survey_bytes(scan: Scan) -> int:
    return 4 * min(scan.views, _VIEWS) * min(scan.rows, _ROWS) * min(scan.columns, _COLUMNS)


def survey_of(known: Calibration) -> Survey:
    scan, lit = known.scan, slice(known.unlit[0], known.scan.columns - known.unlit[1])
    assert known.angles is not None and scan.source.distance
    views, columns = _chosen(known, scan.source.distance), lit.stop - lit.start
    height, width = math.ceil(scan.rows / _ROWS), math.ceil(columns / _COLUMNS)
    values = np.zeros((math.ceil(scan.rows / height), columns // width, views.size), np.float32)
    for places, rows, integrals in whole_views(known, views, range(scan.rows)):
        binned, groups = bin_columns(integrals[..., lit], width), np.array(rows) // height
        for group in np.unique(groups):
            values[group][:, places] += binned[:, groups == group].sum(axis=1).T
    counts = np.bincount(np.arange(scan.rows) // height)
    values /= counts[:, None, None] * (np.float32(known.span) or 1)
    heights, first = counts.cumsum() - (counts + 1) / 2, lit.start - binned_center(0, columns, width) * width
    return Survey(values, known.angles[views], heights - scan.level_row, first, width, scan.source.distance)


def _chosen(known: Calibration, distance: float) -> Indices:
    """By ascending angle, within one turn."""
    angles = known.ascending - known.ascending[0]
    fan = 2 * math.degrees(math.atan(known.scan.columns / 2 / distance))
    reach = fan + 3 * float(np.median(np.diff(angles)))
    useful = (angles < angles[-1] - 180 + reach) | (angles > 180 - reach)
    views = known.order[useful & (angles < 360 - 1e-6) & (np.diff(angles, prepend=-1) > 1e-6)]
    stride = math.ceil(views.size / _VIEWS) or 1  # Even steps make the errors of opposite views cancel.
    return np.asarray(views[(views.size - 1) % stride // 2 :: stride])


def whole_views(
    known: Calibration, views: Indices, rows: Sequence[int]
) -> Iterator[tuple[Indices, Sequence[int], Array]]:
    """Line integrals of some `views`, a few of those or a few `rows` at a time, as the file's chunks lie.

    Each part comes with its places among the views, and its rows.
    """
    scan, stored = known.scan, np.argsort(views)
    frames, fields = scan.frames, [_some(field) for field in (scan.flats, scan.darks)]
    chunk_views, chunk_rows = (frames.chunk_shape[axis] for axis in frames.order[:2])
    by_rows = chunk_views > 1 and chunk_views * scan.rows > chunk_rows * scan.views
    count = max(_VALUES_AT_ONCE // (scan.columns * (scan.views if by_rows else scan.rows)), 1)
    for start in range(0, len(rows) if by_rows else views.size, count):
        places, some = (stored, rows[start : start + count]) if by_rows else (stored[start : start + count], rows)
        values = frames.read(some)[views[places]] if by_rows else frames.read(views[places].tolist(), axis=0)[:, some]
        flats, darks = (None if field is None else field[:, some] for field in fields)
        yield places, some, plainly(scan, Block(some, values, flats, darks), known.signal or "attenuation")


def _some(field: Frames | None) -> Array | None:
    return field.read(spread(field.shape[0], _FIELDS).tolist(), axis=0).mean(axis=0, keepdims=True) if field else None
