"""Orthogonal matching pursuit: the least ‖Xβ − y‖² that a greedy choice of a few non-zero pixels gives."""

from functools import partial
from typing import TYPE_CHECKING, Any, Self

from ctridge.errors import CtridgeError
from ctridge.limits import MAX_NONZEROS
from ctridge.methods.method import Method
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.geometry import Beam
    from ctridge.projection.projector import Projector
    from ctridge.solvers.slice import Solve


class Omp(Method):
    name, title = "omp", "OMP"
    compared = ()  # It suits only sparse objects.
    solving, choosing = (12, 12), (26, 18)

    nonzeros = Option("The pixels to fill.", "T", (1, MAX_NONZEROS))

    @classmethod
    def defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "nonzeros" not in given:
            raise CtridgeError("--method omp needs --nonzeros T: somewhat more than the pixels that the object covers.")
        return {}

    def prepare(self, projector: Projector) -> Solve:
        from ctridge.solvers.omp import sparse_image

        if self.nonzeros > (pixels := projector.geometry.size**2):
            raise CtridgeError(f"--nonzeros asks for {self.nonzeros} pixels, but the image has {pixels}.")
        return partial(sparse_image, projector, self.nonzeros)

    def fitted(self, beam: Beam, alone: bool = False) -> Self:
        if len(beam.image_shape) > 2:
            raise CtridgeError(
                "--method omp fills one slice at a time, and a cone's rays cross several.\nUse --method tv."
            )
        return self

    def extra_bytes(self, beam: Beam) -> tuple[int, int, int]:
        return 0, self.nonzeros * (12 * self.nonzeros + 100 * beam.views), 0

    def usual_steps(self) -> int:
        return int(self.nonzeros)

    def shortfall(self, steps: int) -> str:
        return "Those pixels explain less than half of the data. Raise --nonzeros, or use --method tv."

    def caption(self) -> str:
        return f"{self.nonzeros} nonzeros"
