"""Which views to use."""

import numpy as np

from ctridge.arrays import Doubles, Indices
from ctridge.geometry import direction_ranks

_CLEARLY_MORE = 1.1


def choose_views(angles: Doubles, count: int | None, period: float) -> Indices:
    """`count` of the views at these ascending angles, evenly spread. None means all.

    A views within one `period` give index ⌈A·k/count⌉. A longer scan sees directions twice, so it is
    spread over directions, and repeats one only when all are taken.
    """
    everything = np.arange(angles.size)
    if count is None:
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
