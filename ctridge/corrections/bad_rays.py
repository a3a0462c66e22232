"""Rays with no usable reading. The first steps mark them as NaN, in place, and the last fills them in."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ctridge.block import Block
from ctridge.facts import Calibration

_BRIGHTER_THAN_AIR = 0.7  # As attenuation: twice as bright.
_BRIGHTEST_FRINGE = 2.3  # Ten times. Refraction focuses the beam.
_NO_BEAM = 3.0  # A view whose clearest ray has 5 % of the usual.


def unlit_columns(block: Block, known: Calibration) -> Block:
    block.values[..., : known.unlit[0]] = block.values[..., known.scan.columns - known.unlit[1] :] = np.nan
    return block


def impossible_rays(block: Block, known: Calibration) -> Block:
    """Intensities that no object explains: zingers and stuck pixels far brighter than air, and views with no beam."""
    beyond = _BRIGHTEST_FRINGE if "paganin" in known.asked else _BRIGHTER_THAN_AIR
    for sinogram in block.values.transpose(1, 0, 2) if known.signal == "intensity" else ():
        usable = np.isfinite(sinogram)
        if not usable.any():
            continue
        sample = (sinogram.ravel() if usable.all() else sinogram[usable])[:: sinogram.size // 50_000 * 2 + 1]
        clear, clearer = np.percentile(sample, [5, 2.5])
        bright = sinogram < min(clear, 0) - beyond - 10 * (clear - clearer)
        usable &= ~bright
        clearest = sinogram.min(axis=1, where=True if usable.all() else usable, initial=np.inf)
        sinogram[bright] = sinogram[clearest > np.median(clearest) + _NO_BEAM] = np.nan
    return block


def interpolate(block: Block, known: Calibration) -> Block:
    """Fill in the rays that are not finite."""
    if not (bad := ~np.isfinite(block.values)).any():
        return block
    return filled(block, bad).counting("repaired", np.count_nonzero(bad, axis=(0, 2)))


def filled(block: Block, bad: NDArray[np.bool_]) -> Block:
    """With the `bad` rays filled in, in place, and with no weight.

    A ray takes its value from the columns beside it. A view with nothing left takes it from the views
    beside it, and a slice with nothing left becomes zeros.
    """
    sinograms, width = block.values, bad.shape[2]
    views, rows, columns = np.unravel_index(places := np.flatnonzero(bad), bad.shape)
    starts = (np.diff(places, prepend=-2) > 1) | (columns == 0)
    run = starts.cumsum() - 1
    left, right = columns[starts][run] - 1, columns[np.roll(starts, -1)][run] + 1
    left, right = np.where(left < 0, right, left) % width, np.where(right == width, left, right) % width
    with np.errstate(invalid="ignore"):
        share = np.clip((columns - left) / np.maximum(right - left, 1), 0, 1)
        sinograms[views, rows, columns] = (1 - share) * sinograms[views, rows, left] + share * sinograms[
            views, rows, right
        ]
    lost_views = np.bincount(places // width, minlength=bad.size // width).reshape(bad.shape[:2]) == width
    for row in np.flatnonzero(lost_views.any(axis=0)):
        lost, kept = np.flatnonzero(lost_views[:, row]), np.flatnonzero(~lost_views[:, row])
        for column in sinograms[:, row].T:
            column[lost] = np.interp(lost, kept, column[kept]) if kept.size else 0
    weights = np.ones(bad.shape, np.float32) if block.weights is None else block.weights
    weights[views, rows, columns] = 0
    return replace(block, weights=weights)


gaps = interpolate  # The steps that look for faults need finite rays too.
