"""Which filter `denoise` applies, and the automatic setting of the plain ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_number
from ctridge.limits import MAX_SIGMA, MAX_TV_WEIGHT
from ctridge.progress import Tick
from ctridge.quality.search import least_at
from ctridge.solvers.filters import gaussian, tv_filter

Setting = float | Literal["auto"] | None


@dataclass(frozen=True)
class Filter:
    """A Gaussian, TV, or with neither the learned filter."""

    sigma: Setting = None
    tv: Setting = None

    def __post_init__(self) -> None:
        if self.sigma is not None and self.tv is not None:
            raise CtridgeError("Give --sigma S for a Gaussian filter or --tv WEIGHT, not both.")
        for name, value, most in ("sigma", self.sigma, MAX_SIGMA), ("tv", self.tv, MAX_TV_WEIGHT):
            if value not in (None, "auto"):
                check_number(name, value, 0, most)

    @property
    def is_learned(self) -> bool:
        return self.sigma is None and self.tv is None

    @property
    def is_open(self) -> bool:
        """Whether its setting has yet to be chosen."""
        return "auto" in (self.sigma, self.tv)

    @property
    def name(self) -> str:
        return "learned" if self.is_learned else "gaussian" if self.tv is None else "tv"

    def apply(self, image: Array, threads: int, tick: Tick) -> Array:
        """A plain filter whose setting is known."""
        if self.tv is None:
            return gaussian(image, float(self.sigma or 0))
        return tv_filter(image, float(self.tv), threads, tick)

    def nearest(self, pairs: Sequence[tuple[Array, Array]], noise: float, threads: int, tick: Tick) -> Filter:
        """With the setting that takes each noisy image closest to its estimate without the `noise`."""

        def using(value: float) -> Filter:
            return replace(self, **{"sigma" if self.tv is None else "tv": value})

        @cache
        def error(value: float) -> float:
            misses = (using(value).apply(noisy, threads, tick) - clean for noisy, clean in pairs)
            return math.fsum(np.square(miss, dtype=np.float64).sum() for miss in misses)

        if not noise:
            return using(0.0)
        start, ratio, most = (
            (0.8, 1.25, MAX_SIGMA) if self.tv is None else (min(noise, MAX_TV_WEIGHT), 1.5, MAX_TV_WEIGHT)
        )
        best = least_at(error, start, ratio, start / ratio**7, min(start * ratio**12, most))
        return using(min(0.0, best, key=error))
