"""The C with which y + C·y² has the same sum in all views.

Every parallel view of an object that is in view holds its whole mass. Hardening takes most from the views that run
along the object, so any object that is not round shows it, however detailed it is.
"""

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.calibration.opposites import fan_angles, sample_at
from ctridge.corrections.air import edge_width

_SECTORS = 16  # Their means have little noise, which would else pass for a negative C.
_EXPLAINED = 0.9  # Of the sums' unevenness. With so many sectors, that is eleven standard errors.


def evenest(sinogram: Array, angles: Doubles, center: float, distance: float | None) -> float:
    """From (view, column) line integrals in angle order. `distance` is a source's. 0 unless they show it clearly."""
    columns, width = np.arange(sinogram.shape[1]), edge_width(sinogram.shape[1])
    fan = fan_angles(columns, center, distance)
    if distance:
        sinogram, measured = sample_at(sinogram, angles, angles[:, None] + fan, columns)
        sinogram = sinogram[measured.all(axis=1)]
    if len(sinogram) < _SECTORS:
        return 0.0
    values, widths = sinogram.astype(np.float64), np.cos(np.deg2rad(fan)) ** 3  # Of the columns, among parallel rays.
    air = np.hstack([values[:, :width], values[:, -width:]]).mean(axis=1)
    sums = np.stack([values @ widths, values**2 @ widths, air], axis=1)
    means = np.array([part.mean(axis=0) for part in np.array_split(sums, _SECTORS)])
    means -= means.mean(axis=0)
    # What follows the level of air is the beam's drift.
    plain, squared = (means[:, :2] - means[:, 2:] @ np.linalg.lstsq(means[:, 2:], means[:, :2])[0]).T
    shared = float(plain @ squared)
    is_clear = shared < 0 and shared**2 > _EXPLAINED * (plain @ plain) * (squared @ squared)
    return -shared / float(squared @ squared) if is_clear else 0.0
