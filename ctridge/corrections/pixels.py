"""Detector pixels that do not follow the beam. Their columns are filled in from those beside them."""

import numpy as np
from numpy.typing import NDArray

from ctridge.block import Block
from ctridge.corrections.bad_rays import filled
from ctridge.corrections.robust import running_median, spread, true_runs
from ctridge.facts import Calibration

_FEWEST, _PAIRS, _VIEWS_SAMPLED = 8, 24, 96
_QUIET = 0.1  # Of the change from view to view in the columns around.
_WIDEST, _NO_BEAM = 20, 6.0
_FAINTEST = 0.01  # Of the scan's range.
_STANDS_OUT = 6.0


def stuck_pixels(block: Block, known: Calibration) -> Block:
    """Stuck, dead and saturated ones read the same in every view, whatever their neighbours read."""
    values, columns = block.values, block.values.shape[2]
    if not known.span or min(len(values), columns) < _FEWEST:
        return block
    some = spread(len(values) - 1, _PAIRS)
    activity = np.abs(values[some + 1] - values[some]).mean(axis=0)
    quiet = activity < _QUIET * running_median(activity, 2 * min(_WIDEST, columns // 8) + 1)
    stuck = np.zeros(activity.shape, bool)
    for row in np.flatnonzero(quiet.any(axis=1)):
        for start, stop in true_runs(quiet[row]):
            sides = [column for column in (start - 1, stop) if 0 <= column < columns]
            if activity[row, start:stop].max() >= _QUIET * activity[row, sides].min():
                continue
            # Air between the paths of beads is quiet too, but mostly agrees with a column beside it.
            line = values[some, row]
            jumps = line[:, np.clip(sides, start, stop - 1)] - line[:, sides]
            apart = np.abs(jumps).min(axis=1) if len(sides) == 2 else jumps  # At the edge, a bright run is air.
            steps = np.hstack([np.diff(line[:, max(start - 3, 0) : start]), np.diff(line[:, stop : stop + 3])])
            stuck[row, start:stop] = np.median(apart) > _FAINTEST * known.span + 3 * np.median(np.abs(steps))
    if known.signal == "intensity":  # A whole row, which then gives an empty slice.
        stuck |= (~activity.any(axis=1) & (values[0].min(axis=1) > _NO_BEAM))[:, None]
    return without_columns(block, stuck)


def wayward_pixels(block: Block, known: Calibration) -> Block:
    """Those that answer wrongly at some levels only. They stand out for longer than any detail stays in one column."""
    values = block.values
    if (
        not known.span
        or known.center is None
        or known.angles is None
        or min(len(values), values.shape[2]) < 4 * _FEWEST
    ):
        return block
    chosen = spread(len(values), _VIEWS_SAMPLED)
    some, step = values[chosen], np.ptp(known.ascending[chosen]) / (chosen.size - 1)
    left, own, right = some[..., :-2], some[..., 1:-1], some[..., 2:]
    lone = np.abs(own - (left + right) / 2)
    # What the columns two and three away make of the same view is the noise, or the object's own texture.
    near = lone[..., :-6] + lone[..., 1:-5] + lone[..., 5:-1] + lone[..., 6:]
    odd = lone[..., 3:-3] > np.maximum(np.float32(_STANDS_OUT / 4) * near, np.float32(_FAINTEST * known.span))
    odd &= (lone > 2 * np.abs(left - right))[..., 3:-3]
    odd &= lone[..., 3:-3] > 1.5 * np.abs(some[..., 2:-6] - some[..., 6:-2])  # A thin wall has a tail on one side.
    counts, wayward = np.pad(np.count_nonzero(odd, axis=0), ((0, 0), (4, 4))), np.zeros(values.shape[1:], bool)
    for row, column in np.argwhere(counts >= _FEWEST):
        center = known.center_at(block.rows[row])
        stays = 2 * np.rad2deg(np.arccos(1 - 2 / max(abs(column - center), 1)))
        window, mirror = max(int(1.5 * stays / step), _FEWEST), round(2 * center - column)
        # A tube about the axis marks the mirror image too. Where that is off the detector, any dark line may be one.
        when, twins = odd[:, row, column - 4], lone[:, row, max(mirror - 3, 0) : max(mirror + 2, 0)]
        if twins.size:
            tube = np.median(twins.max(axis=1)) > np.median(lone[when, row, column - 1]) / 4
        else:
            tube = np.median((own - left)[when, row, column - 1]) > 0
        if window <= chosen.size and not tube:
            wayward[row, column] = np.convolve(when, np.ones(window)).max() >= 0.75 * window
    return without_columns(block, wayward)


def without_columns(block: Block, bad: NDArray[np.bool_]) -> Block:
    """`bad` is (row, column)."""
    if not bad.any():
        return block
    return filled(block, np.broadcast_to(bad, block.values.shape)).counting("pixels", bad.sum(axis=1))
