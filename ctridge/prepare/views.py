"""Which views to use."""

import numpy as np

from ctridge.errors import CtridgeError, check_count
from ctridge.geometry import Doubles, Indices, direction_ranks
from ctridge.limits import MAX_VIEWS

_MORE_THAN_A_HALF_TURN = 200.0


def choose_views(angles: Doubles, count: int | None) -> Indices:
    """`count` of the views at these ascending angles, evenly spread. None means all.

    A half turn of A views gives index ⌈A·k/count⌉. A longer scan sees directions twice, as mirror
    images, so it is spread over directions, and repeats one only when all are taken.
    """
    everything = np.arange(angles.size)
    if count is None:
        return everything
    check_count("The number of views", count, MAX_VIEWS)
    if count > angles.size:
        raise CtridgeError(f"--angles asks for {count} views, but the scan has {angles.size}.")
    if np.ptp(angles) < _MORE_THAN_A_HALF_TURN:
        return _spread(everything, count)
    ranks = direction_ranks(angles, 180)
    firsts = np.unique(ranks, return_index=True)[1]
    if count <= firsts.size:
        return np.sort(_spread(firsts, count))
    repeats = np.setdiff1d(everything, firsts)
    return np.sort(np.concatenate([firsts, _spread(repeats[np.argsort(ranks[repeats])], count - firsts.size)]))


def _spread(views: Indices, count: int) -> Indices:
    return views[-(-views.size * np.arange(count) // count)]
