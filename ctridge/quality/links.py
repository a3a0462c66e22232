"""How firmly a prior may tie a slice to the next, judged from their sinograms. docs/methods.md explains the rule."""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from ctridge.arrays import Array

_MOST_VIEWS, _SMOOTHING = 64, 3
_ALIKE, _UNLIKE = 1.3, 1.8  # Measured: midway between these, TV across slices stops gaining.


def link(one: Array, other: Array) -> float:
    """1 if the rows differ about as little as neighbouring columns do, and 0 if they differ far more."""
    return min(max((_UNLIKE - _steepness(one, other)) / (_UNLIKE - _ALIKE), 0), 1)


def _steepness(one: Array, other: Array) -> float:
    """The root-mean-square step between the rows, over that between columns. Noise alone gives 1."""
    if one.shape[1] <= 2 * _SMOOTHING:
        return math.inf
    some = slice(None, None, len(one) // _MOST_VIEWS + 1)
    pair = np.array([one[some], other[some]], np.float64)
    smooth = uniform_filter1d(pair, _SMOOTHING)
    across, along = float(np.var(smooth[0] - smooth[1], axis=1).mean()), float(np.mean(np.diff(smooth) ** 2))
    # Smoothing takes more noise from the steps along a row than from those across, so that much is put back.
    noise = float(np.mean(np.diff(pair[0] - pair[1], 4) ** 2)) / math.comb(8, 4)
    along += noise * (_SMOOTHING - 1) / _SMOOTHING**2
    return math.sqrt(across / along) if along else 0.0
