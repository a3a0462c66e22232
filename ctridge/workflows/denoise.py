"""Filtering finished images, in memory or from file to file."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ctridge.arrays import Array, Picture
from ctridge.errors import CtridgeError
from ctridge.figures.window import SOFT_TISSUE, preview, shows_soft_tissue
from ctridge.frames import Frames
from ctridge.inputs import Inputs
from ctridge.outputs.destination import Destination
from ctridge.outputs.formats import format_of
from ctridge.outputs.png import write_png
from ctridge.progress import Progress, no_progress
from ctridge.readers.finished import Finished
from ctridge.readers.reading import check_numbers
from ctridge.readers.slices import open_slices
from ctridge.solvers.image_noise import Noise
from ctridge.volume.denoising import Denoising
from ctridge.volume.driver import Running, collected, run
from ctridge.volume.executors import Executor
from ctridge.volume.filtering import Filter, Setting
from ctridge.volume.job import Slab

_NOISE_KEYS = "noise", "noise_low", "noise_high", "noise_correlation"
_log = logging.getLogger(__name__)


def denoise(
    image: ArrayLike | str | Path,
    sigma: Setting = None,
    tv: Setting = None,
    *,
    per_slice: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Array:
    """An image or a volume without its noise, as float32 in its own unit. The measured noise is logged.

    Parameters
    ----------
    image
        A (y, x) or (slice, y, x) array; or a file, a folder of slices or a DICOM series.
    sigma
        Instead of the learned filter, a Gaussian of this many pixels on each slice, or "auto".
    tv
        Instead, minimise ½‖β − image‖² + tv·TV(β) on each slice. The weight is in the image's unit, or "auto".
    per_slice
        Keep the learned filter from looking at neighbouring slices.
    """
    how, filter = Running(Executor(threads), progress), Filter(sigma, tv)
    if isinstance(image, str | Path):
        work = _Work(str(image), _opened(Path(image)), filter, per_slice, how)
    else:
        values = np.asarray(image)
        if values.ndim not in (2, 3) or not values.size:
            raise CtridgeError(f"An image has two axes and a stack three, but this has the shape {values.shape}.")
        check_numbers("The image", values.shape, values.dtype, (2, 3))
        pages = Frames.of(values[None] if values.ndim == 2 else values)
        work = _Work("the image", Finished(pages, values.ndim == 3), filter, per_slice, how)
    return work.in_memory()


def denoise_file(
    source: Path, destination: Destination, filter: Filter, per_slice: bool, how: Running
) -> tuple[list[Path], dict[str, Any]]:
    """Returns the paths written, and what was measured and done."""
    image = _opened(source)
    work, (count, *shape) = _Work(str(source), image, filter, per_slice, how), image.pages.shape
    sink = format_of(destination.check()[0])
    if sink.is_picture:
        if count > 1:
            raise CtridgeError(
                f"{source} has {count} slices, but a PNG file holds one.\nWrite a .tif, .npy or .h5 file."
            )
        page, kind = work.in_memory().reshape(shape), image.pages.take(0, [0]).dtype
        keeps_levels = kind.kind == "u" and kind.itemsize <= 2
        pixels = np.rint(page).clip(0, np.iinfo(kind).max).astype(kind.name) if keeps_levels else work.picture(page)
        paths = destination.write([partial(write_png, pixels=pixels)])
    else:
        work.settle()
        with destination.drafts() as drafts:
            file, noises = sink.create(drafts[0], work.shape, image.pixel_size, work.settings()), list[np.ndarray]()

            def write(slab: Slab) -> None:
                file.write(slab.first, slab.images)
                noises.append(slab.records)

            run(work.job, range(count), write, how, drafts[0].parent)
            work.finish(np.concatenate(noises))
            if filter.is_learned:
                file.amend(work.settings())
            for draft in drafts[1:]:
                write_png(draft, work.picture(file.read(count // 2)))
            paths = destination.publish(drafts)
    return paths, work.record() | {"slices": count, "shape": shape}


def _opened(source: Path) -> Finished:
    with Inputs().watching() as inputs:
        image = open_slices(source)
    return replace(image, pages=image.pages.watched(inputs))


class _Work:
    """The job for one image or volume, and what is said about it."""

    def __init__(self, name: str, image: Finished, filter: Filter, per_slice: bool, how: Running) -> None:
        self._image, self._how, self.shape = image, how, image.pages.shape[not image.is_stack :]
        self._across = filter.is_learned and image.pages.shape[0] > 1 and not per_slice
        if self._across and not image.is_spatial:
            _log.info("The pages of %s are time steps or channels, so each is filtered on its own.", name)
            self._across = False
        if image.flaw and self._across:
            raise CtridgeError(f"{name} is not one volume. {image.flaw}.\nMend that, or use --per-slice.")
        if image.flaw:
            _log.warning("Warning: %s.", image.flaw)
        self.job = Denoising(name, image, filter, self._across, how)
        self.job.needs.check(how.memory)
        self._noise = Noise() if filter.is_learned else None

    def settle(self) -> None:
        if self.job.filter.is_open:
            self._noise = self.job.settle(self._how)

    def in_memory(self) -> Array:
        self.settle()
        values, noises = collected(self.job, self.shape, self._how)
        self.finish(noises)
        return values

    def finish(self, noises: np.ndarray) -> None:
        """Take in the noise of each slice, and say what was measured and chosen."""
        filter = self.job.filter
        if (noise := Noise.pooled(noises) if filter.is_learned else self._noise) is None:
            return
        self._noise, unit = noise, "HU" if self._image.hounsfield else self._image.settings.get("unit")
        if noise.high:
            spread = f"{noise.level:g}{f' {unit}' * bool(unit)}, from {noise.low:g} to {noise.high:g} by place"
            _log.info("Noise: %s, with a correlation of %.2f between neighbouring pixels.", spread, noise.correlation)
        else:
            _log.info("Noise: none.")
        if filter.is_learned:
            _log.info("Filter: learned%s.", ", across slices" if self._across else "")
        else:
            _log.info("Filter: %s.", f"--sigma {filter.sigma:g}" if filter.tv is None else f"--tv {filter.tv:g}")

    def record(self) -> dict[str, Any]:
        filter = self.job.filter
        noise = dict(zip(_NOISE_KEYS, self._noise or [None] * len(_NOISE_KEYS), strict=True))
        return {"filter": filter.name, "sigma": filter.sigma, "tv": filter.tv, "per_slice": not self._across, **noise}

    def settings(self) -> dict[str, Any]:
        own = {f"denoise_{name}": value for name, value in self.record().items()}
        return self._image.settings | {"job": None, "pixel_size": self._image.pixel_size} | own

    def picture(self, page: Array) -> Picture:
        if not shows_soft_tissue(page, self._image.hounsfield):
            return preview(page)
        _log.info("The picture shows soft tissue, from %g to %g HU.", *SOFT_TISSUE)
        return preview(page, SOFT_TISSUE)
