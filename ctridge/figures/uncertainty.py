"""Maps of an image's noise and bias, its resolution, and the trade-off of noise and bias against τ."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ctridge.figures.canvas import GAUSSIAN, RIDGE, RING, box, canvas, explain, method_title, slice_title
from ctridge.figures.images import fitted, scale_bar, shrunk
from ctridge.figures.window import Window, grey_window
from ctridge.result import Uncertainty

_WIDTH, _HEIGHT, _SIDE = 1240, 1130, 450  # Of the picture and of a map, in pixels.
_CORNERS = (30, 105), (650, 105), (30, 620), (720, 620)
_MOST_DECADES = 8


def _source_of_bias(found: Uncertainty) -> str:
    if found.estimated:
        return "The bias is an estimate, and likely too low: a quick TV image stands in for the truth."
    return "The bias is against the reference."


def draw_maps(found: Uncertainty, window: Window | None = None) -> Figure:
    result = found.result
    reach = float(np.percentile(np.abs(found.bias), 99.5)) or 1.0
    maps = [
        (method_title(result), result.image, "gray", window or grey_window(result.image)),
        ("Standard deviation", found.std, "viridis", (0, float(np.percentile(found.std, 99.9)) or 1.0)),
        ("Estimated bias" if found.estimated else "Bias", found.bias, "RdBu_r", (-reach, reach)),
    ]
    with canvas(_WIDTH, _HEIGHT, slice_title(result), _source_of_bias(found)) as figure:
        wide, high = fitted(result.image.shape, _SIDE, _SIDE)
        for (left, top), (title, values, colours, (low, most)) in zip(_CORNERS, maps, strict=False):
            place = left + (_SIDE - wide) / 2, top + (_SIDE - high) / 2, wide, high
            plot = figure.add_axes(box(figure, *place), xticks=[], yticks=[])
            shown = plot.imshow(shrunk(values, wide, high), colours, vmin=low, vmax=most, aspect="auto")
            figure.text(*box(figure, left + _SIDE / 2, top - 12, 0, 0)[:2], title, size=14, ha="center")
            bar = figure.add_axes(box(figure, left + _SIDE + 12, top, 18, _SIDE))
            figure.colorbar(shown, bar, label=f"attenuation {result.unit}", format="%.3g")
            if values is result.image:
                scale_bar(figure, result, *place, values.shape[1])
        _draw_resolution(figure.add_axes(box(figure, *_CORNERS[-1], _SIDE, _SIDE)), found)
        return figure


def _draw_resolution(plot: Axes, found: Uncertainty) -> None:
    title = f"Resolution: {found.resolution_text()}"
    if found.frc is None:
        explain(plot, "It takes two directions,\nand an image 8 pixels wide.", title)
        return
    frequencies = found.frc.frequencies / found.pixel_width
    plot.plot(frequencies, found.frc.correlations, color=RIDGE, label="two halves of the views")
    plot.plot(frequencies, found.frc.thresholds, color=GAUSSIAN, ls="--", label="half-bit threshold")
    if found.resolution:
        plot.axvline(1 / found.resolution, color="grey", ls=":")
    plot.set(xlim=(0, 0.51 / found.pixel_width), ylim=(-0.3, 1.03), yticks=np.arange(6) / 5)
    plot.set_xlabel(f"spatial frequency (cycles {found.result.unit})")
    plot.set_ylabel("Fourier ring correlation")
    plot.set_title(title, size=14)
    plot.locator_params(axis="x", nbins=6)
    plot.grid(alpha=0.3)
    plot.legend(loc="lower left")


def draw_trade_off(found: Uncertainty) -> Figure:
    total, positive = found.bias_squared + found.variance, found.taus > 0
    estimated = "estimated " * found.estimated
    curves = [
        (f"{estimated}bias²", found.bias_squared, GAUSSIAN),
        ("variance", found.variance, RIDGE),
        ("their sum", total, "black"),
    ]
    with canvas(1000, 650, slice_title(found.result), _source_of_bias(found)) as figure:
        plot = figure.add_axes((0.1, 0.1, 0.87, 0.72))
        for name, values, colour in curves:
            plot.plot(found.taus[positive], values[positive], "o-", color=colour, label=name, markersize=4)
        if found.best_tau:
            plot.plot(found.best_tau, total.min(), label=f"least: τ = {found.best_tau:g}", **RING)
        if found.result.tau:
            plot.axvline(found.result.tau, color="grey", ls=":", label=f"the maps: {found.result.recipe.caption()}")
        plot.set(xscale="log", xlabel="τ", ylabel=f"mean over the pixels, in (attenuation {found.result.unit})²")
        if total.max() > 0:
            parts = np.concatenate([found.bias_squared, found.variance])
            lowest = max(parts[parts > 0].min(), total.max() / 10**_MOST_DECADES)
            plot.set(yscale="log", ylim=(lowest / 2, 2 * total.max()))
        plot.grid(alpha=0.3)
        plot.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False, columnspacing=1.2)
        return figure
