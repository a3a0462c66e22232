"""The jitter that shows between views of neighbouring angles. It needs no geometry, and no first guess.

The object's own turning moves its details too, but smoothly. So the slow part of the shifts is left at zero.
"""

import math

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles, runs
from ctridge.calibration.held_views import BLUR, HeldViews
from ctridge.corrections.robust import NORMAL
from ctridge.scan import Scan

_FEWEST_ROWS, _AT_ONCE = 8, 16
_LAGS = (1, 2, 3)
_FARTHEST = 0.4  # Of the detector, from one view to the next.
_TO_ZERO = 0.05  # The weight that holds each shift at zero, against 1 for each pair of views.


def may_rise(scan: Scan) -> bool:
    """Whether its rows could show a shift along the axis."""
    return scan.rows >= _FEWEST_ROWS and not scan.separate_rows


def jitter_of(held: HeldViews, rises: bool, most: int = 64, clearly: float = 2) -> Doubles:
    """As (view, 2), from views that are binned to at `most` so many pixels each way.

    Along a direction there is none unless it is `clearly` times as large as what the pairs of views disagree by.
    """
    views, rows, columns = held.values.shape
    pitch = held.width * math.ceil(columns / most)
    height = held.height * math.ceil(rows / (most if rises else 4))
    held = held.binned(height, pitch)
    slopes = _slopes(held.values, rises)
    first, second = np.hstack([[np.arange(views - lag), np.arange(lag, views)] for lag in _LAGS if lag < views])
    pairs = (slice(run.start, run.stop) for run in runs(range(first.size), _AT_ONCE))
    moves = np.vstack([_moves(slopes[first[some]], slopes[second[some]], rises) for some in pairs])
    return np.stack([_agreed(first, second, along, clearly) for along in moves.T], axis=1) * [held.height, held.width]


def _slopes(values: Array, rises: bool) -> Array:
    """As (view, direction, row, column)."""
    smooth = scipy.ndimage.gaussian_filter(values, (0, BLUR * rises, 1), mode="nearest")
    slopes = np.stack([np.gradient(smooth, axis=axis) for axis in ((1, 2) if rises else (2,))], axis=1)
    return np.asarray(slopes - slopes.mean(axis=(2, 3), keepdims=True))


def _moves(first: Array, second: Array, rises: bool) -> Doubles:
    """How far each second view lies from the first: where they are most alike in the part that both see."""
    size = np.array(first.shape[2:])
    reach = (_FARTHEST * size * [rises, 1]).astype(int)
    shape = [scipy.fft.next_fast_len(int(length), real=True) for length in size + reach]
    down, across = (np.arange(-most, most + 1) for most in reach)

    def spectrum(values: Array) -> np.ndarray:
        return np.asarray(scipy.fft.rfft2(values, shape))

    def by_move(product: np.ndarray) -> Array:
        return np.asarray(scipy.fft.irfft2(product, shape)[..., down[:, None], across])

    seen = spectrum(np.ones(size, np.float32))
    powers = by_move(spectrum(first**2).conj() * seen + seen.conj() * spectrum(second**2))
    products = by_move(spectrum(first).conj() * spectrum(second))
    both = _likeness(products.sum(axis=1), powers.sum(axis=1))
    pairs, column = np.arange(len(first)), both.max(axis=1).argmax(axis=1)
    # Upright edges match best where the views overlap most, so only the slopes downwards may choose the row.
    downwards = _likeness(products[:, 0], powers[:, 0])[pairs, :, column]
    row = downwards.argmax(axis=1)
    return np.asarray(np.c_[_peak(downwards, row), _peak(both[pairs, row], column)] - reach)


def _likeness(products: Array, powers: Array) -> Array:
    """A narrow overlap matches by chance more easily."""
    return np.asarray(products / (powers + 0.1 * powers.max(axis=(1, 2), keepdims=True) + 1e-30))


def _peak(lines: Array, best: np.ndarray) -> Doubles:
    """Of the parabola through each line's `best` value and those beside it."""
    before, here, after = np.take_along_axis(lines, (best[:, None] + [-1, 0, 1]).clip(0, lines.shape[1] - 1), 1).T
    return np.asarray(best + (after - before) / np.maximum(2 * (2 * here - before - after), 1e-9))


def _agreed(first: np.ndarray, second: np.ndarray, moves: Doubles, clearly: float) -> Doubles:
    """The shifts that explain the `moves` between these views, with little weight for those that fit no others."""
    each = scipy.sparse.eye_array(second.max() + 1, format="csr")
    differences, weights = each[second] - each[first], np.ones(moves.size)
    for _ in range(8):
        weighted = differences.T * weights
        shifts = scipy.sparse.linalg.spsolve((weighted @ differences + _TO_ZERO * each).tocsc(), weighted @ moves)
        apart = differences @ shifts - moves
        scatter = np.median(np.abs(apart)) / NORMAL
        weights = 1 / (1 + (apart / max(2 * scatter, 0.5)) ** 2)
    return np.asarray(shifts * (suddenness(shifts) > clearly * scatter))


def suddenness(shifts: Doubles) -> float:
    """The standard deviation of the part that is new in every view."""
    return float(np.median(np.abs(np.diff(shifts, 2))) / NORMAL / math.sqrt(6))
