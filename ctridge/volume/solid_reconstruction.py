"""The driver's job of reconstructing where rays cross slices, so that a slab is solved as one."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from ctridge.arrays import Array, runs
from ctridge.block import Block
from ctridge.geometry import Solid
from ctridge.methods.method import Method
from ctridge.progress import Tick
from ctridge.regression.solution import Solution
from ctridge.volume import slabs
from ctridge.volume.budget import Needs, Shared
from ctridge.volume.job import Slab
from ctridge.volume.problem import rows_at_once
from ctridge.volume.reconstruction import Reconstruction
from ctridge.volume.region import Region

_FEWEST_ROWS, _ROWS_OVER_SLAB = 30, 1.5  # An additive method holds rows of up to so many times its slab's bytes.
_GAP = 48  # The kernels pad each line of voxels and of rays by up to this many values.
_VIEWS_HELD = 32
_MORE_IMAGES = 1.35  # Than the solve of a plane holds.
_FEWEST_SLICES, _QUICK = 128, 30_000_000_000  # In a slab if memory allows; and the work of some seconds.


def _part(beam: Solid, region: Region, method: Method, slab: range) -> slabs.Part:
    first = region.rows[0] // region.rows.step
    own = range(first + slab.start, first + slab.stop)
    return (
        slabs.back_projected(beam, own, region.size)
        if method.additive
        else slabs.solved(beam, own, method.margin(beam))
    )


def _piece_rows(beam: Solid, size: int, slices: int) -> int:
    return max(_FEWEST_ROWS, int(_ROWS_OVER_SLAB * slices * size**2 / (beam.views * beam.columns)))


def _solving_bytes(beam: Solid, region: Region, method: Method, threads: int, slices: int) -> int:
    """The most for any slab of so many `slices`, with the one before it still being written."""
    starts, output = np.linspace(0, len(region.rows) - slices, 9).astype(int).tolist(), 4 * slices * region.size**2
    parts = [_part(beam, region, method, range(start, start + slices)) for start in starts]
    if not method.additive:
        return max(_held(beam, part, method, method.solving, threads, 1) for part in parts) + 2 * output
    rows = min(max(len(part.rows) for part in parts), _piece_rows(beam, region.size, slices))
    filtering = 8 * _VIEWS_HELD * beam.columns * (rows + 2 * _GAP) + threads * 15_000_000
    return 4 * output + 4 * _GAP * region.size**2 + 4 * rows * beam.views * beam.columns + filtering


def _held(beam: Solid, part: slabs.Part, method: Method, copies: tuple[int, int], threads: int, extra: int) -> int:
    """`extra` picks from the method's `extra_bytes`."""
    some = beam.part(*part)
    volume, rays = (4 * math.prod(shape) for shape in (some.image_shape, some.sinogram_shape))
    padding = 4 * _GAP * beam.size**2 * (1 + extra) + 4 * threads * _VIEWS_HELD * beam.columns * (len(part.rows) + _GAP)
    shared, *others = method.extra_bytes(some)
    return int(_MORE_IMAGES * copies[0] * volume + (copies[1] + 2) * rays + padding + shared + others[extra - 1])


def solid_needs(plane: Needs, beam: Solid, region: Region, method: Method, threads: int) -> Needs:
    """From those of the same job with separate slices."""
    reading = plane.passing * rows_at_once(beam, region.rows.step, plane.margin * region.rows.step) * 3 // 2
    choosing = 0
    if method.open and method.couples:
        part = slabs.typical(beam, beam.rows // 2)
        readings = 4 * (len(part.rows) + 2 * plane.margin) * region.rows.step**2 * beam.views * beam.columns
        choosing = _held(beam, part, method, method.choosing, threads, 2) + readings + reading
    farthest = max(abs(row / region.rows.step - beam.center_row) for row in (region.rows[0], region.rows[-1]))
    beside = 2 * farthest * beam.size / 2 / beam.distance + (0 if method.additive else 2 * method.margin(beam))
    enough = max(_FEWEST_SLICES, int(beside * (1 if method.additive else 8)), _QUICK // plane.work)
    return replace(
        plane,
        before=max(plane.before, choosing),
        solving=reading,
        shared=Shared(partial(_solving_bytes, beam, region, method, threads), enough, 4 * region.size**2),
        advice=plane.advice + ", or --method fbp" * (not method.additive),
    )


class SolidReconstruction(Reconstruction):
    """Once it is staged, a slab's rows are read a few at a time as they are needed."""

    def _rows_read(self, slab: range) -> range:
        return self.problem.unbinned(self._part(slab).rows)

    def read(self, slab: range) -> Block | None:
        return None if self.staged else super().read(slab)

    def solve(self, slab: range, readings: Block | None, threads: int, tick: Tick) -> Slab:
        part, first = self._part(slab), self.problem.region.rows[slab.start] // self.problem.region.rows.step
        own = range(first, first + len(slab))
        if self.method.additive:
            solution, mended = self._summed(part, readings, threads, tick)
        else:
            one = self.problem.slab(part, own, readings, threads)
            solution, mended = self.method.solve(one, tick), dict(one.mended)
            del one
        values = solution.values[first - part.slices.start :][: len(slab)]
        return self._finished(
            slab, ((replace(solution, values=image), {} if k else mended) for k, image in enumerate(values))
        )

    def _part(self, slab: range) -> slabs.Part:
        assert self.problem.solid
        return _part(self.problem.solid, self.problem.region, self.method, slab)

    def _summed(
        self, part: slabs.Part, readings: Block | None, threads: int, tick: Tick
    ) -> tuple[Solution, dict[str, int]]:
        """Over pieces of the rows, which in the outer slabs are many times the slices."""
        problem, size, mended = self.problem, self.problem.region.size, Counter[str]()
        assert problem.solid
        pieces = math.ceil(len(part.rows) / _piece_rows(problem.solid, size, len(part.slices)))

        def solved(rows: range) -> Array:
            tick()
            one = problem.slab(part._replace(rows=rows), part.slices, readings, threads, alone=False)
            mended.update(one.mended)
            return self.method.solve(replace(one, size=size), tick).values

        first, *others = runs(part.rows, math.ceil(len(part.rows) / pieces))
        total = solved(first)
        for rows in others:
            total += solved(rows)
        return Solution(total), dict(mended)
