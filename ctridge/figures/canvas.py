"""What the figures share: a canvas that ignores the user's matplotlib settings, colours, and labels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ctridge.result import Panel, Sweep

DPI = 100
# Okabe and Ito's colours, which colour-blind readers can tell apart.
WINNER, RUNNER_UP, DETAIL, RIDGE, GAUSSIAN = "#009E73", "#56B4E9", "#F0E442", "#0072B2", "#D55E00"
SYMBOLS = {"tau": "τ", "sigma": "σ"}


@contextmanager
def canvas(width: int, height: int) -> Iterator[Figure]:
    """A figure of this many pixels."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams["font.size"] = 11
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure(figsize=(width / DPI, height / DPI), dpi=DPI)


def render(figure: Figure) -> NDArray[np.uint8]:
    surface = FigureCanvasAgg(figure)
    surface.draw()
    return np.array(np.asarray(surface.buffer_rgba())[..., :3])


def label(panel: Panel) -> str:
    option, value = panel.setting
    return f"{SYMBOLS[option]} = {value:.10g}"


def headline(figure: Figure, sweep: Sweep, remark: str) -> None:
    """The scan's name and `remark` along the top. The name stays plain text, and is cut to fit."""
    width, height = figure.bbox.size
    result = sweep.winner.result
    name = "".join(letter if letter.isprintable() else "?" for letter in sweep.name)
    text = f"{name}: {result.views} views, {result.size} × {result.size} pixels"
    room = int(width / 14)
    text = text if len(text) <= room else "…" + text[1 - room :]
    figure.text(0.5, 1 - 14 / height, text, size=15, weight="bold", ha="center", va="top", parse_math=False)
    figure.text(0.5, 1 - 42 / height, remark, ha="center", va="top")
