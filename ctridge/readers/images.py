"""The pages of image files: sinograms, stacks, flats and darks."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.readers.npy import npy_frames
from ctridge.readers.reading import as_grey, reading
from ctridge.scan import Scan

IMAGE_SUFFIXES = (".tif", ".tiff", ".png")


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
