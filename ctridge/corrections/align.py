"""Views that jitter or drift. Each is moved back by the shift that calibration found for it."""

from dataclasses import replace

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles
from ctridge.block import Block
from ctridge.corrections.tilt import inner_rows
from ctridge.facts import Calibration

# Of Lanczos's kernel, along the axis and across it. Noise is measured by high differences across, so there the kernel
# must keep nearly all spatial frequencies. Along the axis, each lobe is one more row to read.
LOBES = 3, 8


def rows_shifted(known: Calibration) -> int:
    """How far from its own row a slice reads."""
    if known.shifts is None or not known.shifts[:, 0].any():
        return 0
    return int(np.abs(known.shifts[:, 0]).max()) + LOBES[0]


def align(block: Block, known: Calibration) -> Block:
    """A ray from outside the detector takes the value at its edge, and has no weight."""
    assert known.shifts is not None
    rows, shifts = inner_rows(block, rows_shifted(known), known), known.shifts[known.order]
    kept = range(rows.start - block.rows[0], rows.stop - block.rows[0])
    weights = None if block.weights is None else moved(block.weights, shifts, kept, (1, 1))
    down, across = (
        np.abs(2 * (np.array(places) + shifts[:, [axis]]) + 1 - count) <= count
        for axis, (places, count) in enumerate(
            [(rows, known.scan.rows), (range(known.scan.columns), known.scan.columns)]
        )
    )
    if not (down.all() and across.all()):
        weights = (down[:, :, None] & across[:, None]) * (np.float32(1) if weights is None else weights)
    return replace(block.part(rows), values=moved(block.values, shifts, kept), weights=weights)


def moved(values: Array, shifts: Doubles, rows: range, lobes: tuple[int, int] = LOBES) -> Array:
    """These `rows` of each view, read so many rows farther down and columns farther right as its `shifts` say."""
    result = np.empty((len(values), len(rows), values.shape[2]), np.float32)
    (tops, downs), (lefts, acrosses) = (taps(shifts[:, axis], lobes[axis]) for axis in (0, 1))
    heights, places = np.arange(len(rows) + downs.shape[1] - 1), np.arange(values.shape[2] + acrosses.shape[1] - 1)
    for view, top, down, left, across, out in zip(values, tops, downs, lefts, acrosses, result, strict=True):
        lines = view.take(rows.start + top + heights, axis=0, mode="clip")
        lines = np.asarray(sum(share * lines[tap : tap + len(rows)] for tap, share in enumerate(down)))
        lines = scipy.ndimage.correlate1d(lines.take(left + places, axis=1, mode="clip"), across)
        out[:] = lines[:, across.size // 2 :][:, : out.shape[1]]
    return result


def taps(shifts: Doubles, lobes: int) -> tuple[np.ndarray, Array]:
    """For each shift, the offset of its first tap, and the taps' shares. One lobe is linear interpolation."""
    if not shifts.any():
        return np.zeros(shifts.size, int), np.ones((shifts.size, 1), np.float32)
    first = np.floor(shifts).astype(int) + 1 - lobes
    apart = first[:, None] + np.arange(2 * lobes) - shifts[:, None]
    shares = np.sinc(apart) * np.sinc(apart / lobes) if lobes > 1 else 1 - np.abs(apart)
    return first, np.asarray(shares / shares.sum(axis=1, keepdims=True), np.float32)
