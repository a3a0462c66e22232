"""Noise and sharpness, measured in an image alone.

Both are ratios to the height of the image's own edges, so scaling an image or adding a constant
changes neither.
"""

import numpy as np
from scipy import ndimage

from ctridge.arrays import Array

_GUIDE_SIGMA = 2.0
_EDGE_REACH = 14  # Pixels sampled on each side of an edge.
_LAG = 4  # Noise is compared over this distance, so that blurring it into blotches does not hide it.
_MOST_EDGE_POINTS = 4_000
_MOST_FLAT_POINTS = 100_000
_FEWEST_FLAT_POINTS, _STEEPEST_FLAT = 20, 0.3
_SMALLEST = 4 * _LAG


class Gauge:
    """Finds the strongest edges and the flattest areas of `guide`, and measures any image at those places."""

    def __init__(self, guide: Array) -> None:
        self._usable = min(guide.shape) >= _SMALLEST and np.ptp(guide) > 0
        if not self._usable:
            return
        smooth = ndimage.gaussian_filter(guide, _GUIDE_SIGMA)
        gradient = np.array(np.gradient(smooth))
        steepness = np.hypot(*gradient)

        points = np.array(np.nonzero((steepness >= np.percentile(steepness, 97)) & (steepness > steepness.max() / 4)))
        normals = gradient[:, *points] / steepness[*points]
        ahead, behind = (ndimage.map_coordinates(steepness, points + side * normals, order=1) for side in (1, -1))
        crest = _thin(np.flatnonzero(steepness[*points] >= np.maximum(ahead, behind)), _MOST_EDGE_POINTS)
        self._across = points[:, crest, None] + normals[:, crest, None] * np.arange(-_EDGE_REACH, _EDGE_REACH + 1)

        inner = np.s_[_LAG:-_LAG, _LAG:-_LAG]
        roughness = ndimage.maximum_filter(steepness, 2 * _LAG + 1)[inner]
        low, high = np.percentile(smooth[inner], [1, 99])
        material = smooth[inner] >= low + 0.2 * (high - low)
        flat = material & (roughness <= min(np.median(roughness[material]), _STEEPEST_FLAT * steepness.max()))
        self._flat = _thin(np.argwhere(flat), _MOST_FLAT_POINTS).T + _LAG

    def measure(self, image: Array) -> tuple[float | None, float | None]:
        """Noise and sharpness, or None where there is no flat area or edge to measure.

        Noise is the robust standard deviation in flat material, over the edge height. Sharpness is the
        steepest step of the mean edge profile, over the edge height: 1 if an edge is one pixel wide.
        """
        if not self._usable:
            return None, None
        profile = ndimage.map_coordinates(image, self._across, order=1, mode="nearest").mean(axis=0)
        height = float(np.ptp(profile))
        if not height > 0:
            return None, None
        (rows, columns), sharpness = self._flat, float(np.diff(profile).max()) / height
        if rows.size < _FEWEST_FLAT_POINTS:  # A small or thin object is all edge.
            return None, sharpness if sharpness > 0 else None
        twice = 2 * image[rows, columns]
        bends = [
            image[rows - _LAG, columns] - twice + image[rows + _LAG, columns],
            image[rows, columns - _LAG] - twice + image[rows, columns + _LAG],
        ]
        deviation = float(np.median(np.abs(bends))) / 0.6745 / 6**0.5
        return deviation / height, sharpness if sharpness > 0 else None


def _thin(points: np.ndarray, most: int) -> np.ndarray:
    return points[:: len(points) // most + 1]
