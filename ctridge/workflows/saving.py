"""The folders that `sweep`, `compare` and `uncertainty` write. matplotlib loads only once there is a result."""

from functools import partial
from pathlib import Path

import numpy as np

from ctridge.errors import check_choice
from ctridge.figures.window import Window
from ctridge.limits import FIGURE_FORMATS
from ctridge.outputs.destination import Destination, Writer
from ctridge.outputs.figure_files import write_figure
from ctridge.outputs.folders import write_folder
from ctridge.outputs.tables import write_csv
from ctridge.outputs.tiff import TiffFile
from ctridge.result import Sweep, Uncertainty

_FOLDERS = {
    "sweep": (("grid.{}", "panels.tif", "results.csv"), ("curves.{}",)),
    "uncertainty": (("maps.{}", "std.tif", "bias.tif"), ("bias_variance.{}", "bias_variance.csv")),
}


def names_in(kind: str, curves: bool, figure_format: str | None) -> list[str]:
    """The files in the folder of a "sweep", which a comparison is too, or of an "uncertainty"."""
    check_choice("figure_format", suffix := figure_format or "png", FIGURE_FORMATS)
    always, for_curves = _FOLDERS[kind]
    return [name.format(suffix) for name in always + for_curves * curves]


def save_sweep(sweep: Sweep, destination: Destination, window: Window | None) -> list[Path]:
    from ctridge.figures.curves import draw_curves
    from ctridge.figures.grid import draw_grid

    results, best = [panel.result for panel in sweep.panels], sweep.winner.result.settings()
    pages = np.stack([result.image for result in results])
    settings = sweep.winner.result.provenance.settings() | {"panels": [one.settings() for one in results]}
    writers: list[Writer] = [
        partial(TiffFile.save, values=pages, pixel_size=results[0].pixel_size, settings=settings),
        partial(write_csv, records=[panel.record() for panel in sweep.panels]),
    ]
    if sweep.has_curves:
        writers.append(partial(write_figure, figure=draw_curves(sweep), settings=best))
    return write_folder(destination, draw_grid(sweep, window), best | {"window": window}, writers)


def save_uncertainty(found: Uncertainty, destination: Destination, window: Window | None) -> list[Path]:
    from ctridge.figures.uncertainty import draw_maps, draw_trade_off

    settings = found.settings()
    save_map = partial(TiffFile.save, pixel_size=found.result.pixel_size, settings=settings)
    writers: list[Writer] = [partial(save_map, values=values) for values in (found.std, found.bias)]
    if found.has_curves:
        curves = partial(write_figure, figure=draw_trade_off(found), settings=settings)
        writers += [curves, partial(write_csv, records=found.records())]
    return write_folder(destination, draw_maps(found, window), settings | {"window": window}, writers)
