"""Images in figures: their size, and the scale bar."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from ctridge.arrays import Array
from ctridge.figures.canvas import PRINT_DETAIL, box
from ctridge.result import Result

_UNITS = (("m", 1e3), ("mm", 1.0), ("µm", 1e-3), ("nm", 1e-6), ("pm", 1e-9))
_LETTER, _PAD, _PLATE = 8.5, 6, 32  # In pixels of the figure.


def fitted(shape: tuple[int, ...], wide: float, high: float) -> tuple[int, int]:
    """The width and height of the largest picture in this box whose pixels are square."""
    scale = min(wide / shape[-1], high / shape[-2])
    return max(1, round(shape[-1] * scale)), max(1, round(shape[-2] * scale))


def shrunk(values: Array, wide: int, high: int) -> Array:
    """Averaged down to what a picture of this size can show, so that a large one takes no more memory to draw."""
    size = min(values.shape[1], PRINT_DETAIL * wide), min(values.shape[0], PRINT_DETAIL * high)
    return np.asarray(Image.fromarray(np.ascontiguousarray(values, np.float32)).resize(size, Image.Resampling.BOX))


def bar_length(most: float, in_mm: bool) -> tuple[float, str]:
    """The greatest of 1, 2, 5, 10, 20 and so on that is no more than `most`, and its label."""
    decade = 10.0 ** math.floor(math.log10(most))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= most * (1 + 1e-9))
    if not in_mm:
        return length, f"{length:g} pixel{'s' * (length != 1)}"
    unit, size = next((one for one in _UNITS if length >= 0.999 * one[1]), _UNITS[-1])
    return length, f"{length / size:g} {unit}"


def scale_bar(figure: Figure, result: Result, left: float, top: float, wide: int, high: int, columns: int) -> None:
    """In the lower left corner of a picture that shows `columns` of the result's. Pixels are the detector's.

    If it would hide much of the picture, it stands beside that: above a flat one, and to the right of a narrow one.
    """
    width = columns * (result.pixel_size or result.rows.step)
    length, text = bar_length(0.3 * width * max(1, 150 / wide), result.pixel_size is not None)
    bar = wide * length / width
    plate = max(bar, _LETTER * len(text)) + 2 * _PAD
    x, y = left + (wide + 4 if wide < 1.5 * plate else 0), top + high - _PLATE - (high + 4 if high < 2 * _PLATE else 0)
    for place, colour, alpha in (
        (box(figure, x, y, plate, _PLATE), "black", 0.65),
        (box(figure, x + (plate - bar) / 2, y + _PLATE - 9, bar, 4), "white", 1),
    ):
        style = {"color": colour, "alpha": alpha, "lw": 0, "zorder": 2}
        figure.add_artist(Rectangle(place[:2], *place[2:], transform=figure.transFigure, **style))  # type: ignore[arg-type]
    figure.text(*box(figure, x + plate / 2, y + 17, 0, 0)[:2], text, color="white", size=10, ha="center")
