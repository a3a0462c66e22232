"""Ridge: R(β) = ‖β‖², by SciPy's LSQR on X above √τ·I."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from ctridge.limits import SWEEP_SIGMAS, SWEEP_TAUS, check_storable
from ctridge.methods.penalised import Penalised, tolerance
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.arrays import Indices
    from ctridge.geometry import Beam
    from ctridge.progress import Tick
    from ctridge.projection.projector import Projector
    from ctridge.quality.judge import Judge
    from ctridge.regression.solution import Solution
    from ctridge.solvers.slice import Slice, Solve

# A stored matrix is slower per step, but needs no numba. Up to these sizes it finishes first.
_STORED_ENTRIES, _STORED_ENTRIES_TIMES_STEPS = 8_000_000, 250_000_000
_RATIO = 10**0.25  # Between the τ that are tried.


class Ridge(Penalised):
    name, title = "ridge", "Ridge"
    compared = {}, {"sigma": "auto"}
    solving, choosing = (15, 6), (27, 12)
    sweep_taus, sweep_sigmas = SWEEP_TAUS, SWEEP_SIGMAS

    tol = tolerance(1e-5)
    projector = Option(
        "Store the matrix, or apply it without storing.",
        choices=("auto", "matrix", "matrix-free"),
        default="auto",
        reported=False,
    )

    @classmethod
    def defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        return super().defaults(given) | ({"tau": 0.0} if "sigma" in given else {})

    @property
    def stored(self) -> bool:
        return bool(self.projector == "matrix")

    def fitted(self, beam: Beam, alone: bool = False) -> Self:
        if self.stored:
            check_storable(beam.matrix_entries)
        if not alone or self.projector != "auto":
            return self
        # LSQR's steps grow as the root of the condition number, and X's largest eigenvalue is views × size.
        steps = min(3 * math.sqrt(beam.views * beam.size / self.tau) if self.tau else math.inf, self.limit)
        small = beam.matrix_entries <= min(_STORED_ENTRIES, _STORED_ENTRIES_TIMES_STEPS / steps)
        return self.using(projector="matrix") if small else self

    def margin(self, beam: Beam) -> int:
        """Measured. With no prior to hold them, the waves that a cone hardly sees reach far."""
        weakness = 1 if self.tau == "auto" else beam.views / max(self.tau, beam.views / 100)
        return 8 + int(beam.size / 10 * weakness**0.3)

    def extra_bytes(self, beam: Beam) -> tuple[int, int, int]:
        return 16 * beam.matrix_entries * self.stored, 0, 0

    def prepare(self, projector: Projector) -> Solve:
        from ctridge.solvers.ridge import ridge

        return ridge(projector, self.tau, self.tol, self.limit, self.stored)

    def solve_path(self, one: Slice, taus: Sequence[float], tick: Tick) -> list[Solution]:
        """All on one shared pass or, with a stored matrix, by one LSQR call each."""
        if self.stored:
            return super().solve_path(one, taus, tick)
        found = dict(self.samples(one, taus, tick))
        return [found[index].shaped(one.beam.image_shape) for index in range(len(taus))]

    def samples(
        self, one: Slice, taus: Sequence[float], tick: Tick, pixels: Indices | None = None
    ) -> Iterator[tuple[int, Solution]]:
        """Yield each τ's index and its flat solution, or only `pixels` of that, as they finish on a shared pass."""
        from ctridge.solvers.ridge import ridge_samples

        limits = [self.using(tau=tau).limit for tau in taus]
        return ridge_samples(one, taus, self.tol, limits, self.stored, tick, pixels)

    def choose(self, judge: Judge) -> Self:
        """On a shared pass the τ finish from the largest down. It ends when the distance to the pilot rises."""
        from ctridge.quality.search import between_rungs

        beam, errors = judge.slice.beam, dict[int, float]()
        # From X's largest eigenvalue, where even the image's mean is halved, to far below its useful ones.
        ladder = [beam.views * beam.size / _RATIO**rung for rung in range(math.ceil(math.log(1e4 * beam.size, _RATIO)))]
        for rung, fit in Ridge(tol=1e-4).samples(judge.slice, ladder, judge.tick, judge.pixels):
            errors[rung] = judge.distance(fit.values)
            best = min(errors, key=errors.__getitem__)
            if best + 1 in errors and (best == 0 or best - 1 in errors):
                break
            if best - 1 in errors and ladder[best] < beam.views and errors[best - 1] < 1.002 * errors[best]:
                break  # Less is no better, and takes more steps.
        above, below = (errors.get(best + side, math.inf) for side in (-1, 1))
        return self.using(tau=between_rungs(ladder[best], _RATIO, below, errors[best], above))

    def contrast_losses(self, beam: Beam) -> tuple[float, float] | None:
        from ctridge.solvers.ridge import contrast_losses

        return contrast_losses(beam, self.tau) if self.tau else None
