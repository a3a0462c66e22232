"""Total-variation reconstruction: minimise Σ w·(Xβ − y)² + τ·TV(β) over β ≥ 0.

This is a primal–dual method. `misfit` has the dual step of the first term, and `edges` the rest.
"""

import math

import numpy as np

from ctridge.arrays import Array
from ctridge.progress import Tick, no_tick
from ctridge.projection.projector import Projector
from ctridge.regression.solution import Solution, binary_scale
from ctridge.solvers.edges import Edges, total_variation
from ctridge.solvers.fbp import FilteredBackProjection
from ctridge.solvers.misfit import DATA_SHARE, Misfit, Ramp
from ctridge.solvers.slice import Slice

_STEPS_PER_TEST = 10
_FIRST_STEP, _MOST_SHRINK = 0.2, 15


class TotalVariation:
    """What depends on the geometry alone."""

    def __init__(self, projector: Projector) -> None:
        self.projector, self.ramp = projector, Ramp(projector)


class Descent:
    """The solve of one sinogram. It starts from a smoothed FBP, and each `run` goes on from the last.

    `floor` is 0, or −∞ to let the image be negative. `weights` are the w of each ray.
    """

    def __init__(self, method: TotalVariation, sinogram: Array, floor: float = 0, weights: Array | None = None) -> None:
        self._floor = floor
        self._method, self._unit, geometry = method, binary_scale(sinogram), method.projector.geometry
        sinogram = sinogram / np.float32(self._unit)
        cutoff = min(max(2 * geometry.views / geometry.size, 0.25), 1)
        start = np.maximum(FilteredBackProjection(method.projector)(sinogram, "hann", cutoff), np.float32(floor))
        self._edges = Edges(start, method.projector.threads)
        self._misfit = Misfit(method.projector, method.ramp, sinogram, weights)
        self._weight = 0.0
        # The mean of the values, each weighted by itself: that of the material, however little there is of it.
        contrast = float(np.vdot(start, start)) / float(np.abs(start).sum()) if start.any() else 1 / geometry.size
        self.typical_tau = 0.2 * contrast * geometry.views * self._unit
        """The order of τ at which TV starts to flatten details a few pixels wide."""

    @staticmethod
    def of(method: TotalVariation, one: Slice, floor: float = 0) -> "Descent":
        return Descent(method, one.sinogram, floor, one.weights)

    def run(self, tau: float, tol: float, limit: int, tick: Tick = no_tick) -> Solution:
        """Stop when ten steps change the objective by less than `tol` of it, and the image by less than 3·tol."""
        edges, weight = self._edges, min(tau, 1e6 * self.typical_tau) / 2 / self._unit
        if weight and self._weight:
            edges.dual *= np.float32(min(weight / self._weight, 4))
        self._weight = weight
        # Measured: the best step falls as τ^−¾, and shrinking it as the solve goes on calms the flat regions.
        strength = min(max(tau / self.typical_tau, 1e-3), 1e3)
        first = _FIRST_STEP / self._method.projector.geometry.views * strength**-0.75
        done, converged, objective = 0, False, math.inf
        while done < limit and not converged:
            before, steps = edges.image.copy(), min(_STEPS_PER_TEST, limit - done)
            self._advance(steps, first / min(1 + ((done + 2) / 20) ** 1.5, _MOST_SHRINK), tick)
            done += steps
            change, norm = np.linalg.norm(edges.image - before), np.linalg.norm(edges.image)
            earlier, objective = objective, self._objective() if change <= 10 * tol * norm else math.inf
            settled = change <= 3 * tol * norm and abs(earlier - objective) <= tol * objective
            converged = bool(settled or (change <= 1e-6 * norm and (norm > 0 or done > _STEPS_PER_TEST)))
        return Solution(edges.image * np.float32(self._unit), done, converged)

    def _advance(self, steps: int, primal: float, tick: Tick) -> None:
        edges, gain = self._edges, self._misfit.gain(primal)
        for _ in range(steps):
            tick()
            edges.step(self._misfit.pull(edges.ahead, primal, gain), self._weight, primal, 1 - DATA_SHARE, self._floor)

    def _objective(self) -> float:
        return self._misfit.energy(self._edges.image) + 2 * self._weight * total_variation(self._edges.image)
