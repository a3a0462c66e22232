"""One slice by every general-purpose method, each at its automatic setting."""

import time
from typing import Any

from ctridge.methods.solver import Solver
from ctridge.methods.table import prepare
from ctridge.progress import Progress, no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.automatic import Chooser
from ctridge.recipe import Recipe
from ctridge.result import Panel, Sweep
from ctridge.scan import Scan
from ctridge.workflows.plan import Plan, Request
from ctridge.workflows.sweep import by_estimate, judged

_RECIPES = (
    Recipe.of("fbp", cutoff="auto"),
    Recipe.of("ridge"),
    Recipe.of("ridge", sigma="auto"),
    Recipe.of("kernel"),
    Recipe.of("tv"),
)


def compare(scan: Scan, *, progress: Progress = no_progress, **request: Any) -> Sweep:
    """FBP, ridge, a Gaussian filter of the τ = 0 image, kernel ridge and TV, on one row (default: the middle).

    The least RMSE wins or, without a reference, the least error on held-out views: the pilot would favour TV.
    `request` takes `angles`, `slices`, `size`, `bin`, `remove_rings`, `ring_width` and `threads`.
    """
    with single_blas_thread(), progress("Comparing", None) as tick:
        plan, solver, panels = Plan(scan, Request(**request).of_one_slice(), len(_RECIPES)), Solver(), []
        projector, sinogram = plan.only_slice("A comparison")
        chooser = Chooser(projector, sinogram, tick, plan.signed)
        for recipe in _RECIPES:
            if "sigma" not in recipe.open:
                recipe = chooser.settle(recipe, solver)
            started = time.perf_counter()
            solution = prepare(projector, recipe, solver)(sinogram, tick)
            seconds = time.perf_counter() - started
            recipe = chooser.settle(recipe, solver, solution.values)
            panels.append(
                Panel(plan.result(solution, recipe), "method", chooser.held_out(recipe, solver), seconds=seconds)
            )
        return judged(plan, panels, by_estimate, "held-out")
