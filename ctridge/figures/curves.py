"""The curves behind a sweep: noise against sharpness, and error against what it varies."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ctridge.figures.canvas import DPI, GAUSSIAN, RIDGE, RING, SYMBOLS, canvas, explain, label, sweep_title
from ctridge.limits import AFFORDABLE_DB
from ctridge.result import Panel, Sweep

_LAYOUT = {"left": 0.05, "right": 0.985, "top": 0.82, "bottom": 0.11, "wspace": 0.3}
_SHARPNESS, _NOISE = "sharpness (1 / edge width in pixels)", "noise (share of edge height)"
_AXES = {"sigma": "σ (pixels)", "center": "center (column)"}
_UNMEASURED = {
    "Noise": "The object has no flat area\nwide enough to measure noise in.\nctridge uncertainty maps it.",
    "Sharpness": "The images have no edges to measure.",
}
_MOST_TICKS = 8


def draw_curves(sweep: Sweep) -> Figure:
    with canvas(1650, 600, sweep_title(sweep), "A green ring marks the best of a row.") as figure:
        plots = figure.subplots(1, 3, gridspec_kw=_LAYOUT)
        (_over_weights if sweep.varied == "tau" else _over_one_row)(sweep, *plots)
        return figure


def _over_weights(sweep: Sweep, trade_off: Axes, by_tau: Axes, third: Axes) -> None:
    _trade_off(trade_off, sweep)
    _error_curve(by_tau, sweep, "tau")
    if "sigma" in sweep.rows:
        _error_curve(third, sweep, "sigma")
    else:
        _curve(third, sweep.panels, [panel.sharpness for panel in sweep.panels], "Sharpness", _SHARPNESS)


def _over_one_row(sweep: Sweep, sharpness: Axes, noise: Axes, error: Axes) -> None:
    row = sweep.panels
    _curve(sharpness, row, [panel.sharpness for panel in row], "Sharpness", _SHARPNESS)
    _curve(noise, row, [panel.noise for panel in row], "Noise", _NOISE)
    if sweep.varied == "views":
        _loss_curve(error, sweep)
    else:
        _error_curve(error, sweep, sweep.varied)


def _loss_curve(plot: Axes, sweep: Sweep) -> None:
    losses = [panel.loss for panel in sweep.panels if panel.loss]
    if not losses:
        explain(plot, "Needs --reference.", "Loss against views")
        return
    likely, least, most = np.transpose(losses)
    top = 1.08 * max(value for value in (*likely, *least, *most, 2 * AFFORDABLE_DB) if math.isfinite(value))
    _curve(plot, sweep.panels, np.minimum(likely, top).tolist(), "Loss", "error above the best panel's (dB)")
    if sweep.reference is None:
        bounds = np.minimum(least, top), np.minimum(most, top)
        plot.fill_between(range(len(losses)), *bounds, color=RIDGE, alpha=0.15, lw=0, label="what the data allow")
    plot.axhline(
        AFFORDABLE_DB, color="grey", ls=":", label=f"{AFFORDABLE_DB:g} dB: {sweep.enough_views} views are enough"
    )
    plot.set_ylim(-0.05 * top, top)
    plot.legend(loc="upper right")


def _error_curve(plot: Axes, sweep: Sweep, varied: str) -> None:
    def errors(panels: Sequence[Panel]) -> list[float | None]:
        return [panel.estimated_error if sweep.reference is None else panel.result.rmse for panel in panels]

    if all(error is None for error in errors(sweep.panels)):
        explain(plot, "Needs --reference.", f"Error against {SYMBOLS[varied]}")
        return
    unit = f"{'estimated error' if sweep.reference is None else 'RMSE'} (attenuation {sweep.winner.result.unit})"
    if sweep.reference is None and sweep.estimate == "held-out":
        unit = "error on views left out of the fit (empty image: 1)"
    _curve(plot, sweep.rows[varied], errors(sweep.rows[varied]), "Error", unit)
    plot.set_ylim(0, 1.08 * max(error or 0 for error in errors(sweep.panels)) or 1)  # One scale for all rows.


def _colour(panel: Panel) -> str:
    return GAUSSIAN if panel.varied == "sigma" else RIDGE


def _curve(plot: Axes, panels: Sequence[Panel], errors: list[float | None], name: str, unit: str) -> None:
    """The values stand at even steps, since a list may hold 0 and span many decades."""
    heights, varied = np.array(errors, float), panels[0].varied
    if np.isnan(heights).all():
        explain(plot, _UNMEASURED[name], f"{name} against {SYMBOLS[varied]}")
        return
    plot.plot(heights, "o-", color=_colour(panels[0]))
    best = [index for index, panel in enumerate(panels) if panel.best]
    plot.plot(best, heights[best], **RING)
    ticks = range(0, len(panels), len(panels) // (_MOST_TICKS + 1) + 1)
    plot.set_xticks(ticks, [f"{panels[index].setting[1]:.6g}" for index in ticks], size=10)
    plot.set(title=f"{name} against {SYMBOLS[varied]}", xlabel=_AXES.get(varied, SYMBOLS[varied]), ylabel=unit)
    plot.set_ylim(0, 1.08 * np.nanmax(heights, initial=0) or 1)
    plot.grid(alpha=0.3)


def _trade_off(plot: Axes, sweep: Sweep) -> None:
    title = "Noise against sharpness (lower right is better)"
    points = {panel: (panel.sharpness, panel.noise) for panel in sweep.panels if panel.sharpness and panel.noise}
    if not points:
        explain(plot, "The images have no edges\nor no noise to measure.", title)
        return
    for row in sweep.rows.values():
        if shown := [points[panel] for panel in row if panel in points]:
            plot.plot(*np.transpose(shown), "o-", color=_colour(row[0]), label=row[0].title)
    for panel, point in points.items():
        if panel.best:
            plot.plot(*point, **RING)
    plot.set(title=title, xlabel=_SHARPNESS, ylabel=_NOISE, yscale="log")
    plot.yaxis.set_major_formatter("{x:g}")
    plot.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
    plot.margins(0.2, 0.12)
    plot.locator_params(axis="x", nbins=6)
    plot.grid(alpha=0.3)
    plot.legend(loc="upper left")
    _label_points(plot, points)


def _label_points(plot: Axes, points: dict[Panel, tuple[float, float]]) -> None:
    """Put each label where it covers no point, line or other label. One with no such place is left out."""
    plot.autoscale_view()
    lines = [plot.transData.transform(line.get_xydata()) for line in plot.lines]
    taken = np.concatenate([np.linspace(line[:-1], line[1:], 60).reshape(-1, 2) for line in lines] + lines)
    for panel, point in sorted(points.items(), key=lambda item: not item[0].best):
        text, at = label(panel), plot.transData.transform(point)
        half = np.array([4.3 * len(text) + 3, 10])
        gap = 12 if panel.best else 6
        for way in ((-1, 0), (1, 0), (0, 1), (0, -1), (-1, 1), (1, -1), (1, 1), (-1, -1)):
            middle = at + way * (half + gap / np.hypot(*way))
            inside = plot.bbox.contains(*(middle - half)) and plot.bbox.contains(*(middle + half))
            if inside and not (np.abs(taken - middle) < half + 3).all(axis=1).any():
                offset = tuple((middle - at) * 72 / DPI)
                plot.annotate(
                    text, point, offset, textcoords="offset points", ha="center", va="center", size=10, c=_colour(panel)
                )
                box = np.mgrid[-1:1:15j, -1:1:3j].reshape(2, -1).T
                taken = np.concatenate([taken, middle + box * (half - 3)])
                break
