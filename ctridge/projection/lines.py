"""Volumes and projections as the cone's kernels hold them: in vertical lines, with the slices or the rows innermost.

A column of voxels meets a column of the detector at one magnification, so either is the other at an even step.
As with `lanes`, numba's cache does not notice a change to the helpers here.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array
from ctridge.projection.compiling import inlined, kernel
from ctridge.projection.grids import SQUARE, transposed_tile
from ctridge.projection.lanes import aligned_zeros
from ctridge.projection.line_lanes import (
    RUN,
    SEVERAL,
    WINDOW,
    blend_one,
    blend_several,
    spread_four,
    spread_three,
    spread_two,
)

GAP = 32  # A run that touches a line may use this many values beyond either of its ends.
LEAD = 2 * GAP  # Before the first line and after the last, since a window may be loaded from farther still.
_UNIT = 1 << 32
_ALIGNED = 8  # A window that starts on a multiple of this loads faster.
LEAST_SHARE = 1e-7  # Of the first line in a blend, since the others' weights are divided by its own.
PLANS = 256  # That are made at once. They are one flat array, field by field, which a caller may add to.
FIRST, STOP, _PLACE, _STRIDE, _MASK, _WIDE_MASK, FIELDS = range(7)
Plans = NDArray[np.int64]
Starts = tuple[int, ...]
Weights = tuple[np.float32, ...]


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


@inlined
def _between(low: float, high: float, count: int) -> tuple[int, int]:
    """The start of the first run, and the end, of those of `count` indices that lie between `low` and `high`."""
    first, stop = int(min(max(low + 1, 0.0), count)), int(min(max(high + 1, 0.0), count))
    return first & -RUN if first < stop else stop, stop


@inlined
def _mask(reach: float) -> int:
    """For a window that must hold `reach` values. 0 if none can."""
    return -_ALIGNED if reach + _ALIGNED <= WINDOW else -1 if reach + 1 <= WINDOW else 0


@inlined
def plan_blend(plans: Plans, k: int, count: int, length: int, start: float, step: float, reach: float) -> None:
    """For `count` values, interpolated at ``start + i·step`` in lines of this `length`. `reach` is 1/step.

    Planning is a loop of its own, so that it is vectorised and the runs do not wait for it.
    """
    first, stop = _between((-1.5 - start) * reach, (length + 0.5 - start) * reach, count)
    plans[FIRST * PLANS + k], plans[STOP * PLANS + k] = first, stop
    plans[_PLACE * PLANS + k], plans[_STRIDE * PLANS + k] = int((start + first * step) * _UNIT), int(step * _UNIT)
    plans[_MASK * PLANS + k] = _mask((RUN - 1) * step + 1) if (step > 0.01) & (step <= 2) else 0
    # Several runs share their windows if they drift little against those.
    plans[_WIDE_MASK * PLANS + k] = _mask((RUN - 1) * step + 1 + (SEVERAL - 1) * RUN * abs(step - 1))


@inlined
def plan_spread(plans: Plans, k: int, count: int, length: int, start: float, step: float, reach: float) -> None:
    """For the transpose of that."""
    first, stop = _between(start - 1, start + (count - 1) * step + 1, length)
    plans[FIRST * PLANS + k], plans[STOP * PLANS + k] = first, stop
    plans[_PLACE * PLANS + k] = int(((first - 1 - start) * reach + 1) * _UNIT)
    plans[_STRIDE * PLANS + k] = int(reach * _UNIT)
    plans[_MASK * PLANS + k] = _mask((RUN - 1) * reach + np.ceil(2 * reach) - 1) if (step >= 0.5) & (step <= 2) else 0


@inlined
def blend(plans: Plans, k: int, out: Array, at: int, lines: Array, starts: Starts, weights: Weights) -> bool:
    """Add a sum of lines to the line at `at`, in whole runs. False if the step fits no window.

    The weights after the first are relative to it.
    """
    place, stride, mask = plans[_PLACE * PLANS + k], plans[_STRIDE * PLANS + k], plans[_MASK * PLANS + k]
    index, stop = at + plans[FIRST * PLANS + k], at + plans[STOP * PLANS + k]
    wide, lag = plans[_WIDE_MASK * PLANS + k], (SEVERAL - 1) * RUN * max(_UNIT - stride, 0)
    while wide and index + (SEVERAL - 1) * RUN < stop:
        blend_several(out, index, lines, starts, weights, (place, stride, wide, lag))
        index, place = index + SEVERAL * RUN, place + SEVERAL * RUN * stride
    while mask and index < stop:
        blend_one(out, index, lines, starts, weights, (place, stride, mask, 0))
        index, place = index + RUN, place + RUN * stride
    return bool(mask)


@inlined
def hold(out: Array, first: int, stop: int, lines: Array, starts: Starts, weights: Weights, index: int) -> None:
    """Add one value of that sum of lines to `out`, in whole runs from `first` to `stop`."""
    while first < stop:
        blend_one(out, first, lines, starts, weights, (index * _UNIT, 0, -1, 0))
        first += RUN


@inlined
def spread(
    plans: Plans, k: int, values: Array, at: int, lines: Array, starts: Starts, weights: Weights, step: np.float32
) -> bool:
    """The transpose of `blend`, with plain weights."""
    place, stride, mask = plans[_PLACE * PLANS + k], plans[_STRIDE * PLANS + k], plans[_MASK * PLANS + k]
    index, stop = plans[FIRST * PLANS + k], plans[STOP * PLANS + k]
    while mask and index < stop:
        if stride <= _UNIT:
            spread_two(lines, index, starts, weights, values, at, (place, stride, mask, 0), step)
        elif 2 * stride <= 3 * _UNIT:
            spread_three(lines, index, starts, weights, values, at, (place, stride, mask, 0), step)
        else:
            spread_four(lines, index, starts, weights, values, at, (place, stride, mask, 0), step)
        index, place = index + RUN, place + RUN * stride
    return bool(mask)
