"""What `save` and `plot` do."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ctridge.api.spelling import speaking_python
from ctridge.errors import CtridgeError, check_choice
from ctridge.figures.window import Window
from ctridge.outputs.destination import Destination
from ctridge.outputs.names import Place
from ctridge.readers.levels import Levels
from ctridge.result import Result, Sweep, Uncertainty
from ctridge.workflows import export, saving

if TYPE_CHECKING:
    from ctridge.figures.canvas import Figure as Figure


@speaking_python()
def plot(found: Result | Sweep | Uncertainty, kind: str, window: Window | None) -> Figure:
    from ctridge.figures import curves, cuts, grid, uncertainty

    check_choice("kind", kind, ("images", "curves"))
    window = _checked(window)
    if isinstance(found, Result):
        return cuts.draw_result(found, window or found.window)
    if kind == "images":
        return grid.draw_grid(found, window) if isinstance(found, Sweep) else uncertainty.draw_maps(found, window)
    if not found.has_curves:
        raise CtridgeError("There are no curves: only a sweep has them, and the uncertainty of ridge with no --sigma.")
    return curves.draw_curves(found) if isinstance(found, Sweep) else uncertainty.draw_trade_off(found)


save = speaking_python()(export.save_result)


@speaking_python()
def save_folder(
    found: Sweep | Uncertainty,
    folder: str | os.PathLike[str],
    window: Window | None,
    figure_format: str,
    overwrite: bool,
) -> Path:
    def destination(kind: str, result: Result) -> Destination:
        place = Place(str(Path(folder)), overwrite, [])
        place.keep.add(result.provenance.files.reached())
        return place.folder("", saving.names_in(kind, found.has_curves, figure_format))

    if isinstance(found, Sweep):
        return saving.save_sweep(found, destination("sweep", found.winner.result), _checked(window))[0].parent
    return saving.save_uncertainty(found, destination("uncertainty", found.result), _checked(window))[0].parent


def _checked(window: Window | None) -> Window | None:
    return Levels.asked(None, window).window
