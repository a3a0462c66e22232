"""Which files each command writes, and under what names."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from ctridge.classify.results import AllClasses, TwoClasses
from ctridge.outputs.destination import Destination, Kept, Writer
from ctridge.outputs.volume_file import write_values
from ctridge.outputs.writers import write_csv, write_png, write_table
from ctridge.result import Findings, Sweep, Uncertainty

_FOLDERS = {
    "sweep": ("grid.png", "panels.tif", "results.csv", "curves.png"),
    "compare": ("grid.png", "panels.tif", "results.csv"),
    "uncertainty": ("maps.png", "std.tif", "bias.tif", "bias_variance.png", "bias_variance.csv"),
}


def is_folder(output: str | None) -> bool:
    """Whether `-o` names a folder. With no `-o`, results go to the working one."""
    return output is None or output.endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112  Never raises.


def stem_of(source: str | None) -> str:
    """What a scan's results are named after."""
    if source is None:
        return "sample"
    path = Path(source)
    if os.path.isfile(path):  # noqa: PTH113
        return path.stem
    folder = next(filter(os.path.isdir, (path, *path.parents)), path)  # For a glob, the folder that it searches.
    return folder.resolve().name or "scan"


def distinct_stems(sources: Sequence[str | None]) -> list[str]:
    """A name for each scan's results. Scans that share one get their folder's name too or, failing that, a number."""
    natural = [stem_of(source) for source in sources]
    counts = Counter(stem.casefold() for stem in natural)
    for index, (source, stem) in enumerate(zip(sources, natural, strict=True)):
        if source and counts[stem.casefold()] > 1:
            folders = [part for part in Path(source).parent.parts if part not in (stem, "..", os.sep)]
            natural[index] = "_".join([*folders[-1:], stem])
    taken, stems = {stem.casefold() for stem in natural}, dict[str, str]()
    for stem in natural:
        if stem.casefold() in stems:
            stem = next(name for number in count(2) if (name := f"{stem}_{number}").casefold() not in taken)
            taken.add(stem.casefold())
        stems[stem.casefold()] = stem
    return list(stems.values())


def file_destination(
    output: str | None, stem: str, suffixes: Sequence[str], overwrite: bool, keep: Kept
) -> Destination:
    """The file `output`, or if that is a folder, one file in it for each suffix."""
    if not is_folder(output):
        return Destination(lambda _: [Path(str(output))], False, overwrite, keep)
    return Destination(
        lambda number: [Path(output or "", f"{stem}{number}.{suffix}") for suffix in dict.fromkeys(suffixes)],
        output is None,
        overwrite,
        keep,
    )


def folder_destination(command: str, output: str | None, stem: str, overwrite: bool, keep: Kept) -> Destination:
    return _folder(output, f"{stem}_{command}", _FOLDERS[command], overwrite, keep)


def classify_destination(two: bool, output: str | None, source: Path | None, overwrite: bool) -> Destination:
    names = ("errors.png", "pixels.png", "errors.csv") if two else ("confusion.png", "unknown.png", "confusion.csv")
    return _folder(
        output, f"{source.stem if source else 'digits'}_classify", names, overwrite, Kept([source] if source else [])
    )


def _folder(output: str | None, usual: str, names: Sequence[str], overwrite: bool, keep: Kept) -> Destination:
    return Destination(
        lambda number: [Path(output or usual + number, name) for name in names], output is None, overwrite, keep
    )


def save_sweep(sweep: Sweep, destination: Destination) -> list[Path]:
    from ctridge.figures.curves import draw_curves
    from ctridge.figures.grid import draw_grid

    results = [panel.result for panel in sweep.panels]
    pages, settings = np.stack([result.image for result in results]), [result.settings() for result in results]
    writers: list[Writer] = [
        partial(write_png, pixels=draw_grid(sweep)),
        partial(write_values, values=pages, pixel_size=results[0].pixel_size, settings={"panels": settings}),
        partial(write_csv, records=[panel.record() for panel in sweep.panels]),
    ]
    if sweep.varied != "method":
        writers.append(partial(write_png, pixels=draw_curves(sweep)))
    return destination.write(writers)


def save_uncertainty(found: Uncertainty, destination: Destination) -> list[Path]:
    from ctridge.figures.uncertainty import draw_maps, draw_trade_off

    write_map = partial(write_values, pixel_size=found.result.pixel_size, settings=found.result.settings())
    writers: list[Writer] = [
        partial(write_png, pixels=draw_maps(found)),
        partial(write_map, values=found.std),
        partial(write_map, values=found.bias),
        partial(write_png, pixels=draw_trade_off(found)),
        partial(write_csv, records=found.records()),
    ]
    return destination.write(writers)


def save_two_classes(found: TwoClasses, destination: Destination) -> list[Path]:
    from ctridge.classify.figures import draw_errors, draw_pixels

    pictures: list[Writer] = [partial(write_png, pixels=draw(found)) for draw in (draw_errors, draw_pixels)]
    return destination.write([*pictures, partial(write_table, rows=found.table())])


def save_all_classes(found: AllClasses, destination: Destination) -> list[Path]:
    from ctridge.classify.figures import draw_confusion, draw_unknown

    pictures: list[Writer] = [partial(write_png, pixels=draw(found)) for draw in (draw_confusion, draw_unknown)]
    return destination.write([*pictures, partial(write_table, rows=found.table())])


def save_overview(findings: Findings, destination: Destination) -> Path:
    from ctridge.figures.overview import draw_overview

    return destination.write([partial(write_png, pixels=draw_overview(findings))])[0]
