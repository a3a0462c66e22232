"""The pages of image files: sinograms, stacks, flats and darks."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.readers.npy import npy_frames
from ctridge.readers.reading import as_grey, reading
from ctridge.scan import Scan

LOSSLESS_SUFFIXES, JPEG_SUFFIXES = (".tif", ".tiff", ".png"), (".jpg", ".jpeg")


def image_frames(path: Path, colour: bool = False, one_stack: bool = False) -> Frames:
    """The pages of a TIFF, PNG, JPEG or NPY file, as (page, y, x). `colour` accepts colour as brightness."""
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
    if suffix in JPEG_SUFFIXES:
        return _jpeg_frames(path.absolute(), colour)
    if suffix not in LOSSLESS_SUFFIXES:
        raise CtridgeError(f"{path} is not a TIFF, PNG, JPEG or NPY file.")
    from ctridge.readers.tiff import tiff_frames

    return tiff_frames(path, colour, one_stack)


def _jpeg_frames(path: Path, colour: bool) -> Frames:
    import imageio.v3 as iio

    def decoded() -> NDArray[Any]:
        with reading(path):
            return as_grey(path, iio.imread(path, plugin="pillow", mode="RGB", rotate=True), colour).astype("float32")

    with reading(path):
        stated = iio.immeta(path, plugin="pillow", exclude_applied=False)
    width, height = stated["shape"][:: -1 if stated.get("Orientation") in (5, 6, 7, 8) else 1]  # EXIF's quarter turns.
    return Frames.loaded((1, height, width), decoded, 12 * height * width)


def read_image_scan(path: Path) -> Scan:
    """One page is a sinogram, and several are a stack."""
    frames = image_frames(path, one_stack=True)
    return Scan(str(path), frames if frames.shape[0] > 1 else frames.transposed(1, 0, 2), files=(path,))
