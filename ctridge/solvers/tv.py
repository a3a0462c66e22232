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
from ctridge.solvers.misfit import DATA_SHARE, Misfit, Ramp, least_weight
from ctridge.solvers.slice import Slice

_STEPS_PER_TEST = 10
_FIRST_STEP, _MOST_SHRINK = 0.2, 15


class TotalVariation:
    """What depends on the geometry alone."""

    def __init__(self, projector: Projector) -> None:
        self.projector, self.layers = projector, projector.layers
        # A step that is stable on a stack's widest grid is so on the others.
        self.ramp = Ramp(max((layer.projector for layer in self.layers), key=lambda one: one.geometry.size))


class Descent:
    """The solve of one sinogram. It starts from a smoothed FBP, and each `run` goes on from the last.

    `floor` is 0, or −∞ to let the image be negative. `weights` are the w of each ray, and `links` as in `edges`.
    """

    def __init__(
        self,
        method: TotalVariation,
        sinogram: Array,
        floor: float = 0,
        weights: Array | None = None,
        links: Array | None = None,
    ) -> None:
        self._floor, self._links, layers = floor, links, method.layers
        self._method, self._unit, geometry = method, binary_scale(sinogram), method.projector.geometry
        rays, least = [sinogram[layer.rays] / np.float32(self._unit) for layer in layers], least_weight(weights)
        self._misfits = [
            Misfit(layer.projector, method.ramp, own, None if weights is None else weights[layer.rays], least)
            for layer, own in zip(layers, rays, strict=True)
        ]
        start = layers.image(lambda index: _smooth_fbp(layers[index].projector, rays[index]))
        self._edges = Edges(np.maximum(start, np.float32(floor), out=start), method.projector.threads, links)
        self._weight = 0.0
        # The mean of the values, each weighted by itself: that of the material, however little there is of it.
        contrast = float(np.vdot(start, start)) / float(np.abs(start).sum()) if start.any() else 1 / geometry.size
        self.contrast = contrast * self._unit
        self.typical_tau = 0.2 * self.contrast * geometry.views
        """The order of τ at which TV starts to flatten details a few pixels wide."""

    @staticmethod
    def of(method: TotalVariation, one: Slice, floor: float = 0) -> Descent:
        return Descent(method, one.sinogram, floor, one.weights, one.links)

    def run(self, tau: float, tol: float, limit: int, tick: Tick = no_tick) -> Solution:
        """Stop when ten steps change the objective by less than `tol` of it, and the image by less than 3·tol."""
        edges, weight = self._edges, min(tau, 1e6 * self.typical_tau) / 2 / self._unit
        if weight and self._weight:
            edges.dual *= np.float32(min(weight / self._weight, 4))
        self._weight = weight
        # Measured: the best step falls as τ^−¾, and shrinking it as the solve goes on calms the flat regions.
        strength = min(max(tau / self.typical_tau, 1e-3), 1e3)
        first = _FIRST_STEP / self._method.projector.geometry.views * strength**-0.75
        if self._links is not None:  # A third axis shortens TV's dual step, which a shorter primal one makes up for.
            first *= 2 / edges.axes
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
        edges, layers = self._edges, self._method.layers
        for _ in range(steps):
            tick()
            pull = layers.image(lambda index: self._misfits[index].pull(edges.ahead[layers[index].pixels], primal))
            edges.step(pull, self._weight, primal, 1 - DATA_SHARE, self._floor)
            del pull

    def _objective(self) -> float:
        image, layers = self._edges.image, self._method.layers
        misfits = layers.each(lambda index: self._misfits[index].energy(image[layers[index].pixels]))
        return sum(misfits) + 2 * self._weight * total_variation(image, self._links)


def _smooth_fbp(projector: Projector, sinogram: Array) -> Array:
    cutoff = min(max(2 * projector.geometry.views / projector.geometry.size, 0.25), 1)
    return FilteredBackProjection(projector)(sinogram, "hann", cutoff)
