"""A TIFF, NPY or HDF5 file of float32 slices that is laid out first and filled later, in any order.

All three can hold their values as one plain block of bytes, so filling them needs no format library.
"""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ctridge import __version__
from ctridge.arrays import Array

Settings = Mapping[str, Any]
_TYPE = np.dtype("<f4")
_TIFF, _NPY = (".tif", ".tiff"), ".npy"


@dataclass(frozen=True)
class VolumeFile:
    path: Path
    shape: tuple[int, ...]
    """(y, x) or (slice, y, x)."""
    offset: int
    suffix: str
    """Names the format, whatever `path` ends in."""

    @staticmethod
    def create(
        path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings, suffix: str = ""
    ) -> "VolumeFile":
        """TIFF and HDF5 carry `settings`, and TIFF the pixel size as its resolution."""
        suffix = (suffix or path.suffix).lower()
        if suffix in _TIFF:
            return VolumeFile(path, shape, _blank_tiff(path, shape, pixel_size, settings), suffix)
        with path.open("w+b") as stream:  # Through a Python file, so that a full disk is an ordinary OSError.
            offset = _blank_npy(stream, shape) if suffix == _NPY else _blank_hdf5(stream, shape, settings)
            end = offset + _TYPE.itemsize * math.prod(shape)
            stream.truncate(max(end, stream.seek(0, os.SEEK_END)))
        return VolumeFile(path, shape, offset, suffix)

    @property
    def slices(self) -> int:
        return math.prod(self.shape[:-2])

    @property
    def end(self) -> int:
        return self._start(self.slices)

    def write(self, first: int, slices: Array) -> None:
        with self.path.open("r+b") as stream:
            stream.seek(self._start(first))
            stream.write(np.ascontiguousarray(slices, _TYPE).data)

    def read(self, index: int) -> Array:
        return np.fromfile(self.path, _TYPE, math.prod(self.shape[-2:]), offset=self._start(index)).reshape(
            self.shape[-2:]
        )

    def amend(self, settings: Settings) -> None:
        """Store `settings` again, with other numbers. If that is stopped halfway, it can be done once more."""
        suffix = self.suffix.lower()
        if suffix in _TIFF:
            import tifffile

            tifffile.tiffcomment(self.path, json.dumps({**settings, "ctridge": __version__, "shape": self.shape}))
        elif suffix != _NPY:
            import h5py

            with self.path.open("r+b") as stream, h5py.File(stream, "r+") as file:
                for name, value in settings.items():
                    if isinstance(value, int | float):  # These are changed in place.
                        file["image"].attrs.modify(name, value)

    def _start(self, index: int) -> int:
        return self.offset + index * _TYPE.itemsize * math.prod(self.shape[-2:])


def write_values(path: Path, values: Array, pixel_size: float | None, settings: Settings) -> None:
    VolumeFile.create(path, values.shape, pixel_size, settings).write(0, values)


def _blank_tiff(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
    import tifffile

    offset, _ = tifffile.imwrite(
        path,
        shape=shape,
        dtype=_TYPE,
        byteorder="<",
        bigtiff=_TYPE.itemsize * math.prod(shape) > 2**32 - 2**26,  # Less room for the pages' tags.
        photometric="minisblack",  # Else three or four slices become one RGB page.
        resolution=(10 / pixel_size,) * 2 if pixel_size else None,
        resolutionunit="CENTIMETER" if pixel_size else None,
        metadata={**settings, "ctridge": __version__},
        returnoffset=True,
    )
    return int(offset)


def _blank_npy(stream: Any, shape: tuple[int, ...]) -> int:
    np.lib.format.write_array_header_1_0(stream, {"descr": _TYPE.str, "fortran_order": False, "shape": shape})
    return int(stream.tell())


def _blank_hdf5(stream: Any, shape: tuple[int, ...], settings: Settings) -> int:
    import h5py

    layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    layout.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    layout.set_obj_track_times(False)
    with h5py.File(stream, "w") as file:
        image = h5py.h5d.create(file.id, b"image", h5py.h5t.IEEE_F32LE, h5py.h5s.create_simple(shape), layout)
        stated = {name: value for name, value in settings.items() if value is not None}
        file["image"].attrs.update(stated, ctridge=__version__)
        return int(image.get_offset())
