"""Kernel ridge reconstruction: minimise Σ w·(Xβ − y)² + τ·βᵀC⁻¹β, where C says how alike nearby pixels are.

In dual form that is K = X·C·Xᵀ, α = (K + τW⁻¹)⁻¹y and β = C·Xᵀα, which never inverts C.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator

from ctridge.arrays import Array, Doubles
from ctridge.progress import Tick, no_tick
from ctridge.projection.projector import Projector
from ctridge.regression.kernel import kernel_ridge
from ctridge.regression.solution import Solution, binary_scale
from ctridge.solvers.slice import Slice

_STEPS_PER_TEST, _FASTEST = 10, 0.08
# Each is a function of the distance in length scales, with the distance beyond which it is taken as 0.
_COVARIANCES: dict[str, tuple[Callable[[Doubles], Doubles], float]] = {
    "matern": (lambda distance: np.exp(-distance), 12),
    "gaussian": (lambda distance: np.exp(-(distance**2) / 2), 6),
}


class Prior:
    """C on an image or a volume of this `shape`. It is stationary with a unit diagonal, so it is a convolution.

    With the `shape` of a slice, it acts on each slice of a volume alone.
    """

    def __init__(self, kernel: str, length_scale: float | None, shape: tuple[int, ...], threads: int) -> None:
        self._image, self._threads, self._spectrum = (..., *map(slice, shape)), threads, None
        if kernel in _COVARIANCES and length_scale:
            covariance, reach = _COVARIANCES[kernel]
            lag = math.ceil(reach * length_scale)
            self._sides = [fft.next_fast_len(size + min(size, lag), real=True) for size in shape]  # No wrapping.
            lags = np.ix_(*(np.minimum(np.arange(side), np.arange(side, 0, -1)) for side in self._sides))
            self._spectrum = fft.rfftn(covariance(reduce(np.hypot, lags) / length_scale)).real.astype(np.float32)

    def __call__(self, image: Array) -> Array:
        if self._spectrum is None:
            return image
        spectrum = fft.rfftn(image, self._sides, workers=self._threads)
        spectrum *= self._spectrum
        return np.asarray(fft.irfftn(spectrum, self._sides, overwrite_x=True, workers=self._threads)[self._image])

    def gain(self, frequencies: Doubles) -> Doubles:
        """What C does to a wave, or a bound on it where the covariance is cut short and its spectrum ripples."""
        if self._spectrum is None:
            return np.ones_like(frequencies)
        envelope = np.maximum.accumulate(np.abs(self._spectrum.reshape(-1, self._spectrum.shape[-1])[0])[::-1])[::-1]
        return np.asarray(np.interp(frequencies, fft.rfftfreq(self._sides[-1]), envelope))


class KernelRidge:
    """What depends on the geometry and the prior alone."""

    def __init__(self, projector: Projector, kernel: str, length_scale: float | None, across: bool = True) -> None:
        self._projector, geometry = projector, projector.geometry
        self._prior = Prior(kernel, length_scale, geometry.image_shape[0 if across else -2 :], projector.threads)
        self._lengths = [fft.next_fast_len(count, real=True) for count in geometry.sinogram_shape[1:]]
        frequencies = fft.rfftfreq(self._lengths[-1])
        waves = np.ix_(*map(fft.fftfreq, self._lengths[:-1]), frequencies)
        blur = self._prior.gain(np.maximum(reduce(np.hypot, waves[0 if across else -1 :]), 0.5 / geometry.size))
        blur = blur * math.prod(np.sinc(wave) ** 4 for wave in waves)
        self._gain = geometry.gain(frequencies) * blur.astype(np.float32)
        if len(waves) > 1:  # Measured: a cone's fast waves are too unlike this model for it to help with them.
            np.maximum(self._gain, self._gain[:, :1, [np.abs(frequencies - _FASTEST).argmin()]], out=self._gain)
        self._hits = projector.forward(np.ones(geometry.image_shape, np.float32)) > 0  # The other rays cannot move β.

    def solve(
        self, one: Slice, tau: float, tol: float, limit: int, tick: Tick = no_tick, start: Array | None = None
    ) -> tuple[Solution, Array]:
        """The image, and an α to `start` from at another τ. Stops when ten steps change the image by under `tol`."""
        unit, steps, converged = binary_scale(one.sinogram), 0, True
        image = None if start is None else self._image(start)

        def stop(alpha: np.ndarray) -> bool:
            nonlocal steps, image, converged
            tick()
            steps += 1
            if steps % _STEPS_PER_TEST == 0:
                before, image = image, self._image(alpha)
                if before is not None and np.linalg.norm(image - before) <= tol * np.linalg.norm(image):
                    return True
            converged = steps < limit
            return not converged

        # K is nearly a filter along the detector. Its gain is floored, so that rounding errors are not amplified.
        inverse = 1 / (self._gain + np.float32(max(tau, 1e-6 * float(self._gain.max()))))
        used, excess = self._hits, None
        if one.weights is not None:  # The α of a ray with no weight is 0, so it is left out.
            used = used & (one.weights > 0)
            excess = np.float32(tau) * (1 / np.where(used, one.weights, np.float32(1)) - 1)

        def system(rays: Array) -> Array:
            """K + τW⁻¹, less the τI that `kernel_ridge` adds."""
            fit = self._projector.forward(self._image(rays))
            return fit if excess is None else np.asarray(fit + excess * rays, np.float32)

        alpha = kernel_ridge(
            self._operator(system),
            (one.sinogram * used / np.float32(unit)).ravel(),
            tau,
            preconditioner=self._operator(lambda rays: self._filtered(rays * used, inverse) * used),
            start=start,
            stop=stop,
        ).astype(np.float32)
        return Solution(self._image(alpha) * np.float32(unit), steps, converged), alpha

    def _image(self, alpha: np.ndarray) -> Array:
        return self._prior(self._projector.adjoint(alpha.reshape(self._hits.shape)))

    def _filtered(self, rays: Array, response: Array) -> Array:
        spectrum = fft.rfftn(rays, self._lengths)
        spectrum *= response
        return np.asarray(fft.irfftn(spectrum, self._lengths, overwrite_x=True)[*map(slice, rays.shape)])

    def _operator(self, apply: Callable[[Array], Array]) -> LinearOperator:
        shape = self._hits.shape
        return LinearOperator((self._hits.size,) * 2, lambda rays: apply(rays.reshape(shape)).ravel(), dtype=np.float32)
