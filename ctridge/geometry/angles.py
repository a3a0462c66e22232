"""Lists of angles, in degrees."""

import numpy as np

from ctridge.arrays import Doubles, Indices
from ctridge.errors import check_count
from ctridge.limits import MAX_VIEWS

_CLEARLY_MORE = 1.1


def even_angles(views: int, start: float = 0.0, stop: float = 180.0, endpoint: bool = False) -> Doubles:
    check_count("The number of views", views, MAX_VIEWS)
    return np.linspace(start, stop, views, endpoint=endpoint, dtype=np.float64)


def direction_ranks(angles: Doubles, period: float) -> Indices:
    """Number the views' directions from the lowest angle on. Views `period` degrees apart share a number."""
    tolerance = 1e-3
    directions = (angles - angles.min() + tolerance) % period
    order = np.argsort(directions)
    ranks = np.empty(angles.size, np.intp)
    ranks[order] = np.cumsum(np.diff(directions[order], prepend=directions.min()) > tolerance)
    return ranks


def choose_views(angles: Doubles, count: int | None, period: float) -> Indices:
    """`count` of the views at these ascending angles, evenly spread. None means all.

    A views within one `period` give index ⌈A·k/count⌉. A longer scan sees directions twice, so it is
    spread over directions, and repeats one only when all are taken.
    """
    everything = np.arange(angles.size)
    if count is None or count == angles.size:
        return everything
    if np.ptp(angles) < _CLEARLY_MORE * period:
        return _spread(everything, count)
    ranks = direction_ranks(angles, period)
    firsts = np.unique(ranks, return_index=True)[1]
    if count <= firsts.size:
        return np.sort(_spread(firsts, count))
    repeats = np.setdiff1d(everything, firsts)
    return np.sort(np.concatenate([firsts, _spread(repeats[np.argsort(ranks[repeats])], count - firsts.size)]))


def _spread(views: Indices, count: int) -> Indices:
    return views[-(-views.size * np.arange(count) // count)]
