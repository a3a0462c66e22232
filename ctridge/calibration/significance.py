"""Whether the shifts that were found are the scan's own. A steady scan must stay as it is.

Beam hardening, stripes and a rough geometry all pass for slow shifts, but little of them is explained that way.
"""

import math

import numpy as np

from ctridge.arrays import Doubles
from ctridge.calibration.held_views import BLUR, HeldViews
from ctridge.calibration.reprojection import Matched, Reprojection

LEAST_JITTER, _LEAST_DRIFT = 0.1, 0.2  # Detector pixels rms.
_CLEARLY = 1.7, 3.0  # Standard deviations, of jitter and of drift.
# What shifts must save, over the residual that they leave. Jitter saves more by chance the fewer the views are.
_JITTER_GAIN, _FEW_VIEWS_GAIN, _DRIFT_GAIN = 0.05, 6.0, 0.4
_JITTER_SHARE, _DRIFT_SHARE = 0.03, 0.06  # The same over the whole cost, for data with hardly any residual.
_FAR_BETTER = 2.0  # Times less change in the rows' sums.
_ROWS = 64


def significant(found: Matched, fit: Reprojection, held: HeldViews, center: float | None) -> np.ndarray:
    """Along the axis and across it. Once a scan is known to move, any shifts count that stand out from their errors.

    `center` is the one that the scan has if it is steady.
    """
    pose = found.pose
    sudden = np.diff(pose.shifts, 2, axis=0).std(axis=0) / math.sqrt(6)
    jitters = sudden > np.maximum(_CLEARLY[0] * found.errors, LEAST_JITTER)
    clear = jitters | (pose.shifts.std(axis=0) > np.maximum(_CLEARLY[1] * found.errors, _LEAST_DRIFT))
    if not clear.any() or (clear[0] and _row_sums_agree(held, pose.shifts)):
        return np.asarray(clear)
    moved = fit.scored(pose._replace(shifts=pose.shifts * clear))
    centers = {pose.center} if center is None or abs(center - pose.center) < LEAST_JITTER else {pose.center, center}
    stills = (fit.scored(pose._replace(shifts=0 * pose.shifts, center=at)) for at in centers)
    by_chance = max(_JITTER_GAIN, _FEW_VIEWS_GAIN / len(pose.shifts))
    gain, share = (by_chance, _JITTER_SHARE) if jitters.any() else (_DRIFT_GAIN, _DRIFT_SHARE)
    least = moved.cost + max(gain * moved.left, share * moved.cost)
    return np.asarray(clear & all(still.cost > least for still in stills))


def _row_sums_agree(held: HeldViews, shifts: Doubles) -> bool:
    """Whether they change far less over the scan. An image can take up most of a drift along the axis."""
    held = held.binned(held.height * held.heights.size / _ROWS, held.width * held.places.size / 8)
    spare = np.abs(shifts[:, 0]).max() + held.height
    heights = held.heights[(held.heights >= held.top + spare) & (held.heights <= held.heights[-1] - spare)]

    def change(shifts: Doubles) -> float:
        slopes = held.sampled(shifts, heights, 2 * BLUR * held.height, held.width)[1].sum(axis=2, dtype=np.float64)
        slopes -= slopes.mean(axis=0)
        means = slopes[1:] + slopes[:-1]  # Two views hold half the noise, and as much of a drift.
        return float(np.vdot(means, means))

    return bool(heights.size) and _FAR_BETTER * change(shifts * [1, 0]) < change(0 * shifts)
