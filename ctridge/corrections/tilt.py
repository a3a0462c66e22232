"""An axis that leans in the detector's plane. A slice then runs across the rows, so the projections are turned."""

import math
from dataclasses import replace

import numpy as np

from ctridge.arrays import Array
from ctridge.block import Block
from ctridge.facts import Calibration


def rows_crossed(known: Calibration) -> int:
    """How far the ends of a slice lie from its own row."""
    if not known.tilt or not known.center:
        return 0
    farthest = max(*known.center, known.scan.columns - 1 - min(known.center))
    return math.ceil(farthest * abs(math.sin(math.radians(known.tilt))))


def tilt(block: Block, known: Calibration) -> Block:
    """Each row becomes the line at right angles to the axis that meets it in that row, at the same column."""
    if not known.tilt:
        return block
    # Rows nearer to the block's ends than this are only its margin, unless the detector ends there too.
    margin, first, last = rows_crossed(known), block.rows[0], block.rows[-1]
    rows = range(first + margin if first else 0, last + 1 - margin * (last < known.scan.rows - 1))
    sin, cos = math.sin(math.radians(known.tilt)), math.cos(math.radians(known.tilt))
    centers, width = np.array([known.center_at(row) for row in rows])[:, None], block.values.shape[2]
    along = np.arange(width) - centers
    down = np.clip(np.array(rows)[:, None] - along * sin, 0, known.scan.rows - 1) - block.rows[0]
    across = np.clip(centers + along * cos, 0, width - 1)
    corners = [
        ((row * width + column).astype(int), ((1 - np.abs(row - down)) * (1 - np.abs(column - across))).astype("f4"))
        for row in (np.floor(down), np.floor(down) + 1)
        for column in (np.floor(across), np.floor(across) + 1)
    ]

    def turned(values: Array) -> Array:
        flat = values.reshape(len(values), -1)
        return np.asarray(sum(flat.take(index, axis=1, mode="clip") * share for index, share in corners))

    weights = None if block.weights is None else turned(block.weights)
    return replace(block.part(rows), values=turned(block.values), weights=weights)
