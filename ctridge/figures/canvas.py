"""What the figures share: a canvas that ignores the user's matplotlib settings, colours, and labels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ctridge.arrays import Picture
from ctridge.result import Panel, Result, Sweep

DPI = 100
# Okabe and Ito's colours, which colour-blind readers can tell apart.
WINNER, RUNNER_UP, DETAIL, RIDGE, GAUSSIAN = "#009E73", "#56B4E9", "#F0E442", "#0072B2", "#D55E00"
RING: dict[str, Any] = {"marker": "o", "ms": 15, "mfc": "none", "mew": 2.5, "color": WINNER, "ls": ""}  # The best.
SYMBOLS = {"tau": "τ", "sigma": "σ", "center": "center", "views": "views"}


@contextmanager
def canvas(width: int, height: int, title: str, remark: str) -> Iterator[Figure]:
    """A figure of this many pixels, with two lines along its top. A title that is too long loses its start."""
    title = plain(title if len(title) <= width // 14 else "…" + title[1 - width // 14 :])
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams["font.size"] = 11
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width / DPI, height / DPI), dpi=DPI)
        figure.text(0.5, 1 - 14 / height, title, size=15, weight="bold", ha="center", va="top", parse_math=False)
        figure.text(0.5, 1 - 42 / height, remark, ha="center", va="top")
        yield figure


def render(figure: Figure) -> Picture:
    surface = FigureCanvasAgg(figure)
    surface.draw()
    return np.array(np.asarray(surface.buffer_rgba())[..., :3])


def explain(plot: Axes, text: str, title: str) -> None:
    """Say why a plot is empty."""
    plot.text(0.5, 0.5, text, ha="center", va="center", transform=plot.transAxes)
    plot.set(title=title, xticks=[], yticks=[])


def label(panel: Panel) -> str:
    option, value = panel.setting
    if option == "method":
        return panel.title
    return f"{value} views" if option == "views" else f"{SYMBOLS[option]} = {value:.10g}"


def plain(text: str) -> str:
    """A user's text without control characters. Draw it with ``parse_math=False``."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def slice_title(name: str, result: Result, views: bool = True) -> str:
    return f"{name}: {f'{result.views} views, ' * views}{result.size} × {result.size} pixels"


def sweep_title(sweep: Sweep) -> str:
    return slice_title(sweep.name, sweep.winner.result, views=sweep.varied != "views")
