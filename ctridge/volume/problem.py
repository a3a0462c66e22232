"""From a calibrated scan to the slices that methods solve: binned, with the chosen views, on a grid that holds them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ctridge.arrays import Array, Indices
from ctridge.block import Block
from ctridge.calibration.grid import covering_size
from ctridge.calibration.signal import negative_share
from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.corrections.pipeline import Pipeline, sampled
from ctridge.facts import Calibration
from ctridge.geometry import Beam
from ctridge.geometry.angles import choose_views
from ctridge.projection.projector import Projector
from ctridge.quality.reference import check_unit
from ctridge.solvers.slice import Slice
from ctridge.volume.region import Region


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

    @staticmethod
    def of(known: Calibration, region: Region, grid: int | None = None) -> "Problem":
        scan, factor, size = known.scan, region.rows.step, region.size
        scanner = replace(region.beam, angles=known.ascending)
        problem = Problem(known, region, scanner, np.arange(0)).with_views(region.beam.views)
        scanner = replace(scanner, center=problem.binned(problem.center(problem.typical_row)))
        if grid is None and scan.size is None:
            grid = covering_size(bin_columns(sampled(known).values, factor), scanner, known.span)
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
        if region.reference is not None and scan.origins.get("reference") == "option" and scan.rows == 1:
            view_sum = float(problem.typical().sinogram.sum(dtype=np.float64)) / problem.views.size / region.pixel_width
            check_unit(scan, region.reference, view_sum, cropped=grid != size)
        return problem

    @cached_property
    def beam(self) -> Beam:
        return self.scanner.select(self.views)

    @property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.known, self.region.corrections)

    @property
    def typical_row(self) -> int:
        return self.known.rows[0] // self.region.rows.step * self.region.rows.step

    @cached_property
    def negative_share(self) -> float:
        return negative_share(self.typical().sinogram)

    def typical(self) -> Slice:
        """The slice on which settings are chosen. It is the same whichever rows are asked for."""
        return self.slices(range(self.typical_row, self.typical_row + 1))[0]

    def lean(self) -> "Problem":
        """With only those sampled rows that choosing the settings, or solving one slice, would read again."""
        sample, firsts = self.known.sample, (self.typical_row, self.region.rows[0])
        needed = {row for first in firsts for row in self.pipeline.widened(range(first, first + 1))}
        rows = sorted(needed.intersection(sample.rows if sample else ()))
        return replace(self, known=replace(self.known, sample=sample and sample.part(rows)))

    def with_views(self, count: int | None) -> "Problem":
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

    def _binned_rows(self, row: int) -> range:
        return range(row, min(row + self.region.rows.step, self.known.scan.rows))

    def _slice(self, block: Block, threads: int | None) -> Slice:
        def binned(values: Array) -> Array:
            return bin_columns(values.mean(axis=1) if len(block.rows) > 1 else values[:, 0], self.region.rows.step)

        row, sinogram, grid = block.rows[0], binned(block.values), self.scanner.size
        if self.known.scan.size is None and row not in self.known.rows:  # It may be wider than the sampled ones.
            grid = covering_size(sinogram[:, None], self.scanner, self.known.span)
        projector = Projector(replace(self.beam, center=self.binned(self.center(row)), size=grid), threads)
        weights = None if block.weights is None else binned(block.weights)[self.views]
        return Slice(projector, sinogram[self.views], weights, block.totals)
