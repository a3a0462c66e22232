"""The driver's job of reconstructing where rays or a prior cross slices, so that a slab is solved as one."""

import math
from collections import Counter
from dataclasses import replace

from ctridge.arrays import Array, runs
from ctridge.block import Block
from ctridge.progress import Tick
from ctridge.regression.solution import Solution
from ctridge.volume import slabs
from ctridge.volume.job import Slab
from ctridge.volume.reconstruction import Reconstruction
from ctridge.volume.solid_budget import piece_rows


class SolidReconstruction(Reconstruction):
    """Once it is staged, a slab's rows are read a few at a time as they are needed."""

    def _rows_read(self, slab: range) -> range:
        return self.problem.unbinned(self._part(slab).rows)

    def read(self, slab: range) -> Block | None:
        return None if self.staged else super().read(slab)

    def solve(self, slab: range, readings: Block | None, threads: int, tick: Tick) -> Slab:
        part, own = self._part(slab), self.problem.region.binned(slab)
        if self.method.additive:
            solution, mended = self._summed(part, readings, threads, tick)
        else:
            one = self.problem.slab(part, own, readings, threads)
            solution, mended = self.method.solve(one, tick), dict(one.mended)
            del one
        values = solution.values[own.start - part.slices.start :][: len(slab)]
        return self._finished(
            slab, ((replace(solution, values=image), {} if k else mended) for k, image in enumerate(values))
        )

    def _part(self, slab: range) -> slabs.Part:
        beam = self.problem.layered(self.method)
        assert beam
        return slabs.needed(beam, self.problem.region.binned(slab), self.problem.region.size, self.method)

    def _summed(
        self, part: slabs.Part, readings: Block | None, threads: int, tick: Tick
    ) -> tuple[Solution, dict[str, int]]:
        """Over pieces of the rows, which in the outer slabs are many times the slices."""
        problem, size, mended = self.problem, self.problem.region.size, Counter[str]()
        assert problem.solid
        pieces = math.ceil(
            len(part.rows) / piece_rows(problem.solid, problem.region.made(self.method), len(part.slices))
        )

        def solved(rows: range) -> Array:
            tick()
            one = problem.slab(part._replace(rows=rows), part.slices, readings, threads, alone=False)
            mended.update(one.mended)
            return self.method.solve(replace(one, size=size, box=problem.region.patch(self.method)), tick).values

        first, *others = runs(part.rows, math.ceil(len(part.rows) / pieces))
        total = solved(first)
        for rows in others:
            total += solved(rows)
        return Solution(total), dict(mended)
