"""The stages of calibration that settle how the object turns: through what angles, and about which column."""

import logging

import numpy as np

from ctridge.calibration.center import agreed_center
from ctridge.calibration.opposites import find_center
from ctridge.calibration.turn import Turn
from ctridge.corrections.air import air_edges
from ctridge.corrections.pipeline import Pipeline
from ctridge.errors import CtridgeError
from ctridge.facts import Calibration

_log = logging.getLogger(__name__)


def angles(known: Calibration) -> Calibration:
    if known.angles is not None:
        return known
    scan, distance, turn = known.scan, known.scan.source.distance, _turn(known)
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
    _log.info("The data show %d even views from %.6g° to %.6g°.", scan.views, degrees[0] + 0, degrees[-1])
    return known.found(angles=degrees)


def beam(known: Calibration) -> Calibration:
    """Opposite rays show whether the stated beam, and the way that it turns, fit the data."""
    scan, distance, degrees = known.scan, known.scan.source.distance, known.ascending
    stated = scan.angles is not None and not scan.clockwise
    if distance and stated and _turn(known).goes_the_other_way(degrees, distance):
        raise CtridgeError(f"Opposite rays of {scan.name} match only if it turns the other way.\nUse --clockwise.")
    if not distance and not known.center and np.ptp(degrees) >= 270 and _turn(known).looks_like_a_fan(degrees):
        raise CtridgeError(
            f"Opposite rays of {scan.name} match as a fan beam, and not as a parallel one.\n"
            "Use --fan SOURCE_AXIS SOURCE_DETECTOR with --pixel-size, or --center to keep parallel beam."
        )
    return known


def center(known: Calibration) -> Calibration:
    if known.center is not None:
        return known
    scan, samples, degrees = known.scan, Pipeline(known)(known.rows).values, known.ascending
    if not samples.any():
        return known.found(center=((scan.columns - 1) / 2,) * 2)
    estimates = {
        row: find_center(samples[:, index], degrees, scan.source.distance, truncated=not sides.all())
        for index, (row, sides) in enumerate(zip(known.rows, air_edges(samples), strict=True))
    }
    if (ends := agreed_center(estimates, degrees, (scan.rows, scan.columns))) is None:
        raise CtridgeError(
            f"The {scan.views} views of {scan.name}, over {np.ptp(degrees):.4g}°, do not fix the rotation axis.\n"
            f"Give its column with --center; the detector's middle is {(scan.columns - 1) / 2:g}."
        )
    _log.info("Found the center at column %s.", " to ".join(f"{column:g}" for column in dict.fromkeys(ends)))
    return known.found(center=ends)


def _turn(known: Calibration) -> Turn:
    sample = Pipeline(known)(known.rows[:1]).values
    return Turn(sample[:, 0], known.center_at(known.rows[0]) if known.center else None, not air_edges(sample).all())
