"""What the figures share: a canvas that ignores the user's matplotlib settings, colours, and labels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Figure

from ctridge.arrays import Picture
from ctridge.result import Panel, Result, Sweep

DPI = 100
PRINT_DETAIL = 3  # In PDF and SVG, images have this many pixels across each of the figure's.
# Okabe and Ito's colours, which colour-blind readers can tell apart.
WINNER, RUNNER_UP, DETAIL, RIDGE, GAUSSIAN = "#009E73", "#56B4E9", "#F0E442", "#0072B2", "#D55E00"
RING: dict[str, Any] = {"marker": "o", "ms": 15, "mfc": "none", "mew": 2.5, "color": WINNER, "ls": ""}  # The best.
SYMBOLS = {"tau": "τ", "sigma": "σ", "center": "center", "views": "views"}


@contextmanager
def _style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        # Text stays text in PDF and SVG, and journals refuse Type 3 fonts.
        matplotlib.rcParams.update({"font.size": 11, "pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "ct"})
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Sheet(Figure):
    """matplotlib makes ticks and reads its settings only as it draws, which may be long after the figure was made."""

    def draw(self, renderer: Any) -> None:
        with _style():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """Jupyter shows a plain figure only once pyplot has been used."""
        self.savefig(stream := io.BytesIO(), format="png")
        return stream.getvalue()


@contextmanager
def canvas(width: int, height: int, title: str, remark: str) -> Iterator[Sheet]:
    """A figure of this many pixels, with two lines along its top. A title that is too long loses its start."""
    title = plain(title if len(title) <= width // 14 else "…" + title[1 - width // 14 :])
    with _style():
        figure = Sheet(figsize=(width / DPI, height / DPI), dpi=DPI)
        figure.text(0.5, 1 - 14 / height, title, size=15, weight="bold", ha="center", va="top", parse_math=False)
        figure.text(0.5, 1 - 42 / height, remark, ha="center", va="top")
        yield figure


def render(figure: Figure) -> Picture:
    surface = FigureCanvasAgg(figure)
    surface.draw()
    return np.array(np.asarray(surface.buffer_rgba())[..., :3])


def save_vectors(figure: Figure, path: Path, maker: str, description: str, keyword: str) -> None:
    """As PDF or SVG. With no date in it, the same figure gives the same file."""
    pdf, svg = {"Subject": description, "CreationDate": None}, {"Description": description, "Date": None}
    facts = {"Creator": maker, "Keywords": keyword} | (pdf if path.suffix == ".pdf" else svg)
    figure.savefig(path, dpi=PRINT_DETAIL * DPI, metadata=facts)


def box(figure: Figure, left: float, top: float, wide: float, high: float) -> tuple[float, float, float, float]:
    """From pixels, counted from the top left corner, to matplotlib's shares of the figure."""
    width, height = figure.get_size_inches() * DPI
    return left / width, 1 - (top + high) / height, wide / width, high / height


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


def slice_title(result: Result, views: bool = True) -> str:
    high, wide = result.image.shape[-2:]
    return f"{result.provenance.name}: {f'{result.views} views, ' * views}{wide} × {high} pixels"


def sweep_title(sweep: Sweep) -> str:
    return slice_title(sweep.winner.result, views=sweep.varied != "views")


def method_title(result: Result) -> str:
    return ", ".join(filter(None, [result.recipe.title, result.recipe.caption()]))
