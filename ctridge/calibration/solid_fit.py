"""How well a description of a cone scan explains all of its rows: by the residual of a quick, coarse volume."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from ctridge.arrays import binned_place, runs
from ctridge.calibration.bands import Axis
from ctridge.calibration.fit import WEAK
from ctridge.calibration.grid import covering_size
from ctridge.calibration.whole_views import whole_views
from ctridge.corrections.binning import binned_center
from ctridge.corrections.robust import spread
from ctridge.facts import Calibration
from ctridge.geometry import ConeSource
from ctridge.projection.projector import Projector

_COLUMNS, _ROWS, _VIEWS, _STEPS = 48, 64, 45, 25


class SolidFit:
    """Holds some of the scan's views, binned."""

    def __init__(self, known: Calibration) -> None:
        scan, self._known = known.scan, known
        self._columns = scan.columns - sum(known.unlit)
        self._factor = factor = min(math.ceil(max(self._columns / _COLUMNS, scan.rows / _ROWS)), self._columns // 2)
        self._views = known.order[spread(known.order.size, _VIEWS)]
        rows = runs(range(scan.rows), factor)[: max(scan.rows // factor, 1)]
        self._values = whole_views(known, self._views, rows, factor)

    def left(self, way: int, axis: Axis, level: float) -> float:
        """The residual's norm, with the angles times `way` and the source `level` with that row."""
        from ctridge.solvers.tv import Descent, TotalVariation  # Imports numba.

        known, factor, (_, rows, columns) = self._known, self._factor, self._values.shape
        assert known.angles is not None and known.scan.source.distance
        center = axis.center + axis.slope * (level - known.scan.level_row) - known.unlit[0]
        pivot = np.array([binned_place(level, factor), binned_center(center, self._columns, factor)])
        turn = np.array([[1, -axis.slope], [axis.slope, 1]]) / math.hypot(1, axis.slope)
        upright = partial(scipy.ndimage.affine_transform, offset=pivot - turn @ pivot, order=1, mode="nearest")
        values, source = np.array([upright(one, turn) for one in self._values]), known.scan.source.distance / factor
        cone = ConeSource(source, source)
        plane = cone.beam(1, way * known.angles[self._views], columns, pivot[1])
        plane = replace(plane, size=max(min(columns, int(2 * plane.within_source(columns))), 1))
        beam = cone.solid(replace(plane, size=covering_size(values, plane, 1)), rows, pivot[0])
        projector = Projector(beam.part(range(rows), beam.crossed(range(rows), beam.size / 2)), 1)
        descent = Descent(TotalVariation(projector), values)
        residual = values - projector.forward(descent.run(WEAK * descent.typical_tau, 0, _STEPS).values)
        # What is the same in every view is the detector's, and says nothing of the geometry.
        return float(np.linalg.norm(scipy.ndimage.gaussian_filter(residual - residual.mean(axis=0), (0, 1, 1))))
