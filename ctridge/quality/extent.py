"""Where the object is in a stack of slices. In doubt, a thing is object."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ctridge.arrays import Array
from ctridge.geometry.box import Box

_SCALES = 4  # Each has half the pixels across, so that something fainter stands out of the noise if it is wider.
_POOLED = 8  # Slices, for the same reason.
_DEVIATIONS = 6.5  # Noise alone passes that once in 10¹⁰ pixels.
_SURROUNDINGS = 5.0  # In pixels of each scale.
_BROAD_PIXELS = 48  # Across the slice.
_FEWEST_CLEAR = 0.1  # Of the views. With fewer, a pixel is within 1 % of a round object's radius.
_FAINTEST_PART, _UNEVEN_AIR = 0.001, 0.01  # Line integrals, over the scan's range.
_FAINTEST = 0.01  # In a finished image, of the densest large feature. Without noise, aliasing would pass for an object.


class Extent(NamedTuple):
    """The greatest contrast of anything that is not noise, in each column and row; and the least that counts."""

    columns: Array
    rows: Array
    floor: float

    @staticmethod
    def in_image(image: Array) -> Extent:
        """Of a finished slice whose air is at zero."""
        bulk = image
        for _ in range(_SCALES):
            bulk = _halved(bulk)
        return Extent(*_profiles(_standing_out(image, np.ones_like(image))), _FAINTEST * max(float(bulk.max()), 0))

    @staticmethod
    def in_grey_levels(image: Array) -> Extent:
        """Air is what looks like the slice's darkest side. What is darker still may be a pore, and so is object."""
        side = min((image[0], image[-1], image[:, 0], image[:, -1]), key=lambda one: float(np.median(one)))
        low, high = np.percentile(side, [10, 90], method="nearest")
        level = image - np.median(image[(2 * low - high <= image) & (image <= 2 * high - low)])
        return Extent.in_image(level).joined(Extent.in_image(-level))

    @staticmethod
    def in_rays(traced: Array, rays: Array, span: float, noise: float, binned: int) -> Extent:
        """`rays` counts those through each pixel. `traced` has how many are in a shadow, and the sum of the others.

        A pixel that is nearly always in a shadow is object. What is too faint to cast one still adds up along the
        clear rays, where neither the streaks nor the cone artefacts of the rest can hide or mimic it.
        `span` is the range of the scan's line integrals, and `noise` is the standard deviation of one.
        A small part is fainter by the factor that the rays are `binned` by.
        """
        (shaded, sums), seen = traced, rays > 0
        solid = seen & (rays - shaded < _FEWEST_CLEAR * rays)
        sums, clear = sums * (seen & ~solid), (rays - shaded) * (seen & ~solid)
        contrast = np.maximum(_standing_out(sums, clear, uneven=True), _broad(sums, clear, noise, span))
        return Extent(*_profiles(np.where(solid, np.float32(np.inf), contrast)), _FAINTEST_PART * span / binned)

    def joined(self, other: Extent) -> Extent:
        return Extent(
            np.maximum(self.columns, other.columns), np.maximum(self.rows, other.rows), max(self.floor, other.floor)
        )

    def box(self, margin: int) -> Box | None:
        """With a `margin`, which may reach past the slice. None if there is nothing but noise."""
        columns, rows = (np.flatnonzero(one > self.floor).tolist() for one in (self.columns, self.rows))
        if not columns:
            return None
        box = Box(columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0])
        return box.widened(margin)


class Search:
    """Gathers the slices of a volume, in any order. Their means in groups show a long part that no one slice does."""

    def __init__(self, slices: int, measure: Callable[[Array], Extent]) -> None:
        self._slices, self._measure, self._groups = slices, measure, dict[int, tuple[int, Array]]()
        self._found: Extent | None = None

    def add(self, index: int, values: Array, extent: Extent | None = None) -> None:
        """`extent` is that of these `values`, if it is known."""
        self._join(extent or self._measure(values))
        group = index // _POOLED
        count, total = self._groups.pop(group, (0, np.zeros_like(values)))
        count, total = count + 1, total + values
        if count < min(_POOLED, self._slices - group * _POOLED):
            self._groups[group] = count, total
        elif count > 1:
            self._join(self._measure(total / np.float32(count)))

    def box(self, margin: int) -> Box | None:
        return self._found.box(margin) if self._found else None

    def _join(self, extent: Extent) -> None:
        self._found = self._found.joined(extent) if self._found else extent


def _standing_out(sums: Array, counts: Array, uneven: bool = False) -> Array:
    """Each pixel's contrast where its mean stands above the noise, else 0. `uneven` air is levelled first."""
    (height, width), contrast = sums.shape, np.zeros_like(sums)

    for scale in range(_SCALES):
        (means, weights), free = _around(sums, counts, 1), counts > 0
        means -= _around(sums, counts, _SURROUNDINGS)[0] if uneven else 0
        scores = means * np.sqrt(weights)
        found = free & (scores > _threshold(scores[free]))
        np.maximum(contrast, (means * found).repeat(2**scale, 0).repeat(2**scale, 1)[:height, :width], out=contrast)
        sums, counts = _halved(sums * ~found), _halved(counts * ~found)  # Else the next scale would blur it outwards.
    return contrast


def _broad(sums: Array, counts: Array, noise: float, span: float) -> Array:
    """The same of a body so wide and faint that it is levelled away. A disc's rim has 2/π of its middle's mean."""
    (height, width), step = sums.shape, 1
    while len(sums) > _BROAD_PIXELS:
        sums, counts, step = _halved(sums), _halved(counts), 2 * step
    (means, weights), free = _around(sums, counts, 1), counts > 0
    if not free.any():
        return np.zeros((height, width), np.float32)
    means -= np.percentile(means[free], 10)
    # The Gaussian averages 2√π of its widths of each view. Twice the deviation allows for a detector's blur.
    sure = free & (means > _DEVIATIONS * 2 * noise / np.sqrt(weights * 2 * math.sqrt(math.pi) * step))
    sure &= means > _UNEVEN_AIR * span
    contrast = means * (free & (means > means[sure].max(initial=0) / 2) & sure.any())
    return np.asarray(contrast.repeat(step, 0).repeat(step, 1)[:height, :width])


def _around(sums: Array, counts: Array, sigma: float) -> tuple[Array, Array]:
    """The local mean, and the count behind it."""
    weights = np.maximum(ndimage.gaussian_filter(counts, sigma, mode="constant"), np.float32(1e-9))
    return ndimage.gaussian_filter(sums, sigma, mode="constant") / weights, weights


def _threshold(values: Array) -> float:
    """Noise, streaks and rings go below the level of air as often as above it, and material never does."""
    air = min(float(np.median(values)), 0) if values.size else 0  # A poor flat can put it below zero.
    below = air - values[values < air]
    return air + (_DEVIATIONS * float(np.median(below)) / 0.6745 if below.size else 0)


def _profiles(contrast: NDArray[np.floating]) -> tuple[Array, Array]:
    return contrast.max(axis=0), contrast.max(axis=1)


def _halved(image: Array) -> Array:
    even = np.pad(image, [(0, length % 2) for length in image.shape], "edge")
    return np.asarray((even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4)
