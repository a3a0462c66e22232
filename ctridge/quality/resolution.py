"""Resolution, by the Fourier ring correlation (FRC) of two images from separate data."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ctridge.arrays import Array, Doubles, Indices
from ctridge.geometry import Beam
from ctridge.geometry.angles import direction_ranks
from ctridge.geometry.spacing import fade

_MOST_RINGS, _SMALLEST = 64, 8
_TAPER = 0.15  # Of the radius.


@dataclass(frozen=True, eq=False)
class RingCorrelation:
    frequencies: Doubles
    """Of the rings, in cycles per image pixel, up to the Nyquist frequency."""
    correlations: Doubles
    thresholds: Doubles
    """The half-bit curve of van Heel and Schatz (2005): above it, both halves together show more than noise."""

    @property
    def cutoff(self) -> float | None:
        """Where the correlation first falls below the threshold for two rings running.

        It is the Nyquist frequency if that never happens, and None if the images share nothing from the start.
        """
        margins = self.correlations - self.thresholds
        below = np.append(margins < 0, [True, True])
        ring = int(np.argmax(below[:-1] & below[1:]))
        if ring in (0, margins.size):
            return 0.5 if ring else None
        return float(np.interp(0, margins[[ring, ring - 1]], self.frequencies[[ring, ring - 1]]))


def split_views(beam: Beam) -> tuple[Indices, Indices]:
    """Every other view, and the rest. A repeated or opposite view goes with its twin, or both would share its streaks.

    They alternate in the scan's order. In that of directions, a full turn may split into its two half turns, which
    differ by drift and by any error of the center.
    """
    ranks = direction_ranks(beam.angles, beam.period)
    odd = np.argsort(np.argsort(np.unique(ranks, return_index=True)[1]))[ranks] % 2 == 1
    return np.flatnonzero(~odd), np.flatnonzero(odd)


def ring_correlation(one: Array, other: Array) -> RingCorrelation | None:
    """Within the images' inscribed ellipse, whose edge is tapered, since both would share a cut. None if too small."""
    size = min(one.shape)
    if size < _SMALLEST:
        return None
    down, across = ((np.arange(length) - (length - 1) / 2) / (length / 2) for length in one.shape)
    window = fade((1 - np.hypot(down[:, None], across)) / _TAPER)
    first, second = (fft.rfft2((image - np.average(image, weights=window)) * window) for image in (one, other))
    count = min(size // 4, _MOST_RINGS)
    radii = np.hypot(fft.fftfreq(down.size)[:, None], fft.rfftfreq(across.size)).ravel()
    rings = np.ceil(radii * 2 * count - 1e-9).astype(np.intp)

    def by_ring(values: np.ndarray) -> Doubles:
        return np.asarray(np.bincount(rings, values.ravel())[1 : count + 1], np.float64)

    norms, terms = np.sqrt(by_ring(np.abs(first) ** 2) * by_ring(np.abs(second) ** 2)), by_ring(np.ones_like(radii))
    correlations = by_ring((first * second.conj()).real) / np.where(norms > 0, norms, np.inf)
    chance = 1 / np.sqrt(terms)
    thresholds = (0.2071 + 1.9102 * chance) / (1.2071 + 0.9102 * chance)
    return RingCorrelation(by_ring(radii) / terms, correlations, thresholds)
