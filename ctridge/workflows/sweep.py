"""One slice at many settings: τ and Gaussian σ, or candidate centers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.limits import MAX_COLUMNS, MAX_LIST, MAX_SIGMA, MAX_TAU, SWEEP_SIGMAS, SWEEP_TAUS, TOLERANCE
from ctridge.methods.ridge import Solver, ridge_sweep
from ctridge.progress import Progress, no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.appearance import Gauge
from ctridge.quality.held_out import choose_tau
from ctridge.regression.ridge import Solution
from ctridge.result import Panel, Result, Sweep
from ctridge.scan import Scan
from ctridge.workflows.plan import Plan, Request, Slice


def sweep(
    scan: Scan,
    taus: Sequence[float] | None = None,
    sigmas: Sequence[float] | None = None,
    *,
    centers: Sequence[float] | None = None,
    tol: float = TOLERANCE,
    max_iterations: int | None = None,
    projector: str = "auto",
    progress: Progress = no_progress,
    **request: Any,
) -> Sweep:
    """Score ridge at each of `taus`, and the τ = 0 image blurred by each of `sigmas`, on one row (default: the middle).

    With a reference, the least RMSE is best. Without one, the best τ is the one nearest, by ratio, to
    what held-out views choose, and σ is not judged. With `centers`, those are compared instead, at one τ.
    The other arguments are those of `reconstruct`.
    """
    solver, wanted = Solver(tol, max_iterations, projector), Request(**request)
    if wanted.slices is None:
        wanted = replace(wanted, slices="middle")
    with single_blas_thread():
        if centers is None:
            taus = _checked("tau", SWEEP_TAUS if taus is None else taus, MAX_TAU)
            sigmas = SWEEP_SIGMAS if sigmas is None else sigmas
            sigmas = _checked("sigma", sigmas, MAX_SIGMA) if len(sigmas) else []
            return _over_weights(Plan(scan, wanted, len(taus) + len(sigmas)), taus, sigmas, solver, progress)
        if (sigmas is not None and len(sigmas)) or (taus is not None and len(taus) != 1):
            raise CtridgeError("A sweep over centers takes one tau, or none for auto, and no sigma.")
        centers = _checked("center", centers, MAX_COLUMNS)
        scan.check_column(centers[-1])
        plan = Plan(scan.stating("option", center=(centers[len(centers) // 2],) * 2), wanted, len(centers))
        return _over_centers(
            plan, centers, None if taus is None else _checked("tau", taus, MAX_TAU)[0], solver, progress
        )


def _over_weights(plan: Plan, taus: list[float], sigmas: list[float], solver: Solver, progress: Progress) -> Sweep:
    piece = _only_slice(plan)
    projector, sinogram = plan.projector(piece.center, piece.grid), piece.sinogram
    with progress("Held-out views", solver.limit(1)) as tick:
        automatic, errors = choose_tau(projector, sinogram, solver, tick, taus)
    needed = sorted({*taus, 0.0}) if sigmas else taus
    limits = [solver.limit(tau) for tau in needed]
    with progress("Solving", sum(limits) if solver.form == "matrix" else max(limits)) as tick:
        solved = dict(zip(needed, ridge_sweep(projector, sinogram, needed, solver, tick), strict=True))
    ridges = [_result(plan, solved[tau], tau) for tau in taus]
    blurs = [_result(plan, solved[0], 0.0, sigma) for sigma in sigmas]

    if plan.reference is None:
        best = [min(reversed(ridges), key=lambda one: abs(math.log(one.tau / automatic)) if one.tau else math.inf)]
    else:
        best = [min(row, key=_rmse) for row in (ridges, blurs) if row]
    gauge = Gauge(best[0].image)
    ridge_row = tuple(Panel(one, "tau", errors[one.tau], *gauge.measure(one.image), one in best) for one in ridges)
    blur_row = tuple(Panel(one, "sigma", None, *gauge.measure(one.image), one in best) for one in blurs)
    winner = min((one for one in ridge_row + blur_row if one.best), key=lambda one: _rmse(one.result))
    return Sweep(plan.survey.scan.name, ridge_row, blur_row, winner, automatic, plan.reference)


def _over_centers(plan: Plan, centers: list[float], tau: float | None, solver: Solver, progress: Progress) -> Sweep:
    piece, results = _only_slice(plan), []
    try:
        automatic = round(plan.survey.center(plan.rows[0], plan.survey.find_center()), 2)
    except CtridgeError:  # That is when users most need to judge by eye.
        automatic = None
    nearest = centers[len(centers) // 2] if automatic is None else min(centers, key=lambda one: abs(one - automatic))
    if tau is None:
        with progress("Choosing tau", solver.limit(1)) as tick:
            tau, _ = choose_tau(plan.projector(nearest, piece.grid), piece.sinogram, solver, tick)
    with progress("Solving", len(centers) * solver.limit(tau)) as tick:
        for center in centers:
            [solution] = ridge_sweep(plan.projector(center, piece.grid), piece.sinogram, [tau], solver, tick)
            results.append(replace(_result(plan, solution, tau), center=center))

    shown = results[centers.index(nearest)] if plan.reference is None else min(results, key=_rmse)
    judged = plan.reference is not None or automatic is not None
    # A wrong center moves the edges, so each image is measured at its own.
    row = tuple(
        Panel(one, "center", None, *Gauge(one.image).measure(one.image), judged and one is shown) for one in results
    )
    return Sweep(plan.survey.scan.name, row, (), row[results.index(shown)], automatic, plan.reference)


def _checked(name: str, values: Sequence[float], most: float) -> list[float]:
    check_count(f"The number of {name} values", len(values), MAX_LIST)
    for value in values:
        check_number(name, value, 0, most)
    return sorted({float(value) for value in values})


def _only_slice(plan: Plan) -> Slice:
    plan.check_one_slice("A sweep")
    [piece] = plan.slices()
    return piece


def _result(plan: Plan, solution: Solution, tau: float, sigma: float | None = None) -> Result:
    image = plan.finish(solution.values, sigma)
    return plan.result(
        image, "ridge" if sigma is None else "gaussian", tau, sigma, solution.iterations, solution.converged
    )


def _rmse(result: Result) -> float:
    return result.rmse or 0
