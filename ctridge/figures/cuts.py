"""A volume's preview: three orthogonal cuts through its middle."""

import numpy as np
from PIL import Image

from ctridge.arrays import Array, Picture
from ctridge.figures.canvas import canvas, render, slice_title
from ctridge.figures.window import grey_window
from ctridge.result import Result

_WIDTH, _HEIGHT, _SIDE, _LEFT, _PITCH = 1800, 640, 470, 70, 545
_FLATTEST = 0.15  # A thinner volume is stretched to this share of its width.


def draw_cuts(
    name: str, result: Result, across: Array, down: Array, window: tuple[float, float] | None = None
) -> Picture:
    """`result` holds the middle slice, and `across` and `down` the middle row and column of every slice."""
    rows, size = result.rows, result.size
    square = (-0.5, size - 0.5, size - 0.5, -0.5)
    tall = (-0.5, size - 0.5, rows[-1] + rows.step - 0.5, rows[0] - 0.5)
    cuts = [
        (f"The slice at row {rows[len(rows) // 2]}", result.image, square, "x", "y"),
        (f"The cut at y = {size // 2}", across, tall, "x", "detector row"),
        (f"The cut at x = {size // 2}", down, tall, "y", "detector row"),
    ]
    low, high = window or grey_window(np.vstack([_shrunk(values) for _, values, *_ in cuts]))
    stretched = " The cuts are stretched." * (not _FLATTEST <= len(rows) / size <= 1 / _FLATTEST)
    remark = f"{result.recipe.title}, {result.recipe.caption()}, {len(rows)} slices.{stretched}"
    with canvas(_WIDTH, _HEIGHT, slice_title(name, result), remark) as figure:
        for place, (title, values, extent, x, y) in enumerate(cuts):
            plot = figure.add_axes(((_LEFT + place * _PITCH) / _WIDTH, 60 / _HEIGHT, _SIDE / _WIDTH, _SIDE / _HEIGHT))
            shown = plot.imshow(_shrunk(values), "gray", vmin=low, vmax=high, extent=extent, aspect="auto")
            plot.set_box_aspect(float(np.clip(len(values) / size, _FLATTEST, 1 / _FLATTEST)))
            plot.set(xlabel=x, ylabel=y, anchor="N")
            plot.set_title(title, size=14, pad=12)
            plot.locator_params(integer=True, nbins="auto", min_n_ticks=1)
        bar = figure.add_axes(((_LEFT + 2 * _PITCH + _SIDE + 20) / _WIDTH, 60 / _HEIGHT, 20 / _WIDTH, _SIDE / _HEIGHT))
        figure.colorbar(shown, bar, label=f"attenuation {result.unit}", format="%.3g")
        return render(figure)


def _shrunk(values: Array) -> Array:
    """Averaged down to the panel's pixels, so that a large volume takes no more memory to draw."""
    shape = [min(length, _SIDE) for length in values.shape[::-1]]
    return np.asarray(Image.fromarray(np.ascontiguousarray(values)).resize((shape[0], shape[1]), Image.Resampling.BOX))
