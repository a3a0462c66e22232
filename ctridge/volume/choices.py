"""Settling a crop or a window that was left open, and saying so in the words that would give it."""

import logging

from ctridge.arrays import Array
from ctridge.geometry.box import Box
from ctridge.readers.levels import Levels

_log = logging.getLogger(__name__)


def chosen_crop(found: Box | None, height: int, width: int) -> Box:
    if found is None:
        _log.warning("Warning: Nothing is cropped, since no object stands out of the noise.")
        return Box(0, 0, width, height)
    crop = found.within(height, width)
    _log.info("Chose --crop %s, which holds the object in all slices.", crop)
    return crop


def value_range(values: Array) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def chosen_window(levels: Levels, least: float, most: float) -> Levels:
    levels = levels.holding(least, most)
    _log.info("Chose --window %.10g %.10g, for all slices.", *levels.window or ())
    return levels
