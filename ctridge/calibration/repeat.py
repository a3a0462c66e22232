"""The stage of calibration that leaves out the view with which a scanner ends a full turn."""

import logging
from dataclasses import replace

import numpy as np

from ctridge.facts import Calibration

_log = logging.getLogger(__name__)


def repeated_view(known: Calibration) -> Calibration:
    angles, last = known.angles, known.scan.views - 1
    if not known.scan.may_repeat or angles is None or known.order.size < 3 or {0, last} & set(known.dropped):
        return known
    if abs(abs(angles[last] - angles[0]) - 360) > np.median(np.abs(np.diff(angles))) / 3:
        return known
    _log.info("The last view repeats the first.")
    return replace(known, dropped=(*known.dropped, last))
