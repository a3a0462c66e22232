"""Ridge reconstruction: minimise ‖Xβ − y‖² + τ‖β‖²."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator

from ctridge.arrays import Array, Indices
from ctridge.geometry import Beam
from ctridge.limits import DETAIL_WIDTH
from ctridge.methods.solver import Solve, Solver
from ctridge.progress import Tick
from ctridge.projection.projector import Projector
from ctridge.projection.stored import stored_operator
from ctridge.regression.ridge import augment, ridge_path, solve_augmented
from ctridge.regression.solution import Solution

# A stored matrix is slower per step, but needs no numba. Up to these sizes it finishes first.
_STORED_ENTRIES = 8_000_000
_STORED_ENTRIES_TIMES_STEPS = 250_000_000
_MOST_SAMPLED = 100_000


def for_one_solve(solver: Solver, geometry: Beam, tau: float) -> Solver:
    """Turn "auto" into "matrix" if the whole job is this solve, and it is small. Else "auto" is matrix-free."""
    # LSQR's steps grow as the root of the condition number, and X's largest eigenvalue is views × size.
    steps = min(3 * math.sqrt(geometry.views * geometry.size / tau) if tau else math.inf, solver.limit(tau))
    entries = geometry.matrix_entries
    small = entries <= _STORED_ENTRIES and entries * steps <= _STORED_ENTRIES_TIMES_STEPS
    return replace(solver, form="matrix") if solver.form == "auto" and small else solver


def ridge_system(projector: Projector, solver: Solver, tau: float = 0) -> LinearOperator:
    """X above √tau·I."""
    if solver.form != "matrix":
        return augment(projector.operator(), tau)
    return stored_operator(projector.matrix(tau), projector.threads)


def ridge(projector: Projector, tau: float, solver: Solver) -> Solve:
    """By SciPy's LSQR on the τ-augmented system."""
    system, tol = ridge_system(projector, solver, tau), solver.tolerance("ridge")

    def solve(sinogram: Array, tick: Tick) -> Solution:
        return _as_image(solve_augmented(system, sinogram.ravel(), tol, solver.limit(tau), tick), projector)

    return solve


def ridge_sweep(
    projector: Projector, sinogram: Array, taus: Sequence[float], solver: Solver, tick: Tick
) -> list[Solution]:
    """An image for each τ: all from one shared pass or, with a stored matrix, from one LSQR call each."""
    if solver.form == "matrix":
        return [ridge(projector, tau, solver)(sinogram, tick) for tau in taus]
    limits = [solver.limit(tau) for tau in taus]
    found = dict(ridge_path(projector.operator(), sinogram.ravel(), taus, solver.tolerance("ridge"), limits, tick))
    return [_as_image(found[index], projector) for index in range(len(taus))]


def sampled_pixels(region: np.ndarray) -> Indices:
    """The flat indices of a boolean image's true pixels, or of a seeded sample that is enough for a mean."""
    pixels = np.flatnonzero(region)
    if pixels.size <= _MOST_SAMPLED:
        return pixels
    return np.sort(np.random.default_rng(0).choice(pixels, _MOST_SAMPLED, replace=False))


def ridge_samples(
    projector: Projector, sinogram: Array, taus: Sequence[float], pixels: Indices, solver: Solver, tick: Tick
) -> Iterator[tuple[int, Array]]:
    """Yield each τ's index and its image at `pixels` alone, as they finish. Many τ then take little memory."""
    sample = LinearOperator((pixels.size, projector.geometry.size**2), lambda image: image[pixels], dtype=np.float32)
    limits, tol = [solver.limit(tau) for tau in taus], solver.tolerance("ridge")
    for index, fit in ridge_path(ridge_system(projector, solver), sinogram.ravel(), taus, tol, limits, tick, sample):
        yield index, fit.values


def contrast_loss(geometry: Beam, tau: float) -> float:
    """The share of its peak that τ takes from a Gaussian spot, `DETAIL_WIDTH` pixels wide at half its height.

    Ridge keeps g/(g + τ) of a wave on which XᵀX has the gain g. What few views lose even at τ = 0 is not counted.
    """
    frequencies = (np.arange(64) + 0.5) / 128
    gain = geometry.gain(frequencies)
    spot = np.exp(-((np.pi * DETAIL_WIDTH * frequencies) ** 2) / math.log(16)) / gain
    return float(np.average(tau / (gain * np.sinc(frequencies) ** 4 + tau), weights=spot))


def _as_image(solution: Solution, projector: Projector) -> Solution:
    return replace(solution, values=solution.values.reshape(projector.geometry.image_shape))
