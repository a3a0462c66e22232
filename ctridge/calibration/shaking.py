"""Whether a scan that is not aligned should be, by a short run of its views."""

import math

import numpy as np

from ctridge.arrays import Array, runs
from ctridge.calibration.held_views import HeldViews
from ctridge.calibration.neighbours import jitter_of, may_rise, suddenness
from ctridge.calibration.whole_views import whole_views
from ctridge.corrections.pipeline import sampled
from ctridge.facts import Calibration

JITTER = 0.7  # Pixels.
_FEWEST, _VIEWS, _COLUMNS = 12, 48, 160
_CLEARLY = 4.0
_WIDEST_STEP = 5.0  # Degrees. Over more, one detail is easily taken for another.
_FARTHEST = 0.1  # Of the detector. Views that leap farther are more likely out of order.


def shaking(known: Calibration, whole: bool) -> str:
    """What to say of its jitter, if it has any. Only `whole` views show that along the axis, and they must be read."""
    scan, count = known.scan, known.order.size
    if known.asked.get("align") or not known.span or min(count, scan.columns // 2) < _FEWEST:
        return ""
    some = slice(max(count - _VIEWS, 0) // 2, (count + _VIEWS) // 2)
    step = 360 / count if known.angles is None else np.median(np.diff(known.ascending[some]))
    width, rises = math.ceil(scan.columns / _COLUMNS), whole and may_rise(scan)
    if rises:
        height = math.ceil(scan.rows / _COLUMNS)
        values = whole_views(known, known.order[some], runs(range(scan.rows), height), width)
        along, across = _sizes(HeldViews(values, 0, 0, height, width), rises)
    else:
        rows: Array = sampled(known).values[some] / np.float32(known.span)
        along, across = _sizes(HeldViews(rows, 0, 0, 1, 1), rises)
    size = math.hypot(along, across * (step <= _WIDEST_STEP and across < _FARTHEST * scan.columns))
    return f"The views seem shifted by about {size:.1f} pixels, as with jitter. Use --align." * (size > JITTER)


def _sizes(held: HeldViews, rises: bool) -> list[float]:
    return [suddenness(shifts) for shifts in jitter_of(held, rises, _COLUMNS, _CLEARLY).T]
