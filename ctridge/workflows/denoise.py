"""Filtering finished images, in memory or from file to file."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ctridge.arrays import Array
from ctridge.errors import CtridgeError
from ctridge.figures.window import preview
from ctridge.frames import Frames
from ctridge.inputs import Inputs
from ctridge.outputs.destination import Destination
from ctridge.outputs.formats import format_of
from ctridge.outputs.png import write_png
from ctridge.progress import Progress, no_progress
from ctridge.readers.finished import open_finished
from ctridge.volume.denoising import Denoising
from ctridge.volume.driver import Running, collected, run
from ctridge.volume.executors import Executor


def denoise(
    image: ArrayLike,
    sigma: float | None = None,
    tv: float | None = None,
    *,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Array:
    """An image, or each slice of a stack, as float32 in its own unit.

    Give `sigma` for a Gaussian filter of that many pixels, or `tv` to minimise ½‖β − image‖² + tv·TV(β). That
    weight is in the image's unit, and about the noise's standard deviation is a good start.
    """
    values = np.asarray(image)
    if values.ndim not in (2, 3) or not values.size:
        raise CtridgeError(f"An image has two axes and a stack three, but this has the shape {values.shape}.")
    job = Denoising("the image", Frames.of(values[None] if values.ndim == 2 else values), sigma, tv)
    return collected(job, values.shape, Running(Executor(threads), progress))[0]


def denoise_file(
    source: Path, destination: Destination, sigma: float | None, tv: float | None, how: Running
) -> tuple[list[Path], tuple[int, int, int]]:
    """Returns the paths written, and the number and shape of the slices."""
    with Inputs().watching() as inputs:
        image = open_finished(source)
    job, shape = Denoising(str(source), image.pages.watched(inputs), sigma, tv), image.pages.shape
    job.needs.check(how.memory)
    sink = format_of(destination.check()[0])
    if sink.is_picture:
        if shape[0] > 1:
            raise CtridgeError(
                f"{source} has {shape[0]} slices, but a PNG file holds one.\nWrite a .tif, .npy or .h5 file."
            )
        page, kind = collected(job, shape[1:], how)[0], image.pages.take(0, [0]).dtype
        keeps_levels = kind.kind == "u" and kind.itemsize <= 2
        pixels = np.rint(page).clip(0, np.iinfo(kind).max).astype(kind.name) if keeps_levels else preview(page)
        return destination.write([partial(write_png, pixels=pixels)]), shape
    settings = image.settings | {"job": None, "pixel_size": image.pixel_size, "denoise_sigma": sigma, "denoise_tv": tv}
    with destination.drafts() as drafts:
        file = sink.create(drafts[0], shape[not image.is_stack :], image.pixel_size, settings)
        run(job, range(shape[0]), lambda slab: file.write(slab.first, slab.images), how, drafts[0].parent)
        for draft in drafts[1:]:
            write_png(draft, preview(file.read(shape[0] // 2)))
        return destination.publish(drafts), shape
