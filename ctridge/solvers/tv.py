"""Total-variation reconstruction: minimise ‖Xβ − y‖² + τ·TV(β) over β ≥ 0.

This is the primal–dual method of `edges`. The data's dual step is multiplied by a ramp filter along the
detector, which makes XXᵀ nearly the identity, so that fine detail converges as fast as the mean does.
"""

import math

import numpy as np
from scipy import fft

from ctridge.arrays import Array
from ctridge.progress import Tick, no_tick
from ctridge.projection.projector import Projector
from ctridge.regression.norm import largest_eigenvalue
from ctridge.regression.solution import Solution, binary_scale
from ctridge.solvers.edges import RELAXATION, Edges, total_variation
from ctridge.solvers.fbp import FilteredBackProjection

_STEPS_PER_TEST, _RAYS_PER_THREAD = 10, 500_000
_FIRST_STEP, _MOST_SHRINK = 0.2, 15
_DATA_SHARE = 0.4  # Of the stable step. The two terms peak at different frequencies, so this leaves a wide margin.


class TotalVariation:
    """What depends on the geometry alone."""

    def __init__(self, projector: Projector) -> None:
        self.projector, geometry = projector, projector.geometry
        # Columns added to reach a quick length are rays that miss the image and read zero, so they change nothing.
        self.length = fft.next_fast_len(geometry.columns, real=True)
        self._workers = min(projector.threads, math.prod(geometry.sinogram_shape) // _RAYS_PER_THREAD + 1)
        ramp = 1 / geometry.gain(fft.rfftfreq(self.length))
        norm = largest_eigenvalue(
            lambda image: self.back(self.spectrum(projector.forward(image)) * ramp),
            geometry.image_shape,
            geometry.lanczos_steps,
        )
        self.ramp = ramp * np.float32(_DATA_SHARE / (1.1 * max(norm, 1)))

    def spectrum(self, sinogram: Array) -> np.ndarray:
        return np.asarray(fft.rfft(sinogram, self.length, workers=self._workers))

    def back(self, spectrum: np.ndarray) -> Array:
        rays = fft.irfft(spectrum, self.length, workers=self._workers)
        return self.projector.adjoint(rays[..., : self.projector.geometry.columns])


class Descent:
    """The solve of one sinogram. It starts from a smoothed FBP, and each `run` goes on from the last.

    `floor` is 0, or −∞ to let the image be negative.
    """

    def __init__(self, method: TotalVariation, sinogram: Array, floor: float = 0) -> None:
        self._floor = floor
        self._method, self._unit, geometry = method, binary_scale(sinogram), method.projector.geometry
        self._sinogram = sinogram / np.float32(self._unit)
        cutoff = min(max(2 * geometry.views / geometry.size, 0.25), 1)
        start = np.maximum(FilteredBackProjection(method.projector)(self._sinogram, "hann", cutoff), np.float32(floor))
        self._edges = Edges(start, method.projector.threads)
        self._data_dual = np.zeros((*sinogram.shape[:-1], method.ramp.shape[-1]), np.complex64)
        self._weight = 0.0
        # The mean of the values, each weighted by itself: that of the material, however little there is of it.
        contrast = float(np.vdot(start, start)) / float(np.abs(start).sum()) if start.any() else 1 / geometry.size
        self.typical_tau = 0.2 * contrast * geometry.views * self._unit
        """The order of τ at which TV starts to flatten details a few pixels wide."""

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
        method, edges, dual = self._method, self._edges, self._data_dual
        gain = np.float32(RELAXATION) * method.ramp / (method.ramp + np.float32(primal))
        for _ in range(steps):
            tick()
            misfit = method.spectrum(method.projector.forward(edges.ahead) - self._sinogram)
            misfit -= dual
            misfit *= gain
            dual += misfit
            edges.step(method.back(dual), self._weight, primal, 1 - _DATA_SHARE, self._floor)

    def _objective(self) -> float:
        residual = self._method.projector.forward(self._edges.image) - self._sinogram
        exact = 1e-7 * float(np.vdot(self._sinogram, self._sinogram))  # Lets a perfect fit stop.
        return float(np.vdot(residual, residual)) + 2 * self._weight * total_variation(self._edges.image) + exact
