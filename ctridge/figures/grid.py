"""The comparison grid. Lengths are in pixels of the picture, from its top left corner."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import IdentityTransform
from PIL import Image
from scipy import ndimage

from ctridge.arrays import Array, Picture
from ctridge.figures.canvas import DETAIL, RUNNER_UP, WINNER, canvas, label, render, sweep_title
from ctridge.figures.window import grey_window, to_grey
from ctridge.result import Panel, Sweep

_SIDE = 290  # Of a panel.
_DETAIL_SHAPE = 0.6  # A detail's height over its width.
_GAP, _TITLE, _SCORES, _LEFT, _RIGHT, _TOP = 16, 36, 104, 52, 130, 70
_CELL_HEIGHT = _TITLE + _SIDE + 4 + round(_DETAIL_SHAPE * _SIDE) + _SCORES
_MOST_ACROSS, _LEAST_ACROSS = 7, 3
_JUDGES = {"pilot": "nearest to the TV pilot", "held-out": "by held-out views", "unused views": "by the unused views"}


@dataclass(frozen=True, eq=False)
class _Cell:
    title: str
    image: Array
    scores: str = ""
    mark: str | None = None


def draw_grid(sweep: Sweep) -> Picture:
    """Rows of panels in one grey window, each panel above a magnified detail and its scores."""
    guide = sweep.winner.result.image if sweep.reference is None else sweep.reference
    window, detail = grey_window(guide), _busiest_part(guide)
    rows = _rows(sweep)
    width = _LEFT + max(_LEAST_ACROSS, *(len(cells) for _, cells in rows)) * (_SIDE + _GAP) + _RIGHT
    height = _TOP + len(rows) * _CELL_HEIGHT
    remark = f"{_judge(sweep)} The yellow box is magnified below each image."
    with canvas(width, height, sweep_title(sweep), remark) as figure:
        for down, (name, cells) in enumerate(rows):
            top = _TOP + down * _CELL_HEIGHT + _TITLE
            _text(figure, _LEFT / 2, top + _SIDE * 0.8, name, size=14, rotation=90, va="center")
            for across, cell in enumerate(cells):
                _draw_cell(figure, _LEFT + across * (_SIDE + _GAP), top, cell, window, detail)
        bar = _axes(figure, width - _RIGHT + 4, _TOP + _TITLE, 20, _CELL_HEIGHT - _TITLE - _SCORES)
        figure.colorbar(
            ScalarMappable(Normalize(*window), "gray"), bar, label=f"attenuation {sweep.winner.result.unit}"
        )
        return render(figure)


def _judge(sweep: Sweep) -> str:
    if sweep.reference is not None:
        return "Best is by RMSE against the reference."
    if sweep.estimate:
        return f"Best is {_JUDGES[sweep.estimate]}."
    if sweep.automatic is None:
        return "The data do not fix the center."
    return f"The data put the center at {sweep.automatic:g}."


def _rows(sweep: Sweep) -> list[tuple[str, list[_Cell]]]:
    first = sweep.panels[0]
    names = {
        "sigma": "Gaussian filter of τ = 0",
        "method": "",
        "center": f"{first.title}, {first.result.recipe.caption()}",
    }
    rows = [
        (names.get(varied, first.title), [_cell(panel, sweep) for panel in panels])
        for varied, panels in sweep.rows.items()
    ]
    if sweep.reference is not None:
        rows[-1][1].append(_Cell("Reference", sweep.reference))
    across = max(_LEAST_ACROSS, -(-len(rows[0][1]) // 2)) if sweep.varied == "method" else _MOST_ACROSS
    return [(name, cells[start : start + across]) for name, cells in rows for start in range(0, len(cells), across)]


def _cell(panel: Panel, sweep: Sweep) -> _Cell:
    result = panel.result
    counted = result.iterations and (result.sigma is None or panel.varied == "method")
    lines: list[list[tuple[str, object]]] = [
        [("PSNR {:.2f} dB", result.psnr), ("SSIM {:.3f}", result.ssim)],
        [("noise {:.3f}", panel.noise), ("sharpness {:.3f}", panel.sharpness)],
        [
            ("to pilot {:.3g}" if sweep.estimate == "pilot" else "held-out {:.3f}", panel.estimated_error),
            ("{} steps" if result.converged else "{} steps (limit)", result.iterations if counted else None),
        ],
    ]
    if panel.varied in ("method", "views"):
        lines.insert(0, [("{}", result.recipe.caption()), ("{:.2g} s", panel.seconds)])
    if panel.varied == "views":
        lines[0].append(lines[-1][-1])
        lines[-1] = [("loses {}", None if panel.best else panel.loss)]
    texts = ["   ".join(form.format(value) for form, value in line if value is not None) for line in lines]
    title, mark = label(panel), None
    if panel.best:
        title += (
            " (best)" if len(sweep.rows) == 1 else " (best of all)" if panel is sweep.winner else f" (best {title[0]})"
        )
        mark = WINNER if panel is sweep.winner else RUNNER_UP
    return _Cell(title, result.image, "\n".join(filter(None, texts)), mark)


def _busiest_part(image: Array) -> tuple[slice, slice]:
    """The box with the most fine detail. Strong edges count no more than clear ones, and the outline less."""
    size = len(image)
    wide = max(min(size, 16), round(size * 0.3))
    high = max(1, round(wide * _DETAIL_SHAPE))
    scaled, scale = image / (np.abs(image).max() or 1), max(1.0, size / 250)
    bends = np.abs(ndimage.gaussian_laplace(scaled, scale))
    edges = np.minimum(bends, max(np.percentile(bends, 95), bends.max() / 10)) ** 2
    material = scaled > 0.15 * np.percentile(scaled, 99)
    edges *= 0.1 + ndimage.uniform_filter(material.astype(np.float32), high // 2 + 1) ** 4
    busy = edges
    for _ in range(2):  # Twice, so that the middle of the box counts most.
        busy = ndimage.uniform_filter(busy, (high * 3 // 4 + 1, wide * 3 // 4 + 1), mode="constant")
    row, column = np.unravel_index(busy.argmax(), busy.shape)
    top, left = min(max(int(row) - high // 2, 0), size - high), min(max(int(column) - wide // 2, 0), size - wide)
    return slice(top, top + high), slice(left, left + wide)


def _draw_cell(
    figure: Figure, left: int, top: int, cell: _Cell, window: tuple[float, float], detail: tuple[slice, slice]
) -> None:
    high = round(_DETAIL_SHAPE * _SIDE)
    _text(figure, left + _SIDE / 2, top - 9, cell.title, size=14, va="bottom", weight="bold" if cell.mark else "normal")
    _picture(figure, left, top, _SIDE, _SIDE, cell.image, window)
    _picture(figure, left, top + _SIDE + 4, _SIDE, high, cell.image[detail], window)
    _text(figure, left + _SIDE / 2, top + _SIDE + high + 13, cell.scores, va="top", linespacing=1.3)
    (y0, y1), (x0, x1) = (np.array([part.start, part.stop]) * _SIDE / len(cell.image) for part in detail)
    _frame(figure, left + x0, top + y0, x1 - x0, y1 - y0, DETAIL, 0.8)
    if cell.mark:
        _frame(figure, left - 3, top - 3, _SIDE + 6, _SIDE + high + 10, cell.mark, 4)


def _picture(
    figure: Figure, left: int, top: int, wide: int, high: int, image: Array, window: tuple[float, float]
) -> None:
    """Paste `image`, averaged if it shrinks, and with its pixels left as blocks if it grows much."""
    blocks = wide >= 3 * image.shape[1]
    how = Image.Resampling.NEAREST if blocks else Image.Resampling.HAMMING
    grey = np.asarray(Image.fromarray(to_grey(image, window)).resize((wide, high), how))
    figure.figimage(np.dstack([grey, grey, grey, np.full_like(grey, 255)]), left, int(figure.bbox.height) - top - high)


def _text(figure: Figure, x: float, y: float, text: str, **style: object) -> None:
    figure.text(x / figure.bbox.width, 1 - y / figure.bbox.height, text, ha="center", **style)  # type: ignore[arg-type]


def _frame(figure: Figure, left: float, top: float, wide: float, high: float, colour: str, line: float) -> None:
    corner = left, figure.bbox.height - top - high
    figure.add_artist(Rectangle(corner, wide, high, fill=False, color=colour, lw=line, transform=IdentityTransform()))


def _axes(figure: Figure, left: int, top: int, wide: int, high: int) -> Axes:
    width, height = figure.bbox.size
    return figure.add_axes((left / width, 1 - (top + high) / height, wide / width, high / height))
