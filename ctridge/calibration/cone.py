"""The stage of calibration that compares a cone's opposite rays, and so finds its direction and its axis."""

import logging
import math
from dataclasses import replace

import numpy as np

from ctridge.calibration.center import enough_for_center
from ctridge.calibration.fit import can_check
from ctridge.calibration.leeway import fit_to_check
from ctridge.calibration.match import Match, coarse_match, fine_match
from ctridge.calibration.rivals import BETTER, centered
from ctridge.calibration.survey import Survey, is_surveyed, survey_of
from ctridge.facts import Calibration

_FEWEST_COLUMNS, _FEWEST_ROWS = 16, 6
_UNRELATED = 0.5
_CHANCE, _CHANCE_BY_DEGREE = 0.05, 3.0  # Measured: the most that the wrong direction gains, as a log ratio.
_CERTAIN = 1.3  # Times less mismatch in one direction than in the other.
_CLEARLY = 3.0  # Standard deviations.
_LEAST_MOVE, _LEAST_RISE = 0.15, 0.4  # Columns, at the object's ends; and rows, at the detector's sides.
_log = logging.getLogger(__name__)


def opposite_rays(known: Calibration) -> Calibration:
    scan = known.scan
    if not is_surveyed(scan) or not can_check(known) or scan.columns - sum(known.unlit) < _FEWEST_COLUMNS:
        return known
    survey, slope = survey_of(known), None if scan.rows >= _FEWEST_ROWS else _stated_slope(known)
    ways = survey, replace(survey, distance=-survey.distance)
    matches = [coarse_match(way, slope) for way in ways]
    stated, other = (min(match.mismatch, _UNRELATED) + 1e-9 for match in matches)
    lead = _lead(known, survey, stated / other) if max(match.mismatch for match in matches) < math.inf else 0
    if negated := scan.either_way and _turns_back(known, lead):
        assert known.angles is not None
        _log.info("The data show that the scanner turns the other way, so the angles are negated.")
        known = known.found(angles=-known.angles)
    if not scan.source.is_solid:
        return known
    backwards = not negated and lead > 2 and stated / other > _CERTAIN
    way = int(negated or backwards)
    return _with_axis(replace(known, backwards=backwards), ways[way], matches[way])


def _lead(known: Calibration, survey: Survey, gain: float) -> float:
    """A `gain` of the other direction, in multiples of what chance gives it. That is more where few views overlap."""
    overlap = min(float(np.ptp(known.ascending)), 360) - 180 + math.degrees(survey.half_fan) / 6
    return math.log(gain) / (_CHANCE + _CHANCE_BY_DEGREE / overlap) if overlap > 0 else 0


def _turns_back(known: Calibration, lead: float) -> bool:
    """Where opposite rays leave doubt, a fit of one row in all views may have none."""
    if abs(lead) < 2:
        fit = fit_to_check(known)[1]
        stated, other = (centered(replace(fit, angles=way * fit.angles)) for way in (1, -1))
        for better, worse in ((stated, other), (other, stated)):
            if better.gain_over(worse) > BETTER and worse.excess > worse.misfit / 3:
                return better is other
    return lead > 1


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
