"""What the methods that minimise Σ w·(Xβ − y)² + τ·R(β) share."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ctridge.methods.penalised import Penalised
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.solvers.slice import Slice


class Weighted(Penalised):
    weights = Option("Weigh each ray by its noise, or all alike.", choices=("auto", "none"), default="auto")
    per_slice = Option("No prior across slices, as for rows that are time steps.", default=False)

    @property
    def couples(self) -> bool:
        return True

    @property
    def weighs(self) -> bool:
        return bool(self.weights == "auto")

    def posed(self, one: Slice) -> Slice:
        """With the weights and the links that it is solved by. `one` has only the weights of the corrections."""
        import numpy as np

        from ctridge.quality.ray_weights import ray_weights

        apart = self.per_slice and one.sinogram.ndim == 3
        links = np.zeros(one.beam.image_shape[0] - 1, np.float32) if apart else one.links
        return replace(one, weights=ray_weights(one) if self.weighs else None, links=links)
