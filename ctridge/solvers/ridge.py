"""Ridge reconstruction: minimise ‖Xβ − y‖² + τ‖β‖²."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator

from ctridge.arrays import Indices
from ctridge.geometry import Beam
from ctridge.limits import DETAIL_WIDTH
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


def contrast_loss(geometry: Beam, tau: float) -> float:
    """The share of its peak that τ takes from a Gaussian spot, `DETAIL_WIDTH` pixels wide at half its height.

    Ridge keeps g/(g + τ) of a wave on which XᵀX has the gain g. What few views lose even at τ = 0 is not counted.
    """
    frequencies = (np.arange(64) + 0.5) / 128
    gain = geometry.gain(frequencies)
    spot = np.exp(-((np.pi * DETAIL_WIDTH * frequencies) ** 2) / math.log(16)) / gain
    return float(np.average(tau / (gain * np.sinc(frequencies) ** 4 + tau), weights=spot))
