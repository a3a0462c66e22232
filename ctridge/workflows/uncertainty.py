"""Noise and bias maps of a ridge image, and bias and variance against τ."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from ctridge.arrays import Array, Doubles, Indices
from ctridge.calibration.grid import fit_to
from ctridge.errors import check_number
from ctridge.limits import MAX_NOISE
from ctridge.methods.ridge import Ridge
from ctridge.methods.table import take_method
from ctridge.progress import Progress, Tick, no_progress, no_tick
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.judge import sampled_pixels
from ctridge.quality.ray_noise import ray_deviations, within_photon_counting
from ctridge.quality.reference import true_slice
from ctridge.quality.search import two_digits
from ctridge.regression.bias_variance import ridge_bias, ridge_variance
from ctridge.result import Uncertainty
from ctridge.scan import Scan
from ctridge.solvers.slice import Slice
from ctridge.volume.problem import Problem
from ctridge.workflows.steps import judge_of, posed, slice_result

# Probes times pixels, and the fewest and the most probes.
_MAP_PROBES, _CURVE_PROBES = (2_000_000, 8, 200), (40_000, 1, 50)
_POOLED_PROBES, _POOLED_SLICES = 200, 3
_PROBE_TOLERANCE = 1e-4
_RUNGS_PER_DECADE, _DECADES = 3, 2


def uncertainty(
    scan: Scan,
    tau: float | str | None = None,
    noise: float | None = None,
    *,
    progress: Progress = no_progress,
    **options: Any,
) -> Uncertainty:
    """The standard deviation and bias of ridge at `tau` (default: "auto") on one row (default: the middle).

    `noise` is the standard deviation of every line integral, after any binning. By default each ray's is estimated
    from the scan. Without a reference, the pilot stands in for the truth. `options` are those of `reconstruct`.
    """
    probe_tolerance = options.get("tol") or _PROBE_TOLERANCE
    ridge = take_method(options, method=Ridge.name, tau=tau, sigma=None)
    assert isinstance(ridge, Ridge)
    if noise is not None:
        check_number("noise", noise, 0, MAX_NOISE)
    with single_blas_thread():
        problem, whole = posed(scan, 3, [ridge], **options)
        one, region = whole.select(problem.views), problem.region
        with progress("Solving", None) as tick:
            judge = judge_of(problem, one, tick)
            automatic = ridge.choose(judge)
            ridge = automatic if ridge.open else ridge
            solve, rough = ridge.prepare(one.projector), ridge.using(tol=probe_tolerance)
            result = slice_result(problem, ridge, solve(one, tick))
            truth = _truth(problem, judge.pilot)
            exact = one.projector.forward(truth)
            bias = ridge_bias(lambda rays: solve(replace(one, sinogram=rays), tick).values, exact, truth)
            if noise is None:  # All of the scan's views tell more about it than the chosen ones do.
                every = ray_deviations(whole.sinogram)
                every = every if judge.knows_noise else within_photon_counting(every, whole.sinogram)
                deviations = every[problem.views]
            else:
                deviations = np.full_like(one.sinogram, noise)
            taus, inside = _ladder(automatic.tau, ridge.tau), np.zeros_like(truth)
            fit_to(problem.picked(inside), region.size)[:] = 1
            pixels, probes = sampled_pixels(inside), _probe_count(region.size, *_CURVE_PROBES)
            biases = ridge_bias(partial(_at_each_tau, ridge, one, taus, pixels, tick), exact, truth.ravel()[pixels])
            variances = ridge_variance(partial(_at_each_tau, rough, one, taus, pixels, tick), deviations, probes)
        std = _std(problem, one, rough, deviations, progress)
    curves = (part.mean(axis=1) / region.pixel_width**2 for part in (np.square(biases, dtype=np.float64), variances))
    maps, extremes = (
        (region.finish(std), region.finish(problem.picked(bias))),
        (float(deviations.min()), float(deviations.max())),
    )
    return Uncertainty(scan.name, result, *maps, region.reference is None, extremes, taus, *curves)


def _truth(problem: Problem, pilot: Array) -> Array:
    """The pilot fills in whatever the reference does not cover."""
    scan, region, truth = problem.known.scan, problem.region, pilot.copy()
    for place, image in enumerate(truth.reshape(-1, *truth.shape[-2:]), -problem.shown):
        row = region.rows[0] + place * region.rows.step
        if 0 <= row < scan.rows and (true := true_slice(scan, row, region.size, region.rows.step)) is not None:
            fit_to(image, region.size)[:] = true * np.float32(region.pixel_width)
    return truth


def _ladder(automatic: float, shown: float) -> Doubles:
    rungs = np.arange(-_DECADES * _RUNGS_PER_DECADE, _DECADES * _RUNGS_PER_DECADE + 1) / _RUNGS_PER_DECADE
    return np.unique([shown, *(two_digits(automatic * 10**rung) for rung in rungs)])


def _probe_count(size: float, budget: int, fewest: int, most: int) -> int:
    return min(max(math.ceil(budget / size**2), fewest), most)


def _at_each_tau(ridge: Ridge, one: Slice, taus: Doubles, pixels: Indices, tick: Tick, rays: Array) -> Array:
    """As (τ, pixel)."""
    fits = dict(ridge.samples(replace(one, sinogram=rays), taus.tolist(), tick, pixels))
    return np.stack([fits[index].values for index in range(taus.size)])


def _std(problem: Problem, one: Slice, ridge: Ridge, deviations: Array, progress: Progress) -> Array:
    """A large image gets few probes, and makes up for them by pooling neighbours, whose variances are alike."""
    slices = slice(max(problem.shown - _POOLED_SLICES // 2, 0), problem.shown + _POOLED_SLICES // 2 + 1)
    pooled = len(range(math.prod(one.beam.image_shape[:-2]))[slices])
    solve, probes = ridge.prepare(one.projector), _probe_count(one.beam.size * pooled**0.5, *_MAP_PROBES)
    with progress("Noise probes", probes) as tick:

        def estimator(rays: Array) -> Array:
            tick()
            return solve(replace(one, sinogram=rays), no_tick).values.reshape(-1, *one.beam.image_shape[-2:])[slices]

        variance = ridge_variance(estimator, deviations, probes).mean(axis=0)
    if (
        probes := probes * pooled
    ) < _POOLED_PROBES:  # A Gaussian of width σ pools 4πσ² pixels; twice that allows for their correlation.
        variance = gaussian_filter(variance, np.sqrt(_POOLED_PROBES / probes / (2 * np.pi)))
    return np.asarray(np.sqrt(variance), np.float32)
