"""Ridge reconstruction: minimise ‖Xβ − y‖² + τ‖β‖²."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator

from ctridge.arrays import Indices
from ctridge.geometry import Beam
from ctridge.limits import DETAIL_WIDTH, FEATURE_WIDTH
from ctridge.progress import Tick
from ctridge.projection.projector import Projector
from ctridge.projection.stored import stored_operator
from ctridge.regression.ridge import augment, ridge_path, solve_augmented
from ctridge.regression.solution import Solution
from ctridge.solvers.slice import Slice, Solve


def ridge(projector: Projector, tau: float, tol: float, limit: int, stored: bool) -> Solve:
    """By SciPy's LSQR on the τ-augmented system."""
    system, shape = _system(projector, tau, stored), projector.geometry.image_shape
    return lambda one, tick: solve_augmented(system, one.sinogram.ravel(), tol, limit, tick).shaped(shape)


def ridge_samples(
    one: Slice, taus: Sequence[float], tol: float, limits: list[int], stored: bool, tick: Tick, pixels: Indices | None
) -> Iterator[tuple[int, Solution]]:
    """With only some `pixels` of each solution, many τ take little memory."""
    X = _system(one.projector, 0, stored)
    sample = None if pixels is None else LinearOperator((pixels.size, X.shape[1]), lambda x: x[pixels], dtype=X.dtype)
    return ridge_path(X, one.sinogram.ravel(), taus, tol, limits, tick, sample)


def _system(projector: Projector, tau: float, stored: bool) -> LinearOperator:
    return stored_operator(projector.matrix(tau), projector.threads) if stored else augment(projector.operator(), tau)


def contrast_losses(geometry: Beam, tau: float) -> tuple[float, float]:
    """The shares that τ takes from the peak of a Gaussian spot, and from the inner half of a disc's width.

    The spot is `DETAIL_WIDTH` pixels wide at half its height, and the disc `FEATURE_WIDTH`. Ridge keeps g/(g + τ) of a
    wave on which XᵀX has the gain g. What few views lose even at τ = 0 is not counted.
    """
    frequencies = (np.arange(128) + 0.5) / 256
    gain = geometry.gain(frequencies)
    lost = tau / (gain * np.sinc(frequencies) ** 4 + tau)
    spot = np.exp(-((np.pi * DETAIL_WIDTH * frequencies) ** 2) / math.log(16))
    # The spectrum of a disc, 2·J₁(x)/x, is the mean of cos(x·u) over its area.
    across = (np.arange(64) + 0.5) / 64
    disc, inner = (
        np.cos(np.outer(np.pi * width * frequencies, across)) @ np.sqrt(1 - across**2)
        for width in (FEATURE_WIDTH, FEATURE_WIDTH / 2)
    )
    return float(np.average(lost, weights=spot / gain)), float(np.average(lost, weights=disc * inner / gain))
