"""Single images: objects to simulate, and references."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError, check_count
from ctridge.geometry import Array
from ctridge.io.npy import map_npy
from ctridge.io.reading import as_grey, check_numbers, reading
from ctridge.limits import MAX_SIZE

_WATER_PER_MM = 0.02  # At about 60 keV.


def read_image(path: Path, colour: bool = False) -> tuple[Array, float | None]:
    """A 2-D image with its values as stored, and None; or a DICOM slice as attenuation per mm, and its pixel size."""
    pixel_size, suffix = None, path.suffix.lower()
    if suffix == ".npy":
        pixels = map_npy(path, (2,))
    elif suffix in (".tif", ".tiff"):
        from ctridge.io.tiff import tiff_frames

        frames = tiff_frames(path, colour)
        if frames.shape[0] > 1:
            raise CtridgeError(f"{path} has {frames.shape[0]} pages, but one image is needed.")
        pixels = frames.take(0, [0])[0]
    elif suffix in (".png", ".jpg", ".jpeg"):
        pixels = read_picture(path, colour)
    elif suffix in (".h5", ".hdf5"):
        from ctridge.io.hdf5 import read_result

        pixels = read_result(path)
    else:  # DICOM files are named in every way, and often have no suffix.
        pixels, pixel_size = _read_dicom(path)
    check_count(f"The width of {path}", max(pixels.shape), MAX_SIZE)
    with np.errstate(over="ignore"):
        image = np.array(pixels, np.float32)
    if not np.isfinite(image).all():
        raise CtridgeError(f"{path} has {np.count_nonzero(~np.isfinite(image))} pixels that are not finite numbers.")
    return image, pixel_size


def read_picture(path: Path, colour: bool = False) -> NDArray[Any]:
    """A PNG or JPEG, upright and in grey."""
    with reading(path):
        if path.suffix.lower() == ".png":
            from imagecodecs import png_decode  # Pillow would cut 16-bit RGB to 8 bits.

            pixels = png_decode(path.read_bytes())
        else:
            import imageio.v3 as iio

            pixels = iio.imread(path, plugin="pillow", mode="RGB", rotate=True)
    return as_grey(path, pixels, colour)


def _read_dicom(path: Path) -> tuple[NDArray[Any], float | None]:
    import pydicom
    from pydicom.misc import is_dicom
    from pydicom.pixels.processing import apply_modality_lut

    with reading(path):
        if path.suffix.lower() != ".dcm" and not is_dicom(path):
            raise CtridgeError(f"{path} is not a PNG, JPEG, TIFF, NPY, HDF5 or DICOM image.")
        dataset = pydicom.dcmread(path)
        stored = dataset.pixel_array
        check_numbers(path, stored.shape, stored.dtype, (2,))
        hounsfield = apply_modality_lut(stored, dataset).astype(np.float64)
        hounsfield[stored == dataset.get("PixelPaddingValue")] = -1000
        spacing = dataset.get("PixelSpacing")
        return _WATER_PER_MM * np.maximum(1 + hounsfield / 1000, 0), float(spacing[1]) if spacing else None
