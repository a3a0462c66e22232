"""Opposite rays of a cone, in bands of rows.

The rays (α, γ) and (α + 180° − 2γ, −γ) lie in one upright plane. Away from the source's level they cross instead of
being one line, so a detail lands in the same column of both, but in other rows. A band of rows that is as thick as that
move holds the detail in both, and its upright edges then match exactly.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles
from ctridge.calibration.survey import Survey

_THINNEST = 1 / 12  # Of the detector's height.
_BLUR = 1.0  # Columns.


class Axis(NamedTuple):
    center: float
    """Its column at the source's level."""
    slope: float
    """Columns for each row."""


def upright(survey: Survey, axis: Axis, offsets: Doubles) -> tuple[Array, np.ndarray]:
    """The projections, turned, at these `offsets` from the axis; and whether each place is on the detector."""
    lean, heights, rows = math.atan(axis.slope), survey.heights[:, None], len(survey.heights)
    across = (axis.center + offsets * math.cos(lean) + heights * math.sin(lean) - survey.first) / survey.width
    down = np.interp(heights * math.cos(lean) - offsets * math.sin(lean), survey.heights, np.arange(rows))
    seen, across = np.abs(2 * across - survey.columns + 1) <= survey.columns, np.clip(across, 0, survey.columns - 1)
    row, column = down.astype(int), across.astype(int)
    places, shares = [], []
    for at_row, row_share in ((row, 1 + row - down), (np.minimum(row + 1, rows - 1), down - row)):
        for at, share in ((column, 1 + column - across), (np.minimum(column + 1, survey.columns - 1), across - column)):
            places.append(at_row * survey.columns + at)
            shares.append(row_share * share)
    matrix = scipy.sparse.csr_array(
        (np.stack(shares, -1, dtype=np.float32).ravel(), np.stack(places, -1).ravel(), 4 * np.arange(row.size + 1)),
        (row.size, rows * survey.columns),
    )
    return (matrix @ survey.values.reshape(rows * survey.columns, -1)).reshape(*row.shape, -1), seen


def windows(survey: Survey) -> Array:
    """As (band, row). They fade towards the detector's ends, where an oblique edge would else seem to stop."""
    heights = survey.heights
    thinnest = max(_THINNEST * np.ptp(heights), np.diff(heights).max(initial=1) / 1.5)
    widths = np.maximum(np.abs(heights * survey.half_fan), thinnest)
    places = np.r_[0, (np.diff(heights) / widths[1:]).cumsum()]  # In widths of a band.
    count = max(round(places[-1] / 2), 1)
    shapes = np.exp(-0.5 * (places - (np.arange(count)[:, None] + 0.5) * places[-1] / count) ** 2)
    margin = np.minimum(places, places[-1] - places) + 0.5 * np.diff(places).mean() if places.size > 1 else 1
    shapes *= np.sin(np.pi / 2 * np.minimum(margin / 2, 1)) ** 2
    return np.asarray(shapes / shapes.sum(axis=1, keepdims=True), np.float32)


def edges(bands: Array, seen: np.ndarray) -> Array:
    """The smoothed slope between the columns that are `seen`. It is blind to the level of air and of the beam."""
    slopes = np.diff(bands, axis=-2) * (seen[:, 1:] & seen[:, :-1])
    return np.asarray(scipy.ndimage.gaussian_filter1d(slopes, _BLUR, axis=-2, mode="constant"))


def fan_angles(survey: Survey, offsets: Doubles) -> Doubles:
    """As (column, 1)."""
    return np.rad2deg(np.arctan(offsets[:, None] / survey.distance))


def at_angles(bands: Array, angles: Doubles, wanted: Doubles) -> tuple[Array, np.ndarray]:
    """Each column at its `wanted` (column, view) angles, and whether views were taken on both sides of those."""
    ring = np.append(angles, angles[0] + 360)
    places = np.interp(angles[0] + (wanted - angles[0]) % 360, ring, np.arange(ring.size))
    before, steps = np.minimum(places.astype(int), angles.size - 1), np.diff(ring)
    share, starts = (places - before).astype(np.float32), angles.size * np.arange(len(wanted))[:, None]
    flat, measured = bands.reshape(*bands.shape[:-2], -1), steps[before] <= 3.01 * np.median(steps)
    earlier, later = (flat.take(starts + view % angles.size, axis=-1) for view in (before, before + 1))
    return earlier + share * (later - earlier), measured
