"""Coarser detector columns."""

import numpy as np

from ctridge.arrays import Array, binned_place


def bin_columns(values: Array, factor: int) -> Array:
    """Means of `factor` neighbouring columns. What is left over is shared by the ends, which keeps any symmetry."""
    if factor == 1:
        return values
    count, spare = divmod(values.shape[-1], factor)
    starts = {spare // 2, (spare + 1) // 2}  # Two, if that is half a column.
    blocks = [
        values[..., start : start + count * factor].reshape(*values.shape[:-1], count, factor) for start in starts
    ]
    return np.asarray(np.mean([block.mean(axis=-1) for block in blocks], axis=0))


def binned_center(center: float, columns: int, factor: int) -> float:
    return binned_place(center - columns % factor / 2, factor)
