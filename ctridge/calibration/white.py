"""What air reads in views that the scanner has flat-corrected. The white level that it states is often wrong.

Levels are −log of a reading.
"""

import logging
import math

import numpy as np

from ctridge.arrays import Array
from ctridge.corrections.air import noise_level
from ctridge.errors import CtridgeError
from ctridge.facts import Calibration

_VIEWS, _CELLS, _OUTER = 12, 64, 4  # Whole views, the cells across one, and those of them that make an edge.
_SAME = 0.05  # Two levels of air agree.
_EVEN = 0.01  # Air is this even, beyond its noise.
_SLOPE = 0.03  # It would darken by less, if its slope at an edge went on to the middle. A wide object's is steeper.
_OFTEN = 1 / 3  # Of the views. A flat plate looks like air in fewer.
_DARKEST = 0.02  # What the clearest ray transmits at least.
_log = logging.getLogger(__name__)


def air_level(known: Calibration, samples: Array, edges: float | None) -> float | None:
    """`edges` is the level at the ends of the `samples`, if they look like air in all views."""
    scan = known.scan
    stated = -math.log(scan.white) if scan.white else None
    if edges is not None and stated is not None:
        if abs(edges - stated) < _SAME:
            return edges
        sides = _sides(samples.mean(axis=1), 2 * max(1, scan.columns // _CELLS))
        edges = None if all(_darkens_inwards(side, scan.columns) for side in sides) else edges
    clearest, is_air = _clearest(known)
    if is_air and (edges is None or clearest < edges - _SAME):
        return clearest
    if edges is not None or stated is None:
        return edges
    if not -_SAME < clearest - stated < -math.log(_DARKEST):
        raise CtridgeError(
            f"{scan.name} states that air reads {scan.white:g}, but its brightest rays read {math.exp(-clearest):.4g}, "
            "and no part of the detector sees air.\nGive the reading of a ray through air with --air VALUE."
        )
    _log.warning(
        "Warning: No part of the detector sees air, so the values rest on the stated white level. --air gives another."
    )
    return stated


def _clearest(known: Calibration) -> tuple[float, bool]:
    """The lowest level in some whole views, and whether it is air: above the object, say, or beside it at times."""
    kept = known.order[np.unique((np.arange(_VIEWS) * 0.618034 % 1 * known.order.size).astype(int))]
    cells = np.array([_coarse(known.scan.frames.read([int(view)], axis=0)[0]) for view in kept])
    if known.drift is not None:
        cells -= known.drift[kept, None, None]
    lowest, sides = float(np.percentile(cells, 0.5)), _sides(cells, _OUTER)
    clear = sides.max(axis=-1) < lowest + _EVEN + 5 * noise_level(cells)
    if cells.shape[2] < _OUTER or clear.any(axis=(0, 2)).mean() < _OFTEN:
        return lowest, False
    return (lowest, False) if _darkens_inwards(sides[clear], cells.shape[2]) else (float(np.median(sides[clear])), True)


def _sides(rows: Array, width: int) -> Array:
    """The left ends and the right ends, each from the outside inwards."""
    return np.stack([rows[..., :width], rows[..., ::-1][..., :width]])


def _darkens_inwards(ends: Array, columns: int) -> bool:
    half = ends.shape[1] // 2
    return bool(half and np.median(ends[:, -half:] - ends[:, :half]) > _SLOPE * half / (columns / 2))


def _coarse(view: Array) -> Array:
    """The levels over a grid of cells."""
    rows, width = max(min(len(view), 4), len(view) // _CELLS), max(1, view.shape[1] // _CELLS)
    cells = view[: len(view) // rows * rows, : view.shape[1] // width * width]
    cells = np.median(np.nan_to_num(cells).reshape(len(view) // rows, rows, -1, width), axis=(1, 3))
    return np.asarray(-np.log(np.maximum(cells, 1e-30)))
