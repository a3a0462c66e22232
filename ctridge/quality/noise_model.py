"""A scan's noise, with its correlation along the detector and across rows. docs/automatic.md explains the estimate."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft

from ctridge.arrays import Array, Doubles, Indices
from ctridge.quality.judge import Judge
from ctridge.quality.ray_noise import ray_deviations, within_photon_counting

_BANDS = 3, 8  # Of spatial frequency: across rows, and along them.
_ORDER = 4  # Of the differences between views.
_SHARED = 2.5  # Neighbouring differences share views, so it takes this many to make one independent sample.
_LEAST_KEPT = 0.5


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """Independent from view to view. Within a view, it is stationary noise times each ray's standard deviation."""

    deviations: Array
    spectrum: Array | None = None
    """The power of each term of a view's cosine transform, with a mean of 1. None if the noise is white."""

    def select(self, views: Indices) -> Self:
        return replace(self, deviations=self.deviations[views])

    def draw(self, generator: np.random.Generator) -> Array:
        noise = generator.standard_normal(self.deviations.shape, np.float32)
        if self.spectrum is not None:
            noise = fft.idctn(noise * np.sqrt(self.spectrum), axes=range(1, noise.ndim), norm="ortho")
        return noise * self.deviations


def measured_noise(judge: Judge) -> NoiseModel:
    """From what the pilot leaves unexplained of the judge's sinogram, whose views must be in angle order."""
    one = judge.slice
    deviations = ray_deviations(one.sinogram)
    deviations = deviations if judge.knows_noise else within_photon_counting(deviations, one.sinogram)
    if not deviations.all():
        return NoiseModel(deviations)
    exact = one.projector.forward(judge.pilot)
    left = _band_powers((one.sinogram - exact) / deviations)
    # With few views the pilot fits some of the noise too. A second pilot, of known noise, shows how much.
    noise = _modelled(deviations, left).draw(np.random.default_rng(0))
    second = Judge(replace(one, sinogram=exact + noise), judge.tick, judge.signed).pilot
    kept, drawn = (_band_powers(rays / deviations) for rays in (exact + noise - one.projector.forward(second), noise))
    return _modelled(deviations, left / np.clip(kept / drawn, _LEAST_KEPT, 1))


def _bands(shape: tuple[int, ...]) -> Indices:
    """The band of each term of a view's cosine transform, as a flat index."""
    counts = _band_counts(shape)
    along_each = (np.arange(length) * count // length for length, count in zip(shape, counts, strict=True))
    return np.ravel_multi_index(np.ix_(*along_each), counts)


def _band_counts(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(max(min(most, length // 2), 1) for most, length in zip(_BANDS[-len(shape) :], shape, strict=True))


def _band_powers(rays: Array) -> Doubles:
    """1 for white noise of unit variance. Differences between views remove stripes, and what changes smoothly."""
    order, detector = min(_ORDER, len(rays) - 1), rays.shape[1:]
    terms = fft.dctn(np.diff(rays, order, axis=0), axes=range(1, rays.ndim), norm="ortho")
    powers = np.mean(np.square(terms), axis=0, dtype=np.float64) / math.comb(2 * order, order)
    bands = _bands(detector).ravel()[1:]  # A flickering beam lands in the first term, and hardly touches the image.
    means = np.bincount(bands, powers.ravel()[1:]) / np.bincount(bands)
    return np.asarray(np.maximum(means, 1e-12).reshape(_band_counts(detector)))


def _modelled(deviations: Array, powers: Doubles) -> NoiseModel:
    """A detector's blur makes the noise fall with frequency. Where it rises by more than chance, that is the object."""
    ceiling = powers * (1 + math.sqrt(2 * _SHARED * powers.size / deviations.size))
    for axis in range(powers.ndim):
        ceiling = np.minimum.accumulate(ceiling, axis)
    spectrum = np.minimum(powers, ceiling).ravel()[_bands(deviations.shape[1:])]
    return NoiseModel(deviations * np.float32(math.sqrt(spectrum.mean())), np.float32(spectrum / spectrum.mean()))
