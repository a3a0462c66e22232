"""The stages of calibration that concern the view with which a scanner ends a full turn: the first one again."""

import logging
from dataclasses import replace

import numpy as np
import scipy

from ctridge.calibration.turn import Turn
from ctridge.corrections.air import air_edges
from ctridge.corrections.pipeline import sampled
from ctridge.facts import Calibration

_ALIKE = 0.75  # A repeated view differs by less than this share of what neighbouring views do.
_log = logging.getLogger(__name__)


def closed_turn(known: Calibration) -> Calibration:
    """Where the settings give no angles, such a view proves that no file is missing at the end."""
    scan = known.scan
    if not scan.may_repeat or known.angles is not None or scan.views < 4:
        return known
    if {0, 1, scan.views - 2, scan.views - 1} & set(known.dropped):
        return known
    ends = sampled(known).values[[0, 1, -2, -1]]
    first, second, before, last = scipy.ndimage.uniform_filter1d(ends, max(3, scan.columns // 32), axis=2)
    step = min((one - other).std() for one in (first, last) for other in (second, before))
    if (last - first).std() >= _ALIKE * step:  # With fine steps, noise hides the repeat.
        row = sampled(known).values[:, :1]
        if known.dropped or not Turn(row[:, 0], None, not air_edges(row).all()).is_closed(scan.source.distance):
            return known
    _log.info("The data show %d even views over a full turn.", scan.views)
    return known.found(angles=np.linspace(0, -360 if scan.clockwise else 360, scan.views))


def repeated_view(known: Calibration) -> Calibration:
    angles, last = known.angles, known.scan.views - 1
    if not known.scan.may_repeat or angles is None or known.order.size < 3 or {0, last} & set(known.dropped):
        return known
    if abs(abs(angles[last] - angles[0]) - 360) > np.median(np.abs(np.diff(angles))) / 3:
        return known
    _log.info("The last view repeats the first.")
    return replace(known, dropped=(*known.dropped, last))
