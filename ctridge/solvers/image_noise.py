"""What is said of the noise in a finished image."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ctridge.arrays import Array

_PLATEAU = 5  # Pixels across.


class Noise(NamedTuple):
    level: float = 0.0
    """The median over the image of the local standard deviation, in the image's unit."""
    low: float = 0.0
    high: float = 0.0
    """Its 5th and 95th percentiles."""
    correlation: float = 0.0
    """Between neighbouring pixels of a slice. It is 0 for white noise."""

    @staticmethod
    def of(values: Array, spread: Array, where: NDArray[np.bool_], unit: float) -> Noise:
        """From its estimated `values`, and its local standard deviation."""
        # The arcsine law gives the correlation from signs alone, so that what was taken at edges counts for little.
        signs = np.sign(values)
        pairs = signs[1:] * signs[:-1], signs[:, 1:] * signs[:, :-1]
        agreement = sum(float(one.sum(dtype=np.float64)) for one in pairs) / max(sum(map(np.count_nonzero, pairs)), 1)
        level, low, high = (unit * float(one) for one in np.percentile(spread[where], [50, 5, 95]))
        return Noise(level, low, high, float(np.sin(np.pi / 2 * agreement)))

    @staticmethod
    def pooled(noises: ArrayLike) -> Noise:
        """Of a volume, from its slices' as rows, to three digits. Blank slices do not count."""
        rows = np.array(noises, ndmin=2)
        if not (rows := rows[rows[:, 2] > 0]).size:
            return Noise()
        level, low, high, correlation = np.median(rows, axis=0)
        low, high = min(low, np.percentile(rows[:, 0], 5)), max(high, np.percentile(rows[:, 0], 95))
        return Noise(*(float(f"{one:.3g}") for one in (level, low, high, round(correlation, 2) + 0)))


def plateaus(image: Array) -> NDArray[np.bool_]:
    """Where a square of pixels has exactly one value. That is padding, a mask or a drawing, and has no noise."""
    level = ndimage.maximum_filter(image, _PLATEAU) == ndimage.minimum_filter(image, _PLATEAU)
    return np.asarray(ndimage.maximum_filter(level, _PLATEAU))
