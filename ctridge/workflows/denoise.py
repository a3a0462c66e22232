"""Filtering finished images, and saying what was measured and done."""

import logging
import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ctridge.arrays import Array, Picture
from ctridge.errors import CtridgeError
from ctridge.figures.window import SOFT_TISSUE, preview, shows_soft_tissue
from ctridge.frames import Frames
from ctridge.geometry.box import Box, Crop
from ctridge.inputs import Inputs
from ctridge.limits import AIR
from ctridge.names import seen_from
from ctridge.progress import Progress, no_progress
from ctridge.provenance import command_line
from ctridge.readers.finished import Finished
from ctridge.readers.levels import Levels, Window
from ctridge.readers.reading import check_numbers
from ctridge.readers.slices import open_slices
from ctridge.solvers.image_noise import Noise
from ctridge.volume.choices import chosen_crop, chosen_window, value_range
from ctridge.volume.denoising import Denoising
from ctridge.volume.driver import Running, collected
from ctridge.volume.executors import Executor
from ctridge.volume.filtering import Filter, Setting

_NOISE_KEYS = "noise", "noise_low", "noise_high", "noise_correlation"
_SEEKING = 12  # The images that finding the object holds.
_MARGIN, _MARGIN_SHARE = 3, 0.01  # Around that: in pixels, and of the slice's width.
_OVERSHOOT = 0.1  # Of the range. The learned filter may sharpen a peak.
_log = logging.getLogger(__name__)


def denoise(
    image: ArrayLike | str | Path,
    sigma: Setting = None,
    tv: Setting = None,
    *,
    per_slice: bool = False,
    crop: Crop = None,
    threads: int | None = None,
    memory: int | None = None,
    progress: Progress = no_progress,
) -> Array:
    """As float32, in the image's own unit. The measured noise is logged. `api/functions.py` has the arguments."""
    how, filter = Running(Executor(threads), progress, memory), Filter(sigma, tv)
    if isinstance(image, str | PathLike):
        work = Work(str(Path(image)), opened(Path(image))[0], filter, per_slice, how, crop)
    else:
        values = np.asarray(image)
        if values.ndim not in (2, 3) or not values.size:
            raise CtridgeError(f"An image has two axes and a stack three, but this has the shape {values.shape}.")
        check_numbers("The image", values.shape, values.dtype, (2, 3))
        pages = Frames.of(values[None] if values.ndim == 2 else values)
        work = Work("the image", Finished(pages, values.ndim == 3), filter, per_slice, how, crop)
    return work.in_memory()


def opened(source: Path) -> tuple[Finished, Inputs]:
    """With the files that it reads."""
    with Inputs().watching() as inputs:
        image = open_slices(source)
    return replace(image, pages=image.pages.watched(inputs)), inputs


class Work:
    """The job for one image or volume, and what is said about it."""

    def __init__(
        self, name: str, image: Finished, filter: Filter, per_slice: bool, how: Running, crop: Crop, writing: int = 0
    ) -> None:
        """`writing` is the memory that the output's format takes."""
        self.image, self._how, (count, *page) = image, how, image.pages.shape
        if box := Box.asked(crop):
            box.check_within(*page)
        self._across = filter.is_learned and image.pages.shape[0] > 1 and not per_slice
        if self._across and not image.is_spatial:
            _log.info("The pages of %s are time steps or channels, so each is filtered on its own.", name)
            self._across = False
        if image.flaw and self._across:
            raise CtridgeError(f"{name} is not one volume. {image.flaw}.\nMend that, or use --per-slice.")
        if image.flaw:
            _log.warning("Warning: %s.", image.flaw)
        self.job = Denoising(name, image, filter, self._across, how)
        needs, seeking = self.job.needs, _SEEKING * 4 * math.prod(page) * (crop is not None and not box)
        self.job.needs = replace(needs, fixed=needs.fixed + writing, before=max(needs.before, seeking))
        self.job.needs.check(how.memory)
        self.job.crop = chosen_crop(self._object(), *page) if seeking else box
        self.shape = (count, *(self.job.crop.shape if self.job.crop else page))[not image.is_stack :]
        self.made_from: tuple[Path, tuple[str, ...], Levels] | None = None
        """The input, its files, and how the output is stored, if both are on the disk."""
        self._noise = Noise() if filter.is_learned else None

    def _object(self) -> Box | None:
        from ctridge.quality.extent import Extent, Search  # Loads SciPy, which the learned filter does without.

        image = self.image

        def measure(page: Array) -> Extent:
            if image.hounsfield or "first_row" in image.settings:
                return Extent.in_image(page - np.float32(AIR * image.hounsfield))
            return Extent.in_grey_levels(page)

        search = Search(self.job.needs.slices, measure)
        for index, page in self.job.pages(self._how, "Finding the object"):
            search.add(index, image.unpadded(index, page)[0])
        return search.box(_MARGIN + math.ceil(_MARGIN_SHARE * image.pages.shape[2]))

    def windowed(self, levels: Levels) -> Levels:
        """An input that has a window keeps it, so that pieces of a scan still share one."""
        if not levels.is_open or self.image.levels.window:
            return replace(levels, window=self.image.levels.window) if levels.is_open else levels
        crop, pages = self.job.crop, self.job.pages(self._how, "Finding the window")
        least, most = value_range(np.array([value_range(crop.cut(page) if crop else page) for _, page in pages]))
        spare = _OVERSHOOT * (most - least) * self.job.filter.is_learned
        return chosen_window(levels, least - spare, most + spare)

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
        self._noise, unit = noise, "HU" if self.image.hounsfield else self.image.settings.get("unit")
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
        own = {f"denoise_{name}": value for name, value in (self.record() | self._provenance()).items()}
        if crop := self.job.crop:  # From the corner of the slice as it was before any crop.
            own["crop"] = list(crop.moved(*self.image.settings.get("crop", (0, 0))[:2]))
        if not self.image.is_spatial:
            own["separate_rows"] = True
        if "slices" in self.image.settings:  # It may be joined from pieces.
            own["slices"] = self.image.pages.shape[0]
        return self.image.settings | {"job": None, "pixel_size": self.image.pixel_size} | own

    def _provenance(self) -> dict[str, Any]:
        assert self.made_from
        (source, inputs, levels), filter = self.made_from, self.job.filter
        apart = filter.is_learned and not self._across and self.image.pages.shape[0] > 1
        options: dict[str, Any] = {"sigma": filter.sigma, "tv": filter.tv, "per_slice": apart, "crop": self.job.crop}
        options |= {"dtype": levels.dtype, "window": levels.window} if levels.is_integer else {}
        return {"inputs": list(inputs), "command": command_line("denoise", [seen_from(source, source)], options)}

    def picture(self, page: Array, window: Window | None) -> Picture:
        if window or not shows_soft_tissue(page, self.image.hounsfield):
            return preview(page, window)
        _log.info("The picture shows soft tissue, from %g to %g HU.", *SOFT_TISSUE)
        return preview(page, SOFT_TISSUE)
