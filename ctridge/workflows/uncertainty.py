"""Noise and bias maps of a ridge image, and bias and variance against τ."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from ctridge.arrays import Array, Doubles
from ctridge.calibration.grid import fit_to
from ctridge.errors import check_number
from ctridge.limits import MAX_NOISE
from ctridge.methods.solver import Solver
from ctridge.progress import Progress, Tick, no_progress, no_tick
from ctridge.projection.projector import Projector
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.automatic import Chooser
from ctridge.quality.ray_noise import ray_deviations, within_photon_counting
from ctridge.quality.search import two_digits
from ctridge.recipe import Recipe
from ctridge.regression.bias_variance import ridge_bias, ridge_variance
from ctridge.result import Uncertainty
from ctridge.scan import Scan
from ctridge.solvers.ridge import ridge, ridge_samples, sampled_pixels
from ctridge.workflows.plan import Plan, Request
from ctridge.workflows.reconstruct import split_options

# Probes times pixels, and the fewest and the most probes.
_MAP_PROBES, _CURVE_PROBES = (2_000_000, 8, 200), (40_000, 1, 50)
_POOLED_PROBES = 200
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
    recipe, solver, request = split_options("ridge", tau=tau, sigma=None, **options)
    if noise is not None:
        check_number("noise", noise, 0, MAX_NOISE)
    with single_blas_thread():
        plan = Plan(scan, request.of_one_slice(), copies=3)
        projector, sinogram = plan.only_slice("uncertainty")
        with progress("Solving", None) as tick:
            chooser = Chooser(projector, sinogram, tick, plan.signed)
            automatic = chooser.settle(Recipe.of("ridge"), solver)
            recipe = automatic if recipe.open else recipe
            assert automatic.tau is not None and recipe.tau is not None
            solve = ridge(projector, recipe.tau, solver)
            result = plan.result(solve(sinogram, tick), recipe)
            truth = _truth(plan, chooser)
            exact = projector.forward(truth)
            bias = ridge_bias(lambda rays: solve(rays, tick).values, exact, truth)
            deviations = (
                _deviations(plan, request, chooser.knows_noise) if noise is None else np.full_like(sinogram, noise)
            )
            taus = _ladder(automatic.tau, recipe.tau)
            rough = replace(solver, tol=solver.tol or _PROBE_TOLERANCE)
            curves = _curves(projector, plan.size, taus, truth, exact, deviations, solver, rough, tick)
        std = _std(projector, recipe.tau, deviations, rough, progress)
    bias_squared, variance = (curve / plan.pixel_width**2 for curve in curves)
    extremes = float(deviations.min()), float(deviations.max())
    return Uncertainty(
        scan.name,
        result,
        plan.finish(std),
        plan.finish(bias),
        plan.reference is None,
        extremes,
        taus,
        bias_squared,
        variance,
    )


def _truth(plan: Plan, chooser: Chooser) -> Array:
    """On the grid, and per binned pixel. The pilot fills in whatever the reference does not cover."""
    truth = chooser.pilot.copy()
    if plan.reference is not None:
        fit_to(truth, plan.size)[:] = plan.reference * np.float32(plan.pixel_width)
    return truth


def _deviations(plan: Plan, request: Request, credible: bool) -> Array:
    """All of the scan's views tell more about the noise than the chosen ones do."""
    scan = plan.survey.scan
    everything = Plan(scan, replace(request.of_one_slice(), angles=scan.views), survey=plan.survey)
    sinogram = everything.only_slice("uncertainty")[1]
    deviations = ray_deviations(sinogram)
    return (deviations if credible else within_photon_counting(deviations, sinogram))[plan.views]


def _ladder(automatic: float, shown: float) -> Doubles:
    rungs = np.arange(-_DECADES * _RUNGS_PER_DECADE, _DECADES * _RUNGS_PER_DECADE + 1) / _RUNGS_PER_DECADE
    return np.unique([shown, *(two_digits(automatic * 10**rung) for rung in rungs)])


def _probe_count(size: int, budget: int, fewest: int, most: int) -> int:
    return min(max(math.ceil(budget / size**2), fewest), most)


def _std(projector: Projector, tau: float, deviations: Array, solver: Solver, progress: Progress) -> Array:
    """A large image gets few probes, and makes up for them by pooling neighbours, whose variances are alike."""
    solve, probes = ridge(projector, tau, solver), _probe_count(projector.geometry.size, *_MAP_PROBES)
    with progress("Noise probes", probes) as tick:

        def estimator(rays: Array) -> Array:
            tick()
            return solve(rays, no_tick).values

        variance = ridge_variance(estimator, deviations, probes)
    if probes < _POOLED_PROBES:  # A Gaussian of width σ pools 4πσ² pixels; twice that allows for their correlation.
        variance = gaussian_filter(variance, np.sqrt(_POOLED_PROBES / probes / (2 * np.pi)))
    return np.asarray(np.sqrt(variance), np.float32)


def _curves(
    projector: Projector,
    size: int,
    taus: Doubles,
    truth: Array,
    exact: Array,
    deviations: Array,
    solver: Solver,
    rough: Solver,
    tick: Tick,
) -> tuple[Doubles, Doubles]:
    """Mean squared bias and mean variance over the middle `size` × `size` pixels, at each τ."""
    pixels = sampled_pixels(np.pad(np.ones((size, size), bool), (len(truth) - size) // 2))

    def estimates(rays: Array, how: Solver) -> Array:
        fits = dict(ridge_samples(projector, rays, taus.tolist(), pixels, how, tick))
        return np.stack([fits[index] for index in range(taus.size)])

    bias = ridge_bias(lambda rays: estimates(rays, solver), exact, truth.ravel()[pixels])
    variance = ridge_variance(lambda rays: estimates(rays, rough), deviations, _probe_count(size, *_CURVE_PROBES))
    return np.square(bias, dtype=np.float64).mean(axis=1), variance.mean(axis=1)
