"""TIFF sinograms and stacks."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from ctridge.errors import CtridgeError, check_count
from ctridge.frames import Frames
from ctridge.limits import MAX_RAYS
from ctridge.readers.raw import raw_frames
from ctridge.readers.reading import as_grey, check_numbers, reading


class _Complaints(logging.Handler):
    """tifffile only logs that a file ends early, and returns the pages that it reached."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _opened(path: Path) -> Iterator[tifffile.TiffFile]:
    complaints, log = _Complaints(), logging.getLogger("tifffile")
    log.addHandler(complaints)
    try:
        with reading(path), tifffile.TiffFile(path) as file:
            yield file
    finally:
        log.removeHandler(complaints)
    if complaints.messages:
        raise CtridgeError(f"{path} is damaged or cut short: {complaints.messages[0]}")


def tiff_frames(path: Path, colour: bool = False, one_stack: bool = False) -> Frames:
    """Every page, as (page, y, x), however the pages are grouped into series.

    `colour` accepts colour as brightness. `one_stack` refuses a hyperstack, whose pages run along several axes.
    """
    with _opened(path) as file:
        pages = [page for page in file.pages if not page.keyframe.is_reduced]
        shapes = {page.shape for page in pages}
        if len(shapes) != 1:
            raise CtridgeError(f"{path} must have pages of one shape, but has {sorted(shapes) or 'none'}.")
        first, numbers, series = pages[0].keyframe, [page.index for page in pages], file.series[0]
        shape = first.imagelength, first.imagewidth
        check_numbers(path, shape, first.dtype, (2,))
        check_count(f"The number of values in a page of {path}", first.size, MAX_RAYS)
        paged = [size for size, axis in zip(series.shape, series.axes, strict=True) if size > 1 and axis not in "YXS"]
        if one_stack and len(paged) > 1:
            raise CtridgeError(
                f"{path} is a hyperstack of shape {series.shape}, with the axes {series.axes}, so it is not one scan.\n"
                "Save each time step or channel as a stack of its own."
            )
        # ImageJ's palette only tints the display, and its pixels are the measurements.
        indexed = first.photometric == tifffile.PHOTOMETRIC.PALETTE and not file.is_imagej
        plain = len(file.series) == 1 and series.ndim <= 3 and "S" not in series.axes and not indexed
        if plain and series.dataoffset is not None:
            # Uncompressed and in one piece. ImageJ saves stacks past 4 GB this way, with only the first page listed.
            dtype = np.dtype(series.dtype).newbyteorder(file.byteorder)
            return raw_frames(path, series.dataoffset, (series.size // first.size, *shape), dtype)
        channels, whole = first.axes.find("S"), path.absolute()

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        frames = []
        with _opened(whole) as file:
            for number in [numbers[index] for index in indices] if axis == 0 else numbers:
                frame = file.pages[number].asarray()
                if indexed:
                    frame = as_grey(path, _palette(file.pages[number])[frame.astype(np.uint16)], colour)
                elif channels >= 0:
                    frame = as_grey(path, np.moveaxis(frame, channels, -1), colour)
                frames.append(frame if axis == 0 else frame.take(indices, axis - 1))
        return np.stack(frames)

    return Frames((len(numbers), *shape), take, chunk_shape=(1, *shape), dtype=first.dtype)


def _palette(page: Any) -> NDArray[Any]:
    """As (index, channel). TIFF widens 8-bit levels to 16 bits, which is undone."""
    levels = np.asarray(page.aspage().colormap).T
    return next((levels // factor for factor in (257, 256) if not (levels % factor).any()), levels)
