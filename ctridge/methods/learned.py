"""TV, refined by a small network with data steps between its passes."""

from typing import TYPE_CHECKING, Self

from ctridge.methods.method import Method
from ctridge.methods.tv import Tv

if TYPE_CHECKING:
    from ctridge.geometry import Beam
    from ctridge.projection.projector import Projector
    from ctridge.quality.judge import Judge
    from ctridge.solvers.slice import Solve

_RUNTIME = 45_000_000


class Learned(Tv):
    name, title = "learned", "Learned"
    solving, choosing = (16, 15), (16, 12)
    chooser = "noise"
    tol = max_iterations = None  # type: ignore[assignment]  # It takes a fixed number of steps.

    def prepare(self, projector: Projector) -> Solve:
        from ctridge.solvers.learned import learned
        from ctridge.solvers.tv import TotalVariation

        solver = TotalVariation(projector)
        return lambda one, tick: learned(solver, self.posed(one), self.tau, tick)

    def choose(self, judge: Judge) -> Self:
        return self.using(tau=self.judging(judge).noise_tau)

    def held_out(self, judge: Judge) -> float | None:
        return Method.held_out(self, judge)

    def extra_bytes(self, beam: Beam) -> tuple[int, int, int]:
        return _RUNTIME, *super().extra_bytes(beam)[1:]

    def thread_bytes(self, plane: Beam) -> int:
        from ctridge.networks.runtime import tile_bytes

        return tile_bytes(plane.size**2)

    def usual_steps(self) -> int:
        return 250
