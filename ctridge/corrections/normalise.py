"""From detector readings to line integrals. A ray with no usable reading is not finite."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array
from ctridge.block import Block
from ctridge.corrections.robust import NORMAL
from ctridge.facts import Calibration

_OUTLIER_DEVIATIONS = 6.0
_FLAW = 0.15  # A flat pixel this far from its neighbours, as a log ratio, must show in the views too.


def average_frames(frames: Array) -> Array:
    """The mean of some flats or darks, without the frames in which a pixel was hit or dropped."""
    usable = np.isfinite(frames)
    frames = np.where(usable, frames, 0)
    if len(frames) >= 3:
        distance = np.abs(frames - np.median(frames, axis=0))
        # A few frames give a poor spread for one pixel, so the row's typical spread is a floor.
        spread = np.median(distance, axis=0)
        spread = np.maximum(spread, np.median(spread, axis=-1, keepdims=True)) / NORMAL
        usable &= distance <= _OUTLIER_DEVIATIONS * spread
    with np.errstate(invalid="ignore"):
        return np.asarray(frames.sum(axis=0, where=usable) / usable.sum(axis=0), np.float32)


def flat_field(block: Block, known: Calibration) -> Block:
    """(readings − dark) / (flat − dark), with whichever of the two the scan has."""
    flat, dark = (None if frames is None else average_frames(frames) for frames in (block.flats, block.darks))
    if flat is None:
        return block if dark is None else replace(block, values=block.values - dark)
    with np.errstate(all="ignore"):
        beam = flat if dark is None else flat - dark
        transmission = block.values - (0 if dark is None else dark)
        transmission /= np.where(beam > 0, beam, np.nan)
        transmission[:, _flawed(beam, transmission)] = np.nan
    return replace(block, values=transmission)


def _flawed(beam: Array, transmission: Array) -> NDArray[np.bool_]:
    """Pixels where the flat stands out from its neighbours, and dividing by it makes a stripe."""

    def excess(values: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, ((0, 0), (2, 2)), "reflect"), 5, axis=-1)
        return np.asarray(np.log(values / np.median(windows, axis=-1)))

    in_flat = excess(beam)
    if not (np.abs(in_flat) > _FLAW).any():
        return np.zeros(beam.shape, bool)
    in_views = excess(np.median(transmission[:: len(transmission) // 64 + 1], axis=0))
    return np.asarray((np.abs(in_flat) > _FLAW) & (np.abs(in_flat + in_views) < np.abs(in_flat) / 2))


def minus_log(block: Block, known: Calibration) -> Block:
    """Line integrals, in a new array that later steps may change in place. Unless known, air reads 1 or 0."""
    air = None if isinstance(known.air, str) else known.air
    with np.errstate(all="ignore"):
        if known.signal != "intensity":
            return replace(block, values=block.values - np.float32(air or 0))
        ratio = np.float32(air or 1) / block.values
        return replace(block, values=np.log(ratio, out=ratio))
