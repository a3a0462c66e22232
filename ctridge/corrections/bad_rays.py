"""Rays with no usable reading. The first steps mark them as NaN, in place, and the last fills them in."""

from dataclasses import replace

import numpy as np

from ctridge.block import Block
from ctridge.facts import Calibration

_BRIGHTER_THAN_AIR = 0.7  # As attenuation: twice as bright.
_NO_BEAM = 3.0  # A view whose clearest ray has 5 % of the usual.


def unlit_columns(block: Block, known: Calibration) -> Block:
    block.values[..., : known.unlit[0]] = block.values[..., known.scan.columns - known.unlit[1] :] = np.nan
    return block


def impossible_rays(block: Block, known: Calibration) -> Block:
    """Intensities that no object explains: zingers and stuck pixels far brighter than air, and views with no beam."""
    for sinogram in block.values.transpose(1, 0, 2) if known.signal == "intensity" else ():
        usable = np.isfinite(sinogram)
        if not usable.any():
            continue
        sample = (sinogram.ravel() if usable.all() else sinogram[usable])[:: sinogram.size // 50_000 * 2 + 1]
        clear, clearer = np.percentile(sample, [5, 2.5])
        bright = sinogram < min(clear, 0) - _BRIGHTER_THAN_AIR - 10 * (clear - clearer)
        usable &= ~bright
        clearest = sinogram.min(axis=1, where=True if usable.all() else usable, initial=np.inf)
        sinogram[bright] = sinogram[clearest > np.median(clearest) + _NO_BEAM] = np.nan
    return block


def interpolate(block: Block, known: Calibration) -> Block:
    """Fill in the rays that are not finite, and give them no weight.

    A ray takes its value from the columns beside it. A view with nothing left takes it from the views
    beside it, and a slice with nothing left becomes zeros.
    """
    sinograms, bad = block.values, ~np.isfinite(block.values)
    if not bad.any():
        return block
    lost_views = np.asarray(bad.all(axis=2))
    columns = np.arange(sinograms.shape[2])
    for view, row in np.argwhere(bad.any(axis=2) & ~lost_views):
        line, holes = sinograms[view, row], bad[view, row]
        line[holes] = np.interp(columns[holes], columns[~holes], line[~holes])
    for row in np.flatnonzero(lost_views.any(axis=0)):
        lost, kept = np.flatnonzero(lost_views[:, row]), np.flatnonzero(~lost_views[:, row])
        for column in sinograms[:, row].T:
            column[lost] = np.interp(lost, kept, column[kept]) if kept.size else 0
    return replace(block, weights=~bad * (np.float32(1) if block.weights is None else block.weights))
