"""The default: whichever method gives true values and a good image in the least time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ctridge.limits import FEW_VIEWS
from ctridge.methods.fbp import Fbp
from ctridge.methods.method import Method
from ctridge.methods.tv import Tv

if TYPE_CHECKING:
    from ctridge.geometry import Beam
    from ctridge.projection.projector import Projector
    from ctridge.solvers.slice import Solve

_SMALL_WEDGE = 5.0  # Degrees. So little is not "less than a half turn".


class Auto(Method):
    """It only stands for another, so it is not in the table."""

    name, title = "auto", "Automatic"
    sigma = None  # type: ignore[assignment]

    @classmethod
    def options(cls) -> dict:  # type: ignore[type-arg, override]
        return {}

    def prepare(self, projector: Projector) -> Solve:
        raise NotImplementedError

    def choice(self, beam: Beam, signed: bool = False) -> tuple[Method, str]:
        """With the reason, and what else to try. `signed` data are well below zero in places."""
        from ctridge.geometry.spacing import widest_gap

        tv, fbp = Tv(**Tv.defaults({})), Fbp(cutoff="auto")
        if signed:
            return fbp, "for data that are partly negative. With few views, --method kernel gives a cleaner image."
        if widest_gap(beam.angles, 180) > _SMALL_WEDGE:
            return tv, "for less than a half turn. ctridge compare shows the other methods."
        if beam.views <= FEW_VIEWS:
            return tv, f"for {beam.views} views. --method fbp is far quicker, and noisier."
        return fbp, f"for {beam.views} views. --method tv gives less noise, and takes far longer."
