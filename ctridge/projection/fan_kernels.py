"""The fan-beam matrix, applied without storing it.

A ray that runs nearer to the vertical steps down the image's rows; the other rays use the transposed
image. Its place in the flat grid is one fixed-point integer, so a step is one addition, and a shift and
a mask give the pixel and the interpolation weight exactly. Both products walk the rays in `_walk`.
"""

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array, Doubles, Indices
from ctridge.geometry import FanBeam
from ctridge.projection.compiling import helper, kernel
from ctridge.projection.lanes import splat, summed
from ctridge.projection.ray_lanes import RUN, gather_run, scatter_run

Integers = NDArray[np.int64]

BAND = 64  # Image rows that stay in cache while ...
BLOCK = 8  # ... this many views pass over them.
MARGIN = 2  # A ray reads up to this many pixels past each end of a row.

START, STEP, FIRST_ROW, END_ROW = range(4)  # The fields of a ray.
BITS = 32
UNIT = float(1 << BITS)


class FanViews:
    """The views of a `FanBeam`, as the kernel wants them."""

    band, margin = BAND, MARGIN

    def __init__(self, geometry: FanBeam) -> None:
        self._geometry = geometry
        self._views, self._fan = directions(geometry)
        # A view whose fan comes near a diagonal has rays of both kinds.
        from_vertical = np.abs((geometry.angles + 90) % 180 - 90)
        spread = np.rad2deg(np.arcsin(np.abs(self._fan[:, 1]).max())) + 1e-6
        self.chosen = np.flatnonzero(from_vertical <= 45 + spread), np.flatnonzero(from_vertical >= 45 - spread)

    def apply(
        self, grid: Array, transposed: bool, top: int, bottom: int, chosen: Indices, sinogram: Array, adjoint: bool
    ) -> None:
        shape = BLOCK, self._geometry.columns
        rays, lengths = np.empty((*shape, 4), np.int64), np.empty(shape, np.float32)
        scanner = self._views, self._fan, self._geometry.source_distance
        _apply_views(grid, transposed, top, bottom, *scanner, chosen, sinogram, rays, lengths, adjoint)


def directions(geometry: FanBeam) -> tuple[Doubles, Doubles]:
    """cos α and sin α of each view, and cos γ and sin γ of each column."""
    tangents = (np.arange(geometry.columns) - geometry.center) / geometry.source_distance
    fan = np.stack([np.ones_like(tangents), tangents], axis=1) / np.hypot(1, tangents)[:, None]
    return np.stack(geometry.directions(), axis=1), fan


@helper
def crossing(view: Doubles, ray: Doubles, distance: float, size: int, transposed: bool) -> tuple[float, float, float]:
    """A ray's place in row 0, its step, and its length in one row. That is 0 if it belongs to the other grid."""
    cos, sin, half = view[0] * ray[0] + view[1] * ray[1], view[1] * ray[0] - view[0] * ray[1], (size - 1) / 2
    if (abs(cos) < abs(sin)) != transposed:
        return 0.0, 0.0, 0.0
    along, down = (-sin, cos) if transposed else (cos, -sin)
    slope = -down / along
    return half + distance * ray[1] / along - slope * half, slope, 1 / abs(along)


@helper
def steps_inside(start: float, slope: float, size: int) -> tuple[float, float]:
    """The first row in which a ray is in the image, and the first after those."""
    per_row = slope if abs(slope) > 1e-12 else 1e-12
    enters, leaves = (-1 - start) / per_row, (size - start) / per_row
    first, end = np.ceil(min(enters, leaves)), np.floor(max(enters, leaves)) + 1
    return min(max(first, 0.0), float(size)), min(max(end, 0.0), float(size))


@helper
def _lay_out(
    view: Doubles, fan: Doubles, distance: float, grid: Array, transposed: bool, rays: Integers, lengths: Array
) -> None:
    size, stride = grid.shape
    for column in range(len(fan)):
        start, slope, lengths[column] = crossing(view, fan[column], distance, size, transposed)
        first, end = steps_inside(start, slope, size) if lengths[column] else (0.0, 0.0)
        rays[column, FIRST_ROW], rays[column, END_ROW] = np.int64(first), np.int64(end)
        rays[column, START] = np.int64(np.rint((start + MARGIN) * UNIT))
        rays[column, STEP] = np.int64(np.rint(slope * UNIT)) + (stride << BITS)


@helper
def _walk(pixels: Array, top: int, bottom: int, rays: Integers, lengths: Array, values: Array, adjoint: bool) -> None:
    """Add rows `top` to `bottom` to a view's `values` or, for the adjoint, the values to the rows."""
    one, shrink = np.uint64(1), np.float32(1 / UNIT)
    for column in range(values.size):
        first, end = max(rays[column, FIRST_ROW], top), min(rays[column, END_ROW], bottom)
        if first >= end:
            continue
        step = rays[column, STEP]
        place = rays[column, START] + first * step
        value, sums = values[column] * lengths[column], splat(np.float32(0))
        for _ in range((end - first) // RUN):
            if adjoint:
                scatter_run(pixels, place, step, value)
            else:
                sums = gather_run(pixels, place, step, sums)
            place += RUN * step
        total = summed(sums)
        for _ in range((end - first) % RUN):
            pixel, share = np.uint64(place >> BITS), np.float32(place & 0xFFFFFFFF) * shrink
            if adjoint:
                pixels[pixel] += value - share * value
                pixels[pixel + one] += share * value
            else:
                total += pixels[pixel] + share * (pixels[pixel + one] - pixels[pixel])
            place += step
        if not adjoint:
            values[column] += total * lengths[column]


@kernel("the projector")
def _apply_views(
    grid: Array,
    transposed: bool,
    top: int,
    bottom: int,
    views: Doubles,
    fan: Doubles,
    distance: float,
    chosen: Indices,
    sinogram: Array,
    rays: Integers,
    lengths: Array,
    adjoint: bool,
) -> None:
    pixels = grid.reshape(-1)
    for first in range(0, chosen.size, BLOCK):
        block = chosen[first : first + BLOCK]
        for k in range(block.size):
            _lay_out(views[block[k]], fan, distance, grid, transposed, rays[k], lengths[k])
        for band in range(top, bottom, BAND):
            for k in range(block.size):
                _walk(pixels, band, min(band + BAND, bottom), rays[k], lengths[k], sinogram[block[k]], adjoint)
