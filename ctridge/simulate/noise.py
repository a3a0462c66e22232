"""Photon counting."""

import numpy as np

from ctridge.arrays import Array


def count_photons(sinogram: Array, rows: int, photons: float | None, seed: int) -> Array:
    """What `rows` detector rows count behind the same slice, as (view, row, column).

    `photons` is the mean count of a ray through air. With None, the result is the exact transmission.
    """
    transmission = np.exp(-sinogram.astype(np.float64))
    counts = np.empty((len(sinogram), rows, sinogram.shape[1]), np.float32)
    generator = np.random.RandomState(seed)  # NumPy keeps this stream fixed, so a seed names one scan for good.
    for row in range(rows):
        counts[:, row] = transmission if photons is None else generator.poisson(photons * transmission)
    return counts
