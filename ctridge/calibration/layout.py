"""What the readings say about their own layout: which axis holds the views, and the unit of the angles."""

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.corrections.binning import bin_columns

_CLEARLY = 3.0


def view_axis(block: Array) -> int | None:
    """Which of a sinogram's two axes holds the views, or None if the data cannot tell.

    Every view sees the whole object, so the means of the views are the same; those of the columns are not.
    """
    spreads = [float(block.mean(axis=1 - axis, dtype=np.float64).std()) for axis in (0, 1)]
    return _clearly_least(spreads)


def stack_view_axis(along_first: Array, along_second: Array) -> int | None:
    """Which of a stack's first two axes holds the views, from (index, column) cuts along each.

    The means are steadier along the views. Where they are steady along both, the object is the same
    in every row, and only the views differ from each other.
    """
    cuts = along_first, along_second
    if only_one_turns(*(turning(cut.transpose(1, 0, 2)) for cut in cuts[::-1])):
        return 1
    spreads = [float(cut.mean(axis=-1, dtype=np.float64).std(axis=0).mean()) for cut in cuts]
    changes = [float(_coarse(cut).std(axis=0).mean()) for cut in cuts]
    steadier = _clearly_least(spreads)
    # A fading beam also makes the views' means vary, but then the rows do not change in shape, as views do.
    if max(spreads) > 0.05 * along_first.std() and (steadier != 1 or changes[1] > 10 * spreads[1]):
        return steadier
    return _clearly_least(changes[::-1])


def turning(cuts: Array) -> float:
    """How much (cut, view, column) values are like sinograms: the views change in shape, and keep their mean."""
    coarse = _coarse(cuts, 8)
    means = coarse.mean(axis=-1, keepdims=True)
    change, spread = ((one.std(axis=1)).mean() for one in (coarse - means, means))
    return float(change / (spread + 1e-3 * cuts.std() + 1e-30))


def only_one_turns(score: float, rival: float) -> bool:
    """Real sinograms score about 5 to 12 by `turning`, other cuts through a scan up to 2, and noise about 3."""
    return score > max(4, _CLEARLY * rival) and rival < 2.5


def follows_radians(sinogram: Array, values: Doubles) -> bool:
    """Do neighbouring views differ much less when sorted as radians than when sorted as degrees?

    Many turns in radians, as in golden-angle scans, span the same numbers as one turn in degrees.
    """
    coarse = _coarse(sinogram)
    radians, degrees = (np.abs(np.diff(coarse[np.argsort(values % turn)], axis=0)).mean() for turn in (2 * np.pi, 360))
    return bool(radians < 0.7 * degrees)


def _clearly_least(pair: list[float]) -> int | None:
    return int(np.argmin(pair)) if max(pair) > _CLEARLY * min(pair) else None


def _coarse(values: Array, count: int = 32) -> Doubles:
    """About `count` column means, in which noise hardly shows."""
    return bin_columns(values, max(1, values.shape[-1] // count)).astype(np.float64)
