"""NumPy arrays, and the course format: a flat `y_<M>.npy` with its angles in `alphas_<M>.npy`."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.geometry import default_columns
from ctridge.readers.raw import raw_frames
from ctridge.readers.reading import check_numbers, reading
from ctridge.scan import Scan


def map_npy(path: Path, dimensions: tuple[int, ...]) -> np.memmap:
    """The array as a memory map. Nothing is ever unpickled."""
    with reading(path):
        array = np.lib.format.open_memmap(path, mode="r")
    check_numbers(path, array.shape, array.dtype, dimensions)
    return array


def npy_frames(path: Path) -> Frames:
    """A stack, or a smaller array as one page."""
    array = map_npy(path, (1, 2, 3))
    shape = (1,) * (3 - array.ndim) + array.shape
    if array.flags.c_contiguous:
        return raw_frames(path, array.offset, shape, array.dtype)
    return raw_frames(path, array.offset, shape[::-1], array.dtype).transposed(2, 1, 0)


def read_npy(path: Path) -> Scan:
    array = map_npy(path, (1, 2, 3))
    named = re.fullmatch(r"y_([0-9]+)", path.stem)
    if named and max(array.shape) == array.size:
        return _read_course(path, np.array(array).ravel(), int(named[1]), path.with_name(f"alphas_{named[1]}.npy"))
    if array.ndim == 1:
        raise CtridgeError(
            f"{path} is a flat list of {array.size} values.\n"
            "Save it as (view, column), or name it y_<M>.npy, with its angles in alphas_<M>.npy, for an M × M image."
        )
    return Scan(str(path), npy_frames(path) if array.ndim == 3 else Frames.of(np.array(array)), files=(path,))


def _read_course(path: Path, y: NDArray[Any], size: int, angle_file: Path) -> Scan:
    columns = default_columns(size)
    angles = np.array(map_npy(angle_file, (1, 2)), np.float64).ravel() if angle_file.exists() else None
    if angles is not None and y.size % columns and y.size % angles.size == 0:
        columns = y.size // angles.size
    if y.size % columns:
        raise CtridgeError(
            f"{path} has {y.size} values, which is not a whole number of views of {columns} columns"
            + (f", and {angle_file.name} is not beside it." if angles is None else f", nor {angles.size} views.")
        )
    return Scan(
        str(path),
        Frames.of(y.reshape(-1, columns)),
        axes_known=True,
        angles=angles,
        angle_unit="deg",
        angle_source=str(angle_file),
        signal="attenuation",
        air="none",
        center=((columns - 1) / 2,) * 2,
        size=size,
        footprint="linear",
        files=(path, angle_file),
    )
