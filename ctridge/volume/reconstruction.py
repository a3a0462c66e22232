"""The driver's job of reconstructing: read some rows, correct them, solve their slices and score those."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ctridge.arrays import Array
from ctridge.block import COUNTED, Block
from ctridge.calibration.calibrate import calibration_bytes
from ctridge.corrections.pipeline import Pipeline
from ctridge.corrections.table import CORRECTIONS
from ctridge.geometry import Beam
from ctridge.machine import usable_threads
from ctridge.methods.method import Method
from ctridge.progress import Tick
from ctridge.quality.metrics import reference_scores
from ctridge.quality.reference import true_slice
from ctridge.regression.solution import Solution
from ctridge.scan import Scan
from ctridge.solvers.slice import Slice, Solve
from ctridge.volume.budget import PROGRAM, Needs, Storage
from ctridge.volume.job import Slab, journal_type
from ctridge.volume.problem import Problem
from ctridge.volume.region import Region
from ctridge.volume.staging import Stage
from ctridge.volume.two_passes import filtered

_COPIES_OF_READINGS, _SCORING = 5, 8


def row_bytes(scan: Scan) -> int:
    """What a detector row takes while it is read and corrected."""
    return _COPIES_OF_READINGS * 4 * sum(part.shape[0] for part in scan.stacks.values()) * scan.columns


def plane_needs(scan: Scan, region: Region, beam: Beam, method: Method, margin: int) -> Needs:
    image, sinogram, (shared, each, choice) = 4 * beam.size**2, 4 * beam.views * beam.columns, method.extra_bytes(beam)
    solving = max(method.solving[0], _SCORING * (region.peak is not None)) * image + method.solving[1] * sinogram
    choosing = method.choosing[0] * image + method.choosing[1] * sinogram + choice if method.open else 0
    row, kept = row_bytes(scan), method.thread_bytes(beam) * (region.threads or usable_threads())
    margins, libraries = 2 * row * margin, sum(one.library for one in CORRECTIONS if one.runs(region.corrections))
    calibrating = calibration_bytes(scan, region.corrections)
    passing = min(region.rows.step, scan.rows) * row + 8 * region.pixels
    return Needs(
        scan.name,
        len(region.rows),
        Storage.of(*scan.stacks.values()),
        fixed=PROGRAM + libraries + shared + kept + 8 * sum(region.page) * len(region.rows),
        before=max(calibrating, choosing, passing) + margins + row // _COPIES_OF_READINGS * min(scan.rows, 2),
        solving=solving + each + margins,
        passing=passing,
        margin=margin // region.rows.step,
        work=beam.matrix_entries * method.usual_steps(),
        advice=", or use --bin"
        + " or fewer --threads" * (kept > method.thread_bytes(beam))
        + " or --no-correct tilt" * (bool(margin) and "align" not in region.corrections)
        + ", or give the settings instead of auto" * (choosing > max(solving, calibrating)),
    )


class Reconstruction:
    def __init__(self, problem: Problem, method: Method, needs: Needs) -> None:
        self.problem, self.method, self.needs, self.staged = problem, method, needs, False
        self._prepared: tuple[tuple[float, int], Solve] | None = None
        self.summary: Callable[[Array], Any] | None = None
        """For a survey, what to keep of each image instead."""

    def stage(self, slabs: Sequence[range], stage: Stage) -> None:
        known, each = self.problem.known, [self._rows_read(slab) for slab in slabs]
        rows = range(min(one.start for one in each), max(one.stop for one in each))
        stacks, self.staged = stage(known.scan.stacks, self.problem.pipeline.widened(rows)), True
        known, region = (
            replace(known, scan=replace(known.scan, **stacks), sample=None, steady=None),
            self.problem.region,
        )
        ready = filtered(Pipeline(known, region.corrections), rows, stage, region.threads or usable_threads())
        self.problem = replace(self.problem, known=replace(known, filtered=ready))

    def read(self, slab: range) -> Block | None:
        return self.problem.pipeline.read(self._rows_read(slab))

    def solve(self, slab: range, readings: Block | None, threads: int, tick: Tick) -> Slab:
        slices = self.problem.slices(self._rows(slab), readings, threads)
        return self._finished(slab, ((self._solve(one, tick), one.mended) for one in slices))

    def _finished(self, slab: range, solved: Iterable[tuple[Solution, Mapping[str, int]]]) -> Slab:
        """From each slice's solution, and what was mended in its rows."""
        region, sigma, patch = self.problem.region, self.method.sigma, self.problem.region.patch(self.method)
        if self.summary:
            summaries = [self.summary(region.finish(solution.values, sigma, patch)) for solution, _ in solved]
            return Slab(slab.start, np.empty((len(slab), 0, 0), np.float32), summaries=summaries)
        height, width = region.page
        images = np.empty((len(slab), height, width), np.float32)
        records = np.zeros(len(slab), journal_type(width, COUNTED, height))
        for index, (solution, mended) in enumerate(solved):
            images[index] = region.finish(solution.values, sigma, patch)
            records[index] = self._record(region.rows[slab[index]], images[index], solution, mended)
        return Slab(slab.start, images, records)

    def _rows_read(self, slab: range) -> range:
        return self.problem.detector_rows(self._rows(slab))

    def _rows(self, slab: range) -> range:
        return self.problem.region.rows[slab.start : slab.stop]

    def _solve(self, one: Slice, tick: Tick) -> Solution:
        """Slices share what the method prepares, unless the axis is tilted or the object widens."""
        tick()
        prepared, geometry = self._prepared, (one.beam.center, one.beam.size)
        if prepared is None or prepared[0] != geometry:
            prepared = self._prepared = geometry, self.method.prepare(one.projector)
        patch, margin = self.problem.region.patch(self.method), (one.beam.size - self.problem.region.size) // 2
        return prepared[1](replace(one, box=patch and patch.moved(margin, margin)), tick)

    def _record(self, row: int, image: Array, solution: Solution, mended: Mapping[str, int]) -> tuple[object, ...]:
        scan, region = self.problem.known.scan, self.problem.region
        reference = true_slice(scan, row, region.size, region.rows.step) if scan.true_volume else region.reference
        scores = reference_scores(image, None if reference is None else region.cut(reference), region.peak)
        rmse, ssim = (np.nan if scores.get(name) is None else scores[name] for name in ("rmse", "ssim"))
        counts = (mended.get(name, 0) for name in COUNTED)
        cuts = image[image.shape[0] // 2], image[:, image.shape[1] // 2]
        return *cuts, rmse, ssim, solution.iterations, solution.converged, *counts, True
