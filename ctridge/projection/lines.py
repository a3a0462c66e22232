"""Volumes and projections as the cone's kernels hold them: in vertical lines, with the slices or the rows innermost.

A column of voxels meets a column of the detector at one magnification, so either is the other at an even step.
"""

import math

import numpy as np

from ctridge.arrays import Array
from ctridge.projection.compiling import helper, kernel
from ctridge.projection.grids import SQUARE, transposed_tile
from ctridge.projection.lanes import aligned_zeros
from ctridge.projection.line_lanes import RUN, WINDOW, blend_run, spread_four, spread_three, spread_two

GAP = 32  # A run that touches a line may use this many values beyond either of its ends.
LEAD = 2 * GAP  # Before the first line and after the last, since a window may be loaded from farther still.
_UNIT = float(1 << 32)
_ALIGNED = 8  # A window that starts on a multiple of this loads faster.


def pitch_of(length: int) -> int:
    """From one line's start to the next's: an odd number of cache lines."""
    return (math.ceil(length / SQUARE) | 1) * SQUARE


def zero_lines(count: int, pitch: int) -> Array:
    """Flat. The first starts at `LEAD`."""
    return aligned_zeros(2 * LEAD + count * pitch)


@kernel("the projector's lines")
def move_lines(planes: Array, first: int, stop: int, lines: Array, start: int, gap: int, pitch: int, out: bool) -> None:
    """Copy ``planes[:, y, x]`` to the line at ``start + y·gap + x·pitch``, for y in that range; or back `out`."""
    depth, height, width = planes.shape
    for y in range(first, stop):
        for x in range(0, width, SQUARE):
            line, tiled = start + y * gap + x * pitch, depth // SQUARE * SQUARE if x + SQUARE <= width else 0
            for z in range(0, tiled, SQUARE):
                pixel = (z * height + y) * width + x
                if out:
                    transposed_tile(lines, line + z, pitch, planes, pixel, height * width)
                else:
                    transposed_tile(planes, pixel, height * width, lines, line + z, pitch)
            for z in range(tiled, depth):
                for k in range(min(SQUARE, width - x)):
                    if out:
                        planes[z, y, x + k] = lines[np.uint64(line + k * pitch + z)]
                    else:
                        lines[np.uint64(line + k * pitch + z)] = planes[z, y, x + k]


@helper
def runs_between(low: float, high: float, count: int) -> tuple[int, int]:
    """The start of the first run, and the end, of those of `count` indices that lie between `low` and `high`."""
    first, stop = int(min(max(low + 1, 0.0), count)), int(min(max(high + 1, 0.0), count))
    return (first & -RUN, stop) if first < stop else (stop, stop)


@helper
def _mask(reach: float) -> int:
    """For a window that must hold `reach` values. 0 if none can."""
    return -_ALIGNED if reach + _ALIGNED <= WINDOW else -1 if reach + 1 <= WINDOW else 0


@helper
def blend(
    out: Array,
    at: int,
    first: int,
    stop: int,
    lines: Array,
    line: int,
    gap: int,
    near: np.float32,
    far: np.float32,
    start: float,
    step: float,
) -> None:
    """Add to ``out[at + i]``, for i from `first` to `stop`, two lines interpolated at ``start + i·step``.

    `first` starts a run, and the last run is whole. Its places lie within `GAP` of the lines, if it fits a window.
    """
    place, stride, mask = int((start + first * step) * _UNIT), int(step * _UNIT), _mask((RUN - 1) * step + 1)
    for index in range(at + first, at + stop, RUN):
        blend_run(out, index, lines, line, gap, near, far, place, stride, mask)
        place += RUN * stride


@helper
def can_blend(step: float) -> bool:
    return 0.01 < step <= 2


@helper
def spread(
    lines: Array,
    line: int,
    gap: int,
    near: np.float32,
    far: np.float32,
    length: int,
    values: Array,
    at: int,
    count: int,
    start: float,
    step: float,
) -> bool:
    """The transpose of `blend` for `count` values, onto lines of this `length`. False if it fits no window."""
    reach = 1 / step
    taps = 2 if reach <= 1 else 3 if reach <= 1.5 else 4
    mask = _mask((RUN - 1) * reach + taps - 1) if 0.5 <= step <= 2 else 0
    if not mask:
        return False
    first, stop = runs_between(start - 1, start + (count - 1) * step + 1, length)
    place, stride = int(((first - 1 - start) * reach + 1) * _UNIT), int(reach * _UNIT)
    indices, slope = range(line + first, line + stop, RUN), np.float32(step)
    if taps == 2:
        for index in indices:
            spread_two(lines, index, gap, near, far, values, at, place, stride, mask, slope)
            place += RUN * stride
    elif taps == 3:
        for index in indices:
            spread_three(lines, index, gap, near, far, values, at, place, stride, mask, slope)
            place += RUN * stride
    else:
        for index in indices:
            spread_four(lines, index, gap, near, far, values, at, place, stride, mask, slope)
            place += RUN * stride
    return True
