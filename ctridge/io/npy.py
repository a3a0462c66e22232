"""NumPy arrays, and the course format: a flat `y_<M>.npy` with its angles in `alphas_<M>.npy`."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.geometry import default_columns
from ctridge.io.reading import check_numbers, reading
from ctridge.scan import Frames, Scan


def map_npy(path: Path, dimensions: tuple[int, ...]) -> NDArray[Any]:
    """The array as a memory map. Nothing is ever unpickled."""
    with reading(path):
        array = np.lib.format.open_memmap(path, mode="r")
    check_numbers(path, array.shape, array.dtype, dimensions)
    return np.asarray(array)


def read_npy(path: Path) -> Scan:
    array = map_npy(path, (1, 2, 3))
    named = re.fullmatch(r"y_([0-9]+)", path.stem)
    if named and max(array.shape) == array.size:
        return _read_course(path, array.ravel(), int(named[1]), path.with_name(f"alphas_{named[1]}.npy"))
    if array.ndim == 1:
        raise CtridgeError(
            f"{path} is a flat list of {array.size} values.\n"
            "Save it as (view, column), or name it y_<M>.npy, with its angles in alphas_<M>.npy, for an M × M image."
        )
    return Scan(str(path), Frames.of(array), files=(path,))


def _read_course(path: Path, y: NDArray[Any], size: int, angle_file: Path) -> Scan:
    columns = default_columns(size)
    angles = map_npy(angle_file, (1, 2)).astype(np.float64).ravel() if angle_file.exists() else None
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
        angle_unit=None if angles is None else "deg",
        angle_source=str(angle_file),
        signal="attenuation",
        air="none",
        center=((columns - 1) / 2,) * 2,
        size=size,
        footprint="linear",
        files=(path, angle_file),
    )
