"""Whether −log has been taken, and where in the detector the object and the beam are."""

import numpy as np
import scipy

from ctridge.arrays import Array, Indices
from ctridge.corrections.air import air_edges, edge_width, noise_level, value_range

SIGNED, MORE_THAN_UNEVEN_AIR = 0.01, 0.12  # Shares of a sinogram's energy that lie below zero.
_BRIGHTEST_TRANSMISSION = 1.5
_FEWEST_COUNTS = 15.0  # Nothing is seen through this much attenuation, and no detector reads less for air.


def guess_signal(values: Array) -> str | None:
    """The outer columns see the least material: are they the lowest readings, or the highest?"""
    low, high = value_range(values)
    if low == high:
        return "attenuation" if high == 0 else None
    width = edge_width(values.shape[-1])
    levels = np.array([np.median(edge) for edge in (values[..., :width], values[..., -width:])])
    places = (levels - low) / (high - low)
    attenuation, intensity = bool(places.min() < 0.25), bool(places.max() > 0.7)
    if attenuation and intensity:  # One side is in the object's shadow, as when the axis is near the edge.
        attenuation, intensity = bool(air_edges(values).any()), bool(air_edges(-values).any())
    elif attenuation and levels.min() > _FEWEST_COUNTS:  # Counts in a beam that fades outwards look the same.
        attenuation = bool(air_edges(values).any())
    elif intensity:  # So does attenuation inside a pipe, or in a porous solid.
        intensity = not _BRIGHTEST_TRANSMISSION < levels.max() < _FEWEST_COUNTS
    elif not attenuation:  # An off-centre object may leave the edges clear in only some views.
        least, most = np.percentile(values[..., [0, -1]], [10, 90])
        attenuation = max(abs(least), abs(low)) < 0.03 * high and most < 0.9 * high
    if attenuation == intensity:
        return None
    return "attenuation" if attenuation else "intensity"


def unlit_columns(values: Array) -> tuple[int, int]:
    """How many columns at each end of raw counts are masked, or in a collimator's shadow.

    There the readings leap from nearly nothing to the brightest level, and stay at it, in every view.
    """
    low, high = value_range(values)
    columns = values.shape[-1]
    if high <= low or low < -0.05 * high:
        return 0, 0
    few = max(4, round(0.03 * columns))
    lower, typical = np.percentile(values[:: len(values) // 64 + 1], [10, 50], axis=(0, 1)) / high

    def unlit(lower: Array, typical: Array) -> int:
        lit, bright = int((typical > 0.25).argmax()), int((typical > 0.8).argmax())
        start = bright + bright - lit  # Past the rest of a soft edge.
        beam = slice(start, start + few)
        leaps = 0 < lit <= bright and start <= columns // 4 and bright - lit <= few // 2
        return start if leaps and lower[beam].min() > 0.75 and np.ptp(typical[beam]) < 0.05 else 0

    return unlit(lower, typical), unlit(lower[::-1], typical[::-1])


def rows_with_object(values: Array) -> Indices:
    """The rows whose contrast, beyond their noise, is at least a fifth of the best row's."""
    rows = values.transpose(1, 0, 2)
    contrasts = np.sqrt([max(row.var(axis=1, dtype=np.float64).mean() - noise_level(row) ** 2, 0) for row in rows])
    return np.flatnonzero(contrasts >= contrasts.max() / 5)


def rows_to_sample(views: Array, count: int, main: int) -> list[int]:
    """The `main` row, and `count` spread over those in which a few (view, row, column) `views` show something."""
    holding = rows_with_object(scipy.ndimage.median_filter(views, (1, 1, 3)))  # Hot pixels are not an object.
    spread = holding[(2 * np.arange(count) + 1) * holding.size // (2 * count)]
    return sorted({main, *spread.tolist()})


def negative_share(sinogram: Array) -> float:
    """The share of a sinogram's energy that lies below zero, beyond the noise. No positive object gives any."""
    smooth = scipy.ndimage.uniform_filter1d(sinogram, 5, axis=1, output=np.float64)
    negative = np.minimum(smooth + 2 * noise_level(sinogram), 0)
    return float(np.vdot(negative, negative) / (np.vdot(smooth, smooth) or 1))
