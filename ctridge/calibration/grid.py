"""The grid to solve on. Material outside it would pile up as a bright rim."""

import math

import numpy as np
import scipy

from ctridge.arrays import Array
from ctridge.corrections.air import air_edges, noise_level
from ctridge.geometry import Beam

_MOST_VIEWS = 200
_SMOOTHING = 5
_FAINTEST = 0.02  # Of the scan's range.
_BEYOND_THE_DETECTOR = 1.25, 2.5  # The least and the most that an object is taken to reach, if its shadow leaves it.


def covering_size(sinograms: Array, geometry: Beam, span: float) -> int:
    """`geometry.size` if that square holds the object in these (view, row, column) data, else a size that does.

    `span` is the range of the whole scan's line integrals.
    """
    some = np.arange(0, geometry.views, geometry.views // _MOST_VIEWS + 1)
    sinograms, geometry = sinograms[some], geometry.select(some)
    threshold = max(_FAINTEST * span, 5 * noise_level(sinograms) / math.sqrt(_SMOOTHING))
    shadow = (scipy.ndimage.uniform_filter1d(sinograms, _SMOOTHING, axis=2) > threshold).any(axis=1)
    cos, sin, offsets = geometry.lines(np.arange(geometry.columns))
    reach = np.maximum(np.abs(offsets) - _SMOOTHING // 2, 0).astype(np.float32) * shadow

    edges = scipy.ndimage.uniform_filter1d(sinograms[..., [0, -1]], _SMOOTHING, axis=0)
    truncated = (edges > threshold).any(axis=1)
    if truncated.any():
        not_air = ~air_edges(sinograms, span) | (edges > max(threshold, span / 4))
        truncated = ((edges > threshold) & not_air).any(axis=1)
    if truncated.any():
        beyond = np.abs(offsets[[0, -1]]) * _overhang(sinograms, edges)
        reach[:, [0, -1]] = np.where(truncated, beyond, reach[:, [0, -1]])

    if (2 * reach <= (geometry.size + 1) * (np.abs(cos) + np.abs(sin))).all():
        return geometry.size
    radius = geometry.within_source(float(reach.max()) + _SMOOTHING)
    return geometry.size + 2 * max(0, math.ceil(radius - geometry.size / 2))


def _overhang(sinograms: Array, edges: Array) -> float:
    """The radius, in detector half-widths, of the even disc whose shadow fades towards the edges as this one does."""
    quarter = sinograms.shape[2] // 4
    middle = np.median(sinograms[..., quarter : sinograms.shape[2] - quarter], axis=(0, 2))
    fade = np.percentile(edges.min(axis=2), 90, axis=0) / np.where(middle > 0, middle, np.inf)
    least, most = _BEYOND_THE_DETECTOR
    return float(np.clip(1.05 / np.sqrt(max(1 - fade.max() ** 2, 1e-6)), least, most))


def fit_to(image: Array, size: int) -> Array:
    """The middle `size` × `size` pixels, with zeros around a smaller image. The sizes differ by an even number."""
    margin = (len(image) - size) // 2
    return image[margin : margin + size, margin : margin + size] if margin >= 0 else np.pad(image, -margin)
