"""An axis that leans in the detector's plane. A slice then runs across the rows, so the projections are turned."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.block import Block
from ctridge.facts import Calibration


def rows_crossed(known: Calibration) -> int:
    """How far the ends of a slice lie from its own row."""
    if not known.tilt or not known.center:
        return 0
    scan, lean = known.scan, math.radians(known.tilt)
    farthest = max(*known.center, scan.columns - 1 - min(known.center))
    highest = max(abs(row - _pivot(known, row)) for row in (0, scan.rows - 1))
    return math.ceil(farthest * abs(math.sin(lean)) + highest * (1 - math.cos(lean)))


def tilt(block: Block, known: Calibration) -> Block:
    """Each row becomes a line at right angles to the axis, which meets it at the column `known.axis_at`."""
    if not known.tilt:
        return block
    rows, first = inner_rows(block, rows_crossed(known), known), block.rows[0]
    sin, cos = math.sin(math.radians(known.tilt)), math.cos(math.radians(known.tilt))
    centers, pivots = np.array([(known.axis_at(row), _pivot(known, row)) for row in rows]).T[..., None]
    along, heights = np.arange(block.values.shape[2]) - centers, np.array(rows)[:, None] - pivots
    down = np.clip(pivots + heights * cos - along * sin, 0, known.scan.rows - 1) - first
    return resampled(block, rows, down, centers + along * cos + heights * sin)


def inner_rows(block: Block, margin: int, known: Calibration) -> range:
    """Rows nearer to the block's ends than this are only its margin, unless the detector ends there too."""
    first, last = block.rows[0], block.rows[-1]
    return range(first + margin if first else 0, last + 1 - margin * (last < known.scan.rows - 1))


def shifted(block: Block, known: Calibration) -> Block:
    """As much of turning as needs no other rows: the axis of each is moved to where turning would put it."""
    shifts = np.array([[known.center_at(row) - known.axis_at(row)] for row in block.rows])
    if not shifts.any():
        return block
    return resampled(block, block.rows, np.arange(len(shifts))[:, None], np.arange(known.scan.columns) + shifts)


def _pivot(known: Calibration, row: int) -> float:
    """The row in which this one is turned about the axis. A cone's projections are turned whole."""
    return known.scan.level_row if known.scan.source.is_solid else row


def resampled(block: Block, rows: Sequence[int], down: np.ndarray, across: Doubles) -> Block:
    """These of its `rows`, with the values that lie `down` and `across` it."""
    width = block.values.shape[2]
    across = np.clip(across, 0, width - 1)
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
