"""Uncompressed stacks, as NPY, NPZ, TIFF and MRC files hold them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ctridge.arrays import runs
from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.readers.reading import reading


def raw_frames(
    path: Path, offset: int, shape: tuple[int, ...], dtype: DTypeLike, fortran: bool = False, opener: Any = None
) -> Frames:
    """A stack or a sinogram at byte `offset`. Unlike a memory map, it holds only what was asked for.

    `opener` gives a context with the stream to read, if that is not the file itself.
    """
    if fortran:
        return raw_frames(path, offset, shape[::-1], dtype, opener=opener).transposed(2, 1, 0)
    if len(shape) == 2:
        return raw_frames(path, offset, (1, *shape), dtype, opener=opener).transposed(1, 0, 2)
    (pages, height, width), whole = shape, path.absolute()  # The reader may be a process in another folder.
    line = width * np.dtype(dtype).itemsize
    if not opener and (size := path.stat().st_size) < (end := offset + pages * height * line):
        raise CtridgeError(f"{path} is cut short: it has {size} of {end} bytes.")

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        chosen, rows = indices if axis == 0 else range(pages), indices if axis == 1 else range(height)
        found = np.empty((len(chosen), len(rows), len(indices) if axis == 2 else width), dtype)
        parts, page = runs(rows, height), np.empty((height * (axis == 2), width), dtype)
        with reading(whole), opener() if opener else whole.open("rb") as stream:
            for place, number in enumerate(chosen):
                free = (page if axis == 2 else found[place]).reshape(-1).view(np.uint8).data
                for run in parts:
                    stream.seek(offset + (number * height + run.start) * line)
                    if stream.readinto(free[: len(run) * line]) != len(run) * line:
                        raise CtridgeError(f"{path} is cut short.")
                    free = free[len(run) * line :]
                if axis == 2:
                    found[place] = page[:, list(indices)]
        return found

    return Frames(shape, take, chunk_shape=(1, 1, width), dtype=np.dtype(dtype))
