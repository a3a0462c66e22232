"""NumPy arrays, and the course format: a flat `y_<M>.npy` with its angles in `alphas_<M>.npy`."""

import re
from pathlib import Path

import numpy as np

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
    return raw_frames(path, array.offset, (1,) * (3 - array.ndim) + array.shape, array.dtype, np.isfortran(array))


def read_npy(path: Path) -> Scan:
    array = map_npy(path, (1, 2, 3))
    named = re.fullmatch(r"y_([0-9]+)", path.stem)
    if named and max(array.shape) == array.size:
        return _read_course(path, array, int(named[1]))
    if array.ndim == 1:
        raise CtridgeError(
            f"{path} is a flat list of {array.size} values.\n"
            "Save it as (view, column), or name it y_<M>.npy, with its angles in alphas_<M>.npy, for an M × M image."
        )
    return Scan(str(path), raw_frames(path, array.offset, array.shape, array.dtype, np.isfortran(array)), files=(path,))


def _read_course(path: Path, y: np.memmap, size: int) -> Scan:
    columns, angle_file = default_columns(size), path.with_name(path.name.replace("y_", "alphas_")).with_suffix(".npy")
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
        raw_frames(path, y.offset, (y.size // columns, columns), y.dtype),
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
