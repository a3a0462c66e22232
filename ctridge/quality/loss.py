"""What one image loses against another, with what the data leave open."""

import math
from typing import NamedTuple


class Loss(NamedTuple):
    """How much more error a panel has than the best one, in dB. With a reference, the three are the same."""

    likely: float
    least: float
    most: float
    """Infinite where the data set no limit."""

    def __str__(self) -> str:
        least, most = f"{self.least:.1f}", f"{self.most:.1f}"
        if math.isinf(self.most):
            return "an unknown number of dB" if least == "0.0" else f"at least {least} dB"
        return f"{most} dB" if least == most else f"at most {most} dB" if least == "0.0" else f"{least} to {most} dB"


def decibels(excess: float, floor: float) -> float:
    """What a squared error of `floor` loses if it grows by `excess`."""
    return 10 * math.log10(1 + excess / floor) if floor > 0 else math.inf if excess else 0.0
