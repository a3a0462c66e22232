"""The cone-beam matrix, applied without storing it.

The rays of one detector column are a sheet, which takes the fan's steps across the rows or the columns of the slices.
At each it passes between two lines of voxels, and a pair of steps is resampled as one. Each thread owns whole views, or
in the adjoint whole bands of steps, so the result is the same to the last bit for any number of threads.
"""

import math
from functools import partial

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.geometry import ConeBeam
from ctridge.projection.compiling import helper, inlined, kernel
from ctridge.projection.fan_kernels import crossing, directions, steps_inside
from ctridge.projection.lines import (
    FIELDS,
    GAP,
    LEAD,
    LEAST_SHARE,
    PLANS,
    Plans,
    Starts,
    Weights,
    blend,
    move_lines,
    pitch_of,
    plan_blend,
    plan_spread,
    spread,
    zero_lines,
)
from ctridge.projection.threads import Scratch, run_all

_BAND = 16  # The steps that a sheet takes together. Sheets go in the order of ...
_TILE = 8.0  # ... the stretch of this many voxels where they cross a band, which so stays in cache for all views.
_MARGIN = 3  # Lines on each side of the volume: zeros for the forward product, and rubbish after the adjoint.
_VIEWS_AT_ONCE, _ENTRIES_PER_THREAD = 32, 4_000_000
SLOPE, START, LENGTH, DEPTH, DEEPER, FIRST, END = range(7)  # The fields of a sheet.
F = np.float32
_SHEETS = PLANS // (_BAND // 2)  # That are planned at once.
Walk = tuple[bool, float, int, int, int]  # Whether it is the adjoint; the center row, the first slice, slices and rows.


class ConeProducts:
    """X·volume and Xᵀ·projections for one geometry."""

    def __init__(self, geometry: ConeBeam, threads: int) -> None:
        self._geometry, self._threads = geometry, min(threads, max(1, geometry.matrix_entries // _ENTRIES_PER_THREAD))
        self._views, self._fan = directions(geometry)
        self._obliquity, self._scratch = geometry.obliquity(), Scratch(zero_lines)
        self._side, self._at_once = geometry.size + 2 * _MARGIN, min(_VIEWS_AT_ONCE, geometry.views)
        self._pitches = pitch_of(len(geometry.slices) + GAP), pitch_of(geometry.rows + GAP)

    def forward(self, volume: Array) -> Array:
        geometry, voxels = self._geometry, self._voxels()
        projections = np.empty(geometry.sinogram_shape, np.float32)
        self._move(volume, voxels, out=False)

        def project(views: range) -> None:
            rays = self._rays()
            for across in (False, True):
                self._walk(voxels, rays, views, across, False, range(0, geometry.size, _BAND))
            for view in views:
                self._move_view(projections[view], rays, view - views.start, out=True)
                projections[view] *= self._obliquity

        blocks = self._threads * math.ceil(geometry.views / self._at_once / self._threads)
        run_all(project, self._blocks(math.ceil(geometry.views / blocks)), self._threads)
        return projections

    def adjoint(self, projections: Array) -> Array:
        geometry, voxels, threads = self._geometry, self._voxels(), self._threads
        shares = [range(first, geometry.size, threads * _BAND) for first in range(0, threads * _BAND, _BAND)]

        def lay(rays: Array, first: int, view: int) -> None:
            self._move_view(projections[view] * self._obliquity, rays, view - first, out=False)

        for views in self._blocks(self._at_once):
            run_all(partial(lay, rays := self._rays(), views.start), views, threads)
            for across in (False, True):
                run_all(partial(self._walk, voxels, rays, views, across, True), shares, threads)
        self._move(volume := np.empty(geometry.image_shape, np.float32), voxels, out=True)
        return volume

    def _blocks(self, count: int) -> list[range]:
        return [range(self._geometry.views)[first : first + count] for first in range(0, self._geometry.views, count)]

    def _voxels(self) -> Array:
        voxels = self._scratch.array("voxels", self._side**2, self._pitches[0])
        run_all(lambda part: part.fill(0), np.array_split(voxels, self._threads), self._threads)
        return voxels

    def _rays(self) -> Array:
        rays = self._scratch.array("rays", self._at_once * self._geometry.columns, self._pitches[1])
        rays.fill(0)
        return rays

    def _move(self, volume: Array, voxels: Array, out: bool) -> None:
        pitch, cuts = self._pitches[0], np.linspace(0, self._geometry.size, self._threads + 1).astype(int).tolist()
        place = LEAD + _MARGIN * (self._side + 1) * pitch, self._side * pitch, pitch
        run_all(
            lambda k: move_lines(volume, cuts[k], cuts[k + 1], voxels, *place, out), range(self._threads), len(cuts)
        )

    def _move_view(self, view: Array, rays: Array, index: int, out: bool) -> None:
        pitch = self._pitches[1]
        move_lines(view[:, None], 0, 1, rays, LEAD + index * self._geometry.columns * pitch, 0, pitch, out)

    def _walk(self, voxels: Array, rays: Array, views: range, across: bool, adjoint: bool, bands: range) -> None:
        one = self._geometry
        sheets = _sheets(self._views[views.start : views.stop], self._fan, one.source_distance, one.size, across)
        (pitch, ray_pitch), walk = self._pitches, (adjoint, one.center_row, one.slices[0], len(one.slices), one.rows)
        gaps = (pitch, self._side * pitch, ray_pitch) if across else (self._side * pitch, pitch, ray_pitch)
        _walk_bands(voxels, rays, sheets, np.array(bands, int), walk, one.size, gaps)


@kernel("the cone's rays")
def _sheets(views: Doubles, fan: Doubles, distance: float, size: int, across: bool) -> Doubles:
    """Of those that step down the rows or, if `across`, along the columns. The others have no steps.

    A depth is the distance from the source over that of the axis, and so is the slices that a row spans there.
    """
    sheets, half = np.zeros((len(views) * len(fan), 7)), (size - 1) / 2
    for index in range(len(sheets)):
        view, sheet = views[index // len(fan)], sheets[index]
        start, slope, length = crossing(view, fan[index % len(fan)], distance, size, across)
        if length:
            by_step, by_place = (-view[0], -view[1]) if not across else (-view[1], -view[0])
            sheet[SLOPE], sheet[START], sheet[LENGTH] = slope, start, length
            sheet[DEPTH] = 1 + (by_place * (start - half) - by_step * half) / distance
            sheet[DEEPER] = (by_step + by_place * slope) / distance
            sheet[FIRST], sheet[END] = steps_inside(start, slope, size)
    return sheets


@helper
def _in_order(sheets: Doubles, top: int, size: int, tiles: np.ndarray, order: np.ndarray) -> int:
    """Fill `order` with the sheets that cross this band, sorted by counting. Returns how many they are."""
    places = np.zeros(int((size + 4 * _BAND) / _TILE) + 3, np.int64)
    for index in range(len(sheets)):
        tiles[index] = -1
        if max(sheets[index, FIRST], top) < min(sheets[index, END], top + _BAND):
            middle = sheets[index, START] + sheets[index, SLOPE] * (top + _BAND / 2)
            tiles[index] = int((middle + 2 * _BAND) * (1 / _TILE))
            places[tiles[index] + 1] += 1
    for tile in range(1, places.size):
        places[tile] += places[tile - 1]
    for index in range(len(sheets)):
        if tiles[index] >= 0:
            order[places[tiles[index]]] = index
            places[tiles[index]] += 1
    return int(places[-1])


@inlined
def _plan(plans: Plans, reals: Doubles, k: int, sheet: Doubles, top: int, walk: Walk) -> None:
    """For the band's pairs of steps, from plan `k` on: also where each begins, and its depth."""
    adjoint, level, first_slice, slices, rows = walk
    start, slope, depth_at_0, deeper = sheet[START] + _MARGIN, sheet[SLOPE], sheet[DEPTH], sheet[DEEPER]
    for pair in range(_BAND // 2):
        depth = depth_at_0 + (top + 2 * pair + 0.5) * deeper
        reals[k + pair], reals[PLANS + k + pair] = start + (top + 2 * pair) * slope, depth
        if adjoint:
            plan_spread(plans, k + pair, rows, slices, level - first_slice - level * depth, depth, 1 / depth)
        else:
            plan_blend(plans, k + pair, rows, slices, level - first_slice - level * depth, depth, 1 / depth)


@inlined
def _slowly(voxels: Array, starts: Starts, weights: Weights, rays: Array, at: int, depth: float, walk: Walk) -> None:
    """A pair of steps near the source, where no window holds a run."""
    adjoint, level, first_slice, slices, rows = walk
    for row in range(rows):
        height = level - first_slice + (row - level) * depth
        for below in range(max(math.floor(height), 0), min(math.floor(height) + 2, slices)):
            for k in range(4):
                share = weights[k] * F(1 - abs(height - below))
                if adjoint:
                    voxels[starts[k] + below] += share * rays[at + row]
                else:
                    rays[at + row] += share * voxels[starts[k] + below]


@kernel("the cone projector")
def _walk_bands(
    voxels: Array, rays: Array, sheets: Doubles, bands: np.ndarray, walk: Walk, size: int, gaps: tuple[int, int, int]
) -> None:
    """Add these bands of the volume to the rays or, for the adjoint, the reverse.

    `gaps` lie between lines: of voxels a step apart, of neighbours in a step, and of rays.
    """
    by_step, gap, ray_pitch = gaps
    tiles, order = np.empty(len(sheets), np.int64), np.empty(len(sheets), np.int64)
    plans, reals = np.empty(FIELDS * PLANS, np.int64), np.empty(2 * PLANS)
    for top in bands:
        count = _in_order(sheets, top, size, tiles, order)
        for turn in range(count):
            if turn % _SHEETS == 0:
                for ahead in range(min(_SHEETS, count - turn)):
                    _plan(plans, reals, ahead * _BAND // 2, sheets[order[turn + ahead]], top, walk)
            index = order[turn]
            at, length, slope = LEAD + index * ray_pitch, F(sheets[index, LENGTH]), sheets[index, SLOPE]
            for step in range(max(int(sheets[index, FIRST]) & -2, top), min(int(sheets[index, END]), top + _BAND), 2):
                k = (turn % _SHEETS * _BAND + step - top) >> 1
                place, depth, line = reals[k], reals[PLANS + k], LEAD + (step + _MARGIN) * by_step
                left, later = int(place), int(place + slope)
                one, other = line + left * gap, line + by_step + later * gap
                far, then = F(place - left), F(place + slope - later)
                starts, near = (one, one + gap, other, other + gap), max(F(1) - far, F(LEAST_SHARE))
                weights = near * length, far * length, (F(1) - then) * length, then * length
                if walk[0]:
                    done = spread(plans, k, rays, at, voxels, starts, weights, F(depth))
                else:
                    unit = F(1) / near
                    relative = weights[0], far * unit, (F(1) - then) * unit, then * unit
                    done = blend(plans, k, rays, at, voxels, starts, relative)
                if not done:
                    _slowly(voxels, starts, weights, rays, at, depth, walk)
