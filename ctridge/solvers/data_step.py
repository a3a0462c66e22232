"""The best correction of an image by the data, given how uncertain its pixels and the rays are.

If the pixels' errors are independent with the variance s, and the rays' with variances D, the correction is
s·Xᵀ(s·X·Xᵀ + D)⁻¹·residual. A few conjugate-gradient steps give it, since X·Xᵀ is nearly a filter along the detector.
"""

import numpy as np
from scipy import fft

from ctridge.arrays import Array
from ctridge.projection.projector import Projector

_STEPS = 4
_PADDING, _LEAST_BLUR = 8, 0.3
_NOTHING = 1e-25  # Below this, single precision's squares vanish.


class DataStep:
    """`noise` is D over s, as a sinogram."""

    def __init__(self, projector: Projector, noise: Array) -> None:
        self._projector, self._noise, beam = projector, noise, projector.geometry
        self._length = fft.next_fast_len(beam.columns + _PADDING, real=True)
        frequencies = fft.rfftfreq(self._length)
        gain = beam.plane.gain(frequencies) * np.maximum(np.sinc(frequencies) ** 4, _LEAST_BLUR).astype(np.float32)
        gain = gain[:, None] if noise.ndim == 3 else gain
        usual, middle = np.median(noise.ravel()[:: noise.size // 1000 * 2 + 1]), gain[..., [len(frequencies) // 8]]
        self._filter, self._scale = 1 / (gain + usual), np.sqrt((middle + usual) / (middle + noise))

    def __call__(self, residual: Array, steps: int = _STEPS) -> Array:
        """It is summed as an image, which saves two of SciPy's products."""
        total, direction, last = np.zeros(self._projector.geometry.image_shape, np.float32), 0 * residual, np.inf
        for step in range(steps):
            filtered = self._preconditioned(residual)
            if not (size := float(np.vdot(residual, filtered))) > _NOTHING:
                break
            direction, last = filtered + size / last * direction, size
            back, damped = self._projector.adjoint(direction), self._noise * direction
            length = size / (float(np.vdot(back, back)) + float(np.vdot(direction, damped)))
            total += length * back
            if step + 1 < steps:
                residual = np.subtract(residual, length * (self._projector.forward(back) + damped), dtype=np.float32)
        return total

    def _preconditioned(self, rays: Array) -> Array:
        spectrum = fft.rfft(self._scale * rays, self._length)
        spectrum *= self._filter
        return np.asarray(self._scale * fft.irfft(spectrum, self._length, overwrite_x=True)[..., : rays.shape[-1]])
