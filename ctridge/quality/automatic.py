"""Choosing a method's settings from one sinogram. docs/automatic.md explains the rules.

TV's τ is judged by held-out views. All else is judged by its distance to the pilot: a quick TV image,
which is so much nearer to the truth than any linear method's that it can stand in for it.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ctridge.arrays import Array
from ctridge.limits import CUTOFFS, FILTERS, MAX_SIGMA
from ctridge.methods.solver import Solver
from ctridge.methods.table import prepare
from ctridge.progress import Tick, no_tick
from ctridge.projection.projector import Projector
from ctridge.quality.held_out import Fold, held_out_error, make_folds
from ctridge.quality.ray_noise import ray_deviations
from ctridge.quality.search import between_rungs, least_at, two_digits
from ctridge.recipe import Recipe
from ctridge.solvers.fbp import FilteredBackProjection
from ctridge.solvers.filters import gaussian
from ctridge.solvers.kernel import KernelRidge
from ctridge.solvers.ridge import ridge_samples, sampled_pixels
from ctridge.solvers.tv import Descent, TotalVariation

_PILOT_STEPS = 30
_RIDGE_RATIO = 10**0.25
# Held-out views share the pixel grid's aliasing and the detector's stripes with the fitted ones, and so reward
# too little smoothing. TV's τ therefore stays above what the noise calls for, and above what aliasing does.
_LEAST_OVER_NOISE, _LEAST_OVER_TYPICAL = 1.4, 0.17
_PILOT_OVER_LEAST = 1.2
_MOST_NOISE_RATIO = 8.0  # Photon counting seldom gives more. Beads and thin walls, which pass for noise, do.
_MOST_FINE = 0.05  # They also put more than this share of a sinogram's energy into steps between columns.


class Chooser:
    """`tick` is called at every step of every trial solve. If the data are `signed`, the pilot may be negative."""

    def __init__(self, projector: Projector, sinogram: Array, tick: Tick = no_tick, signed: bool = False) -> None:
        self._projector, self._sinogram, self._geometry, self.tick = projector, sinogram, projector.geometry, tick
        self._floor = -math.inf if signed else 0.0
        # What lies beyond the detector's reach is guesswork in any image.
        offsets = np.arange(self._geometry.size, dtype=np.float32) - (self._geometry.size - 1) / 2
        reach = np.abs(self._geometry.lines([-1, self._geometry.columns])[2]).max()
        self._judged = np.hypot(offsets[:, None], offsets) <= reach

    def settle(self, recipe: Recipe, solver: Solver, solved: Array | None = None) -> Recipe:
        """Choose what is open. `solved` is the image that σ filters, if the caller has it."""
        if "tau" in recipe.open:
            rules = {"ridge": self._ridge_tau, "kernel": lambda: self._kernel_tau(recipe), "tv": lambda: self._tv_tau}
            recipe = recipe.choosing(tau=rules[recipe.method]())
        if "cutoff" in recipe.open:
            recipe = self._fbp_filter(recipe)
        if "sigma" in recipe.open:
            if solved is None:
                solved = prepare(self._projector, recipe, solver)(self._sinogram, self.tick).values
            recipe = recipe.choosing(sigma=self._sigma(solved))
        return recipe

    @cached_property
    def pilot(self) -> Array:
        trusted = self.knows_noise and self._geometry.footprint == "joseph"
        tau = _PILOT_OVER_LEAST * self._least_tv_tau if trusted else self._tv_tau
        return self._descent.run(tau, 0, _PILOT_STEPS, self.tick).values

    def distance(self, image: Array) -> float:
        """The root-mean-square difference of an image on the grid from the pilot."""
        return _rms((image - self.pilot)[self._judged])

    @cached_property
    def folds(self) -> list[Fold]:
        return make_folds(self._projector, self._sinogram)

    def held_out(self, recipe: Recipe, solver: Solver) -> float | None:
        """The error of any settled recipe on held-out views."""
        if not self.folds:
            return None
        if recipe.method == "tv" and recipe.tau is not None and not recipe.sigma and not self._floor:
            return self._tv_error(recipe.tau)
        images = []
        for fold in self.folds:
            scaled = recipe.choosing(tau=recipe.tau and recipe.tau * fold.share)
            image = prepare(fold.projector, scaled, solver)(fold.sinogram, self.tick).values
            images.append(gaussian(image, recipe.sigma) if recipe.sigma else image)
        return held_out_error(self.folds, images)

    @cached_property
    def _tv(self) -> TotalVariation:
        return TotalVariation(self._projector)

    @cached_property
    def _descent(self) -> Descent:
        return Descent(self._tv, self._sinogram, self._floor)

    @cached_property
    def _fold_descents(self) -> list[Descent]:
        return [Descent(TotalVariation(fold.projector), fold.sinogram, self._floor) for fold in self.folds]

    @cached_property
    def _noise(self) -> tuple[float, bool]:
        """That of a typical ray through the object, and True; or, if that may be structure, air's and False."""
        deviations, weights = ray_deviations(self._sinogram), np.abs(self._sinogram, dtype=np.float64)
        usual = math.sqrt(np.vdot(deviations.astype(np.float64) ** 2, weights) / (weights.sum() or 1))
        quietest = float(deviations.min())
        fine = _rms(np.diff(self._sinogram, prepend=self._sinogram[:, :1])) ** 2 - 2 * quietest**2
        credible = usual <= _MOST_NOISE_RATIO * quietest and fine <= _MOST_FINE * _rms(self._sinogram) ** 2
        return (usual, True) if credible else (quietest, False)

    @property
    def knows_noise(self) -> bool:
        return self._noise[1]

    @cached_property
    def _least_tv_tau(self) -> float:
        for_noise = _LEAST_OVER_NOISE * self._noise[0] * math.sqrt(self._geometry.views)
        return max(for_noise, _LEAST_OVER_TYPICAL * self._descent.typical_tau)

    def _tv_error(self, tau: float) -> float:
        # Many views converge soonest, and beads take longest to come out of their streaks.
        stop = (1e-3, 400) if not self.knows_noise else (4e-3, 100) if len(self.folds) > 1 else (1e-2, 30)
        fits = zip(self.folds, self._fold_descents, strict=True)
        return held_out_error(self.folds, [one.run(tau * fold.share, *stop, self.tick).values for fold, one in fits])

    @cached_property
    def _tv_tau(self) -> float:
        least = self._least_tv_tau
        if not self.folds:
            return two_digits(least)
        # The linear footprint is for sinograms that this very matrix computed, which have no aliasing.
        if self._geometry.footprint == "linear":
            return least_at(self._tv_error, least, 2, least / 1000, 1000 * least)
        if self.knows_noise:
            return least_at(self._tv_error, least, math.sqrt(2), least, 1000 * least)
        lowest = max(least / 100, _LEAST_OVER_TYPICAL * self._descent.typical_tau)
        return least_at(self._tv_error, max(least / 4, lowest), 2, lowest, 1000 * least)

    def _ridge_tau(self) -> float:
        """All τ share one LSQR pass, on which they finish from the largest down. It ends when the distance rises."""
        geometry = self._geometry
        # From X's largest eigenvalue, where even the image's mean is halved, to far below its useful ones.
        ladder = geometry.views * geometry.size / _RIDGE_RATIO ** np.arange(math.log(1e4 * geometry.size, _RIDGE_RATIO))
        pixels = sampled_pixels(self._judged)
        target, errors = self.pilot.ravel()[pixels], dict[int, float]()
        for rung, fit in ridge_samples(
            self._projector, self._sinogram, ladder.tolist(), pixels, Solver(1e-4), self.tick
        ):
            errors[rung] = _rms(fit - target)
            best = min(errors, key=errors.__getitem__)
            if best + 1 in errors and (best == 0 or best - 1 in errors):
                break
            if best - 1 in errors and ladder[best] < geometry.views and errors[best - 1] < 1.002 * errors[best]:
                break  # Less is no better, and takes more steps.
        above, below = (errors.get(best + side, math.inf) for side in (-1, 1))
        return between_rungs(ladder[best], _RIDGE_RATIO, below, errors[best], above)

    def _kernel_tau(self, recipe: Recipe) -> float:
        assert recipe.kernel
        method, alpha = KernelRidge(self._projector, recipe.kernel, recipe.length_scale), None

        def error(tau: float) -> float:
            nonlocal alpha
            solution, alpha = method.solve(self._sinogram, tau, 5e-3, 60, self.tick, alpha)
            return self.distance(solution.values)

        views = self._geometry.views
        return least_at(error, views, 2.5, 1e-3 * views, 1e7 * views)

    def _fbp_filter(self, recipe: Recipe) -> Recipe:
        fbp = FilteredBackProjection(self._projector)

        def error(name: str) -> Callable[[float], float]:
            return lambda cutoff: self.distance(fbp(self._sinogram, name, cutoff))

        name = recipe.filter or "hann"
        cutoff = least_at(error(name), 1, 1.25, *CUTOFFS)
        if recipe.filter is None and cutoff == 1:  # Even that smooths too much, so try the sharper filters.
            name = min(FILTERS, key=lambda other: error(other)(1))
        return recipe.choosing(filter=name, cutoff=cutoff)

    def _sigma(self, image: Array) -> float:
        sigma = least_at(lambda sigma: self.distance(gaussian(image, sigma)), 1, 1.25, 0.25, min(len(image), MAX_SIGMA))
        return sigma if self.distance(gaussian(image, sigma)) < self.distance(image) else 0.0


def _rms(values: Array) -> float:
    return math.sqrt(np.mean(np.square(values, dtype=np.float64)))
