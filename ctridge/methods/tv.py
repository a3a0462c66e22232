"""Total variation: R(β) = TV(β), over β ≥ 0."""

import math
from typing import TYPE_CHECKING, Self

from ctridge.methods.weighted import Weighted

if TYPE_CHECKING:
    from ctridge.geometry import Beam
    from ctridge.projection.projector import Projector
    from ctridge.quality.judge import Judge
    from ctridge.solvers.slice import Solve

_IMAGES_PER_FOLD = 15
_STACK_MARGIN = 3  # Measured: a slice then lies within 0.3 % of the whole volume's, even at a very low dose.


class Tv(Weighted):
    name, title = "tv", "TV"
    solving, choosing = (16, 8), (16, 12)
    estimate, non_negative = "held-out", True  # The pilot is a TV image, so it cannot judge one.

    @property
    def stacks(self) -> bool:
        """Work that began before `per_slice` existed has no value for it, and goes on slice by slice."""
        return self.per_slice is False

    def prepare(self, projector: Projector) -> Solve:
        from ctridge.solvers.tv import Descent, TotalVariation

        solver = TotalVariation(projector)
        return lambda one, tick: Descent.of(solver, self.posed(one)).run(self.tau, self.tol, self.limit, tick)

    def judging(self, judge: Judge) -> Judge:
        """The judge whose TV images are posed as its own are."""
        return judge.posing((self.weighs, bool(self.per_slice)), self.posed)

    def choose(self, judge: Judge) -> Self:
        return self.using(tau=self.judging(judge).tv_tau)

    def held_out(self, judge: Judge) -> float | None:
        return super().held_out(judge) if self.sigma or judge.signed else self.judging(judge).tv_error(self.tau)

    def margin(self, beam: Beam) -> int:
        return _STACK_MARGIN if beam.planes else super().margin(beam)

    def extra_bytes(self, beam: Beam) -> tuple[int, int, int]:
        from ctridge.quality.held_out import held_views

        beam = beam.plane if beam.planes else beam  # A stack's τ is chosen on one of its rows.
        return 0, 0, len(held_views(beam)) * _IMAGES_PER_FOLD * 4 * math.prod(beam.image_shape)
