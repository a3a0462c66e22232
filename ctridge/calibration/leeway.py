"""How far a row of a cone scan is from being a fan. It is one only at the source's level, about an upright axis."""

import math
from dataclasses import replace

import numpy as np

from ctridge.calibration.fit import Fit, smoothed
from ctridge.calibration.survey import whole_views
from ctridge.corrections.binning import bin_columns
from ctridge.corrections.pipeline import is_turned
from ctridge.corrections.robust import spread
from ctridge.facts import Calibration

_VIEWS = 16
_USUAL_REACH = 0.5  # Of the field of view's radius.
_HARDLY = 0.1  # Rows.


def with_leeway(fit: Fit, known: Calibration) -> Fit:
    """The `fit` of the first sampled row, allowing for as much as the rows differ that its slice crosses."""
    scan, row = known.scan, known.rows[0]
    if not scan.source.is_solid or not scan.source.distance:
        return fit
    slope = abs(known.center_at(1) - known.center_at(0)) if known.center and not is_turned(known) else 0
    rise = _USUAL_REACH * scan.columns / 2 * (abs(row - scan.level_row) / scan.source.distance + slope)
    if rise < _HARDLY or scan.rows == 1:
        return fit
    views, step = known.order[spread(known.order.size, _VIEWS)], math.ceil(rise)
    rows = sorted({max(row - step, 0), row, min(row + step, scan.rows - 1)})
    values = np.zeros((views.size, len(rows), scan.columns), np.float32)
    for places, read, integrals in whole_views(known, views, rows):
        values[np.ix_(places, np.searchsorted(rows, read))] = integrals
    changes = smoothed(bin_columns(np.diff(values, axis=1), fit.factor).reshape(views.size * (len(rows) - 1), -1))
    size = float(smoothed(fit.data).std()) * fit.unit
    return replace(fit, leeway=rise / step * float(changes.std()) / (size or math.inf))
