"""Stripes in a sinogram, which become rings in the image."""

import numpy as np

from ctridge.arrays import Array
from ctridge.block import Block
from ctridge.facts import Calibration

_STANDS_OUT = 5.0  # Times the typical column's correction.


def rings(block: Block, known: Calibration, remove_rings: bool, ring_width: int) -> Block:
    for index, row in enumerate(block.rows):
        block.values[:, index] = remove_stripes(block.values[:, index], known.center_at(row), ring_width)
    return block


def remove_stripes(sinogram: Array, center: float, width: int) -> Array:
    """Sort each column by value, and take the median of `width` columns (Vo, Atwood and Drakopoulos, 2018).

    The filter also flattens a tube about the axis. But a tube marks both sides of the axis alike, and
    faulty pixels do not, so a large correction that is matched by its mirror image is undone.
    """
    from algotom.prep.removal import remove_stripe_based_sorting

    filtered: Array = remove_stripe_based_sorting(sinogram, width)
    change = (filtered - sinogram).mean(axis=0)
    signs = np.sign(change) * (np.abs(change) > _STANDS_OUT * np.median(np.abs(change)))
    columns = np.arange(change.size)
    matched = np.zeros(change.size, bool)
    for mirror in (np.floor(2 * center - columns), np.ceil(2 * center - columns)):
        theirs = np.interp(mirror, columns, signs * np.abs(change), left=0, right=0)
        apart = np.abs(mirror - columns) > 1  # A faulty pixel on the axis is its own mirror image.
        matched |= apart & (signs * theirs > np.abs(change) / 3)
    filtered[:, matched] = sinogram[:, matched]
    return filtered
