"""Whether two pages of a stack are neighbouring slices of one object."""

import numpy as np

from ctridge.arrays import Array

_BLOCK = 8
_LEAST_CORRELATION, _MOST_ROUGHER = 0.5, 2.0


def are_neighbours(one: Array, other: Array) -> bool:
    """They must be about as rough, and have the same coarse structure, unless noise is all that either has."""
    block = min(_BLOCK, *one.shape)
    (first, first_rest), (second, second_rest) = (_coarse(page, block) for page in (one, other))
    if not 0 < max(first_rest, second_rest) <= _MOST_ROUGHER**2 * min(first_rest, second_rest):
        return False
    difference, noise = np.var(first - second), (first_rest + second_rest) / block**2
    return bool(difference <= max((1 - _LEAST_CORRELATION) * (first.var() + second.var()), 2 * noise))


def _coarse(page: Array, block: int) -> tuple[np.ndarray, float]:
    """The means of blocks, and the mean variance within one."""
    rows, columns = (side // block for side in page.shape)
    blocks = page[: rows * block, : columns * block].reshape(rows, block, columns, block)
    return blocks.mean((1, 3), np.float64), float(blocks.var((1, 3), np.float64).mean())
