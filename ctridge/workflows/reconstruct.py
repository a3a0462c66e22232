"""One image, or one volume, from a scan."""

import logging
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ctridge.errors import check_choice, check_number
from ctridge.geometry import Array
from ctridge.limits import MAX_SIGMA, MAX_TAU, METHODS, TOLERANCE
from ctridge.methods.ridge import Solver, ridge
from ctridge.progress import Progress, Tick, no_progress, no_tick
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.held_out import choose_tau
from ctridge.regression.ridge import Solution
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.workflows.plan import Plan, Request

_log = logging.getLogger(__name__)


def reconstruct(
    scan: Scan,
    method: str = "ridge",
    tau: float | str | None = None,
    sigma: float | None = None,
    *,
    tol: float = TOLERANCE,
    max_iterations: int | None = None,
    projector: str = "auto",
    progress: Progress = no_progress,
    **request: Any,
) -> Result:
    """Minimise ‖Xβ − y‖² + tau·‖β‖² for each slice, then blur by `sigma` pixels if that is given.

    `tau` defaults to "auto", which chooses it by held-out views, or to 0 if `sigma` is given. The other
    arguments are the command line's options of the same names; `request` takes `angles`, `slices`,
    `size`, `bin`, `remove_rings`, `ring_width` and `threads`.
    """
    check_choice("method", method, METHODS)
    if tau is None:
        tau = "auto" if sigma is None else 0.0
    if tau != "auto":
        check_number("tau", tau, 0, MAX_TAU)
    if sigma is not None:
        check_number("sigma", sigma, 0, MAX_SIGMA)
    solver = Solver(tol, max_iterations, projector)
    with single_blas_thread():
        plan = Plan(scan, Request(**request))
        if tau == "auto":
            with progress("Choosing tau", solver.limit(1)) as tick:
                tau, _ = choose_tau(*plan.typical(), solver, tick)
            _log.info("Chose tau = %g by held-out views.", tau)
        elif scan.rows == 1:
            solver = solver.for_one_solve(plan.geometry, float(tau))
        return solve_rows(plan, method, float(tau), sigma, solver, progress)


def solve_rows(
    plan: Plan, method: str, tau: float, sigma: float | None, solver: Solver, progress: Progress = no_progress
) -> Result:
    """Every slice of `plan`, at a known τ."""

    @lru_cache(maxsize=1)  # Rows share a system unless the axis is tilted, or the object widens.
    def solver_at(center: float, grid: int) -> Callable[[Array, Tick], Solution]:
        return ridge(plan.projector(center, grid), tau, solver)

    single = len(plan.rows) == 1
    volume = np.empty((len(plan.rows), plan.size, plan.size), np.float32)
    iterations, converged = 0, True
    with progress("Solving", solver.limit(tau)) if single else progress("Slices", len(plan.rows)) as tick:
        for index, one in enumerate(plan.slices()):
            solution = solver_at(one.center, one.grid)(one.sinogram, tick if single else no_tick)
            volume[index] = plan.finish(solution.values, sigma)
            iterations, converged = max(iterations, solution.iterations), converged and solution.converged
            if not single:
                tick()
    return plan.result(volume[0] if single else volume, method, tau, sigma, iterations, converged)
