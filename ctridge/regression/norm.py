"""The largest eigenvalue of an operator, roughly."""

from collections.abc import Callable

import numpy as np

from ctridge.regression.solution import Vector


def largest_eigenvalue(apply: Callable[[Vector], Vector], shape: tuple[int, ...], steps: int) -> float:
    """A lower bound for a symmetric operator, from a few Lanczos steps with a seeded start."""
    vector = np.random.default_rng(0).standard_normal(shape, np.float32)
    vector /= np.linalg.norm(vector)
    previous, length, tridiagonal = vector, 0.0, np.zeros((steps + 1, steps))
    for step in range(steps):
        product = apply(vector)
        tridiagonal[step, step] = along = float(np.vdot(product, vector))
        product = product - along * vector - length * previous
        tridiagonal[step + 1, step] = length = float(np.linalg.norm(product))
        if length <= 1e-4 * abs(along):
            break
        previous, vector = vector, product / length
    return float(np.linalg.eigvalsh(tridiagonal[:steps])[-1])
