"""Order statistics that the corrections share. They sort, which NumPy does several times faster than `median`."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ctridge.arrays import Indices

Values = NDArray[Any]
NORMAL = 0.6745  # The median size of a standard normal variable.


def middle(values: Values, axis: int = 0) -> Values:
    """The median along `axis`."""
    ordered = np.sort(np.ascontiguousarray(np.moveaxis(values, axis, -1)))
    return np.asarray((ordered[..., (ordered.shape[-1] - 1) // 2] + ordered[..., ordered.shape[-1] // 2]) / 2)


def running_median(values: Values, width: int) -> Values:
    """Along the last axis, mirrored at its ends. SciPy's filter is fast only on a flat array."""
    half = width // 2
    padded = values[..., mirrored(np.arange(-half, values.shape[-1] + half), values.shape[-1])]
    filtered = scipy.ndimage.median_filter(padded.ravel(), 2 * half + 1)
    return np.asarray(filtered.reshape(padded.shape)[..., half : half + values.shape[-1]])


def mirrored(indices: Indices, count: int) -> Indices:
    """Indices past either end of `count` items, reflected back."""
    return np.asarray(count - 1 - np.abs(indices % max(2 * count - 2, 1) - (count - 1)))


def spread(count: int, most: int) -> Indices:
    """Up to `most` of `count` indices, evenly."""
    return np.arange(min(count, most)) * count // min(count, most)


def true_runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    ends = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(ends[::2], ends[1::2], strict=True))
