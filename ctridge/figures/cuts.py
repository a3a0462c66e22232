"""A result's picture: the slice or, of a volume, three orthogonal cuts through its middle."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from ctridge.arrays import Array
from ctridge.figures.canvas import box, canvas, method_title, slice_title
from ctridge.figures.images import fitted, scale_bar, shrunk
from ctridge.figures.window import Window, grey_window
from ctridge.result import Result

_LEFT, _TOP, _BETWEEN, _BOTTOM, _RIGHT = 70, 110, 85, 60, 150  # In pixels of the figure.
_SIDE, _ALONE, _STACKED = 470, 640, (1020, 185)  # Room for a cut; for a single slice; and for a thin volume's cut.
_THIN, _TOO_THIN, _TICK_ROOM = 0.3, 0.01, 60


class _Cut(NamedTuple):
    title: str
    values: Array
    across: tuple[str, range]
    down: tuple[str, range]
    """The name of each axis, and where its pixels begin."""


def draw_result(result: Result, window: Window | None = None) -> Figure:
    """Of one that holds all of its slices."""
    image = result.image
    if image.ndim == 3:
        return draw_cuts(result, image[:, image.shape[1] // 2], image[:, :, image.shape[2] // 2], window)
    return _draw_slice(result, window, f"{method_title(result)}.")


def _draw_slice(result: Result, window: Window | None, remark: str) -> Figure:
    image = _slice(result).values
    wide, high = fitted(image.shape, _ALONE, _ALONE)
    size = _LEFT + _ALONE + _RIGHT, _TOP + max(high, _SIDE // 2) + _BOTTOM
    with canvas(*size, slice_title(result), remark) as figure:
        shown = _draw(figure, _slice(result), _LEFT, _TOP, wide, high, window or grey_window(image))
        scale_bar(figure, result, _LEFT, _TOP, wide, high, image.shape[1])
        _colour_bar(figure, shown, result, max(high, _SIDE // 2))
        return figure


def draw_cuts(result: Result, across: Array, down: Array, window: Window | None = None) -> Figure:
    """`result` holds at least the middle slice, and `across` and `down` the middle row and column of every slice."""
    middle, rows = _slice(result), ("row", result.rows)
    x, y, remark = middle.across, middle.down, f"{method_title(result)}, {len(result.rows)} slices"
    if len(across) < _TOO_THIN * max(middle.values.shape):
        return _draw_slice(result, window, f"{remark}: too few to cut across.")
    cuts = [
        middle,
        _Cut(f"The cut at y = {y[1][len(y[1]) // 2]}", across, x, rows),
        _Cut(f"The cut at x = {x[1][len(x[1]) // 2]}", down, y, rows),
    ]
    window = window or grey_window(np.vstack([_sampled(cut.values) for cut in cuts]))
    width, longest = _LEFT + 3 * _SIDE + 2 * _BETWEEN + _RIGHT, (len(across), max(middle.values.shape))
    thin = longest[0] < _THIN * longest[1]
    scale = max(np.divide(fitted(longest, *_STACKED if thin else (_SIDE, _SIDE)), longest[::-1]))
    with canvas(width, _TOP + _SIDE + _BOTTOM, slice_title(result), f"{remark}.") as figure:
        wide, high = fitted(middle.values.shape, _SIDE, _SIDE)
        shown = _draw(figure, middle, _LEFT, _TOP, wide, high, window)
        scale_bar(figure, result, _LEFT, _TOP, wide, high, middle.values.shape[1])
        for place, cut in enumerate(cuts[1:]):
            left = _LEFT + (_SIDE + _BETWEEN) * (1 if thin else 1 + place)
            top = _TOP + thin * place * (_SIDE - _STACKED[1])
            high, wide = np.maximum(scale * np.array(cut.values.shape), 1)
            _draw(figure, cut, left, top, wide, high, window)
        _colour_bar(figure, shown, result, _SIDE)
        return figure


def _slice(result: Result) -> _Cut:
    image = result.image[len(result.image) // 2] if result.image.ndim == 3 else result.image
    title = f"The slice at row {result.rows[len(result.rows) // 2]}"
    (high, wide), (left, top) = image.shape, result.crop[:2] if result.crop else (0, 0)
    return _Cut(title, image, ("x", range(left, left + wide)), ("y", range(top, top + high)))


def _sampled(values: Array) -> Array:
    """As many columns of each cut, so that they can be stacked."""
    return values[:: len(values) // _SIDE + 1, np.linspace(0, values.shape[1] - 1, _SIDE).round().astype(int)]


def _draw(figure: Figure, cut: _Cut, left: float, top: float, wide: float, high: float, window: Window) -> AxesImage:
    plot, (x, columns), (y, rows) = figure.add_axes(box(figure, left, top, wide, high)), cut.across, cut.down
    (x0, x1), (y0, y1) = ((one[0] - 0.5, one[-1] + one.step - 0.5) for one in (columns, rows))
    values = shrunk(cut.values, round(wide), round(high))
    shown = plot.imshow(values, "gray", vmin=window[0], vmax=window[1], extent=(x0, x1, y1, y0), aspect="auto")
    plot.set(xlabel=x, ylabel=y)
    plot.set_title(cut.title, size=14, pad=12, loc="left" if wide < _SIDE / 2 else "center")
    for name, axis, length, pixels in (("x", plot.xaxis, wide, columns), ("y", plot.yaxis, high, rows)):
        if length < 2 * _TICK_ROOM:
            axis.set_ticks([pixels[0], pixels[-1]][: 1 + (length > _TICK_ROOM)])
        else:
            plot.locator_params(name, integer=True, min_n_ticks=1, nbins=length // _TICK_ROOM)  # type: ignore[arg-type]
    return shown


def _colour_bar(figure: Figure, shown: AxesImage, result: Result, high: int) -> None:
    bar = figure.add_axes(box(figure, figure.bbox.width - _RIGHT + 24, _TOP, 20, high))
    figure.colorbar(shown, bar, label=f"attenuation {result.unit}", format="%.3g")
