"""What every method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

from ctridge.arrays import Array
from ctridge.errors import check_choice, check_count, check_number
from ctridge.limits import FORMS, MAX_ITERATIONS, STEPS_WITH_PENALTY, STEPS_WITHOUT_PENALTY, TOLERANCES
from ctridge.progress import Tick
from ctridge.recipe import check_applies
from ctridge.regression.solution import Solution

Solve = Callable[[Array, Tick], Solution]
"""From a sinogram to its image. Threads may share one."""


@dataclass(frozen=True)
class Solver:
    """When a method stops, and whether ridge stores X."""

    tol: float | None = None
    max_iterations: int | None = None
    form: str = "auto"

    @staticmethod
    def of(method: str, tol: float | None, max_iterations: int | None, projector: str | None) -> "Solver":
        """Check what the user gave."""
        given = {"tol": tol, "max_iterations": max_iterations, "projector": projector}
        check_applies(method, [name for name, value in given.items() if value is not None])
        check_number("tol", tol or 0, 0, 1)
        check_choice("projector", projector or "auto", FORMS)
        if max_iterations is not None:
            check_count("max_iterations", max_iterations, MAX_ITERATIONS)
        return Solver(tol, max_iterations, projector or "auto")

    def tolerance(self, method: str) -> float:
        return TOLERANCES[method] if self.tol is None else self.tol

    def limit(self, tau: float | None) -> int:
        return self.max_iterations or (STEPS_WITHOUT_PENALTY if tau == 0 else STEPS_WITH_PENALTY)
