"""The denoiser's raw material: FBP slices of synthetic objects, with the object, its image and the noise kept apart."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ctridge.arrays import Array
from ctridge.geometry import Beam, source_at
from ctridge.geometry.angles import even_angles
from ctridge.methods.fbp import FILTERS
from ctridge.projection.projector import Projector
from ctridge.solvers.fbp import FilteredBackProjection
from training.materials import Maker, between, material, specimen

_FEW, _ENOUGH = 0.35, 0.65  # Views per pixel of width. Streaks count as noise below the first, not above the second.


class Source(NamedTuple):
    """Arrays are (slice, row, column)."""

    truth: Array
    image: Array
    """Its reconstruction without noise."""
    noise: Array
    """Independent between slices, with a standard deviation of 1 on the whole."""
    spread: Array
    """The noise's local standard deviation, in one plane for all slices."""
    streaks: float
    """The standard deviation of the streaks that too few views leave in `image`."""
    clean_share: float = 0.13
    """How often it is shown without noise."""


def scanned(random: Generator, slices: int, size: int) -> Source:
    fine = specimen(random, (slices if slices == 1 else 2 * slices, 2 * size, 2 * size), inside_circle=False)
    fine = _binned(fine, len(fine) // slices, 1)
    views_per_pixel = between(random, 0.12, _ENOUGH) if random.random() < 0.4 else between(random, _ENOUGH, 1.6)
    beam = _beam(random, size, round(views_per_pixel * size))
    projector = Projector(beam.finer(2), 1)
    sinograms: np.ndarray = np.array(
        [projector.forward(one).reshape(*beam.sinogram_shape, 2).mean(2) / 2 for one in fine]
    )
    window = str(random.choice(FILTERS, p=[0.45, 0.15, 0.12, 0.08, 0.2]))
    cutoff = 1.0 if random.random() < 0.8 else random.uniform(0.35, 1)
    fbp = FilteredBackProjection(Projector(beam, 1))
    image = np.array([fbp(one, window, cutoff) for one in sinograms])
    # FBP continues a view from its ends, which is not linear, so the noise is found as a difference.
    rays = _ray_noise(random, sinograms) * np.float32(0.01 * sinograms.max())
    noise = np.array([fbp(one, window, cutoff) for one in sinograms + rays]) - image
    noise /= noise.std() + 1e-30
    # What lies beyond the cut-off is lost, and the network is not asked to make it up.
    truth = ndimage.gaussian_filter(_binned(fine, 1, 2), 0.6 * (1 / cutoff - 1) ** 0.5, axes=(1, 2))
    share = float(np.interp(views_per_pixel, (_FEW, _ENOUGH), (1, 0)))
    spread = np.sqrt(ndimage.gaussian_filter(np.mean(noise**2, axis=0), 8))
    return Source(truth, image, noise, spread, share * 1.5 * float(np.median(np.abs(image - truth))))


def pictured(random: Generator, slices: int, size: int) -> Source:
    """An image that no scan has blurred, often crowded with detail, and noise that is white or somewhat smoothed."""
    factor = int(random.choice([1, 2, 3, 4])) if slices == 1 else 1
    truth = _binned(material(random, (slices, factor * size, factor * size)), 1, factor)
    if slices == 1 and random.random() < 0.7:
        where = np.ones_like(truth) if random.random() < 0.5 else (truth > np.median(truth)) ^ (random.random() < 0.5)
        truth = truth * between(random, 0.2, 1.5) + _texture(random, size) * where * between(random, 0.015, 0.2)
        truth = truth.astype(np.float32)
    width = random.uniform(0.3, 0.8) * (random.random() < 0.15)
    noise = ndimage.gaussian_filter(random.standard_normal(truth.shape, np.float32), width, axes=(1, 2))
    return Source(truth, truth, noise / noise.std(), np.ones((size, size), np.float32), 0.0, 0.4)


def _texture(random: Generator, size: int) -> Array:
    """Detail down to the pixel, of unit variance, which is easily taken for noise: roughness, fibres or crumbs."""
    maker = Maker(random, (1, 2 * size, 2 * size))
    values = maker.field(power=random.uniform(0.7, 1.7))
    if maker.chance(0.65):
        scale, fibres, values = between(random, 1, 7), maker.chance(0.5), values * random.uniform(0, 0.7)
        for _ in range(random.integers(2, 9)):
            field, extent = maker.field(scale * between(random, 1, 2)), maker.field(3 * scale)
            covered = (np.abs(field) < 0.25) & (extent > -0.3) if fibres else field > 1
            values = np.where(covered, 0.3 * values + 0.6 * extent + random.normal(0.5, 1), values)
    elif maker.chance(0.6):
        values = np.exp(random.uniform(-0.8, 0.8) * values)
    values = _binned(ndimage.gaussian_filter(values, random.uniform(0, 1.2), axes=(1, 2)), 1, 2)
    return np.asarray((values - values.mean()) / (values.std() + 1e-30), np.float32)


def _binned(volume: Array, deep: int, wide: int) -> Array:
    parts = [volume[z::deep, y::wide, x::wide] for z, y, x in np.ndindex(deep, wide, wide)]
    return np.asarray(np.mean(parts, axis=0))


def _beam(random: Generator, size: int, views: int) -> Beam:
    fan = random.random() < 0.2
    source = source_at((distance := between(random, 1.5, 6) * size, 2 * distance) if fan else None)
    start, count = random.uniform(0, 180) * (random.random() < 0.5), round(views * (1.5 if fan else 1))
    return source.beam(size, even_angles(count, start, start + source.period), source.columns_for(size))


def _ray_noise(random: Generator, sinograms: Array) -> Array:
    """Of photons, so stronger behind the object. A detector may spread it, and some rays may be outliers."""
    opacity = between(random, 0.7, 5.5) / (sinograms.max() + 1e-30)
    noise = random.standard_normal(sinograms.shape, np.float32) * np.exp((sinograms - sinograms.max()) * opacity / 2)
    if random.random() < 0.12:
        noise *= 1 + between(random, 3, 15) * (random.random(noise.shape) < between(random, 3e-4, 1e-2))
    if random.random() < 0.3:
        noise = ndimage.gaussian_filter1d(noise, random.uniform(0.4, 1.3))
    return np.asarray(noise, np.float32)
