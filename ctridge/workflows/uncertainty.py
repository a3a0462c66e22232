"""An image's noise, bias and resolution, and ridge's bias and variance against τ."""

from dataclasses import replace
from typing import Any

import numpy as np

from ctridge.arrays import Array, Doubles, Indices
from ctridge.calibration.grid import fit_to
from ctridge.errors import check_choice, check_number
from ctridge.limits import MAX_NOISE
from ctridge.methods.method import Method
from ctridge.methods.ridge import Ridge
from ctridge.methods.table import METHODS, take_method
from ctridge.progress import Progress, Tick, no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.judge import Judge
from ctridge.quality.noise_model import NoiseModel, measured_noise
from ctridge.quality.reference import true_slice
from ctridge.quality.resolution import ring_correlation, split_views
from ctridge.quality.search import two_digits
from ctridge.result import Uncertainty
from ctridge.scan import Scan
from ctridge.solvers.slice import Slice
from ctridge.volume.problem import Problem
from ctridge.workflows.repeats import Repeats
from ctridge.workflows.steps import check_sign, judge_of, posed, slice_result

_RUNGS_PER_DECADE, _DECADES = 3, 2


def uncertainty(
    scan: Scan,
    tau: float | str | None = None,
    noise: float | None = None,
    *,
    method: str = "ridge",
    progress: Progress = no_progress,
    **options: Any,
) -> Uncertainty:
    """The standard deviation, bias and resolution of `method`'s image of one row (default: the middle).

    `noise` is the standard deviation of every line integral, after any binning. By default each ray's is estimated
    from the scan, with its correlation. Without a reference, the pilot stands in for the truth. `tau` and `options`
    are those of `reconstruct`.
    """
    check_choice("method", method, METHODS)
    tolerance, recipe = options.get("tol"), take_method(options, method=method, tau=tau)
    if noise is not None:
        check_number("noise", noise, 0, MAX_NOISE)
    with single_blas_thread():
        problem, whole = posed(scan, 3, [recipe], **options)
        check_sign(problem, recipe)
        one, region = whole.select(problem.views), problem.region
        with progress("Solving", None) as tick:
            # As in `reconstruct`, what needs many solves is done on one row of a cone, unless a prior ties the slices.
            flat = whole.sinogram.ndim == 3 and not recipe.couples
            thin = problem.with_views(None).slices(region.rows)[0] if flat else whole
            fullest = judge_of(problem, thin, tick)
            all_views = one.beam.views == whole.beam.views
            judge = fullest if all_views else judge_of(problem, thin.select(problem.views), tick)
            settled = recipe.settled(judge)
            result = slice_result(problem, settled, settled.solve(one, tick))
            halves = _halves(problem, one, settled, tick)
            repeats = _repeats(problem, judge_of(problem, whole, tick) if flat else fullest, noise, tolerance)
            taus = bias_squared = variance = np.zeros(0)
            if has_curves(recipe):
                assert isinstance(settled, Ridge)
                taus = _ladder(settled.tau if "tau" in recipe.open else settled.choose(judge).tau, settled.tau)
                quick = _repeats(problem, fullest, noise, tolerance) if flat else repeats
                curves = quick.curves(settled, taus, region.cut, tick)
                bias_squared, variance = (part / region.pixel_width**2 for part in curves)
        std, bias = map(region.finish, repeats.maps(settled, progress))
    if flat and variance.any():  # A slice of a cone averages the noise of several rows.
        variance *= np.mean(np.square(std, dtype=np.float64)) / variance[taus == settled.tau]
    extremes = float(repeats.noise.deviations.min()), float(repeats.noise.deviations.max())
    found = Uncertainty(scan.name, result, std, bias, region.reference is None, extremes, taus, bias_squared, variance)
    return replace(
        found, halves=halves, frc=halves and ring_correlation(*halves), stated={"noise": noise, "tol": tolerance}
    )


def has_curves(method: Method) -> bool:
    """Ridge solves all τ on one pass. Another method would take a solve for each, judged by a pilot like itself."""
    return isinstance(method, Ridge) and not method.sigma


def _repeats(problem: Problem, judge: Judge, noise: float | None, tolerance: float | None) -> Repeats:
    """The `judge` has all of the scan's views, which tell more about its object and its noise than the chosen ones."""
    whole = judge.slice
    rays = measured_noise(judge) if noise is None else NoiseModel(np.full_like(whole.sinogram, noise))
    shown = problem.shown if whole.sinogram.ndim == 3 else 0
    truth = _truth(problem, judge.pilot, shown)
    return Repeats(whole.select(problem.views), truth, shown, rays.select(problem.views), tolerance)


def _halves(problem: Problem, one: Slice, method: Method, tick: Tick) -> tuple[Array, Array] | None:
    def image(views: Indices) -> Array:
        weaker = method.using(tau=method.tau and method.tau * views.size / one.beam.views)  # As they weigh less.
        return slice_result(problem, weaker, weaker.solve(one.select(views), tick)).image

    even, odd = split_views(one.beam)
    return (image(even), image(odd)) if odd.size else None


def _truth(problem: Problem, pilot: Array, shown: int) -> Array:
    """The pilot fills in whatever the reference does not cover."""
    scan, region, truth = problem.known.scan, problem.region, pilot.copy()
    for place, image in enumerate(truth.reshape(-1, *truth.shape[-2:]), -shown):
        row = region.rows[0] + place * region.rows.step
        if 0 <= row < scan.rows and (true := true_slice(scan, row, region.size, region.rows.step)) is not None:
            fit_to(image, region.size)[:] = true * np.float32(region.pixel_width)
    return truth


def _ladder(automatic: float, shown: float) -> Doubles:
    rungs = np.arange(-_DECADES * _RUNGS_PER_DECADE, _DECADES * _RUNGS_PER_DECADE + 1) / _RUNGS_PER_DECADE
    return np.unique([shown, *(two_digits(automatic * 10**rung) for rung in rungs)])
