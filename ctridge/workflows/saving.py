"""The folders that `sweep`, `compare` and `uncertainty` write. matplotlib loads only once there is a result."""

from functools import partial
from pathlib import Path

import numpy as np

from ctridge.outputs.destination import Destination, Writer
from ctridge.outputs.folders import write_folder
from ctridge.outputs.png import write_png
from ctridge.outputs.tables import write_csv
from ctridge.outputs.tiff import TiffFile
from ctridge.result import Sweep, Uncertainty

CURVES = "bias_variance.png", "bias_variance.csv"
FOLDERS = {
    "sweep": ("grid.png", "panels.tif", "results.csv", "curves.png"),
    "compare": ("grid.png", "panels.tif", "results.csv"),
    "uncertainty": ("maps.png", "std.tif", "bias.tif", *CURVES),
}


def save_sweep(sweep: Sweep, destination: Destination) -> list[Path]:
    from ctridge.figures.curves import draw_curves
    from ctridge.figures.grid import draw_grid

    results = [panel.result for panel in sweep.panels]
    pages, settings = np.stack([result.image for result in results]), [result.settings() for result in results]
    writers: list[Writer] = [
        partial(TiffFile.save, values=pages, pixel_size=results[0].pixel_size, settings={"panels": settings}),
        partial(write_csv, records=[panel.record() for panel in sweep.panels]),
    ]
    if sweep.varied != "method":
        writers.append(partial(write_png, pixels=draw_curves(sweep)))
    return write_folder(destination, draw_grid(sweep), writers)


def save_uncertainty(found: Uncertainty, destination: Destination) -> list[Path]:
    from ctridge.figures.uncertainty import draw_maps, draw_trade_off

    save_map = partial(TiffFile.save, pixel_size=found.result.pixel_size, settings=found.result.settings())
    writers: list[Writer] = [partial(save_map, values=values) for values in (found.std, found.bias)]
    if found.taus.size:
        writers += [partial(write_png, pixels=draw_trade_off(found)), partial(write_csv, records=found.records())]
    return write_folder(destination, draw_maps(found), writers)
