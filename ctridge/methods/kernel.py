"""Kernel ridge: R(β) = βᵀC⁻¹β, where C says how alike nearby pixels are."""

import math
from typing import TYPE_CHECKING, Any, Self

from ctridge.errors import CtridgeError
from ctridge.methods.penalised import tolerance
from ctridge.methods.weighted import Weighted
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.geometry import Beam
    from ctridge.projection.projector import Projector
    from ctridge.quality.judge import Judge
    from ctridge.solvers.kernel import KernelRidge
    from ctridge.solvers.slice import Solve

# Each kernel's own defaults. The identity is to equal ridge, so it stops later.
_KERNELS: dict[str, dict[str, Any]] = {
    "matern": {"length_scale": 4.0},
    "gaussian": {"length_scale": 1.5},
    "identity": {"tol": 1e-4, "weights": "none"},
}
_BYTES_PER_PADDED = 20


class Kernel(Weighted):
    name, title = "kernel", "Kernel ridge"
    solving, choosing, sweep_ratio = (9, 18), (20, 22), 4.0

    tol = tolerance(2e-3)
    kernel = Option("The prior.", choices=tuple(_KERNELS), default="matern")
    length_scale = Option("How far pixels are alike. Default: 4, or 1.5 if gaussian.", "PX", (0.01, 1000))

    @classmethod
    def defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        usual = super().defaults(given)
        own = _KERNELS[kernel := (usual | given)["kernel"]]
        if "length_scale" in given and "length_scale" not in own:
            raise CtridgeError(f"--length-scale does not apply to --kernel {kernel}.")
        return usual | own

    @property
    def weighs(self) -> bool:
        return super().weighs and self.kernel != "identity"

    def prepare(self, projector: Projector) -> Solve:
        solver = self._solver(projector)
        return lambda one, tick: solver.solve(self.posed(one), self.tau, self.tol, self.limit, tick)[0]

    def _solver(self, projector: Projector) -> KernelRidge:
        from ctridge.solvers.kernel import KernelRidge

        return KernelRidge(projector, self.kernel, self.length_scale, across=not self.per_slice)

    def margin(self, beam: Beam) -> int:
        return 8 + round(beam.size / 10 + 2 * (self.length_scale or beam.size / 10))

    def extra_bytes(self, beam: Beam) -> tuple[int, int, int]:
        """A slab's FFTs are padded to many times its thickness."""
        lag = math.ceil(12 * (self.length_scale or 0))
        padded = math.prod(size + min(size, lag) for size in beam.image_shape) * (len(beam.image_shape) > 2)
        return 0, _BYTES_PER_PADDED * padded, _BYTES_PER_PADDED * padded

    def choose(self, judge: Judge) -> Self:
        from ctridge.quality.search import least_at

        solver, alpha = self._solver(judge.slice.projector), None
        posed = self.posed(judge.slice)

        def error(tau: float) -> float:
            nonlocal alpha
            solution, alpha = solver.solve(posed, tau, 5e-3, 60, judge.tick, alpha)
            return judge.distance(solution.values)

        views = judge.slice.beam.views
        return self.using(tau=least_at(error, views, 2.5, 1e-3 * views, 1e7 * views))
