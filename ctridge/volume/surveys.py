"""Quick passes over all slices of a scan, for what its pieces must share: the object's rectangle, and the window.

A sample of rows would miss a small part, or a dense inclusion, that lies between them.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ctridge.arrays import Array
from ctridge.calibration.grid import covering_size
from ctridge.calibration.signal import SIGNED
from ctridge.corrections.air import noise_level, smooth_noise
from ctridge.corrections.binning import bin_columns
from ctridge.corrections.pipeline import sampled
from ctridge.geometry.box import Box
from ctridge.limits import MAX_BIN
from ctridge.methods.fbp import Fbp
from ctridge.methods.method import Method
from ctridge.quality.extent import Extent, Search
from ctridge.readers.levels import Levels
from ctridge.volume.choices import chosen_crop, chosen_window, value_range
from ctridge.volume.driver import Running, run
from ctridge.volume.job import Slab
from ctridge.volume.jobs import job_of
from ctridge.volume.problem import Problem
from ctridge.volume.reconstruction import Reconstruction
from ctridge.volume.region import Region
from ctridge.volume.shadows import Shadows, ray_counts

_WIDEST = 256  # The slices in which the object is sought are binned to this.
_MARGIN = 4  # In their pixels. A faint part stands out of the noise only in its middle.
_OVER_SMOOTH = 2  # White noise must be about this much stronger to be as strong once a few columns are averaged.
_MORE_IMAGES = 5
# An iterative method undoes FBP's blur. Measured: that doubles the peak of a detail one pixel wide, and adds a quarter
# at three pixels. Eight bits have too few levels to spare for the first.
_HEADROOM, _UNDERSHOOT = {"uint16": 2.5, "uint8": 1.5}, 0.1
_log = logging.getLogger(__name__)


def framed(problem: Problem, how: Running, folder: Path | None = None) -> Problem:
    """With `--crop auto` settled. That depends on neither the method, nor the views and slices that are asked for."""
    region = problem.region
    if not region.seeks_crop:
        return problem
    if doubt := _doubt(problem):
        _log.warning("Warning: Nothing is cropped, since air cannot be told from the object %s.", doubt)
        return replace(problem, region=replace(region, seeks_crop=False))
    scan, step = problem.known.scan, region.rows.step
    factor = min(max(step, math.ceil(region.size * step / _WIDEST)), MAX_BIN, scan.columns)
    size = math.ceil(region.size * step / factor)
    whole = Region.of(replace(scan, reference=None, true_volume=None), None, slice(None), size, factor, region.threads)
    coarse = Problem.of(problem.known, replace(whole, control=region.control, pixel_width=1.0), size)
    sinogram, span = coarse.typical().sinogram, problem.known.span
    noise = _OVER_SMOOTH * smooth_noise(sinogram) if problem.known.is_filtered else noise_level(sinogram)
    job = job_of(coarse, Shadows(noise, span))
    if shared := job.needs.shared:  # That counts on one image for each slice.
        more = 4 * size**2 * _MORE_IMAGES
        twice = shared._replace(solving=lambda slices: shared.solving(slices) + slices * more, finished=8 * size**2)
        job.needs = replace(job.needs, shared=twice, solving=job.needs.solving + 4 * more)
    measure = partial(Extent.in_rays, rays=ray_counts(coarse.beam), span=span, noise=noise, binned=factor)
    search, summary = Search(job.needs.slices, measure), partial(_measured, measure)
    _survey(job, summary, lambda index, found: search.add(index, *found), "Finding the object", how, folder)
    crop = chosen_crop(_scaled(search.box(_MARGIN), size, factor / step, region.size), region.size, region.size)
    return replace(problem, region=replace(region, crop=crop, seeks_crop=False))


def _doubt(problem: Problem) -> str | None:
    """Where air does not read zero, or is not seen."""
    if problem.negative_share > SIGNED:
        return "in data that are partly negative"
    known = problem.known
    whole = replace(problem.scanner, size=2 * math.ceil(problem.scanner.reach))
    values = bin_columns(sampled(known).values, problem.region.rows.step)
    if covering_size(values, whole, known.span, smooth=known.is_filtered) > whole.size:
        return "if that is wider than the detector"
    return None


def _measured(measure: Callable[[Array], Extent], traced: Array) -> tuple[Array, Extent]:
    return traced, measure(traced)


def windowed(levels: Levels, problem: Problem, method: Method, how: Running, folder: Path | None = None) -> Levels:
    """With a window that holds what `method` makes of any slice. Where that would be slow, FBP stands in for it."""
    if not levels.is_open:
        return levels
    rows, ranges = range(0, problem.known.scan.rows, problem.region.rows.step), list[tuple[float, float]]()
    exact = isinstance(method, Fbp) or len(rows) == 1
    whole = replace(problem, region=replace(problem.region, rows=rows))
    job = job_of(whole, method if exact else Fbp(filter="ramp", cutoff=1.0))
    _survey(job, value_range, lambda _, found: ranges.append(found), "Finding the window", how, folder)
    least, most = value_range(np.array(ranges))
    if not exact:
        most = max(_HEADROOM[levels.dtype] * most, 0)
        least = 0 if method.non_negative else min(_HEADROOM[levels.dtype] * least, -_UNDERSHOOT * most)
    return chosen_window(levels, least, most)


def _survey(
    job: Reconstruction,
    summary: Callable[[Array], Any],
    take: Callable[[int, Any], object],
    stage: str,
    how: Running,
    folder: Path | None,
) -> None:
    def sink(slab: Slab) -> None:
        for index, one in enumerate(slab.summaries, slab.first):
            take(index, one)

    job.summary = summary
    job.needs.check(how.memory)
    run(job, range(job.needs.slices), sink, replace(how, progress=lambda _, steps: how.progress(stage, steps)), folder)


def _scaled(box: Box | None, size: int, ratio: float, finer: int) -> Box | None:
    """From a slice of that `size` to one of `finer` pixels, `ratio` times narrower. The axis is in both's middle."""
    if box is None:
        return None
    edges = (np.array([box[:2], np.add(box[:2], box[2:])]) - size / 2) * ratio + finer / 2
    first, stop = np.floor(edges[0]).astype(int), np.ceil(edges[1]).astype(int)
    return Box(*first.tolist(), *(stop - first).tolist())
