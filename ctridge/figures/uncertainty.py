"""Maps of a ridge image's noise and bias, and their trade-off against τ."""

import numpy as np

from ctridge.arrays import Picture
from ctridge.figures.canvas import GAUSSIAN, RIDGE, RING, canvas, render, slice_title
from ctridge.figures.window import grey_window
from ctridge.result import Uncertainty


def _source_of_bias(found: Uncertainty) -> str:
    if found.estimated:
        return "The bias is an estimate: a quick TV image stands in for the truth."
    return "The bias is against the reference."


def draw_maps(found: Uncertainty) -> Picture:
    result = found.result
    reach = float(np.percentile(np.abs(found.bias), 99.5)) or 1.0
    maps = [
        (f"Ridge, {result.recipe.caption()}", result.image, "gray", grey_window(result.image)),
        ("Standard deviation", found.std, "viridis", (0, float(np.percentile(found.std, 99.9)) or 1.0)),
        ("Estimated bias" if found.estimated else "Bias", found.bias, "RdBu_r", (-reach, reach)),
    ]
    with canvas(1800, 580, slice_title(found.name, result), _source_of_bias(found)) as figure:
        for place, (title, values, colours, (low, high)) in enumerate(maps):
            plot = figure.add_axes((0.012 + place / 3, 0.03, 0.25, 0.25 * 1800 / 580))
            shown = plot.imshow(values, colours, vmin=low, vmax=high)
            plot.set(xticks=[], yticks=[])
            plot.set_title(title, size=14)
            figure.colorbar(
                shown, plot.inset_axes((1.025, 0, 0.04, 1)), label=f"attenuation {result.unit}", format="%.3g"
            )
        return render(figure)


def draw_trade_off(found: Uncertainty) -> Picture:
    total, positive = found.bias_squared + found.variance, found.taus > 0
    estimated = "estimated " * found.estimated
    curves = [
        (f"{estimated}bias²", found.bias_squared, GAUSSIAN),
        ("variance", found.variance, RIDGE),
        ("their sum", total, "black"),
    ]
    with canvas(1000, 650, slice_title(found.name, found.result), _source_of_bias(found)) as figure:
        plot = figure.add_axes((0.1, 0.1, 0.87, 0.72))
        for name, values, colour in curves:
            plot.plot(found.taus[positive], values[positive], "o-", color=colour, label=name, markersize=4)
        if found.best_tau > 0:
            plot.plot(found.best_tau, total.min(), label=f"least: τ = {found.best_tau:g}", **RING)
        if found.result.tau:
            plot.axvline(found.result.tau, color="grey", ls=":", label=f"the maps: {found.result.recipe.caption()}")
        plot.set(xscale="log", xlabel="τ", ylabel=f"mean over the pixels, in (attenuation {found.result.unit})²")
        if total.max() > 0:
            plot.set(yscale="log", ylim=(max(total.min(), 1e-6 * total.max()) / 100, 2 * total.max()))
        plot.grid(alpha=0.3)
        plot.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False, columnspacing=1.2)
        return render(figure)
