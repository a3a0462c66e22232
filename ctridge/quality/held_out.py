"""Choosing τ without the truth: fit most views, and predict the others."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ctridge.errors import CtridgeError
from ctridge.geometry import Array, Beam, Indices, direction_ranks
from ctridge.methods.ridge import Solver
from ctridge.progress import Tick
from ctridge.projection.projector import Projector
from ctridge.regression.ridge import ridge_path

_ONE_VIEW_IN = 8
_MOST_HELD_OUT = 64
_RUNGS_PER_DECADE = 6

# The error's minimum is flat, and lies below the τ of the best image. So take the largest τ that is
# nearly as good. Squared errors are compared.
_NEARLY_AS_GOOD = 1.01
# XᵀX has eigenvalues of about 0.1·views at the detector's Nyquist frequency. A τ near that damps only
# aliasing, which held-out views share and so reward. To go lower, a τ must halve the squared error.
_ALIASING_TAU_PER_VIEW = 0.2
_NEARLY_AS_GOOD_IF_ALIASING = 2.0


def choose_tau(
    projector: Projector, sinogram: Array, solver: Solver, tick: Tick, also: Sequence[float] = ()
) -> tuple[float, dict[float, float]]:
    """Walk down a ladder of τ until the held-out error stops falling, and take the largest τ near the least.

    The same pass gives the error of each τ in `also`, which do not affect the choice.
    """
    views, size = projector.geometry.views, projector.geometry.size
    # From X's largest eigenvalue, where even the image's mean is halved, to far below its useful ones.
    top, bottom = (round(_RUNGS_PER_DECADE * math.log10(views * scale)) for scale in (size, 1e-3))
    ladder = [float(f"{10 ** (rung / _RUNGS_PER_DECADE):.2g}") for rung in range(top, bottom - 1, -1)]
    # The linear footprint is for sinograms that this very matrix computed, which have no aliasing.
    aliasing = 0 if projector.geometry.footprint == "linear" else _ALIASING_TAU_PER_VIEW * views
    rungs: dict[float, float] = {}
    asked: dict[float, float] = {}
    falling, least = True, math.inf
    for tau, error in _errors(projector, sinogram, sorted({*ladder, *also}, reverse=True), solver, tick):
        if tau in also:
            asked[tau] = error
        if falling and tau in ladder:
            falling = error < least * (0.99 if tau <= aliasing else 1.002)
            rungs[tau], least = error, min(least, error)
        if not falling and len(asked) == len(also):
            break
    slack = {tau: _NEARLY_AS_GOOD_IF_ALIASING if tau <= aliasing else _NEARLY_AS_GOOD for tau in rungs}
    return max(tau for tau, error in rungs.items() if error**2 <= least**2 * slack[tau]), asked


def _errors(
    projector: Projector, sinogram: Array, taus: Sequence[float], solver: Solver, tick: Tick
) -> Iterator[tuple[float, float]]:
    """Yield each τ with its error on held-out views, as the fits finish. An empty image has error 1.

    The residual R counts as ``Σ |f|·|R(f)|² / sinc⁴ f``. By Parseval's theorem the |f| makes this the
    error in the image, and the sinc⁴ undoes the blur of the pixel's footprint.
    """
    geometry = projector.geometry
    fitted, held = _split(geometry)
    frequencies = np.fft.rfftfreq(geometry.columns)
    weights = np.maximum(frequencies, 0.5 / geometry.size) / np.sinc(frequencies) ** 4
    measured = sinogram[held].astype(np.float64)

    def energy(residual: np.ndarray) -> float:
        return float((np.abs(np.fft.rfft(residual)) ** 2).sum(axis=0) @ weights)

    total = energy(measured) or 1.0
    scaled = [tau * fitted.size / geometry.views for tau in taus]  # Fewer views weigh less against the penalty.
    fit, predict = (solver.system(projector.select(views)) for views in (fitted, held))
    limits = [solver.limit(tau) for tau in taus]
    for index, solution in ridge_path(fit, sinogram[fitted].ravel(), scaled, solver.tol, limits, tick, predict):
        yield taus[index], math.sqrt(energy(solution.values.reshape(measured.shape) - measured) / total)


def _split(geometry: Beam) -> tuple[Indices, Indices]:
    """The views to fit, and those to hold out. A repeated or opposite view goes with its twin."""
    ranks = direction_ranks(geometry.angles, geometry.period)
    directions = int(ranks.max()) + 1
    if directions < 2:
        raise CtridgeError("Judging tau needs views from at least two directions.\nUse reconstruct with --tau T.")
    every = min(directions, max(_ONE_VIEW_IN, directions // _MOST_HELD_OUT))
    held = ranks % every == every // 2
    return np.flatnonzero(~held), np.flatnonzero(held)
