"""Filtered back-projection."""

from functools import partial
from typing import TYPE_CHECKING, Any, Self

from ctridge.methods.method import Method
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.projection.projector import Projector
    from ctridge.quality.judge import Judge
    from ctridge.solvers.slice import Solve

FILTERS, _CUTOFFS = ("ramp", "shepp-logan", "cosine", "hamming", "hann"), (0.001, 1.0)


class Fbp(Method):
    name, title = "fbp", "FBP"
    additive = crops = True
    compared = ({"cutoff": "auto"},)
    solving, choosing = (10, 9), (22, 16)

    filter = Option("The window on the ramp. Default: ramp, or chosen with --cutoff auto.", choices=FILTERS)
    cutoff = Option("Where the filter ends, as a share of the Nyquist frequency.", "F", _CUTOFFS, (), 1.0, auto=True)

    @classmethod
    def defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        return super().defaults(given) | ({} if given.get("cutoff") == "auto" else {"filter": "ramp"})

    def prepare(self, projector: Projector) -> Solve:
        from ctridge.regression.solution import Solution
        from ctridge.solvers.fbp import FilteredBackProjection

        fbp = FilteredBackProjection(projector)
        return lambda one, tick: Solution(fbp(one.sinogram, self.filter, self.cutoff, one.size, one.box))

    def choose(self, judge: Judge) -> Self:
        from ctridge.quality.search import least_at
        from ctridge.solvers.fbp import FilteredBackProjection

        fbp, name = FilteredBackProjection(judge.slice.projector), self.filter or "hann"

        def error(name: str, cutoff: float = 1) -> float:
            return judge.distance(fbp(judge.slice.sinogram, name, cutoff))

        cutoff = least_at(partial(error, name), 1, 1.25, *_CUTOFFS)
        if self.filter is None and cutoff == 1:  # Even that smooths too much, so try the sharper filters.
            name = min(FILTERS, key=error)
        return self.using(filter=name, cutoff=cutoff)

    def usual_steps(self) -> int:
        return 1

    def caption(self) -> str:
        return f"{self.filter}, cutoff {self.cutoff:.10g}"
