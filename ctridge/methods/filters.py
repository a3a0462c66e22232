"""Filters for finished images."""

import numpy as np

from ctridge.geometry import Array


def gaussian(image: Array, sigma: float) -> Array:
    """Blur with a standard deviation of `sigma` pixels. The image is mirrored at its border."""
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(image, sigma))
