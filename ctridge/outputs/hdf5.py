"""HDF5: the dataset /image. Each setting is an attribute of it, and the file's attribute `ctridge` has all as JSON.

It is written through a Python file, so that a full disk is an ordinary OSError and no lock is needed.
"""

import io
import json
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from ctridge import __version__
from ctridge.outputs.volume_file import Settings, VolumeFile
from ctridge.readers.finished import hdf5_settings
from ctridge.readers.levels import Levels

_MOST_FIXED = 2**15  # Bytes. An attribute of a fixed length must fit in 64 kB, with its name and type.


class Hdf5File(VolumeFile):
    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        with path.open("w+b") as stream:
            return _lay_out(stream, shape, {"pixel_size": pixel_size} | dict(settings))

    @staticmethod
    def settings_in(path: Path) -> Settings:
        return hdf5_settings(path)

    def amend(self, settings: Settings) -> None:
        """A kill while HDF5 moves attributes could lose the file. So all but the values is made anew, and copied in."""
        fresh, settings = _Writes(), {"pixel_size": self.placement.pixel_size} | dict(settings)
        moved = _lay_out(fresh, self.shape, settings) != self.offset
        with self.path.open("r+b") as stream:
            if moved:  # Another version of HDF5 began it.
                with h5py.File(stream, "r+") as file:
                    return _describe(file, settings)
            for place, data in fresh.made:
                stream.seek(place)
                stream.write(data)
            stream.truncate(max(fresh.size, self.end))


def _lay_out(stream: IO[bytes] | io.RawIOBase, shape: tuple[int, ...], settings: Settings) -> int:
    layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    with h5py.File(stream, "w") as file:
        image = file.create_dataset("image", shape, Levels.stated(settings).type, dcpl=layout, fill_time="never")
        _describe(file, settings)
        return int(image.id.get_offset())


def _describe(file: h5py.File, settings: Settings) -> None:
    settings = {**settings, "ctridge": __version__}
    file.attrs["ctridge"] = json.dumps(settings)
    file["image"].attrs.update({name: _attribute(one) for name, one in settings.items() if one is not None})


def _attribute(value: Any) -> Any:
    """What HDF5 has no type for is JSON text."""
    if isinstance(value, int | float) or (isinstance(value, str) and value.isprintable()):
        return value
    if len(text := json.dumps(value)) > _MOST_FIXED:
        return text
    numbers = (
        isinstance(value, list | tuple) and 0 < len(value) < 100 and all(type(one) in (int, float) for one in value)
    )
    return value if numbers else np.bytes_(text)


class _Writes(io.RawIOBase):
    """A file that keeps only what is written to it, and where."""

    def __init__(self) -> None:
        self.made, self.size, self._place = list[tuple[int, bytes]](), 0, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._place = offset + (0, self._place, self.size)[whence]
        return self._place

    def write(self, data: Any) -> int:
        self.made.append((self._place, bytes(data)))
        self.size = max(self.size, self.seek(len(data), io.SEEK_CUR))
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        self.size = self._place if size is None else size
        return self.size
