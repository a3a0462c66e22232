"""The small moves that bring views nearest to a prediction of them, by weighted least squares."""

from collections.abc import Callable

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles

_DAMPING = np.array([1e-3, 1e-4])  # Holds a view that has left the detector, and an object that is even along the axis.
_PATCH = 8  # Columns. Errors are taken to be independent only from patch to patch.


class Steps:
    """The `values` are (view, row, column). They change by `slopes` with a `step` of each view, down and across.

    They change by the `twist` with a `turn` of all views.
    """

    def __init__(
        self, values: Array, slopes: Array, twist: Array | None, weighted: Callable[[Array], Array], moving: bool
    ) -> None:
        self.values, self._slopes, self._weighted, self._twist, self.turn = values, slopes, weighted, twist, 0.0
        self._pulls = np.array([weighted(one) for one in slopes])
        stiffness = np.einsum("kvrc,lvrc->vkl", self._pulls, slopes).astype(np.float64)
        damping = _DAMPING * np.trace(stiffness.mean(axis=0)) + 1e-30
        self._inverse = np.linalg.inv(stiffness + np.diag(damping)) * moving
        if twist is not None:  # Only the part of it that no steps can give shows a turn.
            self._by_turn = self._solved(twist)
            self._twist = twist - self._change(self._by_turn)
            pull = weighted(self._twist)
            self._twist_pull = pull / np.float32(np.vdot(self._twist, pull) + damping[0] * len(values))

    def _solved(self, rays: Array) -> Doubles:
        return np.asarray(np.einsum("vkl,vl->vk", self._inverse, np.einsum("kvrc,vrc->vk", self._pulls, rays)))

    def _change(self, steps: Doubles) -> Array:
        return np.asarray(np.einsum("vk,kvrc->vrc", steps.astype(np.float32), self._slopes))

    def pull(self, predicted: Array) -> Array:
        """Set the best `step` and `turn`. Returns the weighted residual that they leave."""
        self._predicted, self._residual = predicted, predicted - self.values
        self.step = self._solved(self._residual)
        self._residual -= self._change(self.step)
        if self._twist is not None:
            self.turn = float(np.vdot(self._twist_pull, self._residual))
            self._residual -= np.float32(self.turn) * self._twist
            self.step -= self.turn * self._by_turn
        return self._weighted(self._residual)

    def left(self) -> float:
        """The last residual's weighted power."""
        return float(np.vdot(self._residual, self._weighted(self._residual)))

    def errors(self, noise: float, pitch: int) -> Doubles:
        """Of a typical view's step, down and across. A ray has that `noise`, and columns lie `pitch` apart.

        Noise has slopes too, so only those count that a view shares with the prediction or, downwards, with the next
        view. Rows may lie apart, and then the prediction has no slope downwards.
        """
        down, across = self._pulls
        patches = np.add.reduceat(down * self._residual, np.arange(0, down.shape[2], _PATCH), axis=2)
        scatter = [np.linalg.norm(patches), noise * np.linalg.norm(across)] / np.sqrt(len(down))
        # The prediction's finest detail may be the view's own noise.
        smooth = scipy.ndimage.gaussian_filter1d(self._predicted, 1.0, axis=2, order=1, mode="nearest") / pitch
        pairs = (down[1:], self._slopes[0, :-1]), (across, smooth)
        shared = np.array([np.median(np.einsum("vrc,vrc->v", *pair)) for pair in pairs])
        return np.asarray(np.divide(scatter, shared, out=np.full(2, np.inf), where=shared > 0))
