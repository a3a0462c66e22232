"""Finished images and stacks, with their values as stored and what their files say about them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.readers.images import IMAGE_SUFFIXES, image_frames, read_hounsfield, read_image
from ctridge.readers.npy import map_npy
from ctridge.readers.reading import MM_PER_UNIT, reading

_MM_PER_TIFF_UNIT = {2: 25.4, 3: 10.0}


@dataclass(frozen=True)
class Finished:
    pages: Frames
    """As (page, y, x)."""
    is_stack: bool
    pixel_size: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """What ctridge stored with it, if it made it."""


def open_finished(path: Path) -> Finished:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise CtridgeError(f"{path} is a folder.\nName the images in it, as in {path / '*.tif'}.")
    if suffix in (".h5", ".hdf5"):
        image = _hdf5(path)
    elif suffix == ".npy":
        image = Finished(image_frames(path), map_npy(path, (2, 3)).ndim == 3)
    elif suffix in IMAGE_SUFFIXES:
        pages = image_frames(path)
        image = Finished(pages, pages.shape[0] > 1, *(() if suffix == ".png" else tiff_facts(path)))
    else:
        pixels, pixel_size = read_image(path) if suffix in (".jpg", ".jpeg") else read_hounsfield(path)
        image = Finished(Frames.of(pixels[None]), False, pixel_size)
    return image


def _hdf5(path: Path) -> Finished:
    from ctridge.readers.hdf5 import find, lazy_frames, opened

    with opened(path) as file:
        dataset, pages = find(path, file, "image"), lazy_frames(path, file, "image")
        settings = {name: np.asarray(value).tolist() for name, value in dataset.attrs.items()}
        settings = settings if "ctridge" in settings else {}
        pages = pages if dataset.ndim == 3 else pages.transposed(1, 0, 2)
        return Finished(pages, dataset.ndim == 3, settings.get("pixel_size"), settings)


def tiff_facts(path: Path) -> tuple[float | None, dict[str, Any]]:
    import tifffile

    with reading(path), tifffile.TiffFile(path) as file:
        page, stored = file.pages.first, dict((file.shaped_metadata or [{}])[0])
        unit = str((file.imagej_metadata or {}).get("unit")).replace("\\u00B5", "µ")
        millimetres = MM_PER_UNIT.get(unit) or _MM_PER_TIFF_UNIT.get(page.resolutionunit)
        pixel_size = (
            millimetres / page.resolution[0]
            if millimetres and "XResolution" in page.tags and page.resolution[0]
            else None
        )
    settings = {
        name: value for name, value in stored.items() if "ctridge" in stored and name not in ("shape", "panels")
    }
    return settings.get("pixel_size", pixel_size), settings
