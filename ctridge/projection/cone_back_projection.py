"""FDK's back-projection, which is not Xᵀ: it visits voxels, and weighs them by the source's distance."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.geometry import ConeBeam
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
    move_lines,
    pitch_of,
    plan_blend,
    zero_lines,
)
from ctridge.projection.threads import run_all

Scanner = tuple[float, float, float, float]  # The source's distance, the center, the center row and the first slice.
Shapes = tuple[int, int, int, int, int, int]  # Size, slices, columns, rows, and the pitches of voxels and of rays.

_TILE, _VIEWS_HELD = 8, 16  # The columns that so many lines of voxels meet, in so many views, stay in cache.
_SQUARE = 4  # A square of lines this wide takes each view in turn, while its columns are in the nearest cache.
_RAYS_AT_ONCE = 150_000


def cone_back_project(geometry: ConeBeam, filtered: Callable[[range], Array], threads: int) -> Array:
    """The sum over views of the projection at each voxel's place, times the square of the voxel's magnification.

    Above and below the detector a projection goes on as its outermost row, which is exact for a long rod.
    """
    size, rows, width, held = geometry.size, geometry.rows, geometry.columns + 2, min(_VIEWS_HELD, geometry.views)
    pitch, ray_pitch = pitch_of(len(geometry.slices)), pitch_of(rows + 2 * GAP)
    voxels, rays = zero_lines(size * size, pitch), zero_lines(held * width, ray_pitch)
    lines = rays[LEAD - GAP :][: held * width * ray_pitch].reshape(held, width, ray_pitch)[:, 1:-1]
    directions, tops = np.stack(geometry.directions()), range(0, size, _TILE)
    scanner = geometry.source_distance, geometry.center + 1, geometry.center_row, float(geometry.slices[0])
    shapes = size, len(geometry.slices), width, rows, pitch, ray_pitch

    def lay(first: int, views: range) -> None:
        for place, view in enumerate(filtered(views), views.start - first):
            move_lines(view[:, None], 0, 1, rays, LEAD + (place * width + 1) * ray_pitch, 0, ray_pitch, False)
            lines[place, :, :GAP], lines[place, :, GAP + rows : 2 * GAP + rows] = view[0, :, None], view[-1, :, None]

    step = min(math.ceil(_RAYS_AT_ONCE / (rows * width)), math.ceil(held / threads))
    for first in range(0, geometry.views, held):
        views = range(geometry.views)[first : first + held]
        run_all(partial(lay, first), [views[at : at + step] for at in range(0, len(views), step)], threads)
        run_all(
            partial(_add_views, voxels, rays, directions[:, first : first + held].copy(), scanner, shapes),
            tops,
            threads,
        )
    volume, place = np.empty(geometry.image_shape, np.float32), (LEAD, size * pitch, pitch)
    run_all(lambda top: move_lines(volume, top, min(top + _TILE, size), voxels, *place, True), tops, threads)
    return volume


@inlined
def _plan(
    plans: Plans,
    reals: Doubles,
    first: int,
    views: Doubles,
    u: float,
    v: float,
    scanner: Scanner,
    slices: int,
    rows: int,
) -> None:
    """For one line of voxels in every view: its column and its magnification too."""
    distance, center, level, first_slice = scanner
    for k in range(views.shape[1]):
        depth = max(distance - u * views[1, k] + v * views[0, k], 1.0) * (1 / distance)
        step = 1 / depth
        reals[first + k], reals[PLANS + first + k] = (u * views[0, k] + v * views[1, k]) * step + center, step
        plan_blend(plans, first + k, slices, rows, level + step * (first_slice - level), step, depth)


@inlined
def _add(voxels: Array, first: int, stop: int, value: np.float32) -> None:
    if value:
        for index in range(first, stop):
            voxels[np.uint64(index)] += value


@inlined
def _add_view(
    voxels: Array,
    at: int,
    rays: Array,
    view: int,
    k: int,
    plans: Plans,
    reals: Doubles,
    scanner: Scanner,
    shapes: Shapes,
) -> None:
    _, slices, width, rows, _, gap = shapes
    place, step = reals[k], reals[PLANS + k]
    if not 0 < place < width - 1:
        return
    column = int(place)
    near, far = np.float32(max(column + 1 - place, LEAST_SHARE) * step**2), np.float32((place - column) * step**2)
    line, first, stop = LEAD + (view * width + column) * gap, plans[FIRST * PLANS + k], plans[STOP * PLANS + k]
    if not blend(plans, k, voxels, at, rays, (line, line + gap), (near, far / near)):  # Near the source.
        for z in range(slices):
            height = min(max(scanner[2] + (scanner[3] + z - scanner[2]) * step, 0.0), rows - 1.0)
            ray, share = line + int(height), np.float32(height - int(height))
            low, high = near * rays[ray] + far * rays[ray + gap], near * rays[ray + 1] + far * rays[ray + gap + 1]
            voxels[at + z] += low + share * (high - low)
        return
    if first > 0:
        _add(voxels, at, at + first, near * rays[line] + far * rays[line + gap])
    if stop < slices:
        below = near * rays[line + rows] + far * rays[line + gap + rows]
        _add(voxels, at + ((stop + RUN - 1) & -RUN), at + slices, below)


@kernel("the cone back-projection")
def _add_views(voxels: Array, rays: Array, views: Doubles, scanner: Scanner, shapes: Shapes, top: int) -> None:
    """To the lines of voxels in `_TILE` rows of the slices. Each view has a line of zeros at both ends."""
    (size, slices, _, rows, pitch, _), half = shapes, (shapes[0] - 1) / 2
    plans, reals = np.empty(FIELDS * PLANS, np.int64), np.empty(2 * PLANS)
    places = np.empty(_SQUARE**2, np.int64)
    for left in range(0, size, _SQUARE):
        for first in range(top, min(top + _TILE, size), _SQUARE):
            count = 0
            for y in range(first, min(first + _SQUARE, size)):
                for x in range(left, min(left + _SQUARE, size)):
                    _plan(plans, reals, count * _VIEWS_HELD, views, x - half, half - y, scanner, slices, rows)
                    places[count] = LEAD + (y * size + x) * pitch
                    count += 1
            for view in range(views.shape[1]):
                for line in range(count):
                    _add_view(
                        voxels, places[line], rays, view, line * _VIEWS_HELD + view, plans, reals, scanner, shapes
                    )
