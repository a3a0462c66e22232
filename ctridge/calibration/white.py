"""What air reads in views that the scanner has flat-corrected. The level that it states is often wrong."""

import logging
import math

import numpy as np

from ctridge.arrays import Array
from ctridge.corrections.air import noise_level, shadowed
from ctridge.errors import CtridgeError
from ctridge.facts import Calibration

_VIEWS, _CELLS = 12, 64
_SAME = 0.05  # Two levels of air agree, as a difference of logarithms.
_EVEN = 0.01, 0.02  # Air is this even at most, and as a share of the scan's range.
_WIDE, _OFTEN = 1 / 8, 1 / 3  # The shares of a row, and of the views, in which air shows.
_DARKEST = 0.02  # What the clearest ray transmits at least.
_log = logging.getLogger(__name__)


def air_level(known: Calibration, samples: Array, span: float, edges: float | None) -> float | None:
    """As −log of its reading, like `edges`, which is what the edges of the sampled rows show if they look like air."""
    scan = known.scan
    stated = -math.log(scan.white) if scan.white else None
    if edges is not None and stated is not None:
        if abs(edges - stated) < _SAME:
            return edges
        # An object that is wider than the detector darkens inwards from the very edge.
        outer = np.delete(samples.mean(axis=1), np.s_[scan.columns // 4 : -(scan.columns // 4)], axis=1)
        edges = None if shadowed(outer, edges - stated, span).all() else edges
    clearest, is_air = _clearest(known, span)
    if is_air and (edges is None or clearest < edges - _SAME):
        return clearest
    if edges is not None or stated is None:
        return edges
    if not -_SAME < clearest - stated < -math.log(_DARKEST):
        raise CtridgeError(
            f"{scan.name} states that air reads {scan.white:g}, but its brightest rays read {math.exp(-clearest):.4g}, "
            "and no part of the detector sees air.\nGive the reading of a ray through air with --air VALUE."
        )
    _log.info("No part of the detector sees air, so the values rest on the scanner's white level.")
    return stated


def _clearest(known: Calibration, span: float) -> tuple[float, bool]:
    """The lowest level in some whole views, and whether a wide, even stretch has it in many of them."""
    kept = known.order[np.unique((np.arange(_VIEWS) * 0.618034 % 1 * known.order.size).astype(int))]
    cells = np.array([_coarse(known.scan.frames.read([int(view)], axis=0)[0]) for view in kept])
    lowest = float(np.percentile(cells, 0.5))
    even = cells < lowest + min(_EVEN[0], _EVEN[1] * span) + 4 * noise_level(cells)
    stretches = even & (even.mean(axis=2, keepdims=True) >= _WIDE)
    if stretches.any(axis=(1, 2)).mean() < _OFTEN:
        return lowest, False
    return float(np.median(cells[stretches])), True


def _coarse(view: Array) -> Array:
    """−log of the medians over a grid of cells."""
    rows, width = max(min(len(view), 4), len(view) // _CELLS), max(1, view.shape[1] // _CELLS)
    cells = view[: len(view) // rows * rows, : view.shape[1] // width * width]
    cells = np.median(np.nan_to_num(cells).reshape(len(view) // rows, rows, -1, width), axis=(1, 3))
    return np.asarray(-np.log(np.maximum(cells, 1e-30)))
