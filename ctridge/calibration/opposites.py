"""Rays that a scan measures twice: (α, γ) runs along the same line as (α + 180° − 2γ, −γ).

γ is a ray's angle in the fan, and is 0 in a parallel beam. `distance` is the source's, in columns, or
None for parallel beam. A negative one stands for a scan that turns the other way.
"""

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles
from ctridge.calibration.center import Estimate, center_of_mass, parallel_center

_MOST_VIEWS_COMPARED = 360
_NARROWEST_OVERLAP = 6


def find_center(sinogram: Array, angles: Doubles, distance: float | None, truncated: bool) -> Estimate:
    """The center of any scan. A fan is first sorted into parallel views, which hardly depends on the center."""
    if distance is None:
        found = _parallel_center(sinogram, angles, truncated)
        if found.uncertainty <= 1:
            return found
        return min(found, center_of_mass(sinogram, angles), key=lambda estimate: estimate.uncertainty)
    columns = np.arange(sinogram.shape[1])
    found = Estimate(float(columns.mean()), np.inf)
    for _ in range(2):
        sources = angles[:, None] + fan_angles(columns, found.center, distance)
        parallel, measured = sample_at(sinogram, angles, sources, columns)
        whole = measured.all(axis=1)
        if whole.sum() < 2:
            break
        found = _parallel_center(parallel[whole], angles[whole], truncated)
    return found


def _parallel_center(sinogram: Array, angles: Doubles, truncated: bool) -> Estimate:
    """The likelihood favours a wide overlap with the mirror image. An axis near an edge leaves a narrow one.

    So if the object is cut off on a full turn, every center is also scored by how well its overlap matches.
    """
    found, width = parallel_center(sinogram, angles, truncated), sinogram.shape[1]
    if not truncated or np.ptp(angles) < 300 or width < 4 * _NARROWEST_OVERLAP:
        return found
    detail = scipy.ndimage.gaussian_filter1d(sinogram - sinogram.mean(axis=0), max(1.0, width / 400), axis=1)
    compared = np.arange(0, angles.size, angles.size // _MOST_VIEWS_COMPARED + 1)
    sampled, measured = sample_at(detail, angles, angles[compared, None] + 180, np.arange(width))
    rays, opposites = (part[measured.all(axis=1)].astype(np.float64) for part in (detail[compared], sampled))
    # Entry k is for the center k/2.
    products = np.fft.irfft((np.fft.rfft(rays, 2 * width) * np.fft.rfft(opposites, 2 * width)).sum(axis=0))[:-1]
    power = np.convolve((rays**2 + opposites**2).sum(axis=0), np.ones(width))
    scores = 1 - 2 * products / (power + 1e-6 * power.max() + 1e-300)
    best = _NARROWEST_OVERLAP + int(scores[_NARROWEST_OVERLAP:-_NARROWEST_OVERLAP].argmin())
    theirs = float(np.interp(2 * found.center, np.arange(scores.size), scores))
    if abs(best / 2 - found.center) <= 1 or scores[best] > min(theirs / 2, 0.3):
        return found
    below, here, above = scores[best - 1 : best + 2]
    return Estimate((best + float(np.clip((below - above) / (2 * (below - 2 * here + above) or 1), -1, 1))) / 2, 0.25)


def mismatch(sinogram: Array, angles: Doubles, center: float, distance: float | None) -> float:
    """How far rays are from their opposites: 0 if equal, and about 1 if unrelated. Infinite if too few have one."""
    columns = np.arange(sinogram.shape[1])
    columns = columns[np.abs(columns - center) <= min(center, columns[-1] - center)]
    compared = np.arange(0, angles.size, angles.size // _MOST_VIEWS_COMPARED + 1)
    if columns.size < 4:
        return np.inf
    # What all views or all columns share would match for any angles, and noise for none.
    detail = scipy.ndimage.gaussian_filter1d(sinogram, max(1.0, sinogram.shape[1] / 200), axis=1).astype(np.float64)
    detail -= detail.mean(axis=1, keepdims=True)
    across = angles[compared, None] + 180 - 2 * fan_angles(columns, center, distance)
    rays, (opposites, measured) = detail[compared][:, columns], sample_at(detail, angles, across, 2 * center - columns)
    if measured.sum() < 4 * columns.size:
        return np.inf
    counts = np.maximum(measured.sum(axis=0), 1)
    rays, opposites = ((part - part.sum(axis=0, where=measured) / counts)[measured] for part in (rays, opposites))
    power = rays @ rays + opposites @ opposites
    return float(np.sum((rays - opposites) ** 2) / power) if power > 1e-9 * rays.size * detail.var() else np.inf


def fan_angles(columns: np.ndarray, center: float, distance: float | None) -> Doubles:
    return np.asarray(np.rad2deg(np.arctan((columns - center) / (distance or np.inf))))


def sample_at(sinogram: np.ndarray, angles: Doubles, wanted: Doubles, columns: np.ndarray) -> tuple[Array, np.ndarray]:
    """Interpolate the ascending views at `wanted` angles and `columns`, and say where views were taken nearby."""
    views = np.append(np.flatnonzero(angles < angles[0] + 360), 0)
    ring = np.append(angles[views[:-1]], angles[0] + 360)
    index = np.interp(angles[0] + (wanted - angles[0]) % 360, ring, np.arange(ring.size))
    steps = np.diff(ring)
    usual = np.ptp(ring[:-1]) / max(np.count_nonzero(steps) - 1, 1)
    measured = steps[np.minimum(index.astype(int), steps.size - 1)] <= 3 * usual
    return scipy.ndimage.map_coordinates(
        sinogram[views], np.broadcast_arrays(index, columns), order=1, mode="nearest"
    ), measured
