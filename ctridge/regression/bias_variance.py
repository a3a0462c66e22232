"""The bias and variance of ridge regression, with no matrix formed. docs/theory.md derives them.

With S = XᵀX and S_τ = S + τI, the estimate from ``y = Xβ* + noise`` has the mean S_τ⁻¹Sβ*. If the noise has
the diagonal covariance Σ, the estimate has the covariance S_τ⁻¹XᵀΣXS_τ⁻¹. The estimate is linear in y, so the
mean is the estimate from Xβ* alone, and estimates from noise alone are draws with that covariance.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ctridge.regression.solution import Vector

Estimator = Callable[[Vector], Vector]
"""From y to β̂, or to a stack of β̂ at several τ."""


def ridge_bias(estimator: Estimator, exact: Vector, truth: Vector) -> Vector:
    """E[β̂] − β*, given `exact` = Xβ*."""
    return estimator(exact) - truth


def ridge_variance(estimator: Estimator, deviations: Vector, probes: int) -> np.ndarray:
    """The diagonal of Cov[β̂], where `deviations` is √Σ. Each entry has a relative error of √(2/probes)."""
    total = sum(np.square(estimator(probe), dtype=np.float64) for probe in _probes(deviations, probes))
    return np.asarray(total / probes)


def _probes(deviations: Vector, count: int) -> Iterator[Vector]:
    """Random signs have the covariance of Gaussian noise, and scatter no more than it does."""
    generator = np.random.default_rng(0)
    for _ in range(count):
        yield deviations * (2 * generator.integers(0, 2, deviations.shape, np.int8) - 1)
