"""How values are stored: as they are, or as the integer levels of a window."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_choice, check_number
from ctridge.limits import DTYPES, MAX_WINDOW

Window = tuple[float, float]
_KEYS = "dtype", "window", "value_offset", "value_scale", "clipped"
_SLACK = 1e-3  # Of the range. Another machine, or another cut into slabs, rounds the extremes otherwise.


@dataclass(frozen=True)
class Levels:
    dtype: str = "float32"
    window: Window | None = None
    """The values of the lowest level and of the highest. With float32, it is only for pictures."""

    @staticmethod
    def asked(dtype: Any, window: Any) -> Levels:
        """From the user's --dtype and --window. NumPy's types do as well as their names."""
        name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else "float32" if dtype is None else dtype
        check_choice("--dtype", name, DTYPES)
        if window is None:
            return Levels(name)
        if np.shape(window) != (2,):
            raise CtridgeError(f"--window must be two numbers, LOW and HIGH, not {window!r}.")
        for end in window:
            check_number("Each end of --window", end, -MAX_WINDOW, MAX_WINDOW)
        if not np.float32(window[0]) < np.float32(window[1]):
            raise CtridgeError(f"--window needs LOW below HIGH, not {window[0]:g} and {window[1]:g}.")
        return Levels(name, (float(window[0]), float(window[1])))

    @staticmethod
    def stated(settings: Mapping[str, Any]) -> Levels:
        """Those of a file with these settings."""
        return Levels.asked(settings["dtype"], settings["window"]) if "value_scale" in settings else Levels()

    @property
    def type(self) -> np.dtype:
        return np.dtype(self.dtype).newbyteorder("<")

    @property
    def is_integer(self) -> bool:
        return self.type.kind == "u"

    @property
    def is_open(self) -> bool:
        """Whether it needs a window, and has none yet."""
        return self.is_integer and self.window is None

    @property
    def top(self) -> int:
        return int(np.iinfo(self.type).max)

    @property
    def mapping(self) -> tuple[float, float]:
        """A level stands for ``offset + scale·level``."""
        assert self.window
        return self.window[0], (self.window[1] - self.window[0]) / self.top

    def holding(self, least: float, most: float) -> Levels:
        """With a window of round numbers that holds these values."""
        span = most - least or abs(most) or 1.0
        digits = 1 - math.floor(math.log10(span / 2))
        step, slack = 10.0**-digits, _SLACK * span
        low = 0.0 if least == 0 else round(math.floor((least - slack) / step) * step, digits)
        return replace(self, window=(low, round(math.ceil((least + span + slack) / step) * step, digits)))

    def settings(self) -> dict[str, Any]:
        if not self.is_integer:
            return {}
        offset, scale = self.mapping
        return {"dtype": self.dtype, "window": list(self.window or ()), "value_offset": offset, "value_scale": scale}

    def encoded(self, values: Array) -> tuple[NDArray[Any], int]:
        """As they are stored, and how many were clipped."""
        if not self.is_integer:
            return np.ascontiguousarray(values, self.type), 0
        offset, scale = self.mapping
        levels = np.subtract(values, offset, dtype=np.float64)
        np.rint(np.divide(levels, scale, out=levels), out=levels)
        clipped = np.count_nonzero(levels < 0) + np.count_nonzero(levels > self.top)
        return np.ascontiguousarray(levels.clip(0, self.top, out=levels), self.type), int(clipped)

    def decoded(self, stored: NDArray[Any]) -> Array:
        if not self.is_integer:
            return np.asarray(stored, np.float32)
        offset, scale = self.mapping
        return np.asarray(stored * np.float32(scale) + np.float32(offset), np.float32)


def without_levels(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of the same values, once they are no longer stored so."""
    return {name: value for name, value in settings.items() if name not in _KEYS}
