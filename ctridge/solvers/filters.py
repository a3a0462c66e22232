"""Filters for finished images."""

import numpy as np

from ctridge.arrays import Array
from ctridge.progress import Tick
from ctridge.regression.solution import binary_scale

_STEPS_PER_TEST, _MOST_STEPS = 10, 5000
_TOLERANCE = 3e-3  # Of what the filter has removed.


def gaussian(image: Array, sigma: float) -> Array:
    """Blur with a standard deviation of `sigma` pixels, within each slice. The image is mirrored at its border."""
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(image, sigma, axes=(-2, -1)))


def tv_filter(image: Array, weight: float, threads: int, tick: Tick) -> Array:
    """The β that minimises ½‖β − image‖² + weight·TV(β)."""
    from ctridge.solvers.edges import Edges

    middle = np.float32(image.mean(dtype=np.float64))  # A large offset would use up the precision.
    noisy = image - middle
    unit = binary_scale(noisy)
    noisy /= np.float32(unit)
    edges, weight = Edges(noisy, threads), min(weight / unit, float(image.size))
    before = noisy
    for step in range(_MOST_STEPS if weight else 0):
        if step % _STEPS_PER_TEST == 0:
            if step and np.linalg.norm(edges.image - before) <= _TOLERANCE * np.linalg.norm(edges.image - noisy):
                break
            before = edges.image.copy()
            tick()
        # The data term's own proximal step: a gradient step that looks at the new image instead of the old.
        primal = 1 / (1 + step / 2)
        edges.step(edges.relaxed - noisy, weight, primal / (1 + primal), share=1 / (1 + primal), floor=-np.inf)
    return np.asarray(edges.image * np.float32(unit) + middle) if weight else image
