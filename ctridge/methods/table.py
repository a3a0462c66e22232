"""From a method's name to its solve. `limits.METHODS` has the options that each takes."""

from collections.abc import Callable

from ctridge.methods.solver import Solve, Solver
from ctridge.projection.projector import Projector
from ctridge.recipe import Recipe
from ctridge.regression.solution import Solution
from ctridge.solvers.omp import omp
from ctridge.solvers.ridge import ridge


def _ridge(projector: Projector, solver: Solver, tau: float) -> Solve:
    return ridge(projector, tau, solver)


def _kernel(projector: Projector, solver: Solver, tau: float, kernel: str, length_scale: float | None = None) -> Solve:
    from ctridge.solvers.kernel import KernelRidge

    method, tol = KernelRidge(projector, kernel, length_scale), solver.tolerance("kernel" if length_scale else kernel)
    return lambda sinogram, tick: method.solve(sinogram, tau, tol, solver.limit(tau), tick)[0]


def _tv(projector: Projector, solver: Solver, tau: float) -> Solve:
    from ctridge.solvers.tv import Descent, TotalVariation

    method, tol = TotalVariation(projector), solver.tolerance("tv")
    return lambda sinogram, tick: Descent(method, sinogram).run(tau, tol, solver.limit(tau), tick)


def _fbp(projector: Projector, solver: Solver, filter: str, cutoff: float) -> Solve:
    from ctridge.solvers.fbp import FilteredBackProjection

    method = FilteredBackProjection(projector)
    return lambda sinogram, tick: Solution(method(sinogram, filter, cutoff), 0, True)


_TABLE: dict[str, Callable[..., Solve]] = {"ridge": _ridge, "kernel": _kernel, "tv": _tv, "fbp": _fbp, "omp": omp}


def prepare(projector: Projector, recipe: Recipe, solver: Solver) -> Solve:
    """Do what all sinograms of this geometry share. The Gaussian filter is left to the caller."""
    settings = {name: value for name, value in recipe.settings().items() if name != "sigma"}
    return _TABLE[recipe.method](projector, solver, **settings)
