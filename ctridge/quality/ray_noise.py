"""The noise of each ray, estimated from the sinogram itself."""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from ctridge.arrays import Array, Doubles
from ctridge.corrections.robust import NORMAL

_LEVELS = 12
_MOST_RAYS = 200_000
_MOST_HIDDEN = 2.0


def ray_deviations(sinogram: Array) -> Array:
    """Each ray's standard deviation, as ``a·exp(b·line integral)`` with b ≥ 0. Views must be in angle order.

    Photon counting gives b = ½ after −log, and additive noise b = 0. Neither is assumed, so the data may have
    any scale. High differences remove most of the object. What is left of it can only add to the noise, so
    the curve is laid under the measurements, not through them.
    """
    if sinogram.ndim == 3:  # The rows of a slab, one after another.
        by_row = sinogram.swapaxes(0, 1)
        return ray_deviations(by_row.reshape(-1, by_row.shape[2])).reshape(by_row.shape).swapaxes(0, 1)
    if len(sinogram) < 2 or sinogram.shape[1] < 6:
        return np.zeros_like(sinogram)
    levels = uniform_filter1d(sinogram, 5, axis=1)
    low, high = np.percentile(levels[:: len(levels) // 100 + 1], [0.5, 99.5])
    edges, between = np.linspace(low, high, _LEVELS + 1)[1:-1], min(3, len(sinogram) - 1)
    level, deviation, doubt = _by_level(sinogram, levels, edges, 1, 5)
    if_dense = _by_level(sinogram, levels, edges, between, 3)[1]  # Where views are dense, they too remove the object.
    deviation = np.where(if_dense < deviation * (1 - 2 * doubt), if_dense, deviation)
    known = deviation > 0  # Air that was set to zero says nothing.
    if 2 * known.sum() <= np.isfinite(deviation).sum():
        return np.zeros_like(sinogram)
    level, logs, doubt = level[known], np.log(deviation[known]), doubt[known]

    one, other = np.triu_indices(level.size, 1)
    slopes = np.append(np.maximum((logs[one] - logs[other]) / (level[one] - level[other]), 0), 0)
    heights = logs - slopes[:, None] * (level - level.mean())
    ceilings = (heights + 2 * doubt).min(axis=1)
    best = ceilings.argmax()
    near = heights[best] <= ceilings[best] + 2 * doubt
    height = np.average(heights[best, near], weights=doubt[near] ** -2) + math.log(_hidden(sinogram, between))
    return np.asarray(
        np.exp(
            height + slopes[best] * (np.clip(levels, low, min(high, level[-1] + (high - low) / _LEVELS)) - level.mean())
        ),
        np.float32,
    )


def within_photon_counting(deviations: Array, sinogram: Array) -> Array:
    """For an object so fine that it passes for noise: no ray is noisier than air's count, attenuated, would make it."""
    return np.asarray(np.minimum(deviations, deviations.min() * np.exp(np.clip(sinogram, 0, 10) / 2)))


def _runs(sinogram: Array, between: int) -> np.ndarray:
    """Runs of neighbouring views, spread over the scan."""
    return np.arange(0, len(sinogram) - between, sinogram.size // _MOST_RAYS + 1)[:, None] + np.arange(between + 1)


def _differences(sinogram: Array, between: int, along: int) -> Doubles:
    """Sizes of differences between views and along the detector, whose median is the deviation of white noise."""
    steps = np.diff(np.diff(sinogram[_runs(sinogram, between)].astype(np.float64), between, axis=1)[:, 0], along)
    gain = math.sqrt(math.comb(2 * between, between) * math.comb(2 * along, along))
    return np.asarray(np.abs(steps) / (NORMAL * gain))


def _by_level(sinogram: Array, levels: Array, edges: Doubles, between: int, along: int) -> Doubles:
    """For each band of levels: its mean, the deviation that such differences show, and that one's relative error."""
    sizes = _differences(sinogram, between, along)
    seen = levels[_runs(sinogram, between)].mean(axis=1)[:, along // 2 :][:, : sizes.shape[1]]
    bands, table = np.digitize(seen, edges), np.full((3, _LEVELS), np.nan)
    for band in range(_LEVELS):
        if (count := np.count_nonzero(inside := bands == band)) >= min(50, bands.size / _LEVELS):
            table[:, band] = np.mean(seen[inside]), np.median(sizes[inside]), 0.01 + 1.6 / math.sqrt(count)
    return table


def _hidden(sinogram: Array, between: int) -> float:
    """A detector's blur hides noise from differences along it. Those between views, at its ends, show how much."""
    width, ratios = max(6, sinogram.shape[1] // 32), []
    for end in (sinogram[:, :width], sinogram[:, -width:]):
        plain, fine = (_differences(end, between, along) for along in (0, 3))
        ratios.append(np.median(plain) / (np.median(fine) or np.inf) * (1 - 3 / math.sqrt(fine.size)))
    return float(np.clip(min(ratios), 1, _MOST_HIDDEN))
