"""The grid to solve on. Material outside it would pile up as a bright rim."""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from ctridge.geometry import Array, Beam, FanBeam
from ctridge.prepare.air import air_edges, noise_level, value_range

_SMOOTHING = 5
_FAINTEST = 0.02  # Of the scan's range.
_BEYOND_THE_DETECTOR = 1.6  # How far an object whose shadow leaves the detector is taken to reach.


def covering_size(sinograms: Array, geometry: Beam) -> int:
    """`geometry.size` if that square holds the object in these (view, row, column) data, else a size that does."""
    low, high = value_range(sinograms)
    threshold = max(_FAINTEST * (high - min(low, 0)), 5 * noise_level(sinograms) / math.sqrt(_SMOOTHING))
    shadow = (uniform_filter1d(sinograms, _SMOOTHING, axis=2) > threshold).any(axis=1)
    cos, sin, offsets = geometry.lines(np.arange(geometry.columns))
    reach = np.maximum(np.abs(offsets) - _SMOOTHING // 2, 0).astype(np.float32) * shadow

    at_edges = uniform_filter1d(sinograms[..., [0, -1]], _SMOOTHING, axis=0) > threshold
    cut_off = (at_edges & ~air_edges(sinograms)).any(axis=1)
    reach[:, [0, -1]] = np.where(cut_off, np.abs(offsets[[0, -1]]) * _BEYOND_THE_DETECTOR, reach[:, [0, -1]])

    if (2 * reach <= (geometry.size + 1) * (np.abs(cos) + np.abs(sin))).all():
        return geometry.size
    radius = float(reach.max()) + _SMOOTHING
    if isinstance(geometry, FanBeam):
        radius = min(radius, geometry.source_distance / math.sqrt(2))
    return geometry.size + 2 * max(0, math.ceil(radius - geometry.size / 2))


def fit_to(image: Array, size: int) -> Array:
    """The middle `size` × `size` pixels, with zeros around a smaller image. The sizes differ by an even number."""
    margin = (len(image) - size) // 2
    return image[margin : margin + size, margin : margin + size] if margin >= 0 else np.pad(image, -margin)
