"""The C with which y + C·y² gives the flattest image. docs/physics.md explains the estimate.

Back-projection is linear, so that image is A + C·B, with A from y and B from y². C is then a slope: of A against −B,
within the regions that no edge crosses. But noise and faint details are in both images, and least squares would take
them for a negative C. So the slope is measured by two-stage least squares, on the part of B that smooth terms explain:
the B of an object with even regions, and the shapes that a graded object could have.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles, Indices
from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.corrections.robust import NORMAL, spread
from ctridge.geometry import Source
from ctridge.projection.projector import Projector
from ctridge.regression.solution import binary_scale

_COLUMNS_PER_VIEW, _FEWEST_COLUMNS, _VIEWS_PER_COLUMN = 1.5, 64, 2.0
_ROUNDS, _REWEIGHTINGS = 2, 8
_EDGE_OVER_USUAL, _FAINTEST_EDGE = 3.0, 0.008  # Times the median slope; and of the material's value, for each pixel.
_AIR = 0.25  # Of the material's value.
_CELL, _FEWEST_CELLS = 4, 12  # Means over squares this wide have little noise, and are nearly independent.
_SKINS = 0.015, 0.05  # Their depths, as shares of the image's width.
_OUTLIER = 4.685  # Standard deviations, from which Tukey's biweight gives a cell no weight.
_SIGNIFICANT, _DENYING = 6.0, 3.0  # Standard errors.
_EXPLAINED = 0.5, 0.3  # Of the unevenness with its noise: in air, and in the material, whose shape is tested too.
_MOST_LEFT, _ALIKE = 0.12, 0.02  # Of the material's shading: what C may leave; and too little to tell from a rival.
_VETO = 0.5


class _Slope(NamedTuple):
    """What some regions say of C."""

    value: float = 0.0
    error: float = math.inf
    fits: bool = False
    """Whether their unevenness has the shape that hardening gives."""

    @property
    def is_clear(self) -> bool:
        return self.fits and self.value > _SIGNIFICANT * self.error

    def denies(self, other: _Slope) -> bool:
        return abs(self.value) + _DENYING * self.error < _VETO * other.value


def flattest(sinograms: Array, angles: Doubles, centers: list[float], source: Source, columns: int) -> float:
    """From (view, row, column) line integrals whose object is in view, binned to at most so many `columns`.

    It is 0 unless the data show it clearly.
    """
    unit, some = binary_scale(sinograms), spread(angles.size, int(_VIEWS_PER_COLUMN * columns))
    factor = math.ceil(sinograms.shape[2] / np.clip(_COLUMNS_PER_VIEW * angles.size, _FEWEST_COLUMNS, columns))
    rows = [
        _Row(sinograms[some, index] / np.float32(unit), angles[some], center, source, factor)
        for index, center in enumerate(centers)
    ]
    found = 0.0
    for _ in range(_ROUNDS):  # Strong cupping hides weak edges, until it is taken away.
        material, air = (_slope(cells) for cells in zip(*(row.cells(found) for row in rows), strict=True))
        # A graded object is cupped too. But only hardened views contradict each other, which shades the air.
        clear = [one for one, other in ((material, air), (air, material)) if one.is_clear and not other.denies(one)]
        if not clear:
            return 0.0
        found = min(clear, key=lambda one: one.error).value
    return found / unit


class _Cells(NamedTuple):
    regions: Indices
    counts: Doubles
    """Of their pixels."""
    means: Doubles
    """As (cell, term): A, B, the even object's B and, in the material, a quadratic's five terms and the skins."""


class _Row:
    def __init__(self, sinogram: Array, angles: Doubles, center: float, source: Source, factor: int) -> None:
        from ctridge.solvers.fbp import FilteredBackProjection

        width = sinogram.shape[1] // factor
        beam = source.scaled(factor).beam(1, angles, width, binned_center(center, sinogram.shape[1], factor))
        self._projector = Projector(replace(beam, size=int(2 * beam.within_source(beam.reach))), 1)
        self._fbp, self._seen = FilteredBackProjection(self._projector), self._projector.geometry.covered()
        self._plain, self._squared = (self._fbp(bin_columns(one, factor), "hann", 1) for one in (sinogram, sinogram**2))

    def cells(self, hardening: float) -> tuple[_Cells, _Cells]:
        """Those in the material and those in air, as the edges lie once this much is corrected."""
        image = (self._plain + np.float32(hardening) * self._squared) * self._seen
        smooth = scipy.ndimage.gaussian_filter(image, 1)
        level = float(np.vdot(smooth, smooth) / (np.abs(smooth).sum() or 1))
        slopes, solid = np.hypot(*np.gradient(smooth)), smooth > _AIR * level
        material, air = (_even_regions(kind & self._seen, slopes, level) for kind in (solid, ~solid))
        means = np.bincount(material.ravel(), image.ravel()) / np.maximum(np.bincount(material.ravel()), 1)
        even = np.where(material > 0, means[material], image * scipy.ndimage.binary_dilation(solid) * (air == 0))
        instrument = self._fbp(self._projector.forward(even.astype(np.float32)) ** 2, "hann", 1)
        depths = scipy.ndimage.distance_transform_edt(scipy.ndimage.binary_fill_holes(solid)) / len(image)
        y, x = np.indices(image.shape) / len(image)
        terms = self._plain, self._squared, instrument, x, y, x * x, x * y, y * y
        skins = (np.exp(-depths / skin) for skin in _SKINS)
        return _pooled(material, (*terms, *skins)), _pooled(air, terms[:3])


def _even_regions(kind: np.ndarray, slopes: Array, level: float) -> Indices:
    """Numbered from 1."""
    steepest = max(_EDGE_OVER_USUAL * np.median(slopes[kind]) if kind.any() else 0, _FAINTEST_EDGE * level)
    return np.asarray(scipy.ndimage.label(scipy.ndimage.binary_erosion(kind & (slopes < steepest)))[0], np.intp)


def _pooled(regions: Indices, terms: Sequence[np.ndarray]) -> _Cells:
    (down, across), size = (inside := np.nonzero(regions)), len(regions)
    keys, cells = np.unique((regions[inside] * size + down // _CELL) * size + across // _CELL, return_inverse=True)
    counts = np.bincount(cells).astype(np.float64)
    return _Cells(keys // size**2, counts, np.transpose([np.bincount(cells, one[inside]) / counts for one in terms]))


def _slope(rows: tuple[_Cells, ...]) -> _Slope:
    """Each region has a level of its own. Cells that lie far from it are details, and lose their weight."""
    names = np.concatenate([row.regions * len(rows) + index for index, row in enumerate(rows)])
    regions, counts = np.unique(names, return_inverse=True)[1], np.concatenate([row.counts for row in rows])
    if (free := counts.sum() / _CELL**2 - regions.max(initial=0) - 1) < _FEWEST_CELLS:
        return _Slope()
    means, weights = np.concatenate([row.means for row in rows]), counts
    for _ in range(_REWEIGHTINGS):
        levels = np.transpose([np.bincount(regions, weights * one) for one in means.T])
        terms = means - (levels / np.bincount(regions, weights)[:, None])[regions]
        weighed = terms * np.sqrt(weights)[:, None]
        plain, squared = weighed.T[:2]
        instrument = _fitted(squared, weighed[:, 2:])
        if instrument @ squared <= 0 or not plain.any():
            return _Slope()
        value = -(plain @ instrument) / (squared @ instrument)
        left = terms[:, 0] + value * terms[:, 1]
        limit = _OUTLIER * np.median(np.abs(left)) / NORMAL or math.inf
        weights = counts * np.maximum(1 - (left / limit) ** 2, 1e-3) ** 2
    rest = plain + value * squared
    error = math.sqrt(rest @ rest / free * (instrument @ instrument)) / float(squared @ instrument)
    fits = _power(plain, instrument[:, None]) > _EXPLAINED[means.shape[1] > 3] * (plain @ plain)
    if fits and means.shape[1] > 3:
        # Noise is in no smooth term, so these shares are of the shading alone. The rival is a graded material.
        shading = _power(plain, weighed[:, 2:])
        left_over, graded = _power(rest, weighed[:, 2:]) / shading, 1 - _power(plain, weighed[:, 3:8]) / shading
        fits = left_over < min(_MOST_LEFT, 2 * graded + _ALIKE)
    return _Slope(float(value), error, bool(fits))


def _power(values: Doubles, terms: Doubles) -> float:
    return float(np.square(_fitted(values, terms)).sum())


def _fitted(values: Doubles, terms: Doubles) -> Doubles:
    return np.asarray(terms @ np.linalg.lstsq(terms, values)[0])
