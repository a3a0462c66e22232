"""The grid to solve on. Material outside it would pile up as a bright rim."""

import math

import numpy as np
import scipy

from ctridge.arrays import Array, runs
from ctridge.calibration.whole_views import whole_views
from ctridge.corrections.air import air_edges, noise_level, smooth_noise
from ctridge.corrections.binning import bin_columns
from ctridge.corrections.robust import spread
from ctridge.facts import Calibration
from ctridge.geometry import Beam

_MOST_VIEWS, _WHOLE_VIEWS, _BANDS = 200, 24, 40
_SMOOTHING = 5
_FAINTEST = 0.02  # Of the scan's range.
_NEARLY_ENDED = 0.02  # Of the detector's width.
_BEYOND_THE_DETECTOR = 1.25, 2.5  # The least and the most that an object is taken to reach, if its shadow leaves it.


def covering_size(sinograms: Array, geometry: Beam, span: float, generous: bool = False, smooth: bool = False) -> int:
    """`geometry.size` if that square holds the object in these (view, row, column) data, else a size that does.

    `span` is the range of the whole scan's line integrals. A `generous` size holds the widest cut-off object.
    The noise is `smooth` along the detector after phase retrieval.
    """
    some = np.arange(0, geometry.views, geometry.views // _MOST_VIEWS + 1)
    sinograms, geometry = sinograms[some], geometry.select(some)
    threshold = max(_FAINTEST * span, 5 * noise_level(sinograms) / math.sqrt(_SMOOTHING))
    if smooth:
        threshold = max(threshold, 5 * smooth_noise(sinograms))
    shadow = (scipy.ndimage.uniform_filter1d(sinograms, _SMOOTHING, axis=2) > threshold).any(axis=1)
    cos, sin, offsets = geometry.lines(np.arange(geometry.columns))
    reach = np.maximum(np.abs(offsets) - _SMOOTHING // 2, 0).astype(np.float32) * shadow

    edges = scipy.ndimage.uniform_filter1d(sinograms[..., [0, -1]], _SMOOTHING, axis=0)
    truncated = (edges > threshold).any(axis=1)
    if truncated.any():
        not_air = ~air_edges(sinograms, span) | (edges > max(threshold, span / 4))
        truncated = ((edges > threshold) & not_air).any(axis=1)
    if truncated.any():
        beyond = np.abs(offsets[[0, -1]]) * (_BEYOND_THE_DETECTOR[1] if generous else _overhang(sinograms, edges))
        ending = _columns_to_end(sinograms)
        beyond = np.where(ending < _NEARLY_ENDED * geometry.columns, np.abs(offsets[[0, -1]]) + 2 * ending, beyond)
        reach[:, [0, -1]] = np.where(truncated, beyond, reach[:, [0, -1]])

    if (2 * reach <= (geometry.size + 1) * (np.abs(cos) + np.abs(sin))).all():
        return geometry.size
    clear = 1.3 if generous else 1  # Pixels next to the source make a solve unstable.
    radius = geometry.within_source(clear * (float(reach.max()) + _SMOOTHING)) / clear
    return geometry.size + 2 * max(0, math.ceil(radius - geometry.size / 2))


def solid_covering_size(known: Calibration, geometry: Beam, factor: int) -> int:
    """The same for every row of a cone, whose slabs must all have one grid. `geometry` is binned by `factor`."""
    scan, some = known.scan, spread(geometry.views, _WHOLE_VIEWS)
    values = whole_views(known, known.order[some], runs(range(scan.rows), math.ceil(scan.rows / _BANDS)), 1)
    values = np.pad(values, [(0, 0), (0, 0), known.unlit], "edge")
    return covering_size(bin_columns(values, factor), geometry.select(some), 1)


def _columns_to_end(sinograms: Array) -> Array:
    """How far past each end of the detector the shadow goes. Near a round outline, its square falls evenly to zero."""
    inward = min(2, sinograms.shape[2] - 1)
    outer, inner = (np.maximum(sinograms[..., [at, -1 - at]], 0) ** 2 for at in (0, inward))
    with np.errstate(all="ignore"):
        distances = np.where(inner > outer, inward * outer / (inner - outer), sinograms.shape[2])
    return np.asarray(np.where(outer > _FAINTEST**2 * sinograms.max() ** 2, distances, 0).max(axis=(0, 1)))


def _overhang(sinograms: Array, edges: Array) -> float:
    """The radius, in detector half-widths, of the even disc whose shadow fades towards the edges as this one does."""
    quarter = sinograms.shape[2] // 4
    middle = np.median(sinograms[..., quarter : sinograms.shape[2] - quarter], axis=(0, 2))
    fade = np.percentile(edges.min(axis=2), 90, axis=0) / np.where(middle > 0, middle, np.inf)
    least, most = _BEYOND_THE_DETECTOR
    return float(np.clip(1.05 / np.sqrt(max(1 - fade.max() ** 2, 1e-6)), least, most))


def fit_to(image: Array, size: int) -> Array:
    """The middle `size` × `size` of each slice, with zeros around a smaller one. Sizes differ by an even number."""
    margin = (image.shape[-1] - size) // 2
    if margin < 0:
        return np.pad(image, [(0, 0)] * (image.ndim - 2) + [(-margin, -margin)] * 2)
    return image[..., margin : margin + size, margin : margin + size]
