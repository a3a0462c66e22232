"""How far a row of a cone scan is from being a fan. It is one only at the source's level, about an upright axis."""

import math
from dataclasses import replace

import numpy as np

from ctridge.arrays import Doubles, Indices
from ctridge.calibration.fit import Fit, fit_of, smoothed
from ctridge.calibration.whole_views import whole_views
from ctridge.corrections.pipeline import is_turned
from ctridge.corrections.robust import spread
from ctridge.facts import Calibration

_VIEWS = 16
_USUAL_REACH = 0.5  # Of the field of view's radius.
_HARDLY = 0.1  # Rows.


def fit_to_check(known: Calibration) -> tuple[Calibration, Fit]:
    """The sampled row that is most like a fan, put first; and its fit, which allows for the rest."""
    scan, fit = known.scan, _allowing(known, 0)
    if not scan.source.is_solid or not scan.source.distance or scan.rows == 1:
        return known, fit
    slope = known.unproven_slope + (0 if is_turned(known) else abs(known.slope))
    heights = np.abs(np.array(known.rows) - scan.level_row)
    rises = _USUAL_REACH * scan.columns / 2 * (heights / scan.source.distance + slope)
    if rises[0] < _HARDLY:
        return known, fit
    leeways = _changes(known, np.ceil(rises + 1e-9).astype(int), fit.factor) * rises
    rows = list(known.rows)
    known = replace(known, rows=[rows.pop(leeways.argmin()), *rows]) if leeways.argmin() else known
    return known, _allowing(known, float(leeways.min()))


def _allowing(known: Calibration, leeway: float) -> Fit:
    """Phase retrieval smooths the noise along a row, where the fit measures it. It still shows from view to view."""
    fit = fit_of(known)
    if known.is_filtered and (contrast := (smooth := smoothed(fit.data)).std(dtype=np.float64)):
        leeway = math.hypot(
            leeway, math.sqrt(np.square(np.diff(smooth, 4, axis=0), dtype=np.float64).mean() / 70) / contrast
        )
    return replace(fit, leeway=leeway)


def _changes(known: Calibration, steps: Indices, factor: int) -> Doubles:
    """For each sampled row, how much the views change from row to row within its step, as a share of their contrast."""
    scan, views = known.scan, known.order[spread(known.order.size, _VIEWS)]
    near = np.clip(np.array(known.rows)[:, None] + np.outer(steps, [-1, 0, 1]), 0, scan.rows - 1)
    rows = np.unique(near)
    values = whole_views(known, views, [range(row, row + 1) for row in rows], factor)
    binned = smoothed(values.reshape(views.size * rows.size, -1)).reshape(values.shape)
    around = binned[:, np.searchsorted(rows, near)]
    return np.asarray(np.diff(around, axis=2).std(axis=(0, 2, 3)) / (around[:, :, 1].std(axis=(0, 2)) + 1e-9) / steps)
