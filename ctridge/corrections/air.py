"""Whether the detector's outer columns see air, and what it reads."""

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array
from ctridge.block import Block
from ctridge.corrections.robust import NORMAL
from ctridge.facts import Calibration

_STEADY = 0.06  # Air varies by less than this share of the scan's range.
_LEVEL = 0.7  # Air's slope, carried on to the middle column, rises less than this share of the range.


def air_by_row(block: Block, known: Calibration) -> Block:
    """Take each row's own level of air from it."""
    for index in range(len(block.rows) if known.air_by_row else 0):
        level = find_air(block.values[:, index, None], known.span) or 0
        block.values[:, index] -= 0 if shadowed(block.values[:, index], level, known.span).all() else level
    return block


def shadowed(sinogram: Array, level: float, span: float) -> NDArray[np.bool_]:
    """For each edge. A dimmer beam is no darker inwards from it, and an object that is wider than the detector is."""
    width = max(2, sinogram.shape[1] // 24)
    if level <= _STEADY * span or sinogram.shape[1] < 4 * width:
        return np.zeros(2, bool)
    sides = np.stack([sinogram[:, : 2 * width], sinogram[:, : -2 * width - 1 : -1]])
    rises = sides[..., width:].mean(axis=2) - sides[..., :width].mean(axis=2)
    least = np.maximum(4 * rises.std(axis=1) / np.sqrt(len(sinogram)), 0.05 * level * width / (sinogram.shape[1] / 2))
    return np.asarray(np.median(rises, axis=1) > least)


def is_wall(profile: Array, dimming: float) -> bool:
    """Whether both ends of a mean view, which lie `dimming` above the flats' air, fall steeply inwards."""
    width = max(1, profile.size // 24)
    falls = [side[:width].mean() - side[width : 2 * width].mean() for side in (profile, profile[::-1]) if side.size > 1]
    return bool(dimming > 0.05 and min(falls, default=0) * profile.size / 2 / width > max(dimming / 4, 0.03))


def edge_width(columns: int) -> int:
    return max(1, round(0.02 * columns))


def value_range(values: Array) -> tuple[float, float]:
    """The 1st and 99th percentiles, or the extremes where a sparse object leaves those equal."""
    flat = values.ravel()
    low, high = np.percentile(flat[:: flat.size // 500_000 * 2 + 1], [1, 99])
    return (float(low), float(high)) if high > low else (float(flat.min()), float(flat.max()))


def noise_level(values: Array) -> float:
    """The standard deviation of a typical ray's noise, from second differences along the detector."""
    if values.shape[-1] < 3:
        return 0.0
    return float(np.median(np.abs(np.diff(values[:: len(values) // 64 + 1], 2)))) / NORMAL / 6**0.5


def smooth_noise(values: Array) -> float:
    """The same of noise that is smooth along the detector: from view to view, in the outermost columns."""
    return noise_level(values[..., [0, -1]].T)


def air_edges(sinograms: Array, span: float | None = None) -> NDArray[np.bool_]:
    """For each row, whether its left and its right edge see only air. Views must be in angle order.

    `span` is the range of the whole scan's values, if these rows are not typical of it.
    """
    span = float(np.ptp(value_range(sinograms))) if span is None else span
    noise, rows = noise_level(sinograms), sinograms.transpose(1, 0, 2)
    return np.array([[_is_air(side, span, noise) for side in (row, row[:, ::-1])] for row in rows])


def find_air(sinograms: Array, span: float) -> float | None:
    """The attenuation that the edges show where they are air: 0 if noise explains it, None if none is air."""
    width = edge_width(sinograms.shape[2])
    edges = np.stack([sinograms[..., :width], sinograms[..., -width:]], axis=2).transpose(1, 2, 0, 3)
    edges = edges[air_edges(sinograms, span)]
    if not edges.size:
        return None
    levels = np.median(edges, axis=(1, 2))
    clear = edges[levels <= levels.min() + _STEADY * span]
    air = float(np.median(clear))
    return 0.0 if abs(air) <= 4 * clear.std(dtype=np.float64) / np.sqrt(clear.size) else air


def _is_air(sinogram: Array, span: float, noise: float) -> bool:
    """Are the first columns the same in all views, as clear as any, and level? A wide, round object is not level."""
    views, columns = sinogram.shape
    width = edge_width(columns)
    by_view = sinogram[:, :width].mean(axis=1, dtype=np.float64)
    variance = by_view.var() - noise**2 / width * (1 + 6 / np.sqrt(views))
    if 9 * variance > (_STEADY * span) ** 2:
        return False
    if np.median(by_view) - np.percentile(sinogram[:: views // 64 + 1], 2) > 0.25 * span + 3 * noise:
        return False
    # Look as far in as it takes to tell a slope from the noise.
    allowed = _LEVEL * span / (columns / 2)
    needed = (8 * noise / np.sqrt(views) / allowed) ** (2 / 3) if span else 0
    half = min(max(1, width // 2, int(np.ceil(needed))), columns // 8)
    if half == 0:
        return True
    by_column = np.median(sinogram[:, : 2 * half], axis=0)
    return bool(np.median(by_column[half:]) - np.median(by_column[:half]) <= allowed * half)
