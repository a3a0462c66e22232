"""The least of a function of one positive setting."""

import math
from collections.abc import Callable
from functools import cache


def least_at(error: Callable[[float], float], start: float, ratio: float, lowest: float, highest: float) -> float:
    """Walk downhill from `start` by factors of `ratio` until the least is between two rungs, or at a bound."""
    rungs = range(math.ceil(math.log(lowest / start, ratio) - 1e-9), int(math.log(highest / start, ratio) + 1e-9) + 1)
    at = cache(lambda rung: error(start * ratio**rung) if rung in rungs else math.inf)
    best = 0
    for way in (1, -1):
        while at(best) > at(best + way):
            best += way
    return between_rungs(start * ratio**best, ratio, at(best - 1), at(best), at(best + 1))


def between_rungs(value: float, ratio: float, below: float, here: float, above: float) -> float:
    """The vertex of the parabola through the errors at `value` and at its neighbours, to two digits."""
    bend = below - 2 * here + above
    return two_digits(value * ratio ** ((below - above) / bend / 2) if 0 < bend < math.inf else value)


def two_digits(value: float) -> float:
    """A setting that is easy to type again."""
    return float(f"{value:.2g}")
