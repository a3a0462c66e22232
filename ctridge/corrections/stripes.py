"""Stripes that the data show: columns whose gain is off in every view. They would become rings.

The views are averaged in sectors of the turn. The object differs from sector to sector, and a stripe does not. What is
centred on the axis, as a tube is, does not either, but that marks both sides of the axis alike.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles
from ctridge.block import Block
from ctridge.corrections.pixels import without_columns
from ctridge.corrections.robust import NORMAL, running_median
from ctridge.facts import Calibration

BANDS = (0.8, 1.6, 3.2)  # The Gaussian widths, in columns, between which faint stripes are told apart by their width.
_SECTORS, _FEWEST_COLUMNS, _LEAST_ARC = 8, 24, 120.0
_STANDS_OUT, _FAINTEST = 5.5, 0.004  # Standard deviations, and a share of the scan's range.
_WIDEST, _SOFT = 32, 3
_DEAD = 1.0  # As attenuation. No gain is that far off.


def can_tell(known: Calibration) -> bool:
    """On a short arc, parts of the object stay in one column too."""
    turns = known.angles is None or np.ptp(known.ascending) >= _LEAST_ARC
    return bool(known.span and turns and known.order.size >= _SECTORS and known.scan.columns >= _FEWEST_COLUMNS)


def stripes(block: Block, known: Calibration) -> Block:
    if not can_tell(known):
        return block
    profiles = sector_means(block.values)
    centers = np.array([known.center_at(row) if known.center else np.nan for row in block.rows])
    offsets, dead, found = _strong(profiles, centers, known, _STANDS_OUT)
    columns = profiles.shape[2]
    if known.center and columns >= _SOFT * _FEWEST_COLUMNS:  # A blurred stripe is a sharp one among wider columns.
        whole = columns // _SOFT * _SOFT
        binned = (profiles - offsets)[..., :whole].reshape(_SECTORS, len(centers), -1, _SOFT).mean(axis=3)
        soft, uneven, more = _strong(binned, (centers + 0.5) / _SOFT - 0.5, known, 1.5 * _STANDS_OUT)
        if more.any():
            offsets[:, :whole] += scipy.ndimage.uniform_filter1d((soft * ~uneven).repeat(_SOFT, axis=1), _SOFT)
            found += more
    if known.stripes and known.center:
        offsets += _faint(profiles - offsets, centers, known.stripes)
    if offsets.any():
        block.values[:] -= offsets.astype(np.float32)
    return without_columns(block.counting("rings", found), dead)


def sector_means(values: Array) -> Doubles:
    return np.array([part.mean(axis=0) for part in np.array_split(values, _SECTORS)], np.float64)


def bands_of(profiles: Doubles) -> Iterator[Doubles]:
    """Their detail, from the narrowest on."""
    for width in BANDS:
        finer, profiles = profiles, scipy.ndimage.gaussian_filter1d(profiles, width, axis=-1)
        yield finer - profiles


def _faint(profiles: Doubles, centers: Doubles, deviations: tuple[float, ...]) -> Doubles:
    """Wiener's estimate of stripes that are in every column. A strong mark with a mirror image mostly stays."""
    offsets, columns = np.zeros_like(profiles[0]), np.arange(profiles.shape[2])
    mirrors = np.rint(2 * centers[:, None] - columns).astype(int)
    seen, mirrors = (mirrors >= 0) & (mirrors < columns.size), mirrors % columns.size
    for deviation, width, band in zip(deviations, BANDS, bands_of(profiles), strict=False):
        ordered = np.sort(band, axis=0)
        doubt = ((ordered[-2] - ordered[1]) / 1.7) ** 2 * 1.3 / _SECTORS  # The variance of what the sectors share.
        shared = ordered[2:-2].mean(axis=0)
        twins = np.take_along_axis(scipy.ndimage.maximum_filter1d(np.abs(shared), 5), mirrors, axis=1)
        most = deviation * np.where(seen & (twins < np.abs(shared) / 2), 10, 3)
        doubt = scipy.ndimage.uniform_filter1d(doubt, int(6 * width) | 1)
        offsets += np.clip(shared / (1 + doubt / deviation**2), -most, most)
    return np.asarray(offsets)


def _strong(
    profiles: Doubles, centers: Doubles, known: Calibration, deviations: float
) -> tuple[Doubles, np.ndarray, np.ndarray]:
    """Each column's offset, whether it is dead, and how many stripes each row has. Unknown `centers` are NaN.

    A stripe is a step between two columns, in nearly every sector, that later steps undo. An edge is not undone.
    """
    steps = np.diff(profiles)
    ordered = np.sort(steps - running_median(steps, 7), axis=0)
    low, high, shared = ordered[1], ordered[-2], ordered[_SECTORS // 2 - 1 : _SECTORS // 2 + 1].mean(axis=0)
    least, faintest = np.maximum(low, -high), _FAINTEST * known.span
    offsets, dead, found = np.zeros_like(profiles[0]), np.zeros(profiles.shape[1:], bool), np.zeros(len(centers), int)
    if least.max() <= faintest / 3:
        return offsets, dead, found
    scatter = running_median(high - low, 63)
    usual = np.maximum(1.25 * running_median(np.abs(shared), 63) / NORMAL, scatter / 4)  # Medians hide some noise.
    limit = np.maximum(deviations * usual, faintest)
    sharp = np.where((np.abs(shared) > 0.6 * limit) & (least > np.abs(shared) / 3), shared, 0)
    for row in np.flatnonzero((np.abs(sharp) > 0.8 * limit).any(axis=1)):
        for start, level in _undone(sharp[row], limit[row]):
            stop, peak, center = start + level.size, float(level[np.abs(level).argmax()]), centers[row]
            if start < 2 or stop + 2 > profiles.shape[2]:
                continue
            # It must stand on the line through the columns beside it. At an outline, that line is broken.
            around = profiles[:, row, start - 2 : stop + 2].mean(axis=0)
            above = (around[1:-1] - np.linspace(around[1], around[-2], level.size + 2))[1:-1]
            bend = abs(around[-1] - around[-2] - around[1] + around[0]) - 4 * usual[row, start]
            if (
                np.abs(above).max() < limit[row, start]
                or np.abs(above - level).max() > abs(peak) / 2
                or bend > abs(peak) / 3
            ):
                continue
            if 0 <= (mirror := 2 * center - stop + 1) <= steps.shape[2] - level.size:
                tube = _has_bump(
                    shared[row] * np.sign(peak), mirror, level.size, np.abs(level).mean(), usual[row, start]
                )
            else:  # With no mirror image to compare, a tube's wall is known by the tail on its inner side.
                tube = np.isfinite(center) and 0 < peak < 3 * abs(around[-2] - around[1])
            varies = (high - low)[row, start - 1 : stop].max() > max(4 * scatter[row, start], 0.4 * abs(peak))
            if tube or (varies and level.size > 2 and abs(peak) < known.span / 4):
                continue
            offsets[row, start:stop] = level
            dead[row, start:stop] = varies or (known.signal == "intensity" and abs(peak) > _DEAD)
            found[row] += not dead[row, start]
    return offsets, dead, found


def _undone(steps: Doubles, limit: Doubles) -> Iterator[tuple[int, Doubles]]:
    """The first column, and the offsets, of each run that `steps` leave and come back from."""
    done, widest = -1, min(_WIDEST, steps.size // 8)
    for first in np.flatnonzero(steps):
        rises = steps[first : first + widest + 1].cumsum()
        closed = np.flatnonzero(np.abs(rises) < 0.3 * np.maximum.accumulate(np.abs(rises)))
        if first <= done or not closed.size:
            continue
        rises = rises[: closed[0] + 1]
        level = (rises - rises[-1] * np.arange(1, rises.size + 1) / (rises.size + 1))[:-1]
        if np.median(np.abs(level)) > 0.8 * limit[first] and abs(rises[0]) > 0.1 * np.abs(level).max():
            done = first + closed[0]
            yield int(first) + 1, level


def _has_bump(steps: Doubles, first: float, width: int, height: float, noise: float) -> bool:
    """Whether the `steps` between columns rise and fall again over about `width` columns from `first` on."""
    heights = np.r_[0, steps[max(int(first) - 3, 0) : int(np.ceil(first)) + width + 2].cumsum()]
    bump = np.minimum(heights - np.minimum.accumulate(heights), heights - np.minimum.accumulate(heights[::-1])[::-1])
    return bool(np.convolve(bump, np.ones(width) / width).max() > min(height / 4 + 2 * noise, 0.45 * height))
