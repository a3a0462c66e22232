"""What a method makes of a scan that is simulated again and again, from one object with fresh noise."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.ndimage import gaussian_filter

from ctridge.arrays import Array, Doubles, Indices
from ctridge.methods.method import Method
from ctridge.methods.ridge import Ridge
from ctridge.progress import Progress, Tick, no_tick
from ctridge.quality.judge import sampled_pixels
from ctridge.quality.noise_model import NoiseModel
from ctridge.regression.bias_variance import Estimator, linear_variance, mean_and_variance
from ctridge.solvers.filters import gaussian
from ctridge.solvers.slice import Slice

# Draws times voxels, for a solve of the usual steps and views. Ridge's are of noise alone, which needs few digits.
_RIDGE_BUDGET, _OTHER_BUDGET, _CURVE_BUDGET, _USUAL_STEPS, _USUAL_VIEWS = 2_000_000, 300_000, 40_000, 100, 64
_FEWEST_DRAWS, _MOST_CURVE_DRAWS = 8, 50
_EXACT_TOLERANCE, _NOISE_TOLERANCE = 1e-4, 1e-3
# The draws that are wanted. Pooling makes up for fewer, and a prior's variance peaks at edges, which that smears.
_RIDGE_WANTED, _OTHER_WANTED, _POOLED_SLICES = 200, 50, 3


@dataclass(frozen=True, eq=False)
class Repeats:
    """Results are on the solver's grid, in its unit."""

    one: Slice
    truth: Array
    shown: int
    """The slice that matters in a slab, or 0."""
    noise: NoiseModel
    tolerance: float | None
    """The user's, which then holds for all of ridge's solves."""

    def maps(self, method: Method, progress: Progress) -> tuple[Array, Array]:
        """The standard deviation and the bias."""
        linear, truths = isinstance(method, Ridge), _stack(self.truth)
        near = range(len(truths))[max(self.shown - _POOLED_SLICES // 2, 0) : self.shown + _POOLED_SLICES // 2 + 1]
        budget, wanted = (_RIDGE_BUDGET, _RIDGE_WANTED) if linear else (_OTHER_BUDGET, _OTHER_WANTED)
        draws = self._affordable(budget * _USUAL_STEPS / method.usual_steps())
        draws = min(max(draws, math.ceil(_FEWEST_DRAWS / len(near))), wanted)
        with progress("Repeating the scan", draws + linear) as tick:
            if isinstance(method, Ridge):
                mean = self._estimator(self._rough(method, _EXACT_TOLERANCE), near, tick)(self._exact)
                estimator = self._estimator(self._rough(method, _NOISE_TOLERANCE), near, tick)
                variance = linear_variance(estimator, self._noises(draws))
            else:
                mean, variance = mean_and_variance(
                    self._estimator(method, near, tick), self._exact, self._noises(draws)
                )
        # Few draws are made up for by pooling neighbours, whose variances are alike.
        lacking, variance = wanted / draws / len(near), variance.mean(axis=0)
        if lacking > 1:  # A Gaussian of width σ pools 4πσ² pixels; twice that allows for their correlation.
            variance = gaussian_filter(variance, math.sqrt(lacking / (2 * np.pi)))
        bias = mean[near.index(self.shown)] - truths[self.shown]
        return np.sqrt(variance).astype(np.float32), bias.astype(np.float32)

    def curves(
        self, ridge: Ridge, taus: Doubles, kept: Callable[[Array], Array], tick: Tick
    ) -> tuple[Doubles, Doubles]:
        """The squared bias and the variance at each of `taus`, as means over the pixels that are `kept`."""
        inside = np.zeros_like(_stack(self.truth))
        kept(inside[self.shown])[:] = 1
        pixels, draws = sampled_pixels(inside), min(self._affordable(_CURVE_BUDGET), _MOST_CURVE_DRAWS)
        at_each_tau = partial(self._at_each_tau, taus, pixels, tick)
        bias = at_each_tau(ridge, self._exact) - self.truth.ravel()[pixels]
        variance = linear_variance(partial(at_each_tau, self._rough(ridge, _NOISE_TOLERANCE)), self._noises(draws))
        return np.square(bias, dtype=np.float64).mean(axis=1), variance.mean(axis=1)

    def _estimator(self, method: Method, near: range, tick: Tick) -> Estimator:
        solve = method.prepare(self.one.projector)

        def slices(rays: Array) -> Array:
            tick()
            stack = _stack(solve(replace(self.one, sinogram=rays), no_tick).values)[near.start : near.stop]
            return gaussian(stack, method.sigma) if method.sigma else stack

        return slices

    def _at_each_tau(self, taus: Doubles, pixels: Indices, tick: Tick, ridge: Ridge, rays: Array) -> Array:
        """As (τ, pixel)."""
        fits = dict(ridge.samples(replace(self.one, sinogram=rays), taus.tolist(), tick, pixels))
        return np.stack([fits[index].values for index in range(taus.size)])

    @cached_property
    def _exact(self) -> Array:
        return self.one.projector.forward(self.truth)

    def _noises(self, count: int) -> Iterator[Array]:
        generator = np.random.default_rng(0)
        return (self.noise.draw(generator) for _ in range(count))

    def _affordable(self, budget: float) -> int:
        return math.ceil(budget / self.truth.size / max(self.one.beam.views / _USUAL_VIEWS, 1))

    def _rough(self, ridge: Ridge, tolerance: float) -> Ridge:
        return ridge.using(tol=self.tolerance or tolerance)


def _stack(images: Array) -> Array:
    return images.reshape(-1, *images.shape[-2:])
