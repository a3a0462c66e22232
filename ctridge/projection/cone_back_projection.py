"""FDK's back-projection, which is not Xᵀ: it visits voxels, and weighs them by the source's distance."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.geometry import ConeBeam
from ctridge.projection.compiling import helper, kernel
from ctridge.projection.line_lanes import RUN
from ctridge.projection.lines import GAP, LEAD, blend, can_blend, move_lines, pitch_of, runs_between, zero_lines
from ctridge.projection.threads import run_all

_TILE = 8  # This many lines of voxels each way stay in cache for all views that are held, ...
_VIEWS_HELD, _VIEWS_TOGETHER = 32, 4  # ... and one of them in the nearest cache for a few views.
_RAYS_AT_ONCE = 150_000


def cone_back_project(geometry: ConeBeam, filtered: Callable[[range], Array], threads: int) -> Array:
    """The sum over views of the projection at each voxel's place, times the square of the voxel's magnification.

    Above and below the detector a projection goes on as its outermost row, which is exact for a long rod.
    """
    size, rows, width, held = geometry.size, geometry.rows, geometry.columns + 2, min(_VIEWS_HELD, geometry.views)
    pitch, ray_pitch = pitch_of(len(geometry.slices)), pitch_of(rows + 2 * GAP)
    voxels, rays = zero_lines(size * size, pitch), zero_lines(held * width, ray_pitch)
    lines = rays[LEAD - GAP :][: held * width * ray_pitch].reshape(held, width, ray_pitch)[:, 1:-1]
    directions, tops = np.stack(geometry.directions(), axis=1), range(0, size, _TILE)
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
        run_all(partial(_add_views, voxels, rays, directions[first : first + held], scanner, shapes), tops, threads)
    volume, place = np.empty(geometry.image_shape, np.float32), (LEAD, size * pitch, pitch)
    run_all(lambda top: move_lines(volume, top, min(top + _TILE, size), voxels, *place, True), tops, threads)
    return volume


@helper
def _add(voxels: Array, first: int, stop: int, value: np.float32) -> None:
    if value:
        for index in range(first, stop):
            voxels[np.uint64(index)] += value


@kernel("the cone back-projection")
def _add_views(
    voxels: Array,
    rays: Array,
    views: Doubles,
    scanner: tuple[float, float, float, float],
    shapes: tuple[int, int, int, int, int, int],
    top: int,
) -> None:
    """To the lines of voxels in `_TILE` rows of the slices. Each view has a line of zeros at both ends."""
    (distance, center, level, first_slice), (size, slices, width, rows, pitch, gap) = scanner, shapes
    half = (size - 1) / 2
    for left in range(0, size, _TILE):
        for some in range(0, len(views), _VIEWS_TOGETHER):
            for y in range(top, min(top + _TILE, size)):
                for x in range(left, min(left + _TILE, size)):
                    u, v, at = x - half, half - y, LEAD + (y * size + x) * pitch
                    for view in range(some, min(some + _VIEWS_TOGETHER, len(views))):
                        cos, sin = views[view, 0], views[view, 1]
                        depth = max(distance - u * sin + v * cos, 1.0) * (1 / distance)
                        step = 1 / depth
                        place = (u * cos + v * sin) * step + center
                        if not 0 < place < width - 1:
                            continue
                        column = int(place)
                        near, far = np.float32((column + 1 - place) * step**2), np.float32((place - column) * step**2)
                        line, start = LEAD + (view * width + column) * gap, level + step * (first_slice - level)
                        if not can_blend(step):  # Near the source.
                            for k in range(slices):
                                height = min(max(start + k * step, 0.0), rows - 1.0)
                                ray, share = line + int(height), np.float32(height % 1)
                                voxels[at + k] += near * (rays[ray] + share * (rays[ray + 1] - rays[ray]))
                                voxels[at + k] += far * (
                                    rays[ray + gap] + share * (rays[ray + gap + 1] - rays[ray + gap])
                                )
                            continue
                        first, stop = runs_between((-1.5 - start) * depth, (rows + 0.5 - start) * depth, slices)
                        blend(voxels, at, first, stop, rays, line, gap, near, far, start, step)
                        if first > 0:
                            _add(voxels, at, at + first, near * rays[line] + far * rays[line + gap])
                        if stop < slices:
                            below = near * rays[line + rows] + far * rays[line + gap + rows]
                            _add(voxels, at + ((stop + RUN - 1) & -RUN), at + slices, below)
