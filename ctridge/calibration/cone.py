"""The stage of calibration that compares a cone's opposite rays, and so finds its direction and its axis."""

import logging
import math
from dataclasses import replace
from functools import cache

import numpy as np

from ctridge.calibration.bands import Axis
from ctridge.calibration.center import enough_for_center
from ctridge.calibration.fit import can_check
from ctridge.calibration.match import Match, coarse_match, fine_match
from ctridge.calibration.solid_fit import SolidFit
from ctridge.calibration.survey import Survey, is_surveyed, survey_of
from ctridge.facts import Calibration
from ctridge.scan import Scan

_FEWEST_COLUMNS, _FEWEST_ROWS = 16, 6
_UNRELATED = 0.5
_CHANCE, _CHANCE_BY_DEGREE = 0.05, 3.0  # Measured: the most that the wrong direction gains, as a log ratio.
_SURE = 2.0  # Times that.
_CERTAIN = 1.3  # Times less mismatch, or residual, with which the other direction overrules a stated one.
_BETTER, _HIGHER = 1.05, 1.02  # The same of a direction, and of a center row, that a format leaves open.
_LEAST_APART = 2.0  # Rows.
_CLEARLY = 3.0  # Standard deviations.
_LEAST_MOVE, _LEAST_RISE = 0.15, 0.4  # Columns, at the object's ends; and rows, at the detector's sides.
_log = logging.getLogger(__name__)


def opposite_rays(known: Calibration) -> Calibration:
    scan = known.scan
    if not is_surveyed(scan) or not can_check(known) or scan.columns - sum(known.unlit) < _FEWEST_COLUMNS:
        return known
    survey, slope = survey_of(known), None if scan.rows >= _FEWEST_ROWS else _stated_slope(known)
    ways = survey, replace(survey, distance=-survey.distance)
    usual = Axis(known.axis_at(0) if known.center else (scan.columns - 1) / 2, 0)
    opposed = np.ptp(known.ascending) + math.degrees(survey.half_fan) > 180  # Else hardly a ray has an opposite.
    matches = [coarse_match(way, slope) if opposed else Match(usual) for way in ways]
    stated, other = (min(match.mismatch, _UNRELATED) + 1e-9 for match in matches)
    lead = _lead(known, survey, stated / other) if max(match.mismatch for match in matches) < math.inf else 0
    best, fit = min(matches, key=lambda match: match.mismatch), cache(lambda: SolidFit(known))
    axis, guessed = best.axis if best.mismatch < _UNRELATED else usual, False
    if abs(lead) > _SURE or not (scan.either_way or known.checked):
        back = lead > _SURE and (scan.either_way or stated / other > _CERTAIN)
    else:  # Where opposite rays leave doubt, a fit of all rays may have none.
        forwards, backwards = (fit().left(way, axis, scan.level_row) for way in (1, -1))
        back = forwards > (_BETTER if scan.either_way and opposed else _CERTAIN) * backwards
        guessed = scan.either_way and not back and backwards < _BETTER * forwards
    if others := _other_levels(scan):
        left = {level: fit().left(1 - 2 * back, axis, level) for level in (scan.level_row, *others)}
        if left[scan.level_row] > _HIGHER * left[level := min(others, key=left.__getitem__)]:
            _log.info("The data show that the source is level with row %g, not %g.", level, scan.level_row)
            scan = scan.stating("data", center_row=level)
            rows = sorted(known.rows, key=lambda row: abs(row - level))
            return opposite_rays(replace(known, scan=scan, rows=rows, origins={**known.origins, "center_row": "data"}))
    if guessed:
        _log.info("The data do not show which way the scanner turns. If the volume is mirrored, add --clockwise.")
    if back and scan.either_way:
        assert known.angles is not None
        _log.info("The data show that the scanner turns the other way, so the angles are negated.")
        known = known.found(angles=-known.angles)
    if not scan.source.is_solid:
        return known
    known = replace(known, backwards=back and not scan.either_way)
    return _with_axis(known, ways[back], matches[back]) if opposed else known


def _other_levels(scan: Scan) -> list[float]:
    """The file's center row may count from the other end or, if it is off the detector, be of other images."""
    if not scan.cone or "center_row" in scan.origins:
        return []
    levels = [scan.rows - 1 - scan.level_row] * scan.center_row_either_way
    levels += [(scan.rows - 1) / 2] * (not 0 <= scan.level_row < scan.rows)
    return [level for level in levels if abs(level - scan.level_row) > _LEAST_APART]


def _lead(known: Calibration, survey: Survey, gain: float) -> float:
    """A `gain` of the other direction, in multiples of what chance gives it. That is more where few views overlap."""
    overlap = min(float(np.ptp(known.ascending)), 360) - 180 + math.degrees(survey.half_fan) / 6
    return math.log(gain) / (_CHANCE + _CHANCE_BY_DEGREE / overlap) if overlap > 0 else 0


def _with_axis(known: Calibration, survey: Survey, coarse: Match) -> Calibration:
    """It has the stated lean, or none, unless another fits better, is sure, and matters."""
    scan, slope = known.scan, _stated_slope(known)
    plain = coarse_match(survey, slope)
    if min(coarse.mismatch, plain.mismatch) >= _UNRELATED:
        return known
    match = fine_match(survey, coarse.axis, leans=True) if coarse.mismatch < plain.mismatch else plain
    least = min(_LEAST_MOVE / max(np.ptp(known.rows) / 2, 1), _LEAST_RISE / (scan.columns / 2))
    if (apart := abs(match.axis.slope - slope)) < max(_CLEARLY * match.slope_error, least):
        known, match = replace(known, unproven_slope=apart), fine_match(survey, plain.axis, leans=False)
    if match.center_error > enough_for_center(scan.columns, known.order.size):
        return known
    top, bottom = (match.axis.center + match.axis.slope * (row - scan.level_row) for row in (0, scan.rows - 1))
    return replace(known, shown_center=(round(top, 2), round(bottom, 2)))


def _stated_slope(known: Calibration) -> float:
    if isinstance(known.scan.tilt, float):
        return math.tan(math.radians(known.scan.tilt))
    return known.slope
