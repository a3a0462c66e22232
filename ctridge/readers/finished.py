"""Finished images and stacks, with their values and what their files say about them."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_count
from ctridge.frames import Frames
from ctridge.limits import AIR, MAX_SIZE
from ctridge.readers.images import JPEG_SUFFIXES, LOSSLESS_SUFFIXES, image_frames
from ctridge.readers.levels import Levels, without_levels
from ctridge.readers.npy import map_npy
from ctridge.readers.reading import MM_PER_UNIT, reading

NPY_MARK = b"\nctridge "  # After the array, before the settings.
_MM_PER_INCH = 25.4
_MM_PER_TIFF_UNIT = {2: _MM_PER_INCH, 3: 10.0}
_UNMEASURED_DPI = 1, 72, 96  # What programs write that know no size.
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
    sources: tuple[tuple[Path, int], ...] = ()
    """Of DICOM, each page's file and its frame in that."""
    levels: Levels = field(default_factory=Levels)
    """How ctridge stored it. `pages` undoes that."""

    def unpadded(self, index: int, page: Array) -> tuple[Array, NDArray[np.bool_] | None]:
        """That page with its padding as air, and where the padding is."""
        if self.padding is None:
            return page, None
        where = (self.padding[index, 0] <= page) & (page <= self.padding[index, 1])
        return np.where(where, np.float32(AIR), page), where


def open_finished(path: Path, colour: bool = False) -> Finished:
    """Integers that ctridge made give the values that they stand for. `colour` accepts colour as brightness."""
    if path.is_dir() and path.suffix.lower() == ".tiffs":
        from ctridge.readers.slices import open_slices

        return open_slices(path)
    found = _as_stored(path, colour)
    # Another program may have kept the settings, and changed the type.
    if not (levels := Levels.stated(found.settings)).is_integer or found.pages.take(0, [0]).dtype.name != levels.dtype:
        return replace(found, settings=without_levels(found.settings))
    return replace(
        found, pages=found.pages.mapped(levels.decoded), settings=without_levels(found.settings), levels=levels
    )


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in (".zgroup", "zarr.json"))


def _as_stored(path: Path, colour: bool) -> Finished:
    suffix = path.suffix.lower()
    if is_zarr(path):
        from ctridge.readers.ome_zarr import open_zarr

        return open_zarr(path)
    if path.is_dir():
        raise CtridgeError(f"{path} is a folder.\nName the images in it, as in {path / '*.tif'}.")
    if suffix in (".h5", ".hdf5"):
        return _hdf5(path)
    if suffix == ".npy":
        return _ours(image_frames(path), map_npy(path, (2, 3)).ndim == 3, npy_settings(path))
    if suffix in (".png", *JPEG_SUFFIXES):
        pages, settings = image_frames(path, colour), png_settings(path) if suffix == ".png" else {}
        return _ours(pages, False, settings if Levels.stated(settings).is_integer else {})  # Else it is only a preview.
    if suffix in LOSSLESS_SUFFIXES:
        pages, (pixel_size, settings, is_spatial) = image_frames(path, colour), tiff_facts(path)
        return Finished(pages, pages.shape[0] > 1, pixel_size, settings, is_spatial=is_spatial)
    from ctridge.readers.dicom import is_dicom_file, open_dicom

    if not is_dicom_file(path):
        raise CtridgeError(f"{path} is not a PNG, JPEG, TIFF, NPY, HDF5, OME-Zarr or DICOM image.")
    return open_dicom(path, [path])


def read_image(path: Path, colour: bool = False) -> tuple[Array, float | None]:
    """A 2-D image, and None; or a DICOM slice as attenuation per mm, and its pixel size."""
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


def _ours(pages: Frames, is_stack: bool, settings: dict[str, Any]) -> Finished:
    """From a format that states nothing but what ctridge put in it."""
    return Finished(pages, is_stack, settings.get("pixel_size"), settings, is_spatial=not settings.get("separate_rows"))


def _hdf5(path: Path) -> Finished:
    from ctridge.readers.hdf5 import find, lazy_frames, opened

    with opened(path) as file:
        is_stack, pages = find(path, file, "image").ndim == 3, lazy_frames(path, file, "image")
    return _ours(pages if is_stack else pages.transposed(1, 0, 2), is_stack, hdf5_settings(path))


def hdf5_settings(path: Path) -> dict[str, Any]:
    from ctridge.readers.hdf5 import find, opened

    with opened(path) as file:
        if "ctridge" in file.attrs:
            return dict(json.loads(file.attrs["ctridge"]))
        # Release 0.1.0 had only these, and a dataset that is copied to another file takes only these along.
        settings = {name: np.asarray(value).tolist() for name, value in find(path, file, "image").attrs.items()}
        settings = settings if "ctridge" in settings else {}
        return settings | {name: json.loads(text) for name, text in settings.items() if isinstance(text, bytes)}


def npy_settings(path: Path) -> dict[str, Any]:
    array = map_npy(path, (2, 3))
    with reading(path), path.open("rb") as stream:
        stream.seek(array.offset + array.nbytes)
        return dict(json.load(stream)) if stream.read(len(NPY_MARK)) == NPY_MARK else {}


def png_settings(path: Path) -> dict[str, Any]:
    from PIL.PngImagePlugin import PngImageFile

    with reading(path), PngImageFile(path) as picture:
        return dict(json.loads(picture.info.get("ctridge", "{}")))


def tiff_facts(path: Path) -> tuple[float | None, dict[str, Any], bool]:
    """Its pixel size; what ctridge stored in it, or else any slice spacing; and whether its pages may be slices."""
    import tifffile

    with reading(path), tifffile.TiffFile(path) as file:
        page, stored, imagej = file.pages.first, dict((file.shaped_metadata or [{}])[0]), file.imagej_metadata or {}
        unit, depth_unit = (
            MM_PER_UNIT.get(str(imagej.get(name, imagej.get("unit"))).replace("\\u00B5", "µ"))
            for name in ("unit", "zunit")
        )
        millimetres = unit or _MM_PER_TIFF_UNIT.get(page.resolutionunit)
        density = page.resolution[0] if "XResolution" in page.tags else 0
        is_spatial = not set(file.series[0].axes) & set("TC") and not stored.get("separate_rows")
    pixel_size = millimetres / density if millimetres and density else None
    if pixel_size and not unit and any(abs(_MM_PER_INCH / pixel_size / dpi - 1) < 1e-3 for dpi in _UNMEASURED_DPI):
        pixel_size = None
    if "ctridge" in stored:
        ours = {name: value for name, value in stored.items() if name not in ("shape", "panels")}
        return ours.get("pixel_size", pixel_size), ours, is_spatial
    spacing = imagej.get("spacing")
    stated = {"slice_spacing": abs(spacing) * depth_unit} if isinstance(spacing, int | float) and depth_unit else {}
    return pixel_size, stated, is_spatial
