"""Finished images and stacks, with their values as stored and what their files say about them."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_count
from ctridge.frames import Frames
from ctridge.limits import AIR, MAX_SIZE
from ctridge.readers.images import JPEG_SUFFIXES, LOSSLESS_SUFFIXES, image_frames
from ctridge.readers.npy import map_npy
from ctridge.readers.reading import MM_PER_UNIT, reading

_MM_PER_TIFF_UNIT = {2: 25.4, 3: 10.0}
_WATER_PER_MM = 0.02  # At about 60 keV.


@dataclass(frozen=True)
class Finished:
    pages: Frames
    """As (page, y, x)."""
    is_stack: bool
    pixel_size: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """What ctridge stored with it, if it made it."""
    hounsfield: bool = False
    padding: Array | None = None
    """For each page, the least and the greatest value that stand for no measurement."""
    is_spatial: bool = True
    """False if the file calls its pages time steps or channels."""
    flaw: str = ""
    """What keeps the pages from being the neighbouring slices of one volume."""

    def unpadded(self, index: int, page: Array) -> tuple[Array, NDArray[np.bool_] | None]:
        """That page with its padding as air, and where the padding is."""
        if self.padding is None:
            return page, None
        where = (self.padding[index, 0] <= page) & (page <= self.padding[index, 1])
        return np.where(where, np.float32(AIR), page), where


def open_finished(path: Path, colour: bool = False) -> Finished:
    """`colour` accepts colour as brightness."""
    suffix = path.suffix.lower()
    if path.is_dir():
        raise CtridgeError(f"{path} is a folder.\nName the images in it, as in {path / '*.tif'}.")
    if suffix in (".h5", ".hdf5"):
        return _hdf5(path)
    if suffix == ".npy":
        return Finished(image_frames(path), map_npy(path, (2, 3)).ndim == 3)
    if suffix in (".png", *JPEG_SUFFIXES):
        return Finished(image_frames(path, colour), False)
    if suffix in LOSSLESS_SUFFIXES:
        pages, (pixel_size, settings, is_spatial) = image_frames(path, colour), tiff_facts(path)
        return Finished(pages, pages.shape[0] > 1, pixel_size, settings, is_spatial=is_spatial)
    from ctridge.readers.dicom import is_dicom_file, open_dicom

    if not is_dicom_file(path):
        raise CtridgeError(f"{path} is not a PNG, JPEG, TIFF, NPY, HDF5 or DICOM image.")
    return open_dicom(path, [path])


def read_image(path: Path, colour: bool = False) -> tuple[Array, float | None]:
    """A 2-D image with its values as stored, and None; or a DICOM slice as attenuation per mm, and its pixel size."""
    found = open_finished(path, colour)
    if found.pages.shape[0] > 1:
        raise CtridgeError(f"{path} has {found.pages.shape[0]} pages, but one image is needed.")
    check_count(f"The width of {path}", max(found.pages.shape), MAX_SIZE)
    if found.hounsfield:
        hounsfield = found.unpadded(0, found.pages.take(0, [0])[0])[0].astype(np.float64)
        attenuation = _WATER_PER_MM * np.maximum(1 - hounsfield / AIR, 0)
        return attenuation.astype(np.float32), found.pixel_size
    if bad := np.count_nonzero(~np.isfinite(image := found.pages.read([0], axis=0)[0])):
        raise CtridgeError(f"{path} has {bad} pixels that are not finite numbers.")
    return image, None


def _hdf5(path: Path) -> Finished:
    from ctridge.readers.hdf5 import find, lazy_frames, opened

    with opened(path) as file:
        dataset, pages = find(path, file, "image"), lazy_frames(path, file, "image")
        settings = {name: np.asarray(value).tolist() for name, value in dataset.attrs.items()}
        settings = settings if "ctridge" in settings else {}
        settings |= {name: json.loads(text) for name, text in settings.items() if isinstance(text, bytes)}
        pages = pages if dataset.ndim == 3 else pages.transposed(1, 0, 2)
        return Finished(pages, dataset.ndim == 3, settings.get("pixel_size"), settings)


def tiff_facts(path: Path) -> tuple[float | None, dict[str, Any], bool]:
    """Its pixel size, what ctridge stored in it, and whether its pages may be slices."""
    import tifffile

    with reading(path), tifffile.TiffFile(path) as file:
        page, stored = file.pages.first, dict((file.shaped_metadata or [{}])[0])
        unit = str((file.imagej_metadata or {}).get("unit")).replace("\\u00B5", "µ")
        millimetres = MM_PER_UNIT.get(unit) or _MM_PER_TIFF_UNIT.get(page.resolutionunit)
        density = page.resolution[0] if "XResolution" in page.tags else 0
        is_spatial = not set(file.series[0].axes) & set("TC")
    ours = {name: value for name, value in stored.items() if "ctridge" in stored and name not in ("shape", "panels")}
    return ours.get("pixel_size", millimetres / density if millimetres and density else None), ours, is_spatial
