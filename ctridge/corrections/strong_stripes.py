"""Single stripes that stand out from the columns around them. Profiles are (sector, row, column)."""

from collections.abc import Iterator

import numpy as np

from ctridge.arrays import Doubles
from ctridge.corrections.robust import NORMAL, running_median
from ctridge.facts import Calibration

_FAINTEST = 0.004  # Of the scan's range.
_WIDEST = 32
_DEAD = 1.0  # As attenuation. No gain is that far off.


def strong_stripes(
    profiles: Doubles, centers: Doubles, known: Calibration, deviations: float
) -> tuple[Doubles, np.ndarray, np.ndarray]:
    """Each column's offset, whether it is dead, and how many stripes each row has. Unknown `centers` are NaN.

    A stripe is a step between two columns, in nearly every sector, that later steps undo. An edge is not undone.
    """
    steps = np.diff(profiles)
    ordered = np.sort(steps - running_median(steps, 7), axis=0)
    low, high, shared = ordered[1], ordered[-2], (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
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
            run, peak = slice(start, start + level.size), float(level[np.abs(level).argmax()])
            if not _stands_alone(profiles[:, row], start, level, limit[row, start], usual[row, start]):
                continue
            if _is_tube(profiles[:, row].mean(axis=0), shared[row], start, level, centers[row], usual[row, start]):
                continue
            varies = (high - low)[row, [start - 1, run.stop - 1]].min() > max(4 * scatter[row, start], 0.4 * abs(peak))
            if not varies or level.size <= 2 or abs(peak) > known.span / 4:
                offsets[row, run] = level
                dead[row, run] = varies or (known.signal == "intensity" and abs(peak) > _DEAD)
                found[row] += not dead[row, start]
    return offsets, dead, found


def _undone(steps: Doubles, limit: Doubles) -> Iterator[tuple[int, Doubles]]:
    """The first column, and the offsets, of each run that `steps` leave and come back from."""
    done, widest = -1, min(_WIDEST, steps.size // 8)
    for first in np.flatnonzero(steps):
        rises = steps[first : first + widest + 1].cumsum()
        closed = np.flatnonzero(np.abs(rises) < 0.4 * np.maximum.accumulate(np.abs(rises)))
        if first <= done or not closed.size:
            continue
        rises = rises[: closed[0] + 1]
        level = (rises - rises[-1] * np.arange(1, rises.size + 1) / (rises.size + 1))[:-1]
        if np.median(np.abs(level)) > 0.8 * limit[first] and abs(rises[0]) > 0.15 * np.abs(level).max():
            done = first + closed[0]
            yield int(first) + 1, level


def _above(profiles: Doubles) -> Doubles:
    """The inner columns' height over the line through the first and the last."""
    line = np.linspace(profiles[..., 0], profiles[..., -1], profiles.shape[-1], axis=-1)
    return np.asarray((profiles - line)[..., 1:-1])


def _stands_alone(profiles: Doubles, start: int, level: Doubles, limit: float, noise: float) -> bool:
    """Whether, in most sectors, it stands on the line through the columns beside it. An outline breaks that line."""
    if start < 2 or (around := profiles[:, start - 2 : start + level.size + 2]).shape[1] < level.size + 4:
        return False
    above, height = np.median(_above(around[:, 1:-1]), axis=0), np.abs(level).max()
    bend = abs(np.median(around[:, -1] - around[:, -2] - around[:, 1] + around[:, 0]))
    return bool(
        np.abs(above).max() >= limit and np.abs(above - level).max() <= height / 2 and bend <= height / 3 + 4 * noise
    )


def _is_tube(profile: Doubles, steps: Doubles, start: int, level: Doubles, center: float, noise: float) -> bool:
    """Whether its mirror image has such a mark too, in the mean `profile` or in the `steps` that the sectors share."""
    columns, peak = np.arange(start - 1, start + level.size + 1), level[np.abs(level).argmax()]
    first, height = 2 * center - columns[-2], np.abs(level).mean()
    if not 0 <= first <= steps.size - level.size:  # A wall, or a gap between two, is then known by its sloping sides.
        sides = np.interp(columns[[0, 0, -1, -1]] + np.array([-2, 0, 0, 2]), np.arange(profile.size), profile)
        return bool(np.isfinite(center) and np.abs(np.diff(sides)).max() > abs(peak) / 4 + noise)
    if columns[0] <= center <= columns[-1]:  # It is its own mirror image, as a wire on the axis is.
        return True
    mirrors = np.interp(2 * center - columns + np.linspace(-1, 1, 5)[:, None], np.arange(profile.size), profile)
    heights = np.sign(peak) * np.r_[0, steps[max(int(first) - 3, 0) : int(np.ceil(first)) + level.size + 2].cumsum()]
    bump = np.minimum(heights - np.minimum.accumulate(heights), heights - np.minimum.accumulate(heights[::-1])[::-1])
    marked = np.convolve(bump, np.ones(level.size) / level.size).max() > min(height / 4 + 2 * noise, 0.45 * height)
    return bool(marked or (_above(mirrors) @ level).max() > 0.65 * _above(profile[columns]) @ level)
