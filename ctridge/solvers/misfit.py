"""The data's share of a relaxed primal–dual step, for ½·Σ w·(Xβ − y)² with a weight w for each ray.

The dual step is multiplied by a ramp filter along the detector, which makes XXᵀ nearly the identity, so that fine
detail converges as fast as the mean does. Its exact form would invert the sum of that filter's inverse and 1/w.
Putting the least w, called c, for all of them there leaves a filter, and only shortens the step. Rays that weigh very
little would shorten it too much. Each gets an unknown offset e instead, since w·r² is the least of c·(r − e)² + v·e²
if 1/w = 1/c + 1/v. A ray with no weight is so filled in from the image.
"""

import math

import numpy as np
from scipy import fft

from ctridge.arrays import Array
from ctridge.projection.projector import Projector
from ctridge.regression.norm import largest_eigenvalue
from ctridge.solvers.edges import KEPT, RELAXATION, STRETCH

DATA_SHARE = 0.4  # Of the stable step. TV peaks at other frequencies, so this leaves a wide margin.
_OFFSET_SHARE, _LEAST_WEIGHT = 0.3, 0.3
_RAYS_PER_THREAD = 500_000


class Ramp:
    """The filter, scaled to the longest stable step."""

    def __init__(self, projector: Projector) -> None:
        geometry = projector.geometry
        # Columns added to reach a quick length are rays that miss the image and read zero, so they change nothing.
        self.length = fft.next_fast_len(geometry.columns, real=True)
        self._workers = min(projector.threads, math.prod(geometry.sinogram_shape) // _RAYS_PER_THREAD + 1)
        ramp = np.reciprocal(geometry.gain(fft.rfftfreq(self.length)))
        norm = largest_eigenvalue(
            lambda image: projector.adjoint(self.filtered(projector.forward(image), ramp)[..., : geometry.columns]),
            geometry.image_shape,
            geometry.lanczos_steps,
        )
        self.response = ramp * np.float32(DATA_SHARE / (1.1 * max(norm, 1)))
        self.highest, self._gain = float(self.response.max()), (math.nan, math.nan, self.response)

    def gain(self, primal: float, weight: float) -> Array:
        """The dual's step on rays of this `weight`, if the image's is `primal`. The last one is kept."""
        if (kept := self._gain)[:2] != (primal, weight):
            gain = RELAXATION * self.response / (self.response / weight + primal)
            kept = self._gain = primal, weight, np.asarray(gain, np.float32)
        return kept[2]

    def filtered(self, rays: Array, response: Array) -> Array:
        spectrum = fft.rfft(rays, self.length, workers=self._workers)
        spectrum *= response
        return np.asarray(fft.irfft(spectrum, self.length, overwrite_x=True, workers=self._workers))


def least_weight(weights: Array | None) -> float:
    """The c of this module. `weights` are best about 1 on a typical ray, and None makes them all 1."""
    return 1.0 if weights is None else max(float(weights.min(where=weights > 0, initial=1)), _LEAST_WEIGHT)


class Misfit:
    """The dual variable of some rays. Those that weigh under the `least` get an offset."""

    def __init__(self, projector: Projector, ramp: Ramp, sinogram: Array, weights: Array | None, least: float) -> None:
        self._projector, self._ramp, self._sinogram, self._weights = projector, ramp, sinogram, weights
        self._dual = np.zeros((*sinogram.shape[:-1], ramp.length), np.float32)
        self._least, self._variances, self._light = least, np.ones(1, np.float32), None
        if weights is None:
            return
        padding = [(0, 0)] * (weights.ndim - 1) + [(0, ramp.length - weights.shape[-1])]
        padded = np.pad(weights, padding, constant_values=1)
        self._variances = np.reciprocal(np.maximum(padded, np.float32(self._least)))
        if (light := np.flatnonzero(padded < np.float32(self._least))).size:
            self._light, few = light, padded.ravel()[light]
            self._stiffness = few * self._least / (self._least - few)
            self._offsets, self._ahead = np.zeros((2, light.size), np.float32)

    def pull(self, ahead: Array, primal: float) -> Array:
        """Step the dual at the image `ahead`. Returns the slope down which the image is to step by `primal`."""
        dual, columns = self._dual, self._sinogram.shape[-1]
        misfit, predicted = dual * self._variances, self._projector.forward(ahead)
        predicted -= self._sinogram
        misfit[..., :columns] -= predicted
        del predicted
        if self._light is not None:
            misfit.ravel()[self._light] += self._ahead
        dual -= self._ramp.filtered(misfit, self._ramp.gain(primal, self._least))
        del misfit
        if self._light is not None:
            size = np.float32(_OFFSET_SHARE * primal / self._ramp.highest)
            new = (self._offsets + size * dual.ravel()[self._light]) / (1 + size * self._stiffness)
            self._ahead[:] = 2 * new - self._offsets
            self._offsets[:] = KEPT * self._offsets + STRETCH * new
        return self._projector.adjoint(dual[..., :columns])

    def energy(self, image: Array) -> float:
        """Σ w·(Xβ − y)², and a little more, which lets a perfect fit stop."""
        residual = self._projector.forward(image) - self._sinogram
        weighted = residual if self._weights is None else np.multiply(residual, self._weights)
        return float(np.vdot(weighted, residual)) + 1e-7 * float(np.vdot(self._sinogram, self._sinogram))
