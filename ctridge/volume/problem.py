"""From a calibrated scan to the slices that methods solve: binned, with the chosen views, on a grid that holds them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ctridge.arrays import Array, Indices, runs
from ctridge.block import Block
from ctridge.calibration.grid import covering_size, solid_covering_size
from ctridge.calibration.signal import negative_share
from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.corrections.pipeline import Pipeline, sampled
from ctridge.facts import Calibration
from ctridge.geometry import Beam, Layered, Solid, Stack
from ctridge.geometry.angles import choose_views
from ctridge.methods.method import Method
from ctridge.projection.projector import Projector
from ctridge.quality.links import link
from ctridge.quality.reference import check_unit
from ctridge.scan import Scan
from ctridge.solvers.slice import Slice
from ctridge.volume import slabs
from ctridge.volume.region import Region

_RAYS_AT_ONCE = 2_000_000


def rows_at_once(scan: Scan, factor: int, margin: int) -> int:
    """How many binned rows of a slab are read and corrected together. The corrections need a `margin` of rows."""
    return max(1, _RAYS_AT_ONCE // (scan.views * scan.columns * factor), 4 * margin // factor)


@dataclass(frozen=True, eq=False)
class Problem:
    known: Calibration
    region: Region
    scanner: Beam
    """All views, in binned pixels, on the grid that holds the object in the sampled rows."""
    views: Indices
    """The chosen ones."""
    mended: Mapping[str, int] = field(default_factory=dict)
    """What the corrections counted in the region, once it has been read."""
    shown: int = 0
    """Where the region is one slice of a slab that is posed, its place in that."""
    window: tuple[float, float] | None = None
    """Black and white in its pictures, if the scan's slices share them."""

    @staticmethod
    def of(known: Calibration, region: Region, grid: int | None = None) -> Problem:
        scan, factor, size = known.scan, region.rows.step, region.size
        scanner = replace(region.beam, angles=known.ascending)
        problem = Problem(known, region, scanner, np.arange(0)).with_views(region.beam.views)
        scanner = replace(scanner, center=problem.binned(problem.center(problem.typical_row)))
        if grid is None and scan.size is None:
            grid = covering_size(
                bin_columns(sampled(known).values, factor), scanner, known.span, smooth=known.is_filtered
            )
            grid = max(grid, solid_covering_size(known, scanner, factor)) if scan.source.is_solid else grid
        elif grid is None and scan.size:
            whole = -(-scan.size // factor)
            grid = max(size, whole + (whole - size) % 2)
        if not region.sized and grid and grid > size and scanner.is_half_acquisition:
            reach = scanner.within_source(max(scanner.center + 0.5, scanner.columns - 0.5 - scanner.center))
            whole = size + 2 * max(math.ceil(reach - size / 2), 0)
            problem, grid = (
                replace(problem, region=replace(region, beam=replace(region.beam, size=whole))),
                max(grid, whole),
            )
        problem = replace(problem, scanner=replace(scanner, size=grid or size))
        if region.crop:
            region.crop.check_within(problem.region.size, problem.region.size)
        if region.reference is not None and scan.origins.get("reference") == "option" and scan.rows == 1:
            view_sum = float(problem.typical().sinogram.sum(dtype=np.float64)) / problem.views.size / region.pixel_width
            check_unit(scan, region.reference, view_sum, cropped=grid != size)
        return problem

    @cached_property
    def beam(self) -> Beam:
        return self.scanner.select(self.views)

    @cached_property
    def solid(self) -> Solid | None:
        """The same with all rows, if rays cross slices. `beam` is then that of the source's plane."""
        return slabs.solid_of(self.known.scan, self.beam, self.region.rows.step)

    @property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.known, self.region.corrections)

    @property
    def typical_row(self) -> int:
        return self.known.rows[0] // self.region.rows.step * self.region.rows.step

    @cached_property
    def negative_share(self) -> float:
        return negative_share(self.typical().sinogram)

    def layered(self, method: Method) -> Layered | None:
        """The beam of all rows, if this `method` solves them in slabs."""
        return slabs.layered(self.known.scan, self.beam, self.region.rows.step, method)

    def typical(self, method: Method | None = None) -> Slice:
        """The slice on which settings are chosen, or the slab if the prior of a `method` crosses slices.

        It is the same whichever rows are asked for.
        """
        if not (method and method.couples and (beam := self.layered(method))):
            return self.slices(range(self.typical_row, self.typical_row + 1))[0]
        row = self.typical_row // self.region.rows.step
        return self._around(row, slabs.typical(beam, row))

    def one_slice(self, methods: Sequence[Method]) -> tuple[Problem, Slice]:
        """The region's, with all views. It is a slab if the beam or any of the `methods` needs one.

        The problem then knows its place in that.
        """
        everything, own = self.with_views(None), self.region.binned(range(1))
        beams = {one: found for one in methods if (found := self.layered(one))}
        if not (beam := self.solid or next(iter(beams.values()), None)):
            return self, everything.slices(self.region.rows)[0]
        part = slabs.solved(beam, own, max((one.fitted(beam).margin(beam) for one in beams), default=0))
        return replace(self, shown=own.start - part.slices.start), everything._around(own.start, part)

    def _around(self, row: int, part: slabs.Part) -> Slice:
        """A slab that is posed for the sake of one binned `row`."""
        one = self.slab(part, range(row, row + 1), self.pipeline.read(self.unbinned(part.rows)))
        return one if self.solid else replace(one, shown=row - part.rows.start)

    def picked(self, solved: Array) -> Array:
        """The region's slice in a solution of `one_slice`."""
        return solved[self.shown] if solved.ndim == 3 else solved

    def lean(self) -> Problem:
        """With only those sampled rows that choosing the settings, or solving one slice, would read again."""
        sample, firsts = self.known.sample, (self.typical_row, self.region.rows[0])
        needed = {row for first in firsts for row in self.pipeline.widened(range(first, first + 1))}
        rows = sorted(needed.intersection(sample.rows if sample else ()))
        return replace(self, known=replace(self.known, sample=sample and sample.part(rows), steady=None))

    def with_views(self, count: int | None) -> Problem:
        count = count and min(count, self.scanner.views)  # Some may have been left out.
        return replace(self, views=choose_views(self.scanner.angles, count, self.scanner.period))

    def center(self, row: int) -> float:
        """In unbinned columns, for the slice that starts at `row`."""
        return self.known.axis_at(float(np.mean(self._binned_rows(row))))

    def binned(self, center: float) -> float:
        return binned_center(center, self.known.scan.columns, self.region.rows.step)

    def detector_rows(self, rows: range) -> range:
        """Those that go into the slices that start at `rows`."""
        return range(rows[0], self._binned_rows(rows[-1]).stop)

    def slices(self, rows: range, readings: Block | None = None, threads: int | None = None) -> list[Slice]:
        """Those that start at `rows`."""
        block = self.pipeline(self.detector_rows(rows), readings)
        return [self._slice(block.part(self._binned_rows(row)), threads or self.region.threads) for row in rows]

    def unbinned(self, rows: range) -> range:
        """The detector rows of these binned ones."""
        return self.detector_rows(range(rows.start * self.region.rows.step, rows[-1] * self.region.rows.step + 1))

    def slab(
        self, part: slabs.Part, own: range, readings: Block | None, threads: int | None = None, alone: bool = True
    ) -> Slice:
        """What was mended is counted in its `own` rows. One that is not `alone` is one term of a sum over rows.

        Such a term ends in rows of zeros, since FDK carries its outermost rows on.
        """
        step, pipeline, mended, weights = self.region.rows.step, self.pipeline, Counter[str](), None
        rows, planes, links, last = part.rows, list[Beam](), list[float](), None
        if self.solid and not alone:
            rows = range(max(rows.start - 1, 0), min(rows.stop + 1, self.solid.rows))
        sinogram = np.zeros((self.views.size, len(rows), self.beam.columns), np.float32)
        for some in runs(part.rows, rows_at_once(self.known.scan, step, pipeline.margin)):
            block = pipeline(self.unbinned(some), readings)
            for row in some:
                one = block.part(self._binned_rows(row * step))
                values = self._binned(one.values)
                sinogram[:, row - rows.start] = values[self.views]
                mended.update(one.totals if row in own else {})
                if alone and one.weights is not None and one.weights.min() < 1:
                    weights = np.ones_like(sinogram) if weights is None else weights
                    weights[:, row - rows.start] = self._binned(one.weights)[self.views]
                if not self.solid:
                    planes.append(self._plane(row * step, values))
                    links += [] if last is None else [link(last, values)]
                    last = values
        beam = self.solid.part(rows, part.slices) if self.solid else Stack.of(planes)
        slab = Slice(Projector(beam, threads or self.region.threads), sinogram, weights, dict(mended))
        return slab if self.solid else replace(slab, links=np.array(links, np.float32))

    def _binned_rows(self, row: int) -> range:
        return range(row, min(row + self.region.rows.step, self.known.scan.rows))

    def _binned(self, values: Array) -> Array:
        return bin_columns(values.mean(axis=1) if values.shape[1] > 1 else values[:, 0], self.region.rows.step)

    def _plane(self, row: int, sinogram: Array) -> Beam:
        """The beam of the slice that starts at `row`, whose `sinogram` has all views."""
        grid = self.scanner.size
        if self.known.scan.size is None and row not in self.known.rows:  # It may be wider than the sampled ones.
            grid = covering_size(sinogram[:, None], self.scanner, self.known.span, smooth=self.known.is_filtered)
        return replace(self.beam, center=self.binned(self.center(row)), size=grid)

    def _slice(self, block: Block, threads: int | None) -> Slice:
        sinogram = self._binned(block.values)
        weights = None if block.weights is None else self._binned(block.weights)[self.views]
        projector = Projector(self._plane(block.rows[0], sinogram), threads)
        return Slice(projector, sinogram[self.views], weights, block.totals)
