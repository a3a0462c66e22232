"""FDK's back-projection, which is not Xᵀ: it visits voxels, and weighs them by the source's distance."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.geometry import ConeBeam
from ctridge.geometry.box import Box
from ctridge.projection.compiling import inlined, kernel
from ctridge.projection.line_lanes import RUN
from ctridge.projection.lines import (
    FIELDS,
    FIRST,
    GAP,
    LEAD,
    LEAST_SHARE,
    PLANS,
    STOP,
    Plans,
    blend,
    hold,
    move_lines,
    pitch_of,
    plan_blend,
    zero_lines,
)
from ctridge.projection.threads import run_all

# The source's distance, the center, the center row, the first slice; and the axis's column and row in the slices.
Scanner = tuple[float, float, float, float, float, float]
# The slices' width and number; columns, rows; the pitches of voxels and of rays; whether the first row, and the last,
# is not empty; and the slices' height.
Shapes = tuple[int, int, int, int, int, int, bool, bool, int]

_SQUARE = 4  # A square of lines this wide takes each view in turn, while its columns are in the nearest cache.
_TILE, _VIEWS_HELD = 8, PLANS // _SQUARE**2  # The columns that so many rows of lines meet stay in the next one.
_RAYS_AT_ONCE = 150_000


def cone_back_project(geometry: ConeBeam, filtered: Callable[[range], Array], threads: int, box: Box) -> Array:
    """The sum over views of the projection at each voxel's place, times the square of the voxel's magnification.

    Above and below the detector a projection goes on as its outermost row, which is exact for a long rod.
    """
    size, rows, width, held = box.width, geometry.rows, geometry.columns + 2, min(_VIEWS_HELD, geometry.views)
    pitch, ray_pitch = pitch_of(len(geometry.slices)), pitch_of(rows + 2 * GAP)
    voxels, rays = zero_lines(box.height * size, pitch), zero_lines(held * width, ray_pitch)
    lines = rays[LEAD - GAP :][: held * width * ray_pitch].reshape(held, width, ray_pitch)[:, 1:-1]
    directions, tops = np.stack(geometry.directions()), range(0, box.height, _TILE)
    axis = (geometry.size - 1) / 2 - box.left, (geometry.size - 1) / 2 - box.top
    scanner = geometry.source_distance, geometry.center + 1, geometry.center_row, float(geometry.slices[0]), *axis

    def lay(first: int, views: range) -> None:
        for place, view in enumerate(filtered(views), views.start - first):
            move_lines(view[:, None], 0, 1, rays, LEAD + (place * width + 1) * ray_pitch, 0, ray_pitch, False)
            lines[place, :, :GAP], lines[place, :, GAP + rows : 2 * GAP + rows] = view[0, :, None], view[-1, :, None]

    step = min(math.ceil(_RAYS_AT_ONCE / (rows * width)), math.ceil(held / threads))
    for first in range(0, geometry.views, held):
        views = range(geometry.views)[first : first + held]
        run_all(partial(lay, first), [views[at : at + step] for at in range(0, len(views), step)], threads)
        above, below = (bool(lines[: len(views), :, GAP + row].any()) for row in (0, rows - 1))
        shapes = size, len(geometry.slices), width, rows, pitch, ray_pitch, above, below, box.height
        some = directions[:, views]
        run_all(partial(_add_views, voxels, rays, np.array(some, order="C"), scanner, shapes), tops, threads)
    volume, place = np.empty((len(geometry.slices), *box.shape), np.float32), (LEAD, size * pitch, pitch)
    run_all(lambda top: move_lines(volume, top, min(top + _TILE, box.height), voxels, *place, True), tops, threads)
    return volume


@inlined
def _plan(plans: Plans, weights: Array, table: Doubles, left: int, top: int, scanner: Scanner, shapes: Shapes) -> None:
    """For a square's lines in every view: also the ray's line, or 0 if it misses the detector, and the weights."""
    distance, center, level, first_slice, axis_x, axis_y = scanner
    size, slices, width, rows, _, gap, _, _, height = shapes
    for k in range(PLANS):
        x, y, cos, sin = left + k % _SQUARE, top + k // _SQUARE % _SQUARE, table[k], table[PLANS + k]
        u, v = x - axis_x, axis_y - y
        depth = max(distance - u * sin + v * cos, 1.0) * (1 / distance)
        step = 1 / depth
        place = (u * cos + v * sin) * step + center
        column, hits = np.floor(place), (place > 0) & (place < width - 1) & (x < size) & (y < height)
        near = max(np.float32(column + 1 - place), np.float32(LEAST_SHARE))
        weights[k], weights[PLANS + k] = near * np.float32(step * step), np.float32(place - column) / near
        plans[FIELDS * PLANS + k] = int(LEAD + (k // _SQUARE**2 * width + column) * gap) if hits else 0
        plan_blend(plans, k, slices, rows, level + step * (first_slice - level), step, depth)


@inlined
def _slowly(
    voxels: Array, at: int, rays: Array, line: int, near: float, ratio: float, scanner: Scanner, shapes: Shapes
) -> None:
    """Near the source, where no window holds a run. The weights sum to the square of the step."""
    (level, first_slice), rows, gap, step = scanner[2:4], shapes[3], shapes[5], math.sqrt(near * (1.0 + ratio))
    for z in range(shapes[1]):
        height = min(max(level + (first_slice + z - level) * step, 0.0), rows - 1.0)
        ray, share = line + int(height), height - int(height)
        low, high = rays[ray] + ratio * rays[ray + gap], rays[ray + 1] + ratio * rays[ray + gap + 1]
        voxels[at + z] += near * (low + share * (high - low))


@kernel("the cone back-projection")
def _add_views(voxels: Array, rays: Array, views: Doubles, scanner: Scanner, shapes: Shapes, top: int) -> None:
    """To the lines of voxels in `_TILE` rows of the slices. Each view has a line of zeros at both ends."""
    size, slices, _, rows, pitch, gap, above, below, height = shapes
    plans, weights, table = (
        np.empty((FIELDS + 1) * PLANS, np.int64),
        np.empty(2 * PLANS, np.float32),
        np.zeros(2 * PLANS),
    )
    count = views.shape[1] * _SQUARE**2
    for k in range(count):
        table[k], table[PLANS + k] = views[0, k // _SQUARE**2], views[1, k // _SQUARE**2]
    for left in range(0, size, _SQUARE):
        for y in range(top, min(top + _TILE, height), _SQUARE):
            _plan(plans, weights, table, left, y, scanner, shapes)
            for k in range(count):
                line, first, stop = plans[FIELDS * PLANS + k], plans[FIRST * PLANS + k], plans[STOP * PLANS + k]
                if line == 0:
                    continue
                at = LEAD + ((y + k // _SQUARE % _SQUARE) * size + left + k % _SQUARE) * pitch
                starts, pair = (line, line + gap), (weights[k], weights[PLANS + k])
                if not blend(plans, k, voxels, at, rays, starts, pair):
                    _slowly(voxels, at, rays, line, pair[0], pair[1], scanner, shapes)
                    continue
                if above:
                    hold(voxels, at, at + first, rays, starts, pair, 0)
                if below:
                    hold(voxels, at + ((stop + RUN - 1) & -RUN), at + slices, rays, starts, pair, rows - 1)
