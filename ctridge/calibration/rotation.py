"""The stages of calibration that settle how the object turns: through what angles, and about which column."""

import logging
import math
from dataclasses import replace

import numpy as np
import scipy

from ctridge.calibration.center import agreed_center
from ctridge.calibration.fit import fit_of
from ctridge.calibration.opposites import find_center
from ctridge.calibration.turn import Turn
from ctridge.corrections.air import air_edges
from ctridge.corrections.pipeline import Pipeline, sampled
from ctridge.errors import CtridgeError
from ctridge.facts import Calibration
from ctridge.limits import MAX_TILT

_FEWEST_ROWS = 6
_LEAST_LEAN = 1.0  # Columns, from the first row to the last, that overrule one stated center.
_LEAST_RISE = 0.4  # Rows, from the axis to the detector's side.
_MOST_TURNED = 3_000_000  # Readings.
_log = logging.getLogger(__name__)


def angles(known: Calibration) -> Calibration:
    if known.angles is not None:
        return known
    scan, distance, order = known.scan, known.scan.source.distance, known.order
    sample, places = sampled(known).values[:, :1], np.arange(order[0], order[-1] + 1)
    # Bad views at the ends may be flats. Those in between keep their places.
    sinogram = (
        sample[:, 0]
        if places.size == order.size
        else scipy.interpolate.make_interp_spline(order, sample[:, 0], 1)(places).astype(np.float32)
    )
    turn = Turn(sinogram, known.center_at(known.rows[0]) if known.center else None, not air_edges(sample).all())
    if (degrees := turn.recognise_angles(distance)) is None:
        missing = f", there is no {scan.angle_source}," if scan.angle_source else ","
        raise CtridgeError(
            f"{scan.name} states no angles{missing} and its data prove neither a full nor a half turn.\n"
            "Use --range START STOP or --theta FILE." + ("" if distance else " For fan beam, add --fan.")
        )
    if scan.clockwise:
        degrees = -degrees
    elif distance and turn.goes_the_other_way(degrees, distance):
        degrees = degrees[::-1]
    _log.info("The data show %d even views from %.6g° to %.6g°.", degrees.size, degrees[0] + 0, degrees[-1])
    return known.found(angles=np.pad(degrees, (order[0], scan.views - 1 - order[-1]), "edge"))


def center(known: Calibration) -> Calibration:
    scan, stated = known.scan, known.center
    if stated is None:
        known = known.found(center=_own_center(known))
    assert known.center
    top, bottom = known.center
    if isinstance(scan.tilt, float):  # A center that was found holds in the rows that it was found in.
        row = (scan.rows - 1) / 2 if stated else float(np.median(known.rows))
        slope = math.tan(math.radians(scan.tilt))
        top = known.center_at(row) - slope * row
        return replace(known, center=(round(top, 2), round(top + slope * (scan.rows - 1), 2)))
    may_lean = stated and top == bottom and len(known.rows) >= _FEWEST_ROWS and "tilt" in known.corrections
    return _leaning_through(top, known) if may_lean and not scan.separate_rows else known


def _leaning_through(column: float, known: Calibration) -> Calibration:
    """One stated center gives way to a line only if that fits rows far from the middle better, or a cone shows it."""
    if not (ends := found_center(known)) or abs(ends[1] - ends[0]) < _LEAST_LEAN:
        return known
    # The stated column may be that of any row. Unless it is, it stands for the middle one.
    off = column - sum(ends) / 2
    shift = off if abs(off) < 0.5 or not min(ends) <= column <= max(ends) else 0
    leaning = replace(known, center=(round(ends[0] + shift, 2), round(ends[1] + shift, 2)))
    fits = {known.rows[index]: fit_of(known, index) for index in np.argsort(known.rows)[[1, -2]]}
    changes = (replace(fit, center=leaning.center_at(row)).cost - fit.cost for row, fit in fits.items())
    if not known.shown_center and sum(changes) >= 0:
        return known
    _log.info("The axis leans, so the center runs from column %g to %g.", *leaning.center or ())
    return leaning


def _own_center(known: Calibration) -> tuple[float, float]:
    scan, ends = known.scan, found_center(known) or known.fitted_center
    if ends is None:
        raise CtridgeError(
            f"The {known.order.size} views of {scan.name}, over {np.ptp(known.ascending):.4g}°, do not fix the "
            f"rotation axis.\nGive its column with --center; the detector's middle is {(scan.columns - 1) / 2:g}."
        )
    # Until the center is known, a tube about the axis passes for stripes.
    striped = any(sampled(known).totals.get(name) for name in ("rings", "pixels"))
    return (striped and found_center(replace(known, center=ends))) or ends


def found_center(known: Calibration) -> tuple[float, float] | None:
    if known.shown_center:
        return known.shown_center
    scan, samples, degrees = known.scan, sampled(known).values, known.ascending
    if not samples.any():
        return ((scan.columns - 1) / 2,) * 2
    estimates = {}
    for index, (row, sides) in enumerate(zip(known.rows, air_edges(samples), strict=True)):
        found = find_center(samples[:, index], degrees, scan.source.distance, truncated=not sides.all())
        moved = known.corrected_center(row) - known.center_at(row) if known.tilt else 0
        estimates[row] = replace(found, center=found.center - moved)
    return agreed_center(estimates, degrees, (scan.rows, scan.columns))


def tilt(known: Calibration) -> Calibration:
    """A center that differs from row to row is an axis that leans."""
    scan = known.scan
    if "tilt" not in known.corrections or not known.center or scan.separate_rows or scan.rows < 2:
        return known
    turned = _leaning(known, known.center)
    if scan.source.is_solid and (known.shown_center or known.states_a_lean):
        return _turned(_with_turned_sample(turned) or turned) if turned.tilt else known
    turned = _if_borne_out(known, turned)
    if scan.source.is_solid and not turned.tilt:  # A cone has one column or is turned.
        return replace(known, center=scan.center or (round(known.center_at(float(np.median(known.rows))), 2),) * 2)
    return _turned(turned) if turned.tilt else known


def _if_borne_out(known: Calibration, turned: Calibration) -> Calibration:
    """`turned`, unless its lean is too slight, or turning makes the views' sums disagree."""
    scan = known.scan
    assert known.center
    stated, rise = isinstance(scan.tilt, float), _rise(turned)
    thin = rise > scan.rows / 2
    if not turned.tilt or (not stated and (rise < _LEAST_RISE or abs(turned.tilt) > MAX_TILT)):
        return known
    if thin and not stated and (scan.rows < _FEWEST_ROWS or abs(known.center[1] - known.center[0]) < _LEAST_LEAN / 2):
        return known
    # A large scan is taken at its word: its centers are precise, and its turned sample would be a volume.
    if sample := _with_turned_sample(turned):
        turned = sample
        before, after = (
            sampled(one).values.sum(axis=2, dtype=np.float64).std(axis=0).mean() for one in (known, turned)
        )
        if not stated and after > (0.75 * before if thin else 1.2 * before + 1e-4 * known.span * scan.columns):
            return known
        if not known.states_a_lean and (ends := found_center(turned)):
            # Opposite views now see the same slice. A stated center stays where it is.
            shift = (sum(known.center) - sum(ends)) / 2 if scan.center else 0
            turned = _leaning(turned, (round(ends[0] + shift, 2), round(ends[1] + shift, 2)))
            turned = replace(turned, sample=Pipeline(turned).read(known.rows))
    elif thin and not stated:
        return known
    return turned


def _with_turned_sample(known: Calibration) -> Calibration | None:
    scan, pipeline = known.scan, Pipeline(known)
    held = min(len(known.rows) * (2 * pipeline.margin + 1), scan.rows) * scan.views * scan.columns
    return replace(known, sample=pipeline.read(known.rows)) if held <= _MOST_TURNED else None


def _rise(known: Calibration) -> float:
    return abs(math.sin(math.radians(known.tilt))) * known.scan.columns / 2


def _turned(turned: Calibration) -> Calibration:
    if _rise(turned) > turned.scan.rows / 2:
        turned = turned.warning(
            "The axis leans so far that most slices leave the detector. Their outer parts are not true."
        )
    return turned.mending("tilt", turned.tilt)


def _leaning(known: Calibration, ends: tuple[float, float]) -> Calibration:
    return replace(known, center=ends, tilt=math.degrees(math.atan((ends[1] - ends[0]) / (known.scan.rows - 1))))
