"""One slice at many settings: τ and Gaussian σ, candidate centers, or numbers of views."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.limits import MAX_COLUMNS, MAX_LIST, MAX_SIGMA, MAX_TAU, MAX_VIEWS, SWEEP_SIGMAS, SWEEP_TAUS
from ctridge.methods.solver import Solver
from ctridge.methods.table import prepare
from ctridge.progress import Progress, Tick, no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.appearance import Gauge
from ctridge.quality.automatic import Chooser
from ctridge.quality.search import two_digits
from ctridge.recipe import Recipe, check_sweep
from ctridge.result import Panel, Sweep
from ctridge.scan import Scan
from ctridge.solvers.filters import gaussian
from ctridge.solvers.ridge import ridge_sweep
from ctridge.workflows.plan import Plan, Request
from ctridge.workflows.reconstruct import split_options

_AROUND_AUTOMATIC = {"tv": 2.0, "kernel": 4.0}  # The ratio between neighbouring τ of the default list.


def sweep(
    scan: Scan,
    taus: Sequence[float] | None = None,
    sigmas: Sequence[float] | None = None,
    *,
    method: str = "ridge",
    centers: Sequence[float] | None = None,
    angles: int | Sequence[int] | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Sweep:
    """Score `method` at each of `taus` and, for ridge, the τ = 0 image blurred by each of `sigmas`, on one row.

    With `centers`, or a list for `angles`, those are compared instead, at one τ or each at its automatic one.
    With a reference, the least RMSE is best. `options` are those of `reconstruct`; the row defaults to the middle.
    """
    counts = None if angles is None or isinstance(angles, int | np.integer) else list(angles)
    check_sweep(method, taus, sigmas, centers, counts)
    taus = None if taus is None else _checked("tau", taus, MAX_TAU)
    one_tau = taus[0] if taus and (centers is not None or counts is not None) else None
    recipe, solver, request = split_options(method, tau=one_tau, sigma=None, **options)
    request = replace(request.of_one_slice(), angles=angles if counts is None else None)  # type: ignore[arg-type]
    with single_blas_thread(), progress("Solving", None) as tick:
        if counts is not None:
            check_count("The number of view counts", len(counts), MAX_LIST)
            for count in counts:
                check_count("The number of views", count, MAX_VIEWS)
            return _over_views(scan, request, sorted(set(counts)), recipe, solver, tick)
        if centers is not None:
            return _over_centers(scan, request, _checked("center", centers, MAX_COLUMNS), recipe, solver, tick)
        sigmas = (SWEEP_SIGMAS if method == "ridge" else ()) if sigmas is None else sigmas
        sigmas = _checked("sigma", sigmas, MAX_SIGMA) if len(sigmas) else []
        plan = Plan(scan, request, len(taus or SWEEP_TAUS) + len(sigmas))
        plan.check_method(method)
        return _over_weights(plan, taus, sigmas, recipe, solver, tick)


def judged(
    plan: Plan, panels: Sequence[Panel], guess: Callable[[Panel], float], estimate: str, automatic: float | None = None
) -> Sweep:
    """Mark the best of each row, by RMSE or without a reference by `guess`, and measure all at the best one's edges."""

    def error(panel: Panel) -> float:
        return guess(panel) if plan.reference is None else panel.result.rmse or 0

    rows = dict.fromkeys(panel.varied for panel in panels)
    best = [min((panel for panel in panels if panel.varied == row), key=error) for row in rows]
    gauge, marked = Gauge(best[0].result.image), []
    for panel in panels:
        noise, sharpness = gauge.measure(panel.result.image)
        marked.append(replace(panel, noise=noise, sharpness=sharpness, best=panel in best))
    winner = marked[panels.index(min(best, key=error))]
    return Sweep(plan.survey.scan.name, tuple(marked), winner, estimate, automatic, plan.reference)


def by_estimate(panel: Panel) -> float:
    return panel.estimated_error or 0


def _over_weights(
    plan: Plan, taus: list[float] | None, sigmas: list[float], recipe: Recipe, solver: Solver, tick: Tick
) -> Sweep:
    projector, sinogram = plan.only_slice("A sweep")
    chooser = Chooser(projector, sinogram, tick, plan.signed)
    automatic = chooser.settle(recipe, solver).tau or 0
    if recipe.method == "ridge":
        taus = taus or list(SWEEP_TAUS)
        needed = sorted({*taus, 0.0}) if sigmas else taus
        solved = dict(zip(needed, ridge_sweep(projector, sinogram, needed, solver, tick), strict=True))
    else:
        taus = taus or [two_digits(automatic * _AROUND_AUTOMATIC[recipe.method] ** rung) for rung in range(-2, 4)]
        solved = {tau: prepare(projector, recipe.choosing(tau=tau), solver)(sinogram, tick) for tau in taus}

    panels = []
    for tau, sigma in [*((tau, None) for tau in taus), *((0.0, sigma) for sigma in sigmas)]:
        one, image = recipe.choosing(tau=tau, sigma=sigma), solved[tau].values
        if recipe.method == "tv":  # The pilot is a TV image, so it cannot judge one.
            error = chooser.held_out(one, solver)
        else:
            error = chooser.distance(gaussian(image, sigma) if sigma else image) / plan.pixel_width
        panels.append(Panel(plan.result(solved[tau], one), "tau" if sigma is None else "sigma", error))
    if recipe.method != "tv":
        return judged(plan, panels, by_estimate, "pilot", automatic)
    return judged(
        plan, panels, lambda panel: abs(math.log((panel.result.tau or 1e-300) / automatic)), "held-out", automatic
    )


def _over_views(scan: Scan, request: Request, counts: list[int], recipe: Recipe, solver: Solver, tick: Tick) -> Sweep:
    most = Plan(scan, replace(request, angles=counts[-1]), len(counts))
    most.check_method(recipe.method)
    everything = Plan(scan, replace(request, angles=scan.views), survey=most.survey)
    judge, panels = Chooser(*everything.only_slice("A sweep"), tick, most.signed), []
    for count in counts:
        plan = Plan(scan, replace(request, angles=count), survey=most.survey)
        projector, sinogram = plan.only_slice("A sweep")
        settled = Chooser(projector, sinogram, tick, plan.signed).settle(recipe, solver)
        solution = prepare(projector, settled, solver)(sinogram, tick)
        panels.append(
            Panel(plan.result(solution, settled), "views", judge.distance(solution.values) / plan.pixel_width)
        )
    return judged(most, panels, by_estimate, "pilot")


def _over_centers(
    scan: Scan, request: Request, centers: list[float], recipe: Recipe, solver: Solver, tick: Tick
) -> Sweep:
    scan.check_column(centers[-1])
    plan = Plan(scan.stating("option", center=(centers[len(centers) // 2],) * 2), request, len(centers))
    projector, sinogram = plan.only_slice("A sweep")
    plan.check_method(recipe.method)
    try:
        automatic = round(plan.survey.center(plan.rows[0], plan.survey.find_center()), 2)
    except CtridgeError:  # That is when users most need to judge by eye.
        automatic = None
    nearest = centers[len(centers) // 2] if automatic is None else min(centers, key=lambda one: abs(one - automatic))
    grid, results = projector.geometry.size, []
    recipe = Chooser(plan.projector(nearest, grid), sinogram, tick, plan.signed).settle(recipe, solver)
    for center in centers:
        solution = prepare(plan.projector(center, grid), recipe, solver)(sinogram, tick)
        results.append(replace(plan.result(solution, recipe), center=center))

    shown = results[centers.index(nearest)] if plan.reference is None else min(results, key=lambda one: one.rmse or 0)
    known = plan.reference is not None or automatic is not None
    # A wrong center moves the edges, so each image is measured at its own.
    row = tuple(
        Panel(one, "center", None, *Gauge(one.image).measure(one.image), known and one is shown) for one in results
    )
    return Sweep(scan.name, row, row[results.index(shown)], None, automatic, plan.reference)


def _checked(name: str, values: Sequence[float], most: float) -> list[float]:
    check_count(f"The number of {name} values", len(values), MAX_LIST)
    for value in values:
        check_number(name, value, 0, most)
    return sorted({float(value) for value in values})
