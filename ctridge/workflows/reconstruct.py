"""One image, or one volume, from a scan."""

import logging
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import numpy as np

from ctridge.arrays import Array
from ctridge.errors import check_count
from ctridge.limits import MAX_THREADS
from ctridge.machine import usable_threads
from ctridge.methods.solver import Solver
from ctridge.methods.table import prepare
from ctridge.outputs.destination import writing
from ctridge.progress import Progress, no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.metrics import pooled_scores
from ctridge.recipe import SETTINGS, SOLVER_OPTIONS, Recipe
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.solvers.ridge import for_one_solve
from ctridge.volume.budget import Budget
from ctridge.volume.chunks import Job, cut, run_here, stage
from ctridge.volume.unfinished import journal_type
from ctridge.workflows.plan import Plan, Request, report_repairs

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

    `method` is "ridge", "kernel", "tv", "fbp" or "omp".
    `tau` and `sigma` may be "auto". `tau` defaults to that or, for
    ridge with a `sigma`, to 0. `options` are the command line's of the same names; docs/python.md lists them.
    """
    recipe, solver, request = split_options(method, tau=tau, sigma=sigma, **options)
    with single_blas_thread():
        plan = Plan(scan, request)
        solver = fitting(solver, plan, recipe)
        if len(plan.rows) == 1:
            return one_slice(plan, recipe, solver, progress)
        return _volume(plan, recipe, solver, request.threads or usable_threads(), progress)


def split_options(method: str, **options: Any) -> tuple[Recipe, Solver, Request]:
    """Check a command's options, and sort them by what they are for."""
    recipe = Recipe.of(method, **{name: options.pop(name, None) for name in SETTINGS})
    solver = Solver.of(method, *(options.pop(name, None) for name in SOLVER_OPTIONS))
    if options.get("threads") is not None:
        check_count("The number of threads", options["threads"], MAX_THREADS)
    return recipe, solver, Request(**options)


def fitting(solver: Solver, plan: Plan, recipe: Recipe) -> Solver:
    """Store X if the whole scan is one small ridge solve. A row of a stack is solved as its neighbours are."""
    alone = plan.survey.scan.rows == 1 and recipe.method == "ridge" and not recipe.open
    return for_one_solve(solver, plan.geometry, recipe.tau or 0) if alone else solver


def settled(plan: Plan, recipe: Recipe, solver: Solver, progress: Progress) -> Recipe:
    """Choose the settings that are open, on the same slice whichever rows are asked for, and say so."""
    plan.check_method(recipe.method)
    if not recipe.open:
        return recipe
    from ctridge.quality.automatic import Chooser  # Imports numba, which a small ridge solve does without.

    with progress(f"Choosing {' and '.join(sorted(recipe.open))}", None) as tick:
        chosen = Chooser(*plan.typical(), tick, plan.signed).settle(recipe, solver)
    for name in sorted(recipe.open, reverse=True):
        judge = "held-out views" if (recipe.method, name) == ("tv", "tau") else "the distance to a quick TV image"
        _log.info("Chose %s = %g by %s.", name, getattr(chosen, name), judge)
    return chosen


def one_slice(plan: Plan, recipe: Recipe, solver: Solver, progress: Progress) -> Result:
    recipe = settled(plan, recipe, solver, progress)
    projector, sinogram = plan.only_slice("This")
    with progress("Solving", None) as tick:
        return plan.result(prepare(projector, recipe, solver)(sinogram, tick), recipe)


def summary(plan: Plan, recipe: Recipe, image: Array, journal: np.ndarray) -> Result:
    """Of a volume whose slices have these records."""
    report_repairs(int(journal["repaired"].sum()))
    scores = pooled_scores(journal["rmse"], journal["ssim"], plan.reference)
    return plan.describe(image, recipe, int(journal["iterations"].max()), bool(journal["converged"].all()), scores)


def _volume(plan: Plan, recipe: Recipe, solver: Solver, threads: int, progress: Progress) -> Result:
    budget, count = Budget.of(plan, recipe, solver, threads, None), len(plan.rows)
    recipe, chunks = settled(plan, recipe, solver, progress), cut(range(count), budget.slices)
    volume, journal = np.empty((count, plan.size, plan.size), np.float32), np.empty(count, journal_type(plan.size))
    with writing(Path(gettempdir())), TemporaryDirectory(prefix="ctridge-") as folder:
        stage(plan, chunks, max(0, budget.spare - volume.nbytes), Path(folder), progress)
        finished = run_here(Job(plan, recipe, solver, max(1, threads // budget.solvers)), chunks, budget.solvers)
        with closing(finished), progress("Slices", count) as tick:
            for first, images, records in finished:
                volume[first : first + len(images)], journal[first : first + len(images)] = images, records
                for _ in records:
                    tick()
    return summary(plan, recipe, volume, journal)
