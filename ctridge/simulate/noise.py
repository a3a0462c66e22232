"""Photon counting."""

import numpy as np

from ctridge.arrays import Array


def count_photons(integrals: Array, photons: float | None, seed: int) -> Array:
    """What the detector counts behind these (view, row, column) line integrals.

    `photons` is the mean count of a ray through air. With None, the result is the exact transmission.
    """
    counts = np.empty(integrals.shape, np.float32)
    generator = np.random.RandomState(seed)  # NumPy keeps this stream fixed, so a seed names one scan for good.
    for row in range(integrals.shape[1]):
        transmission = np.exp(-integrals[:, row].astype(np.float64))
        counts[:, row] = transmission if photons is None else generator.poisson(photons * transmission)
    return counts
