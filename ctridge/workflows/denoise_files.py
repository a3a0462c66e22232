"""`denoise` from file to file, a few slices at a time."""

from functools import partial
from pathlib import Path

import numpy as np

from ctridge.arrays import Array
from ctridge.errors import CtridgeError
from ctridge.figures.window import preview
from ctridge.inputs import Inputs
from ctridge.outputs.destination import Destination, Writer
from ctridge.outputs.volume_file import VolumeFile
from ctridge.outputs.writers import write_png
from ctridge.progress import Progress
from ctridge.readers.finished import open_finished
from ctridge.workflows.denoise import denoise

_VALUES_AT_ONCE = 30_000_000


def denoise_file(
    source: Path,
    destination: Destination,
    sigma: float | None,
    tv: float | None,
    threads: int | None,
    progress: Progress,
) -> tuple[list[Path], tuple[int, int, int]]:
    """Returns the paths written, and the number and shape of the slices."""
    with Inputs().watching() as inputs:
        image, shown = open_finished(source), list[Array]()
    count, height, width = image.pages.shape
    paths = destination.check()

    def filtered(first: int, stop: int) -> Array:
        pages = image.pages.watched(inputs).read(range(first, stop), axis=0)
        try:
            return denoise(pages, sigma, tv, threads=threads)
        except CtridgeError as error:
            raise CtridgeError(f"{source}: {error}") from error

    def write_stack(path: Path) -> None:
        settings = image.settings | {
            "job": None,
            "pixel_size": image.pixel_size,
            "denoise_sigma": sigma,
            "denoise_tv": tv,
        }
        file = VolumeFile.create(path, (count, height, width)[not image.is_stack :], image.pixel_size, settings)
        step = max(1, _VALUES_AT_ONCE // (height * width))
        with progress("Slices", count) as tick:
            for first in range(0, count, step):
                file.write(first, pages := filtered(first, min(first + step, count)))
                for _ in pages:
                    tick()
        shown.append(file.read(count // 2))

    def write_picture(path: Path, keep_levels: bool) -> None:
        page, stored = shown[0] if shown else filtered(0, 1)[0], image.pages.take(0, [0]).dtype
        whole = keep_levels and stored.kind == "u" and stored.itemsize <= 2
        write_png(path, np.rint(page).clip(0, np.iinfo(stored).max).astype(stored.name) if whole else preview(page))

    if paths[0].suffix.lower() != ".png":
        writers: list[Writer] = [write_stack, partial(write_picture, keep_levels=False)]
        return destination.write(writers[: len(paths)]), image.pages.shape
    if count > 1:
        raise CtridgeError(f"{source} has {count} slices, but a PNG file holds one.\nWrite a .tif, .npy or .h5 file.")
    return destination.write([partial(write_picture, keep_levels=True)]), image.pages.shape
