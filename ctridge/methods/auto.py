"""The default: whichever method gives true values and a good image in the least time."""

import math
from typing import TYPE_CHECKING, Self, cast

from ctridge.limits import FEW_VIEWS, MOST_VOXELS_FOR_TV
from ctridge.methods.fbp import Fbp
from ctridge.methods.method import Method
from ctridge.methods.tv import Tv
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.geometry import Beam
    from ctridge.projection.projector import Projector
    from ctridge.quality.judge import Judge
    from ctridge.solvers.slice import Solve

_TRUE_UP_TO = 15.0  # Times the τ at which TV starts to flatten small details. A feature 20 pixels wide then loses 2 %.


class Auto(Method):
    """It only stands for another, so it is not in the table, and has only those options that it passes to TV."""

    name, title = "auto", "Automatic"

    @classmethod
    def options(cls) -> dict[str, Option]:  # type: ignore[override]
        return {name: Tv.options()[name] for name in ("weights", "per_slice")}

    def prepare(self, projector: Projector) -> Solve:
        raise NotImplementedError

    def choice(self, beam: Beam, signed: bool = False) -> tuple[Method, str]:
        """With the reason, and what else to try. `signed` data are well below zero in places."""
        from ctridge.geometry.spacing import lacks_wedge

        tv, fbp = _TrueTv(**Tv.defaults({}) | vars(self)), Fbp(cutoff="auto")
        if signed:
            return fbp, "for data that are partly negative. With few views, --method kernel gives a cleaner image."
        if math.prod(beam.image_shape) > MOST_VOXELS_FOR_TV:
            return fbp, "for a volume this large. --method tv gives less noise, and with --bin takes far less memory."
        if lacks_wedge(beam.angles):
            return tv, "for less than a half turn. ctridge compare shows the other methods."
        if beam.views <= FEW_VIEWS:
            return tv, f"for {beam.views} views. --method fbp is far quicker, and noisier."
        return fbp, f"for {beam.views} views. --method tv gives less noise, and takes far longer."


class _TrueTv(Tv):
    """At a very low dose, the τ with the least error would flatten large features too."""

    def choose(self, judge: Judge) -> Self:
        from ctridge.quality.search import two_digits

        judge = self.judging(judge)
        most = two_digits(_TRUE_UP_TO * judge.typical_tau)
        return (
            self.using(tau=judge.tv_tau) if judge.tv_tau <= most else cast(Self, _HeldTv(**vars(self)).using(tau=most))
        )


class _HeldTv(Tv):
    estimate = "true values"
