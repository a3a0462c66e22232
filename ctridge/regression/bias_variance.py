"""The bias and variance of an estimator, with no matrix formed. docs/theory.md derives those of ridge.

With S = XᵀX and S_τ = S + τI, ridge's estimate from ``y = Xβ* + noise`` has the mean S_τ⁻¹Sβ*. If the noise has
the covariance Σ, the estimate has the covariance S_τ⁻¹XᵀΣXS_τ⁻¹. The estimate is linear in y, so the
mean is the estimate from Xβ* alone, and estimates from noise alone are draws with that covariance.
"""

from collections.abc import Callable, Iterable

import numpy as np

from ctridge.regression.solution import Vector

Estimator = Callable[[Vector], Vector]
"""From y to β̂, or to a stack of β̂ at several τ."""


def linear_variance(estimator: Estimator, noises: Iterable[Vector]) -> np.ndarray:
    """The diagonal of Cov[β̂], if β̂ is linear in y. From n `noises`, each entry has a relative error of √(2/n)."""
    count, total = 0, np.zeros(())
    for noise in noises:
        count, total = count + 1, total + np.square(estimator(noise), dtype=np.float64)
    return np.asarray(total / count)


def mean_and_variance(estimator: Estimator, exact: Vector, noises: Iterable[Vector]) -> tuple[np.ndarray, np.ndarray]:
    """Of any estimator, over `exact` = Xβ* plus each of two or more `noises`, by Welford's update."""
    count, mean, squares = 0, np.zeros(()), np.zeros(())
    for count, noise in enumerate(noises, 1):
        step = estimator(exact + noise).astype(np.float64) - mean
        mean, squares = mean + step / count, squares + step**2 * (1 - 1 / count)
    return mean, squares / (count - 1)
