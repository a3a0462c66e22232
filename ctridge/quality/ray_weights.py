"""How much each ray counts in a fit. docs/methods.md explains the rule."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from ctridge.arrays import Array
from ctridge.quality.ray_noise import ray_deviations, within_photon_counting
from ctridge.regression.solution import binary_scale
from ctridge.solvers.slice import Slice

_SMOOTHING, _MOST_VIEWS = 5, 32
_EVEN = 1.15  # Variances that differ by less than this factor change nothing that shows.
_POWER = np.float32(0.75)  # Measured: 1 gains no more on average, and loses more on thin, dense walls.


def ray_weights(one: Slice) -> Array | None:
    """Less for a noisier ray, and 0 for one that was repaired. None if all count alike.

    In each detector row a typical ray through the object has 1. A row's weights depend on that row alone, so they are
    the same in any slab.
    """
    rows, weights = one.sinogram.reshape(one.beam.views, -1, one.beam.columns), None
    for row in range(rows.shape[1]):
        if (found := _by_noise(rows[:, row])) is not None:
            if weights is None:
                weights = np.ones(one.sinogram.shape, np.float32) if one.weights is None else one.weights.copy()
            weights.reshape(rows.shape)[:, row] *= found
    return one.weights if weights is None else weights


def _by_noise(sinogram: Array) -> Array | None:
    """Pixels cannot follow an edge exactly, so even a ray without noise is off by about one pixel of the material.

    Without that term, the quiet rays that graze the object would draw its outline's aliasing through the image.
    """
    levels, unit = uniform_filter1d(sinogram, _SMOOTHING), np.float32(binary_scale(sinogram))
    deviations = within_photon_counting(ray_deviations(sinogram), levels) / unit
    levels /= unit
    variances, mass = deviations**2 + np.float32(_material(levels) ** 2), np.abs(levels)
    if not 0 < _EVEN * variances.min() < variances.max():
        return None
    return np.asarray(np.average(variances, weights=mass) / variances, np.float32) ** _POWER


def _material(sinogram: Array) -> float:
    """The attenuation of a pixel of the object, as Σβ² / Σβ. Parseval's theorem gives Σβ² without an image."""
    some, length = sinogram[:: len(sinogram) // _MOST_VIEWS + 1], fft.next_fast_len(2 * sinogram.shape[1], real=True)
    energies = np.abs(fft.rfft(some, length)) ** 2 @ fft.rfftfreq(length)
    return float(2 * np.pi * energies.sum() / length / (np.abs(some).sum() or 1))
