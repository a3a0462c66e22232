"""What the methods that minimise Σ w·(Xβ − y)² + τ·R(β) share."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ctridge.methods.penalised import Penalised
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.solvers.slice import Slice


class Weighted(Penalised):
    weights = Option("Weigh each ray by its noise, or all alike.", choices=("auto", "none"), default="auto")

    @property
    def weighs(self) -> bool:
        return bool(self.weights == "auto")

    def posed(self, one: Slice) -> Slice:
        """With the weights that it is solved by. `one` has only those of the corrections."""
        from ctridge.quality.ray_weights import ray_weights

        return replace(one, weights=ray_weights(one) if self.weighs else None)
