"""Judging images of one slice without the truth. docs/automatic.md explains the rules.

TV's τ is judged by held-out views. All else is judged by its distance to the pilot: a quick TV image,
which is so much nearer to the truth than any linear method's that it can stand in for it.
"""

import math
from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from ctridge.arrays import Array, Indices
from ctridge.limits import MAX_SIGMA
from ctridge.progress import Tick
from ctridge.quality.held_out import Fold, held_out_error, held_views
from ctridge.quality.ray_noise import ray_deviations
from ctridge.quality.search import least_at, two_digits
from ctridge.solvers.filters import gaussian
from ctridge.solvers.slice import Slice
from ctridge.solvers.tv import Descent, TotalVariation

_PILOT_STEPS, _MOST_SAMPLED = 30, 100_000
# Held-out views share the pixel grid's aliasing and the detector's stripes with the fitted ones, and so reward
# too little smoothing. TV's τ therefore stays above what the noise calls for, and above what aliasing does.
_LEAST_OVER_NOISE, _LEAST_OVER_TYPICAL = 1.4, 0.17
_PILOT_OVER_LEAST = 1.2
_COARSE, _MOST_FOR_FLAWS = 9, 2.0  # Columns; and a factor, beyond which such errors are mostly too smooth to matter.
_LINKED_SAVING = 0.25  # Of TV's τ, where neighbouring slices average the noise. They do nothing for aliasing.
_MOST_NOISE_RATIO = 8.0  # Photon counting seldom gives more. Beads and thin walls, which pass for noise, do.
_MOST_FINE = 0.05  # They also put more than this share of a sinogram's energy into steps between columns.


class Judge:
    """`tick` is called at every step of every trial solve. If the data are `signed`, the pilot may be negative."""

    def __init__(self, one: Slice, tick: Tick, signed: bool) -> None:
        self.slice, self.tick, self.signed, self._floor = one, tick, signed, -math.inf if signed else 0.0
        self._sinogram, self._geometry, self._judged = one.sinogram, one.beam, one.beam.covered()
        self._posed = dict[Hashable, Judge]()

    def posing(self, key: Hashable, pose: Callable[[Slice], Slice]) -> Judge:
        """The judge of what `pose` makes of the slice. It is kept, with its images, under that `key`."""
        if key not in self._posed:
            self._posed[key] = Judge(pose(self.slice), self.tick, self.signed)
        return self._posed[key]

    @cached_property
    def alone(self) -> Judge:
        """That of a stack's shown row without the others. Any other is alone already."""
        return self if self.slice.shown is None else Judge(self.slice.alone(), self.tick, self.signed)

    @cached_property
    def pilot(self) -> Array:
        trusted = self.knows_noise and self._geometry.footprint == "joseph"
        tau = _PILOT_OVER_LEAST * self._least_tv_tau if trusted else self.tv_tau
        return self._descent.run(tau, 0, _PILOT_STEPS, self.tick).values

    @cached_property
    def pixels(self) -> Indices:
        return sampled_pixels(self._judged)

    def distance(self, image: Array) -> float:
        """The root-mean-square difference from the pilot of an image on the grid, or of its flat `pixels`."""
        return _rms(image - self.pilot.ravel()[self.pixels] if image.ndim == 1 else (image - self.pilot)[self._judged])

    def sigma(self, image: Array) -> float:
        """Of the Gaussian filter that takes `image` nearest to the pilot."""
        sigma = least_at(
            lambda sigma: self.distance(gaussian(image, sigma)), 1, 1.25, 0.25, min(image.shape[-1], MAX_SIGMA)
        )
        return sigma if self.distance(gaussian(image, sigma)) < self.distance(image) else 0.0

    @cached_property
    def folds(self) -> list[Fold]:
        return [Fold(self.slice, held) for held in held_views(self._geometry)]

    def held_out(self, fit: Callable[[Fold], Array], sigma: float | None = None) -> float | None:
        """The error on held-out views of what `fit` makes of the others, filtered by `sigma`."""
        images = [gaussian(fit(fold), sigma) if sigma else fit(fold) for fold in self.folds]
        return held_out_error(self.folds, images) if images else None

    @cached_property
    def _descent(self) -> Descent:
        return Descent.of(TotalVariation(self.slice.projector), self.slice, self._floor)

    @cached_property
    def _fold_descents(self) -> dict[Fold, Descent]:
        fits = {fold: fold.fitted for fold in self.folds}
        return {fold: Descent.of(TotalVariation(one.projector), one, self._floor) for fold, one in fits.items()}

    @cached_property
    def _noise(self) -> tuple[float, bool]:
        """The standard deviation of a typical ray through the object, and whether it is credible.

        Fine structure passes for noise. Where it may have, the quietest ray's deviation is returned instead.
        """
        deviations, weights = ray_deviations(self._sinogram), np.abs(self._sinogram, dtype=np.float64)
        usual = math.sqrt(np.vdot(deviations.astype(np.float64) ** 2, weights) / (weights.sum() or 1))
        quietest = float(deviations.min())
        fine = _rms(np.diff(self._sinogram, prepend=self._sinogram[..., :1])) ** 2 - 2 * quietest**2
        credible = usual <= _MOST_NOISE_RATIO * quietest and fine <= _MOST_FINE * _rms(self._sinogram) ** 2
        return (usual, True) if credible else (quietest, False)

    @property
    def typical_tau(self) -> float:
        return self.alone._descent.typical_tau

    @property
    def knows_noise(self) -> bool:
        return self._noise[1]

    @cached_property
    def _least_tv_tau(self) -> float:
        return least_tau(self.slice, self._noise[0], self.typical_tau)

    @property
    def noise_tau(self) -> float:
        """The τ that the errors in the data call for. Only where the noise is in doubt does that take trial solves.

        The noise is measured from ray to ray. Flaws and blur add coarser errors, which the pilot leaves unexplained.
        """
        if not self.knows_noise:
            return self.alone.tv_tau
        coarse = uniform_filter1d(self._sinogram - self.slice.projector.forward(self.pilot), _COARSE).astype(np.float64)
        noise = math.sqrt(_COARSE * np.vdot(coarse**2, mass := np.abs(self._sinogram)) / (mass.sum() or 1))
        called_for = _LEAST_OVER_NOISE * noise * math.sqrt(self._geometry.views)
        return two_digits(min(max(called_for, self._least_tv_tau), _MOST_FOR_FLAWS * self._least_tv_tau))

    @property
    def _share_of_noise(self) -> float:
        """In a ray's squared error. The rest is aliasing, of about one pixel of the material."""
        return (self._noise[0] / math.hypot(self._noise[0], self._descent.contrast)) ** 2

    def tv_error(self, tau: float) -> float | None:
        """Each call goes on from the images of the last."""
        # Many views converge soonest, and beads take longest to come out of their streaks.
        few = len(held_views(self._geometry.plane)) > 1
        stop = (1e-3, 400) if not self.knows_noise else (4e-3, 100) if few else (1e-2, 30)
        return self.held_out(lambda fold: self._fold_descents[fold].run(tau * fold.share, *stop, self.tick).values)

    @cached_property
    def tv_tau(self) -> float:
        if self.alone is not self:
            linked = 1 if self.slice.links is None else float(self.slice.links.mean())
            return two_digits(self.alone.tv_tau * (1 - _LINKED_SAVING * linked * self.alone._share_of_noise))
        start = lowest = least = self._least_tv_tau
        if not self.folds:
            return two_digits(least)
        ratio = 2.0
        if self._geometry.footprint == "linear":  # This very matrix computed the sinogram, so it has no aliasing.
            lowest = least / 1000
        elif self.knows_noise:
            ratio = math.sqrt(2)
        elif self._sinogram.ndim == 3:  # Some rays of a slab do see air, and those through the object are noisier.
            ratio = math.sqrt(2)
            start = lowest = ratio * least
        else:
            lowest = max(least / 100, _LEAST_OVER_TYPICAL * self.typical_tau)
            start = max(least / 4, lowest)
        return least_at(lambda tau: self.tv_error(tau) or 0, start, ratio, lowest, 1000 * least)


def least_tau(one: Slice, noise: float, typical_tau: float) -> float:
    """Of TV, where a typical ray has this `noise`. It grows with the mean weight of the rays through the object."""
    tau = max(_LEAST_OVER_NOISE * noise * math.sqrt(one.beam.views), _LEAST_OVER_TYPICAL * typical_tau)
    if one.weights is None or not (mass := np.abs(one.sinogram) * (one.weights > 0)).any():
        return tau
    return tau * float(np.average(one.weights, weights=mass))


def sampled_pixels(region: np.ndarray) -> Indices:
    """The flat indices of a boolean image's true pixels, or of a seeded sample that is enough for a mean."""
    pixels = np.flatnonzero(region)
    if pixels.size <= _MOST_SAMPLED:
        return pixels
    return np.sort(np.random.default_rng(0).choice(pixels, _MOST_SAMPLED, replace=False))


def _rms(values: Array) -> float:
    return math.sqrt(np.mean(np.square(values, dtype=np.float64)))
