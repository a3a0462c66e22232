"""A scan's noise, with its correlation along the detector and across rows. docs/automatic.md explains the estimate."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter1d, maximum_filter, minimum_filter

from ctridge.arrays import Array, Doubles, Indices
from ctridge.quality.judge import Judge
from ctridge.quality.ray_noise import ray_deviations, within_photon_counting

_BANDS = 3, 8  # Of spatial frequency: across rows, and along them.
_STEEP, _CROWDING = 3.0, 3  # A fall from the first band to the second; and the power by which their ends then grow.
_ORDER = 4  # Of the differences between views.
_SHARED = 2.5  # Neighbouring differences share views, so it takes this many to make one independent sample.
_LEAST_KEPT, _WHITE, _AGREEING = 0.3, 2.0, 0.15
_MOST_OVER_RESIDUAL = 1.3
_SPAN = 0.5, 99.5  # The percentiles of the line integrals between which noise grows.
_LEVELS, _FEWEST_AT_A_LEVEL, _SMOOTHING, _MOST_GROWTH = 8, 30, 2.0, 1000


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
    if one.beam.columns < 4 or not np.diff(one.sinogram, axis=0).any():
        return NoiseModel(np.zeros_like(one.sinogram))
    exact, live = one.projector.forward(judge.pilot), _live(one.sinogram)
    residual: Array = one.sinogram - exact

    def shaped(slope: float) -> Array:
        deviations = _growth(exact, slope)
        return deviations if judge.knows_noise else within_photon_counting(deviations, exact)

    def powers(rays: Array, deviations: Array) -> Doubles:
        return _band_powers(rays * live / deviations, bands) / float(live.mean())

    first = shaped(slope := _slope(residual, exact, live))
    bands = _bands_for(residual * live / first)
    # With few views the pilot fits some of the noise too. A second pilot, of known noise, shows how much and where.
    noise = _modelled(first, powers(residual, first), bands).draw(np.random.default_rng(0))
    second = Judge(replace(one, sinogram=exact + noise), judge.tick, judge.signed).pilot
    left: Array = exact + noise - one.projector.forward(second)
    deviations = shaped(slope + _slope(noise, exact, live) - _slope(left, exact, live))
    kept = np.maximum(powers(left, deviations) / powers(noise, deviations), _LEAST_KEPT)
    model = _modelled(deviations, powers(residual, deviations) / kept, bands)
    if model.spectrum is None:  # White noise shows at the finest scale too, unless the object passes for it there.
        ratios = ray_deviations(one.sinogram) / model.deviations
        if np.abs(ratios - 1).mean() < _AGREEING:
            model = NoiseModel(model.deviations * np.sqrt(ratios))
    # Errors that do not grow as the model does would set the level of all rays, far above what the residual holds.
    most = _MOST_OVER_RESIDUAL * np.mean(_between_views(residual) ** 2, dtype=np.float64) / kept.min()
    stated = np.mean(np.square(model.deviations * live, dtype=np.float64))
    return replace(model, deviations=model.deviations * live * np.float32(math.sqrt(min(most / stated, 1))))


def _live(sinogram: Array) -> NDArray[np.bool_]:
    """All rays but those in a patch of exactly one value, such as air that was clipped or simulated."""
    return np.asarray(maximum_filter(sinogram, 3, axes=(0, -1)) > minimum_filter(sinogram, 3, axes=(0, -1)))


def _between_views(rays: Array) -> Array:
    """Differences that keep the size of noise, and remove stripes and what changes smoothly with the angle."""
    order = min(_ORDER, len(rays) - 1)
    return np.asarray(np.diff(rays, order, axis=0) / np.float32(math.sqrt(math.comb(2 * order, order))))


def _slope(residual: Array, exact: Array, live: NDArray[np.bool_]) -> float:
    """The b with which noise grows as ``exp(b·line integral)``.

    It is fitted to the coarse part of the `residual`, since the pilot misses most of the object in the fine part.
    """
    sizes = np.abs(gaussian_filter1d(_between_views(residual), _SMOOTHING, axis=-1))
    low, high = np.percentile(exact, _SPAN)
    views = np.arange(len(sizes)) + (len(exact) - len(sizes)) // 2
    levels, sizes = exact[views][live[views]], sizes[live[views]]
    steps, table = np.digitize(levels, np.linspace(low, high, _LEVELS + 1)[1:-1]), []
    for step in range(_LEVELS):
        if (count := np.count_nonzero(at := steps == step)) >= _FEWEST_AT_A_LEVEL and (size := np.median(sizes[at])):
            table.append((levels[at].mean(), math.log(size), math.sqrt(count)))
    if len(table) < 2:
        return 0.0
    level, logs, weights = np.transpose(table)
    return float(np.polyfit(level - level.mean(), logs, 1, w=weights)[0])


def _growth(exact: Array, slope: float) -> Array:
    """Each ray's noise over that of the least attenuated."""
    low, high = np.percentile(exact, _SPAN)
    logs = np.minimum(max(slope, 0) * (np.clip(exact, low, high) - low), math.log(_MOST_GROWTH))
    return np.asarray(np.exp(logs), np.float32)


def _bands_for(rays: Array) -> Indices:
    """Even ones, unless nearly all of the noise is in the first, as after phase retrieval."""
    even = _bands(rays.shape[1:], 1)
    along = np.atleast_2d(_band_powers(rays, even))[0]
    return _bands(rays.shape[1:], _CROWDING) if along.size > 1 and along[0] > _STEEP * along[1] else even


def _bands(shape: tuple[int, ...], crowding: int) -> Indices:
    """The band of each term of a view's cosine transform, as a flat index. Each is at least two terms wide."""
    counts, along_each = _band_counts(shape), []
    for length, count in zip(shape, counts, strict=True):
        later = np.arange(1, count)
        starts = np.maximum(-(-length * later**crowding // count**crowding), 2 * later)
        along_each.append(np.digitize(np.arange(length), starts))
    return np.ravel_multi_index(np.ix_(*along_each), counts)


def _band_counts(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(max(min(most, length // 2), 1) for most, length in zip(_BANDS[-len(shape) :], shape, strict=True))


def _band_powers(rays: Array, bands: Indices) -> Doubles:
    """Of the noise in these rays. If it is white, each is its variance."""
    terms = fft.dctn(_between_views(rays), axes=range(1, rays.ndim), norm="ortho")
    powers, detector = np.mean(np.square(terms, dtype=np.float64), axis=0), rays.shape[1:]
    bands = bands.ravel()[1:]  # A flickering beam lands in the first term, and hardly touches the image.
    means = np.bincount(bands, powers.ravel()[1:]) / np.bincount(bands)
    return np.asarray(np.maximum(means, 1e-60).reshape(_band_counts(detector)))


def _modelled(deviations: Array, powers: Doubles, bands: Indices) -> NoiseModel:
    """A detector's blur makes the noise fall with frequency. Where it rises by more than chance, that is the object."""
    chance = math.sqrt(2 * _SHARED * powers.size / deviations.size)
    if powers.std() < _WHITE * chance * powers.mean():  # A small scan's least band is too low by chance.
        return NoiseModel(deviations * math.sqrt(powers.mean()))
    ceiling = powers * (1 + chance)
    for axis in range(powers.ndim):
        ceiling = np.minimum.accumulate(ceiling, axis)
    spectrum = np.minimum(powers, ceiling).ravel()[bands]
    power = float(spectrum.mean())
    return NoiseModel(deviations * math.sqrt(power), (spectrum / power).astype(np.float32))
