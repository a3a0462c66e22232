"""Names for the kinds of array, and runs of indices and places in them."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]
Picture = NDArray[np.uint8]


def runs(indices: Sequence[int], most: int) -> list[range]:
    """`indices` in their order, as ranges of at most `most`."""
    whole = ([index for _, index in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]))
    return [range(start, min(start + most, run[-1] + 1)) for run in whole for start in run[::most]]


def binned_place(place: float, factor: int) -> float:
    """Where a row or a column lies once bins of `factor` start at the first."""
    return (place + 0.5) / factor - 0.5
