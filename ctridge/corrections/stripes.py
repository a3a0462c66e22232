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
_STANDS_OUT, _FAINTEST = 7.0, 0.004  # Standard deviations, and a share of the scan's range.
_WIDEST = 32
_DEAD = 1.0  # As attenuation. No gain is that far off.


def can_tell(known: Calibration) -> bool:
    """On a short arc, parts of the object stay in one column too."""
    turns = known.angles is None or np.ptp(known.ascending) >= _LEAST_ARC
    return bool(known.span and turns and known.order.size >= _SECTORS and known.scan.columns >= _FEWEST_COLUMNS)


def stripes(block: Block, known: Calibration) -> Block:
    if not can_tell(known):
        return block
    profiles = sector_means(block.values)
    offsets, dead, found = _strong(profiles, block, known)
    if known.stripes:
        offsets += _faint(profiles - offsets, known.stripes)
    if offsets.any():
        block.values[:] -= offsets
    return without_columns(block.counting("rings", found), dead)


def sector_means(values: Array) -> Array:
    return np.stack([part.mean(axis=0) for part in np.array_split(values, _SECTORS)])


def bands_of(profiles: Array) -> Iterator[Array]:
    """Their detail, from the narrowest on."""
    for width in BANDS:
        finer, profiles = profiles, scipy.ndimage.gaussian_filter1d(profiles, width, axis=-1)
        yield finer - profiles


def _faint(profiles: Array, deviations: tuple[float, ...]) -> Array:
    """Wiener's estimate of stripes that are in every column. Nothing far stronger than they are is touched."""
    offsets = np.zeros_like(profiles[0])
    for deviation, width, band in zip(deviations, BANDS, bands_of(profiles), strict=False):
        ordered = np.sort(band, axis=0)
        doubt = ((ordered[-2] - ordered[1]) / 1.7) ** 2 * 1.3 / _SECTORS  # The variance of what the sectors share.
        doubt = scipy.ndimage.uniform_filter1d(doubt, int(6 * width) | 1, axis=-1)
        offsets += np.clip(ordered[2:-2].mean(axis=0) / (1 + doubt / deviation**2), -4 * deviation, 4 * deviation)
    return offsets


def _strong(profiles: Array, block: Block, known: Calibration) -> tuple[Array, np.ndarray, np.ndarray]:
    """A stripe is a step between two columns, in nearly every sector, that later steps undo. An edge is not undone."""
    steps = np.diff(profiles)
    ordered = np.sort(steps - running_median(steps, 7), axis=0)
    low, high, shared = ordered[1], ordered[-2], ordered[_SECTORS // 2 - 1 : _SECTORS // 2 + 1].mean(axis=0)
    least = np.maximum(np.maximum(low, -high), 0)
    offsets, dead = np.zeros_like(profiles[0]), np.zeros(profiles.shape[1:], bool)
    found = np.zeros(len(block.rows), int)
    if least.max() <= _FAINTEST * known.span / 2:
        return offsets, dead, found
    scatter = running_median(high - low, 63)
    usual = np.maximum(running_median(np.abs(shared), 63) / NORMAL, scatter / 4)
    limit = np.maximum(_STANDS_OUT * usual, _FAINTEST * known.span)
    sharp, widest = (np.abs(shared) > limit / 2) & (least > np.abs(shared) / 3), min(_WIDEST, steps.shape[2] // 8)
    for row in np.flatnonzero((sharp & (np.abs(shared) > limit)).any(axis=1)):
        center, done = known.center_at(block.rows[row]) if known.center else None, -1
        for start in np.flatnonzero(sharp[row]):
            rises = np.where(sharp[row], shared[row], 0)[start : start + widest + 1].cumsum()
            closed = np.flatnonzero(np.abs(rises) < 0.3 * np.maximum.accumulate(np.abs(rises)))
            if start <= done or not closed.size or np.abs(rises[: closed[0]]).max() < limit[row, start]:
                continue
            done = start + closed[0]
            run, rises = np.s_[row, start + 1 : done + 1], rises[: closed[0] + 1]
            level = (rises - rises[-1] * np.arange(1, rises.size + 1) / (rises.size + 1))[:-1]
            peak = float(level[np.abs(level).argmax()])
            sides = profiles[:, row, start : done + 2].mean(axis=0)
            if min(abs(peak), np.abs(sides - np.linspace(sides[0], sides[-1], sides.size)).max()) < limit[row, start]:
                continue
            if center is not None and _is_mirrored(shared[row], 2 * center - done, 2 * center - start - 1, peak):
                continue
            # With no mirror image to compare, a tube's wall is known by the tail on its inner side.
            unseen = center is not None and not 0 <= 2 * center - start < steps.shape[2]
            if unseen and 0 < peak < 3 * abs(steps[:, row, start : done + 1].sum(axis=1).mean()):
                continue
            varies = (high - low)[row, start : done + 1].max() > max(4 * scatter[row, start], 0.4 * abs(peak))
            offsets[run], dead[run] = level, varies or (known.signal == "intensity" and abs(peak) > _DEAD)
            found[row] += not dead[run].any()
    return offsets, dead, found


def _is_mirrored(steps: Doubles, first: float, last: float, peak: float) -> bool:
    """Whether the `steps` between columns make a bump with the sign of `peak` from about column `first` to `last`."""
    rises = steps[max(int(np.floor(first)) - 3, 0) : max(int(np.ceil(last)) + 3, 0)] * np.sign(peak)
    heights = np.r_[0, rises.cumsum()]
    bump = np.minimum(heights - np.minimum.accumulate(heights), heights - np.minimum.accumulate(heights[::-1])[::-1])
    return bool(bump.max() > abs(peak) / 3)
