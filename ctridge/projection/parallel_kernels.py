"""The parallel-beam matrix, applied without storing it and without a gather.

Take a view in which the detector position moves at least as fast along an image row as down a
column (the other views use the transposed image). Slide each row by a whole number of pixels, its
*shift*, so that pixel j sits in *slot* ``j + shift``. What is left of the row's lag is its *phase*,
in [0, 1). All pixels of one slot then reach the same three detector columns, the slot's *taps*.

Within a slot a tap's triangle has at most one corner, its *knot*, so its weight is exactly

    constant + slope·phase + bend·max(knot, phase).

A slot therefore needs only five sums over its pixels: Σx, Σphase·x, and Σmax(knot, phase)·x for
each tap. They stay in vector registers, at one load and eight operations for a vector of pixels. The
adjoint runs the same five terms backwards, and both take their weights from `_weight`.
"""

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array, Doubles, Indices
from ctridge.geometry import ParallelBeam
from ctridge.projection.compiling import helper, kernel
from ctridge.projection.lanes import LANES, add, add_product, aligned_zeros, larger, load, splat, store

Integers = NDArray[np.int32]

BAND, TILE = 32, 256  # Image rows and slots that stay in cache while ...
BLOCK = 8  # ... this many views pass over them.
MARGIN = BAND + LANES  # Pixels that a band's slots can overhang on each side of a row.

# The lines of a view's table of floats, and of its table of integers.
KNOTS, BENT, PLAIN, SLOPED, FIRST_RAY, PHASES, FLOAT_LINES = 0, 3, 6, 7, 8, 9, 10
SHIFTS, FIRST_COLUMN, INTEGER_LINES = 0, 1, 2

ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)


class ParallelViews:
    """The views of a `ParallelBeam`, as the kernel wants them."""

    band, margin = BAND, MARGIN

    def __init__(self, geometry: ParallelBeam) -> None:
        cos, sin = geometry.directions()
        by_rows = np.abs(cos) >= np.abs(sin)
        steps = np.where(by_rows, [cos, -sin], [-sin, cos])
        self._views = np.stack([*steps, np.full_like(cos, geometry.center), geometry.half_widths()], axis=1)
        self.chosen = np.flatnonzero(by_rows), np.flatnonzero(~by_rows)

    def apply(
        self, grid: Array, transposed: bool, top: int, bottom: int, chosen: Indices, sinogram: Array, adjoint: bool
    ) -> None:
        slots = 2 * len(grid) + 2 * LANES
        tables, integers = aligned_zeros(BLOCK, FLOAT_LINES, slots), np.empty((BLOCK, INTEGER_LINES, slots), np.int32)
        _apply_views(grid, top, bottom, self._views, chosen, sinogram, tables, integers, adjoint)


@helper
def _weight(ray: np.float32, reach: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """The knot, constant, slope and bend of ``max(0, reach − |ray − phase|)``, for reach ≥ 1."""
    if ray < ZERO:
        return ray + reach, ZERO, -ONE, ONE
    if ray >= ONE:
        return ray - reach, reach - ray, ZERO, ONE
    return ray, reach + ray, ONE, -TWO


@helper
def _scales(view: Doubles) -> tuple[np.float32, np.float32, np.float32]:
    """The slots between two rays, the slots that a ray reaches, and the factor from `_weight` to the matrix."""
    step, width = view[0], view[3]
    return np.float32(1 / step), np.float32(width / abs(step)), np.float32(abs(step) / (width * width))


@helper
def _lay_out(view: Doubles, size: int, table: Array, integers: Integers) -> int:
    """Fill in a view's shifts, phases and knots, clear its sums, and return its number of slots."""
    step, center = view[0], view[2]
    half, lag_per_row = (size - 1) / 2, view[1] / step
    least = np.floor(-abs(lag_per_row) * half)
    for row in range(size):
        lag = lag_per_row * (row - half)
        integers[SHIFTS, row] = np.int32(np.floor(lag) - least)
        table[PHASES, row] = lag - np.floor(lag)
    slots = int(max(integers[SHIFTS, 0], integers[SHIFTS, size - 1])) + size
    pitch, reach, _ = _scales(view)
    for slot in range(slots):
        position = center + step * (slot + least - half)
        column = np.floor(position + min(step, 0.0))
        integers[FIRST_COLUMN, slot] = np.int32(column)
        table[FIRST_RAY, slot] = (column - position) * pitch
    for tap in range(3):
        for slot in range(slots):
            table[KNOTS + tap, slot] = _weight(table[FIRST_RAY, slot] + np.float32(tap) * pitch, reach)[0]
    for line in range(BENT, SLOPED + 1):
        for slot in range(slots + LANES):
            table[line, slot] = ZERO
    return slots


@helper
def _sums_to_rays(view: Doubles, slots: int, table: Array, integers: Integers, rays: Array) -> None:
    pitch, reach, scale = _scales(view)
    for tap in range(3):
        for slot in range(slots):
            _, constant, slope, bend = _weight(table[FIRST_RAY, slot] + np.float32(tap) * pitch, reach)
            share = constant * table[PLAIN, slot] + slope * table[SLOPED, slot] + bend * table[BENT + tap, slot]
            table[BENT + tap, slot] = share * scale
        for slot in range(slots):
            column = np.uint64(integers[FIRST_COLUMN, slot] + tap)  # A negative column wraps out of range.
            if column < np.uint64(rays.size):
                rays[column] += table[BENT + tap, slot]


@helper
def _rays_to_sums(view: Doubles, slots: int, table: Array, integers: Integers, rays: Array) -> None:
    pitch, reach, scale = _scales(view)
    for tap in range(3):
        for slot in range(slots):
            column = np.uint64(integers[FIRST_COLUMN, slot] + tap)
            if column < np.uint64(rays.size):
                table[BENT + tap, slot] = rays[column] * scale
        for slot in range(slots):
            _, constant, slope, bend = _weight(table[FIRST_RAY, slot] + np.float32(tap) * pitch, reach)
            value = table[BENT + tap, slot]
            table[PLAIN, slot] += constant * value
            table[SLOPED, slot] += slope * value
            table[BENT + tap, slot] = bend * value


@helper
def _visit_band(grid: Array, top: int, left: int, table: Array, integers: Integers, adjoint: bool) -> None:
    """Add a tile of a band of rows to a view's sums or, for the adjoint, the sums to the rows."""
    (size, stride), line = grid.shape, table.shape[1]
    rows = min(BAND, size - top)
    shifts, phases = integers[SHIFTS, top:], table[PHASES, top:]
    least, most = min(shifts[0], shifts[rows - 1]), max(shifts[0], shifts[rows - 1])
    first = least // LANES * LANES + left
    for slot in range(first, min(first + TILE, most + size), LANES):
        corner, knots, sums = top * stride + MARGIN + slot, KNOTS * line + slot, BENT * line + slot
        knot0, knot1, knot2 = load(table, knots), load(table, knots + line), load(table, knots + 2 * line)
        if adjoint:
            bent0, bent1, bent2 = load(table, sums), load(table, sums + line), load(table, sums + 2 * line)
            plain, sloped = load(table, PLAIN * line + slot), load(table, SLOPED * line + slot)
            for row in range(rows):
                at, phase = corner + row * stride - shifts[row], splat(phases[row])
                value = add_product(plain, sloped, phase)
                value = add_product(value, bent0, larger(knot0, phase))
                value = add_product(value, bent1, larger(knot1, phase))
                value = add_product(value, bent2, larger(knot2, phase))
                store(grid, at, add(load(grid, at), value))
        else:
            bent0 = bent1 = bent2 = plain = sloped = splat(ZERO)
            for row in range(rows):
                pixels, phase = load(grid, corner + row * stride - shifts[row]), splat(phases[row])
                bent0 = add_product(bent0, pixels, larger(knot0, phase))
                bent1 = add_product(bent1, pixels, larger(knot1, phase))
                bent2 = add_product(bent2, pixels, larger(knot2, phase))
                plain, sloped = add(plain, pixels), add_product(sloped, pixels, phase)
            for total in (bent0, bent1, bent2, plain, sloped):
                store(table, sums, add(load(table, sums), total))
                sums += line


@kernel("the projector")
def _apply_views(
    grid: Array,
    top: int,
    bottom: int,
    views: Doubles,
    chosen: Indices,
    sinogram: Array,
    tables: Array,
    integers: Integers,
    adjoint: bool,
) -> None:
    """A line of `views` holds the detector step along a row, the step down a column, the center and w."""
    slots = np.empty(BLOCK, np.intp)
    for first in range(0, chosen.size, BLOCK):
        block = chosen[first : first + BLOCK]
        for k in range(block.size):
            slots[k] = _lay_out(views[block[k]], len(grid), tables[k], integers[k])
            if adjoint:
                _rays_to_sums(views[block[k]], slots[k], tables[k], integers[k], sinogram[block[k]])
        for band in range(top, bottom, BAND):
            for left in range(0, len(grid) + MARGIN, TILE):
                for k in range(block.size):
                    _visit_band(grid, band, left, tables[k], integers[k], adjoint)
        if not adjoint:
            for k in range(block.size):
                _sums_to_rays(views[block[k]], slots[k], tables[k], integers[k], sinogram[block[k]])
