"""Image files: sinograms, stacks, flats and darks, objects to simulate, and references."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_count
from ctridge.frames import Frames
from ctridge.limits import MAX_SIZE
from ctridge.readers.npy import map_npy, npy_frames
from ctridge.readers.reading import as_grey, check_numbers, reading
from ctridge.scan import Scan

IMAGE_SUFFIXES = (".tif", ".tiff", ".png")
_WATER_PER_MM = 0.02  # At about 60 keV.


def image_frames(path: Path, colour: bool = False) -> Frames:
    """The pages of a TIFF, PNG or NPY file, as (page, y, x). `colour` accepts colour as brightness."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return npy_frames(path)
    if suffix == ".png":
        from imagecodecs import png_decode  # Pillow would cut 16-bit RGB to 8 bits.
        from PIL.PngImagePlugin import PngImageFile

        def decoded() -> NDArray[Any]:
            with reading(whole):
                return as_grey(path, png_decode(whole.read_bytes()), colour)

        with reading(path), (whole := path.absolute()).open("rb") as stream:
            width, height = (picture := PngImageFile(stream)).size
            return Frames.loaded((1, height, width), decoded, 2 * len(picture.getbands()) * width * height)
    if suffix not in IMAGE_SUFFIXES:
        raise CtridgeError(f"{path} is not a TIFF, PNG or NPY file.")
    from ctridge.readers.tiff import tiff_frames

    return tiff_frames(path, colour)


def read_image_scan(path: Path) -> Scan:
    """One page is a sinogram, and several are a stack."""
    frames = image_frames(path)
    return Scan(str(path), frames if frames.shape[0] > 1 else frames.transposed(1, 0, 2), files=(path,))


def read_image(path: Path, colour: bool = False) -> tuple[Array, float | None]:
    """A 2-D image with its values as stored, and None; or a DICOM slice as attenuation per mm, and its pixel size."""
    pixel_size, suffix = None, path.suffix.lower()
    pixels: NDArray[Any]
    if suffix == ".npy":
        pixels = map_npy(path, (2,))
    elif suffix in (".jpg", ".jpeg"):
        import imageio.v3 as iio

        with reading(path):
            pixels = as_grey(path, iio.imread(path, plugin="pillow", mode="RGB", rotate=True), colour)
    elif suffix in IMAGE_SUFFIXES:
        frames = image_frames(path, colour)
        if frames.shape[0] > 1:
            raise CtridgeError(f"{path} has {frames.shape[0]} pages, but one image is needed.")
        check_count(f"The width of {path}", max(frames.shape), MAX_SIZE)
        pixels = frames.take(0, [0])[0]
    elif suffix in (".h5", ".hdf5"):
        from ctridge.readers.hdf5 import read_result

        pixels = read_result(path)
    else:  # DICOM files are named in every way, and often have no suffix.
        hounsfield, pixel_size = read_hounsfield(path)
        pixels = _WATER_PER_MM * np.maximum(1 + hounsfield / 1000, 0)
    check_count(f"The width of {path}", max(pixels.shape), MAX_SIZE)
    with np.errstate(over="ignore"):
        image = np.array(pixels, np.float32)
    if not np.isfinite(image).all():
        raise CtridgeError(f"{path} has {np.count_nonzero(~np.isfinite(image))} pixels that are not finite numbers.")
    return image, pixel_size


def read_hounsfield(path: Path) -> tuple[NDArray[Any], float | None]:
    """A DICOM slice, with its padding as air, and its pixel size."""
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
        return hounsfield, float(spacing[1]) if spacing else None
