"""From readings to the sinograms that are solved, as one ordered list. Arrays are (view, row, column)."""

import numpy as np

from ctridge.arrays import Array
from ctridge.corrections.binning import bin_columns
from ctridge.corrections.normalise import average_frames, correct, drop_impossible, repair, to_attenuation
from ctridge.corrections.rings import remove_rings


def line_integrals(
    readings: Array, flats: Array | None, darks: Array | None, signal: str, air: float | None, blind: tuple[int, int]
) -> tuple[Array, list[int]]:
    """What the scan itself calls for. Also returns how many rays of each row were repaired.

    `blind` counts the columns at each end that the beam does not reach.
    """
    flat, dark = (None if frames is None else average_frames(frames) for frames in (flats, darks))
    values = correct(readings, flat, dark)
    values = to_attenuation(values, signal, air)
    values[..., : blind[0]] = values[..., values.shape[2] - blind[1] :] = np.nan
    values = drop_impossible(values) if signal == "intensity" else values
    return values, repair(values)


def refine(sinograms: Array, center: float, ring_width: int | None, factor: int) -> Array:
    """What the user asks for, on all views of the rows that make one slice. Returns (view, column)."""
    rows = list(sinograms.transpose(1, 0, 2))
    if ring_width:
        rows = [remove_rings(row, center, ring_width) for row in rows]
    return bin_columns(np.mean(rows, axis=0) if len(rows) > 1 else rows[0], factor)
