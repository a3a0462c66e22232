"""From readings to the sinograms that are solved, as one ordered list. Arrays are (view, row, column)."""

import numpy as np

from ctridge.geometry import Array
from ctridge.prepare.normalise import average_frames, correct, repair, to_attenuation


def line_integrals(
    readings: Array, flats: Array | None, darks: Array | None, signal: str, air: float | None
) -> tuple[Array, list[int]]:
    """What the scan itself calls for. Also returns how many rays of each row were repaired."""
    flat, dark = (None if frames is None else average_frames(frames) for frames in (flats, darks))
    values = correct(readings, flat, dark)
    values = to_attenuation(values, signal, air)
    return values, repair(values)


def refine(sinograms: Array, ring_width: int | None, factor: int) -> Array:
    """What the user asks for, on all views of the rows that make one slice. Returns (view, column)."""
    if ring_width:
        sinograms = _remove_rings(sinograms, ring_width)
    return bin_columns(sinograms.mean(axis=1), factor)


def bin_columns(values: Array, factor: int) -> Array:
    """Means of `factor` neighbouring columns. Those left over at the end are dropped."""
    whole = values[..., : values.shape[-1] // factor * factor]
    return values if factor == 1 else np.asarray(whole.reshape(*values.shape[:-1], -1, factor).mean(axis=-1))


def _remove_rings(sinograms: Array, width: int) -> Array:
    """Sort each column by value, and take the median of neighbouring columns (Vo, Atwood and Drakopoulos, 2018)."""
    from algotom.prep.removal import remove_stripe_based_sorting

    return np.stack([remove_stripe_based_sorting(row, width) for row in sinograms.transpose(1, 0, 2)], axis=1)
