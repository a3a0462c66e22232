"""Uncompressed stacks, as NPY, TIFF and MRC files hold them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.readers.reading import reading


def raw_frames(path: Path, offset: int, shape: tuple[int, ...], dtype: DTypeLike) -> Frames:
    """A C-ordered 3-D array at byte `offset`. Unlike a memory map, it holds only what was asked for."""
    (pages, height, width), whole = shape, path.absolute()  # The reader may be a process in another folder.
    line = width * np.dtype(dtype).itemsize
    if path.stat().st_size < offset + pages * height * line:
        raise CtridgeError(
            f"{path} is cut short: it has {path.stat().st_size} of {offset + pages * height * line} bytes."
        )

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        chosen, rows = indices if axis == 0 else range(pages), indices if axis == 1 else range(height)
        runs = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows) != 1) + 1)
        found = np.empty((len(chosen), len(rows), len(indices) if axis == 2 else width), dtype)
        page = np.empty((len(rows), width), dtype)
        with reading(whole), whole.open("rb") as stream:
            for place, number in enumerate(chosen):
                for run in runs:
                    stream.seek(offset + (number * height + rows[run[0]]) * line)
                    if stream.readinto(page[run[0] : run[-1] + 1].view(np.uint8).data) != run.size * line:
                        raise CtridgeError(f"{path} was cut short while it was being read.")
                found[place] = page[:, list(indices)] if axis == 2 else page
        return found

    return Frames(shape, take, chunk_shape=(1, 1, width))
