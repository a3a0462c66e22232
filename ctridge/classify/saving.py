"""The folder that `classify` writes."""

from functools import partial
from pathlib import Path

from ctridge.classify import figures
from ctridge.classify.results import AllClasses, TwoClasses
from ctridge.outputs.destination import Destination
from ctridge.outputs.figure_files import write_figure
from ctridge.outputs.folders import write_folder
from ctridge.outputs.tables import write_table
from ctridge.outputs.volume_file import Settings

FOR_TWO, FOR_ALL = ("errors.png", "pixels.png", "errors.csv"), ("confusion.png", "unknown.png", "confusion.csv")


def save(found: TwoClasses | AllClasses, destination: Destination, settings: Settings) -> list[Path]:
    if isinstance(found, TwoClasses):
        lead, second = figures.draw_errors(found), figures.draw_pixels(found)
    else:
        lead, second = figures.draw_confusion(found), figures.draw_unknown(found)
    others = partial(write_figure, figure=second, settings=settings), partial(write_table, rows=found.table())
    return write_folder(destination, lead, settings, others, (FOR_TWO[0], FOR_ALL[0]))
