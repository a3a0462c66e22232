"""HDF5: the dataset /image, with the settings as its attributes.

It is written through a Python file, so that a full disk is an ordinary OSError and no lock is needed.
"""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ctridge import __version__
from ctridge.outputs.volume_file import Settings, VolumeFile
from ctridge.readers.finished import open_finished


class Hdf5File(VolumeFile):
    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        with path.open("w+b") as stream, h5py.File(stream, "w") as file:
            image = file.create_dataset("image", shape, "<f4", dcpl=layout, fill_time="never")
            image.attrs.update(_attributes(settings), ctridge=__version__)
            return int(image.id.get_offset())

    @staticmethod
    def settings_in(path: Path) -> Settings:
        return open_finished(path).settings

    def amend(self, settings: Settings) -> None:
        with self.path.open("r+b") as stream, h5py.File(stream, "r+") as file:
            for name, value in _attributes(settings).items():
                if isinstance(value, int | float | bytes):  # These are changed in place.
                    file["image"].attrs.modify(name, value)


def _attributes(settings: Settings) -> dict[str, Any]:
    """HDF5 has no mappings, so one is JSON text, with room to grow in place."""
    given = {name: one for name, one in settings.items() if one is not None}
    return given | {name: np.bytes_(json.dumps(one).ljust(400)) for name, one in given.items() if isinstance(one, dict)}
