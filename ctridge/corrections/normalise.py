"""From detector readings to line integrals. Arrays are (view, row, column); a ray with no usable reading is NaN."""

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array

_OUTLIER_DEVIATIONS = 6.0
_BRIGHTER_THAN_AIR = 0.7  # As attenuation: twice as bright.
_NO_BEAM = 3.0  # A view whose clearest ray has 5 % of the usual.
_FLAW = 0.15  # A flat pixel this far from its neighbours, as a log ratio, must show in the views too.


def average_frames(frames: Array) -> Array:
    """The mean of some flats or darks, without the frames in which a pixel was hit or dropped."""
    usable = np.isfinite(frames)
    frames = np.where(usable, frames, 0)
    if len(frames) >= 3:
        distance = np.abs(frames - np.median(frames, axis=0))
        # A few frames give a poor spread for one pixel, so the row's typical spread is a floor.
        spread = np.median(distance, axis=0)
        spread = np.maximum(spread, np.median(spread, axis=-1, keepdims=True)) / 0.6745
        usable &= distance <= _OUTLIER_DEVIATIONS * spread
    with np.errstate(invalid="ignore"):
        return np.asarray(frames.sum(axis=0, where=usable) / usable.sum(axis=0), np.float32)


def correct(readings: Array, flat: Array | None, dark: Array | None) -> Array:
    """(readings − dark) / (flat − dark), with whichever of the two the scan has."""
    if flat is None:
        return readings if dark is None else readings - dark
    with np.errstate(all="ignore"):
        beam = flat if dark is None else flat - dark
        transmission = readings - (0 if dark is None else dark)
        transmission /= np.where(beam > 0, beam, np.nan)
        transmission[:, _flawed(beam, transmission)] = np.nan
    return transmission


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


def to_attenuation(values: Array, signal: str, air: float | None) -> Array:
    """Line integrals, given what a ray through air reads. With None, air reads 1 as intensity or 0 as attenuation."""
    with np.errstate(all="ignore"):
        if signal == "attenuation":
            return values - np.float32(air or 0)
        ratio = np.float32(air or 1) / values
        return np.asarray(np.log(ratio, out=ratio))


def drop_impossible(sinograms: Array) -> Array:
    """Mark, in place, line integrals from intensities that no object explains.

    Those are a ray far brighter than air, from a stuck or struck pixel, and a view taken with no beam.
    """
    for sinogram in sinograms.transpose(1, 0, 2):
        usable = np.isfinite(sinogram)
        if not usable.any():
            continue
        sample = (sinogram.ravel() if usable.all() else sinogram[usable])[:: sinogram.size // 50_000 * 2 + 1]
        clear, clearer = np.percentile(sample, [5, 2.5])
        bright = sinogram < min(clear, 0) - _BRIGHTER_THAN_AIR - 10 * (clear - clearer)
        usable &= ~bright
        clearest = sinogram.min(axis=1, where=True if usable.all() else usable, initial=np.inf)
        sinogram[bright] = sinogram[clearest > np.median(clearest) + _NO_BEAM] = np.nan
    return sinograms


def repair(sinograms: Array) -> list[int]:
    """Interpolate over rays that are not finite, in place, and return their number in each row.

    A ray takes its value from the columns beside it. A view with nothing left takes it from the views
    beside it, and a slice with nothing left becomes zeros.
    """
    bad = ~np.isfinite(sinograms)
    if not bad.any():
        return [0] * sinograms.shape[1]
    lost_views = np.asarray(bad.all(axis=2))
    columns = np.arange(sinograms.shape[2])
    for view, row in np.argwhere(bad.any(axis=2) & ~lost_views):
        line, holes = sinograms[view, row], bad[view, row]
        line[holes] = np.interp(columns[holes], columns[~holes], line[~holes])
    for row in np.flatnonzero(lost_views.any(axis=0)):
        sinogram, lost, kept = (
            sinograms[:, row],
            np.flatnonzero(lost_views[:, row]),
            np.flatnonzero(~lost_views[:, row]),
        )
        if kept.size == 0:
            sinogram[:] = 0
            continue
        for column in sinogram.T:
            column[lost] = np.interp(lost, kept, column[kept])
    return [int(count) for count in bad.sum(axis=(0, 2))]
