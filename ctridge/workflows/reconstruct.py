"""One image, or one volume, from a scan."""

import logging
from functools import lru_cache
from typing import Any

import numpy as np

from ctridge.geometry import Array
from ctridge.methods.ridge import for_one_solve
from ctridge.methods.solver import Solve, Solver
from ctridge.methods.table import prepare
from ctridge.progress import Progress, no_progress, no_tick
from ctridge.projection.projector import Projector
from ctridge.projection.threads import single_blas_thread
from ctridge.recipe import SETTINGS, SOLVER_OPTIONS, Recipe
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.workflows.plan import Plan, Request

_log = logging.getLogger(__name__)


def reconstruct(
    scan: Scan,
    method: str = "ridge",
    tau: float | str | None = None,
    sigma: float | str | None = None,
    *,
    progress: Progress = no_progress,
    **options: Any,
) -> Result:
    """Minimise ‖Xβ − y‖² + tau·R(β) for each slice, or back-project it, then blur by `sigma` pixels if that is given.

    `method` is "ridge", "kernel", "tv" or "fbp". `tau` and `sigma` may be "auto". `tau` defaults to that or, for
    ridge with a `sigma`, to 0. `options` are the command line's of the same names; docs/python.md lists them.
    """
    recipe, solver, request = split_options(method, tau=tau, sigma=sigma, **options)
    with single_blas_thread():
        plan = Plan(scan, request)
        if recipe.open:
            recipe = settle(recipe, solver, *plan.typical(), progress)
        elif scan.rows == 1 and recipe.method == "ridge":
            solver = for_one_solve(solver, plan.geometry, recipe.tau or 0)
        return _solve_rows(plan, recipe, solver, progress)


def split_options(method: str, **options: Any) -> tuple[Recipe, Solver, Request]:
    """Check a command's options, and sort them by what they are for."""
    recipe = Recipe.of(method, **{name: options.pop(name, None) for name in SETTINGS})
    solver = Solver.of(method, *(options.pop(name, None) for name in SOLVER_OPTIONS))
    return recipe, solver, Request(**options)


def settle(recipe: Recipe, solver: Solver, projector: Projector, sinogram: Array, progress: Progress) -> Recipe:
    """Choose the settings that are open, and say so."""
    if not recipe.open:
        return recipe
    from ctridge.quality.automatic import Chooser  # Imports numba, which a small ridge solve does without.

    with progress(f"Choosing {' and '.join(sorted(recipe.open))}", None) as tick:
        settled = Chooser(projector, sinogram, tick).settle(recipe, solver)
    for name in sorted(recipe.open, reverse=True):
        judge = "held-out views" if (recipe.method, name) == ("tv", "tau") else "the distance to a quick TV image"
        _log.info("Chose %s = %g by %s.", name, getattr(settled, name), judge)
    return settled


def _solve_rows(plan: Plan, recipe: Recipe, solver: Solver, progress: Progress) -> Result:
    @lru_cache(maxsize=1)  # Rows share a system unless the axis is tilted, or the object widens.
    def solver_at(center: float, grid: int) -> Solve:
        return prepare(plan.projector(center, grid), recipe, solver)

    single = len(plan.rows) == 1
    volume = np.empty((len(plan.rows), plan.size, plan.size), np.float32)
    iterations, converged = 0, True
    with progress("Solving", solver.limit(recipe.tau)) if single else progress("Slices", len(plan.rows)) as tick:
        for index, one in enumerate(plan.slices()):
            solution = solver_at(one.center, one.grid)(one.sinogram, tick if single else no_tick)
            volume[index] = plan.finish(solution.values, recipe.sigma)
            iterations, converged = max(iterations, solution.iterations), converged and solution.converged
            if not single:
                tick()
    return plan.describe(volume[0] if single else volume, recipe, iterations, converged)
