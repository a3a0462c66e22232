"""Ridge reconstruction: minimise ‖Xβ − y‖² + τ‖β‖²."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import LinearOperator

from ctridge.errors import check_choice, check_count, check_number
from ctridge.geometry import Array, Beam
from ctridge.limits import FORMS, MAX_ITERATIONS, STEPS_WITH_RIDGE, STEPS_WITHOUT_RIDGE, TOLERANCE
from ctridge.progress import Tick
from ctridge.projection.matrix import matrix_entries
from ctridge.projection.projector import Projector
from ctridge.regression.ridge import Solution, augment, ridge_path, solve_augmented

# A stored matrix is slower per step, but needs no numba. Up to these sizes it finishes first.
_STORED_ENTRIES = 8_000_000
_STORED_ENTRIES_TIMES_STEPS = 250_000_000


@dataclass(frozen=True)
class Solver:
    """When LSQR stops, and whether X is stored."""

    tol: float = TOLERANCE
    max_iterations: int | None = None
    form: str = "auto"

    def __post_init__(self) -> None:
        check_number("tol", self.tol, 0, 1)
        check_choice("projector", self.form, FORMS)
        if self.max_iterations is not None:
            check_count("max_iterations", self.max_iterations, MAX_ITERATIONS)

    def limit(self, tau: float) -> int:
        return self.max_iterations or (STEPS_WITH_RIDGE if tau > 0 else STEPS_WITHOUT_RIDGE)

    def for_one_solve(self, geometry: Beam, tau: float) -> "Solver":
        """Turn "auto" into "matrix" if the whole job is this solve, and it is small. Else "auto" is matrix-free."""
        # LSQR's steps grow as the root of the condition number, and X's largest eigenvalue is views × size.
        steps = min(3 * math.sqrt(geometry.views * geometry.size / tau) if tau else math.inf, self.limit(tau))
        entries = matrix_entries(geometry)
        small = entries <= _STORED_ENTRIES and entries * steps <= _STORED_ENTRIES_TIMES_STEPS
        return replace(self, form="matrix") if self.form == "auto" and small else self

    def system(self, projector: Projector, tau: float = 0) -> LinearOperator:
        """X above √tau·I."""
        if self.form != "matrix":
            return augment(projector.operator(), tau)
        matrix = projector.matrix(tau)
        return LinearOperator(matrix.shape, matvec=matrix.dot, rmatvec=matrix.T.dot, dtype=np.float32)


def ridge(projector: Projector, tau: float, solver: Solver) -> Callable[[Array, Tick], Solution]:
    """A function from sinogram to image, by SciPy's LSQR on the τ-augmented system."""
    system = solver.system(projector, tau)

    def solve(sinogram: Array, tick: Tick) -> Solution:
        return _as_image(solve_augmented(system, sinogram.ravel(), solver.tol, solver.limit(tau), tick), projector)

    return solve


def ridge_sweep(
    projector: Projector, sinogram: Array, taus: Sequence[float], solver: Solver, tick: Tick
) -> list[Solution]:
    """An image for each τ: all from one shared pass or, with a stored matrix, from one LSQR call each."""
    if solver.form == "matrix":
        return [ridge(projector, tau, solver)(sinogram, tick) for tau in taus]
    limits = [solver.limit(tau) for tau in taus]
    found = dict(ridge_path(projector.operator(), sinogram.ravel(), taus, solver.tol, limits, tick))
    return [_as_image(found[index], projector) for index in range(len(taus))]


def _as_image(solution: Solution, projector: Projector) -> Solution:
    return replace(solution, values=solution.values.reshape(projector.geometry.image_shape))
