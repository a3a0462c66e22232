"""What the methods that minimise ‖Xβ − y‖² + τ·R(β) share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from ctridge.limits import MAX_ITERATIONS, MAX_TAU
from ctridge.methods.method import Method
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.progress import Tick
    from ctridge.regression.solution import Solution
    from ctridge.solvers.slice import Slice

_STEPS, _STEPS_WITHOUT_PENALTY = 1000, 200  # τ = 0 does not converge to anything useful on noisy data.


def tolerance(default: float) -> Option:
    return Option("Stopping tolerance.", "TOL", (0, 1.0), default=default, reported=False)


class Penalised(Method):
    tau = Option("Weight of the penalty.", "T", (0, MAX_TAU), default="auto", auto=True)
    tol = tolerance(1e-3)
    max_iterations = Option(
        f"Step limit. Default: {_STEPS}, or {_STEPS_WITHOUT_PENALTY} at tau 0.",
        "N",
        (1, MAX_ITERATIONS),
        reported=False,
    )

    sweep_taus: ClassVar[tuple[float, ...]] = ()
    """What `sweep` shows unless told. With none, it takes six values around the automatic one, `sweep_ratio` apart."""
    sweep_ratio: ClassVar[float] = 2.0
    sweep_sigmas: ClassVar[tuple[float, ...]] = ()
    """Filters of the τ = 0 image that `sweep` shows beside them. With none, it takes no others either."""

    @property
    def limit(self) -> int:
        return self.max_iterations or (_STEPS_WITHOUT_PENALTY if self.tau == 0 else _STEPS)

    def solve_path(self, one: Slice, taus: Sequence[float], tick: Tick) -> list[Solution]:
        return [self.using(tau=tau).solve(one, tick) for tau in taus]

    def values(self) -> dict[str, Any]:
        return super().values() | {"max_iterations": self.limit}

    def shortfall(self, steps: int) -> str | None:
        advice = f"Raise --max-iterations, --tol or --tau, with --method {self.name}."
        return f"The solve hit its limit of {steps} steps. {advice}" if self.tau else None

    def smoothing(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings().items() if name in ("tau", "sigma")}

    def caption(self) -> str:
        return f"τ = {self.tau:.10g}" if self.sigma is None or self.tau else f"σ = {self.sigma:.10g}"
