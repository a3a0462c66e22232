"""The stages of calibration that settle what the readings mean, and where the object is."""

import logging
import math
from dataclasses import replace

import numpy as np

from ctridge.arrays import Array
from ctridge.block import Block
from ctridge.calibration.signal import guess_signal, rows_with_object, unlit_columns
from ctridge.calibration.white import air_level
from ctridge.corrections.air import find_air, is_wall, shadowed, value_range
from ctridge.corrections.pipeline import Pipeline, sampled
from ctridge.errors import CtridgeError, percent
from ctridge.facts import Calibration
from ctridge.scan import Scan

_PLAIN = ("flat_field", "minus_log", "impossible_rays", "interpolate")
_DIMMEST_AIR = 0.5  # After flat correction. Edges that transmit less may well be material.
_log = logging.getLogger(__name__)


def plain_block(scan: Scan, readings: Block, signal: str) -> Block:
    """Finite line integrals, by the corrections that need no calibration."""
    return Pipeline(Calibration(scan, _PLAIN, signal))(readings.rows, readings)


def plainly(scan: Scan, readings: Block, signal: str) -> Array:
    return plain_block(scan, readings, signal).values


def some_views(scan: Scan, views: list[int]) -> Block:
    """The readings of these whole projections, with one flat and one dark."""
    flat, dark = (field.read([0], axis=0) if field else None for field in (scan.flats, scan.darks))
    return Block(range(scan.rows), scan.frames.read(sorted(set(views)), axis=0), flat, dark)


def main_row(scan: Scan) -> int:
    """The middle one or, of a cone, the nearest to the source's level."""
    return int(np.clip(scan.level_row + 0.5, 0, scan.rows - 1))


def unlit(known: Calibration) -> Calibration:
    if known.scan.flats or known.signal == "attenuation" or not known.sample:
        return known
    ends = unlit_columns(plainly(known.scan, replace(known.sample, darks=None), "attenuation"))
    if any(ends):
        _log.info("The beam does not reach the first %d and the last %d columns.", *ends)
    return known.found(unlit=ends)


def signal(known: Calibration) -> Calibration:
    if known.signal is not None:
        return known
    scan, flats = known.scan, known.sample.flats if known.sample else None
    corrected = bool(scan.darks) if flats is None else not (flats == 1).all()
    guess = None if corrected else guess_signal(Pipeline(replace(known, air="auto"))(known.rows).values)
    # Flats of all ones correct nothing, and are also written beside finished line integrals.
    if corrected or (scan.flats and guess != "attenuation"):
        return known.found(scan.origins.get("flats" if scan.flats else "darks", "file"), signal="intensity")
    if guess is None:
        raise CtridgeError(
            f"The data in {scan.name} do not show whether −log has been taken: no edge looks like air.\n"
            "Use --signal attenuation, or --signal intensity with --air VALUE."
        )
    _log.info("The values are %s.", "intensities, so −log is taken" if guess == "intensity" else "attenuation")
    return known.found(signal=guess)


def air(known: Calibration) -> Calibration:
    scan, intensity = known.scan, known.signal == "intensity"
    if not isinstance(known.air, str) and intensity and known.air <= 0:
        raise CtridgeError(f"--air must be above 0 for intensities, not {known.air:g}.")
    if known.air != "auto":
        return known
    samples = sampled(known).values
    span = float(np.ptp(value_range(samples)))
    level = find_air(samples, span)
    if evened := scan.corrected and intensity and not scan.flats and not scan.darks:
        level = air_level(known, samples, level)
    if level is None and intensity and not scan.flats:
        raise CtridgeError(
            f"{scan.name} holds intensities, but has no flat, and no edge of the detector sees air.\n"
            "Use --flats, or give the reading of a ray through air with --air VALUE (1 for transmission)."
        )
    dim = level and intensity and scan.flats and np.exp(-level) < _DIMMEST_AIR
    if level and dim and shadowed(samples.mean(axis=1), level, span).any():
        level = None
    elif level and dim:
        raise CtridgeError(
            f"The edges of {scan.name} transmit only {np.exp(-level):.3g} of the flat's beam.\n"
            f"Use --air {np.exp(-level):.3g} if they see air, or --air none if they see material."
        )
    reading = (float(np.exp(-level)) if intensity else level) if level else "none"
    if level:
        _log.info("Air reads %.4g.", reading)
    clear = -math.log(scan.white) if evened and scan.white else 0 if scan.flats and intensity else None
    if level and clear is not None and is_wall(samples.mean(axis=(0, 1)), level - clear):
        known = known.warning(
            f"The edges transmit {percent(np.exp(clear - level))} of the beam and clear up inwards, like the wall of a "
            "tube that is wider than the detector. They are taken for air, so values may be low. If they are a wall, "
            f"use --air {np.exp(-clear):g}."
        )
    # With no flat, nothing else evens out the beam's height.
    return known.found(air=reading, span=span, air_by_row=intensity and not (scan.flats or evened) and scan.rows > 1)


def object_rows(known: Calibration) -> Calibration:
    scan, block = known.scan, sampled(known)
    if block.weights is not None and np.count_nonzero(block.weights, axis=(0, 2)).max() < block.weights[:, 0].size / 2:
        raise CtridgeError(
            f"More than half of the rays in {scan.name} have no usable reading"
            + (": they are not above the dark, or the flat is not." if scan.flats else ".")
            + ("\nIf −log has been taken already, use --signal attenuation." if known.signal == "intensity" else "")
        )
    holding = [known.rows[index] for index in rows_with_object(block.values)]
    rows = sorted(holding, key=lambda row: abs(row - main_row(scan)))
    return known.found(span=float(np.ptp(value_range(block.values))), rows=rows)
