"""Sparse linear discriminant analysis: least squares on targets of +1 and −1, by orthogonal matching pursuit.

With as many samples on each side, least squares on centred features has Fisher's direction and needs no intercept.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Doubles, Indices
from ctridge.regression.omp import omp_steps

Mask = NDArray[np.bool_]
_MOST_PAIRED = 2000


@dataclass(frozen=True, eq=False)
class Discriminant:
    """A path of classifiers, of which the t-th uses the first t of `order`. A positive response votes for +1."""

    order: Indices
    weights: Doubles
    """As (feature in `order`, classifier)."""
    offset: Doubles
    gain: Doubles

    def responses(self, X: Doubles) -> Doubles:
        """As (sample, classifier)."""
        return np.asarray((X[:, self.order] - self.offset[self.order]) * self.gain[self.order] @ self.weights)


def balanced(positive: Mask, generator: np.random.RandomState) -> Indices:
    """All samples of the smaller side, and as many drawn from the other."""
    fewer, more = sorted((np.flatnonzero(positive), np.flatnonzero(~positive)), key=len)
    return np.sort(np.concatenate([fewer, generator.choice(more, fewer.size, replace=False)]))


def fit_path(X: Doubles, positive: Mask, features: int, standardize: bool) -> Discriminant:
    """A classifier for each of 1 to `features` features. Once no feature can help, the last is repeated."""
    offset, gain = _scaling(X, standardize)
    order, weights = np.empty(0, np.intp), np.zeros((features, features))
    for order, coefficients in islice(omp_steps((X - offset) * gain, 2.0 * positive - 1), features):
        weights[: order.size, order.size - 1 :] = coefficients[:, None]
    return Discriminant(order, weights[: order.size], offset, gain)


def fit_best_pair(X: Doubles, positive: Mask, standardize: bool) -> Discriminant:
    """The two features with the least squared error, of all pairs among the 2000 that do best alone."""
    offset, gain = _scaling(X, standardize)
    scaled, targets = (X - offset) * gain, 2.0 * positive - 1
    norms = np.linalg.norm(scaled, axis=0)
    unit = scaled / np.where(norms > 0, norms, np.inf)
    candidates = np.argsort(-np.abs(targets @ unit), kind="stable")[:_MOST_PAIRED]
    alone, cosines = targets @ unit[:, candidates], unit[:, candidates].T @ unit[:, candidates]
    sines = 1 - cosines**2
    explained = alone[:, None] ** 2 + (alone - cosines * alone[:, None]) ** 2 / np.where(sines > 1e-9, sines, np.inf)
    np.fill_diagonal(explained, -1)
    pair = np.unique(candidates[list(np.unravel_index(explained.argmax(), explained.shape))])
    return Discriminant(pair, np.linalg.lstsq(scaled[:, pair], targets[:, None])[0].astype(float), offset, gain)


def _scaling(X: Doubles, standardize: bool) -> tuple[Doubles, Doubles]:
    """A feature that is constant in training gets no gain, so it never takes part."""
    if not standardize:
        return np.zeros(X.shape[1]), np.ones(X.shape[1])
    return X.mean(axis=0), 1 / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
