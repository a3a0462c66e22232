"""The comparison grid. Lengths are in pixels of the picture, from its top left corner."""

from dataclasses import dataclass

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox, TransformedBbox
from scipy import ndimage

from ctridge.arrays import Array
from ctridge.figures.canvas import DETAIL, RUNNER_UP, WINNER, box, canvas, label, sweep_title
from ctridge.figures.images import fitted, scale_bar, shrunk
from ctridge.figures.window import Window, grey_window
from ctridge.result import Panel, Result, Sweep

_SIDE = 290  # Of a panel.
_DETAIL = _SIDE, 174
_GAP, _TITLE, _SCORES, _LEFT, _RIGHT, _TOP = 16, 36, 104, 52, 130, 70
_APART = "\N{NO-BREAK SPACE}" * 3  # SVG would show plain spaces as one.
_MOST_ACROSS, _LEAST_ACROSS = 7, 3
_JUDGES = {
    "pilot": "Best is the least estimated error: the distance to a quick TV image.",
    "held-out": "Best is the least test error, on views left out of the fit.",
    "unused views": "Best is judged by the views that were not used.",
}


@dataclass(frozen=True, eq=False)
class _Cell:
    title: str
    image: Array
    scores: str = ""
    mark: str | None = None


def draw_grid(sweep: Sweep, window: Window | None = None) -> Figure:
    """Rows of panels in one grey window, each panel above a magnified detail and its scores."""
    result = sweep.winner.result
    guide = result.image if sweep.reference is None else sweep.reference
    window, detail, rows = window or grey_window(guide), _busiest_part(guide), _rows(sweep)
    pictures = fitted(guide.shape, _SIDE, _SIDE)[1] + 4 + _DETAIL[1]
    width = _LEFT + max(_LEAST_ACROSS, *(len(cells) for _, cells in rows)) * (_SIDE + _GAP) + _RIGHT
    cell_height = _TITLE + max(pictures, _SIDE) + _SCORES
    remark = f"{_judge(sweep)} The yellow box is magnified below each image."
    with canvas(width, _TOP + len(rows) * cell_height, sweep_title(sweep), remark) as figure:
        for down, (name, cells) in enumerate(rows):
            top = _TOP + down * cell_height + _TITLE
            _text(figure, _LEFT / 2, top + max(pictures, _SIDE) / 2, name, size=14, rotation=90, va="center")
            for across, cell in enumerate(cells):
                _draw_cell(
                    figure, _LEFT + across * (_SIDE + _GAP), top, cell, window, detail, None if across else result
                )
        bar = figure.add_axes(box(figure, width - _RIGHT + 4, _TOP + _TITLE, 20, max(pictures, _SIDE)))
        figure.colorbar(
            ScalarMappable(Normalize(*window), "gray"), bar, label=f"attenuation {result.unit}", format="%.3g"
        )
        return figure


def _judge(sweep: Sweep) -> str:
    if sweep.reference is not None:
        return "Best is the nearest to the reference."
    if sweep.estimate:
        return _JUDGES[sweep.estimate]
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
            ("est. error {:.3g}" if sweep.estimate == "pilot" else "test error {:.3f}", panel.estimated_error),
            ("{} steps" if result.converged else "{} steps (max)", result.iterations if counted else None),
        ],
    ]
    if panel.varied in ("method", "views"):
        lines.insert(0, [("{}", result.recipe.caption()), ("{:.2g} s", panel.seconds)])
    if panel.varied == "views":
        lines[0].append(lines[-1][-1])
        lines[-1] = [("loses {}", None if panel.best else panel.loss)]
    texts = [_APART.join(form.format(value) for form, value in line if value is not None) for line in lines]
    title, mark = label(panel), None
    if panel.best:
        title += (
            " (best)" if len(sweep.rows) == 1 else " (best of all)" if panel is sweep.winner else f" (best {title[0]})"
        )
        mark = WINNER if panel is sweep.winner else RUNNER_UP
    return _Cell(title, result.image, "\n".join(filter(None, texts)), mark)


def _busiest_part(image: Array) -> tuple[slice, slice]:
    """The box with the most fine detail. Strong edges count no more than clear ones, and the outline less."""
    size = max(image.shape)
    wide = min(image.shape[1], max(16, round(size * 0.3)))
    high = min(image.shape[0], max(1, round(wide * _DETAIL[1] / _DETAIL[0])))
    scaled, scale = image / (np.abs(image).max() or 1), max(1.0, size / 250)
    bends = np.abs(ndimage.gaussian_laplace(scaled, scale))
    edges = np.minimum(bends, max(np.percentile(bends, 95), bends.max() / 10)) ** 2
    material = scaled > 0.15 * np.percentile(scaled, 99)
    edges *= 0.1 + ndimage.uniform_filter(material.astype(np.float32), high // 2 + 1) ** 4
    busy = edges
    for _ in range(2):  # Twice, so that the middle of the box counts most.
        busy = ndimage.uniform_filter(busy, (high * 3 // 4 + 1, wide * 3 // 4 + 1), mode="constant")
    row, column = np.unravel_index(busy.argmax(), busy.shape)
    top, left = np.clip((row - high // 2, column - wide // 2), 0, np.subtract(image.shape, (high, wide))).tolist()
    return slice(top, top + high), slice(left, left + wide)


def _draw_cell(
    figure: Figure, left: int, top: int, cell: _Cell, window: Window, detail: tuple[slice, slice], scaled: Result | None
) -> None:
    """Its two pictures get scale bars if they are told which result they are `scaled` like."""
    weight = "bold" if cell.mark else "normal"
    _text(figure, left + _SIDE / 2, top - 9, cell.title, size=14, va="bottom", weight=weight)
    wide, high = fitted(cell.image.shape, _SIDE, _SIDE)
    whole = left + (_SIDE - wide) // 2, top, wide, high
    wide, high = fitted(cell.image[detail].shape, *_DETAIL)
    magnified = left + (_SIDE - wide) // 2, top + whole[3] + 4, wide, high
    for image, place in ((cell.image, whole), (cell.image[detail], magnified)):
        _picture(figure, image, window, *place)
        if scaled and place[3] > _SIDE / 4:
            scale_bar(figure, scaled, *place, image.shape[1])
    bottom = magnified[1] + _DETAIL[1]
    _text(figure, left + _SIDE / 2, bottom + 9, cell.scores, va="top", linespacing=1.3)
    (y0, y1), (x0, x1) = (np.array([part.start, part.stop]) * _SIDE / max(cell.image.shape) for part in detail)
    _frame(figure, whole[0] + x0, top + y0, x1 - x0, y1 - y0, DETAIL, 0.8)
    if cell.mark:
        _frame(figure, left - 3, top - 3, _SIDE + 6, bottom - top + 6, cell.mark, 4)


def _picture(figure: Figure, image: Array, window: Window, left: int, top: int, wide: int, high: int) -> None:
    """Averaged if it shrinks, and with its pixels left as blocks if it grows much. Axes would take far longer."""
    place = TransformedBbox(Bbox.from_bounds(*box(figure, left, top, wide, high)), figure.transFigure)
    how = "nearest" if wide >= 3 * image.shape[1] else "hanning"
    shown = BboxImage(place, cmap="gray", norm=Normalize(*window), interpolation=how, interpolation_stage="data")
    shown.set_data(shrunk(image, wide, high))
    figure.add_artist(shown)


def _text(figure: Figure, x: float, y: float, text: str, **style: object) -> None:
    figure.text(*box(figure, x, y, 0, 0)[:2], text, ha="center", **style)  # type: ignore[arg-type]


def _frame(figure: Figure, left: float, top: float, wide: float, high: float, colour: str, line: float) -> None:
    x, y, *size = box(figure, left, top, wide, high)
    figure.add_artist(Rectangle((x, y), *size, fill=False, color=colour, lw=line, transform=figure.transFigure))
