"""One slice at many τ, and its τ = 0 image at many Gaussian σ."""

import math
from collections.abc import Sequence

from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.limits import MAX_LIST, MAX_SIGMA, MAX_TAU, SWEEP_SIGMAS, SWEEP_TAUS, TOLERANCE
from ctridge.methods.filters import gaussian
from ctridge.methods.ridge import Solver, ridge_sweep
from ctridge.progress import Progress, no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.appearance import Gauge
from ctridge.quality.held_out import choose_tau
from ctridge.result import Panel, Result, Sweep
from ctridge.scan import Scan
from ctridge.workflows.plan import Plan, Slices, make_plan


def sweep(
    scan: Scan,
    taus: Sequence[float] = SWEEP_TAUS,
    sigmas: Sequence[float] = SWEEP_SIGMAS,
    *,
    angles: int | None = None,
    slices: Slices = None,
    size: int | None = None,
    tol: float = TOLERANCE,
    max_iterations: int | None = None,
    projector: str = "auto",
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Sweep:
    """Score ridge at each of `taus`, and the τ = 0 image blurred by each of `sigmas`, on one row (default: the middle).

    With a reference, the least RMSE is best. Without one, the best τ is the one nearest, by ratio, to
    what held-out views choose, and σ is not judged.
    """
    taus, sigmas = _checked("tau", taus, MAX_TAU), _checked("sigma", sigmas, MAX_SIGMA) if len(sigmas) else []
    solver = Solver(tol, max_iterations, projector)
    with single_blas_thread():
        plan = make_plan(scan, angles, "middle" if slices is None else slices, size, threads, len(taus) + len(sigmas))
        if len(plan.rows) > 1:
            raise CtridgeError(f"A sweep shows one slice, but --slices asks for {len(plan.rows)}.")
        [(row, sinogram)] = plan.sinograms()
        operator = plan.projector(plan.survey.center(row))
        with progress("Held-out views", solver.limit(1)) as tick:
            automatic, errors = choose_tau(operator, sinogram, solver, tick, taus)
        needed = sorted({*taus, 0.0}) if sigmas else taus
        limits = [solver.limit(tau) for tau in needed]
        with progress("Solving", sum(limits) if solver.form == "matrix" else max(limits)) as tick:
            solved = dict(zip(needed, ridge_sweep(operator, sinogram, needed, solver, tick), strict=True))

    def result(method: str, tau: float, sigma: float | None) -> Result:
        solution = solved[tau]
        image = plan.finish(gaussian(solution.values, sigma) if sigma else solution.values)
        return plan.result(image, method, tau, sigma, solution.iterations, solution.converged)

    ridges, blurs = [result("ridge", tau, None) for tau in taus], [result("gaussian", 0.0, sigma) for sigma in sigmas]
    return _judge(plan, ridges, blurs, automatic, errors)


def _checked(name: str, values: Sequence[float], most: float) -> list[float]:
    check_count(f"The number of {name} values", len(values), MAX_LIST)
    for value in values:
        check_number(name, value, 0, most)
    return sorted({float(value) for value in values})


def _judge(
    plan: Plan, ridges: list[Result], blurs: list[Result], automatic: float, errors: dict[float, float]
) -> Sweep:
    if plan.reference is None:
        best = [min(reversed(ridges), key=lambda one: abs(math.log(one.tau / automatic)) if one.tau else math.inf)]
    else:
        best = [min(row, key=lambda result: result.rmse or 0) for row in (ridges, blurs) if row]
    gauge = Gauge(best[0].image)

    def panel(result: Result, error: float | None) -> Panel:
        return Panel(result, error, *gauge.measure(result.image), best=result in best)

    ridge_row = tuple(panel(result, errors[result.tau]) for result in ridges)
    blur_row = tuple(panel(result, None) for result in blurs)
    winner = min((one for one in ridge_row + blur_row if one.best), key=lambda one: one.result.rmse or 0)
    return Sweep(plan.survey.scan.name, ridge_row, blur_row, winner, automatic, plan.reference)
