"""How much of the turn each view stands for."""

import numpy as np

from ctridge.arrays import Doubles
from ctridge.geometry.angles import direction_ranks

_NEIGHBOURS = 3
_GAP_OVER_NEIGHBOURS, _NARROWEST_GAP = 4, 8.0  # A missing wedge is this much wider than the steps around it.
_WIDEST_BRIDGED = 20.0
_FADE_DEGREES = 20.0
_SMALL_WEDGE = 5.0  # Degrees.


def view_spacing(angles: Doubles, period: float) -> Doubles:
    """Radians for each view: halfway to its neighbours, but not into a missing wedge. Repeated views share."""
    ranks, _, before, after, _ = _steps(angles, period)
    return np.asarray(np.deg2rad((before + after) / 2 / np.bincount(ranks))[ranks])


def _steps(angles: Doubles, period: float) -> tuple[np.ndarray, Doubles, Doubles, Doubles, np.ndarray]:
    """Each view's direction; and each direction's angle, steps before and after, and whether a gap follows."""
    ranks = direction_ranks(angles, period)
    directions = (angles[np.unique(ranks, return_index=True)[1]] - angles.min() + 1e-3) % period - 1e-3 + angles.min()
    steps = np.diff(directions, append=directions[0] + period)
    near = np.arange(1, min(_NEIGHBOURS, steps.size - 1) + 1)
    if not near.size:
        return ranks, directions, steps, steps, np.zeros(1, bool)
    # Medians, so that a second wedge nearby does not hide this one.
    earlier, later = (np.median([np.roll(steps, side * k) for k in near], axis=0) for side in (1, -1))
    gaps = steps > np.maximum(_GAP_OVER_NEIGHBOURS * np.maximum(earlier, later), _NARROWEST_GAP)
    return ranks, directions, np.roll(np.where(gaps, later, steps), 1), np.where(gaps, earlier, steps), gaps


def on_arc(angles: Doubles, asked: Doubles) -> Doubles:
    """1 well inside the arcs that the views cover, fading to 0 at their ends."""
    _, directions, before, after, gaps = _steps(angles, 360)
    if not gaps.any():
        return np.ones((len(asked), 1))
    starts, stops = (directions - before / 2)[np.roll(gaps, 1)], (directions + after / 2)[gaps]
    since = np.minimum.reduce([(asked - start) % 360 for start in starts])
    until = np.minimum.reduce([(stop - asked) % 360 for stop in stops])
    inside = since < np.minimum.reduce([(asked - stop) % 360 for stop in stops])
    return np.asarray(fade(np.minimum(since, until) / _FADE_DEGREES) * inside)


def fade(share: Doubles) -> Doubles:
    return np.asarray(np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2)


def widest_gap(angles: Doubles, period: float) -> float:
    """The degrees in the widest missing wedge, beyond an ordinary step."""
    *_, after, gaps = (found := _steps(angles, period))
    return float((np.diff(found[1], append=found[1][0] + period) - after)[gaps].max(initial=0))


def bridged(angles: Doubles) -> Doubles | None:
    """If a few of some even, ascending views are missing: the place of every view among those that are there."""
    steps = np.diff(angles)
    if steps.size < 8 or steps.min() <= 0:
        return None
    ratios = steps / np.median(steps)
    counts = np.where(steps <= _WIDEST_BRIDGED, np.maximum(np.rint(ratios), 1), 1).astype(int)
    if counts.max() == 1 or np.mean(np.abs(ratios - 1) < 0.1) < 0.85:
        return None
    return np.interp(np.arange(counts.sum() + 1), np.r_[0, counts.cumsum()], np.arange(angles.size, dtype=np.float64))


def lacks_wedge(angles: Doubles, allowed: float = 0) -> bool:
    """Whether they cover less than a half turn, by more than a few degrees and more than is `allowed`."""
    return min(widest_gap(angles, period) for period in (180, 360)) > max(_SMALL_WEDGE, allowed)
