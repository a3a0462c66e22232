"""NumPy's format. The settings follow the array, where NumPy does not look."""

import json
import math
from pathlib import Path

import numpy as np

from ctridge import __version__
from ctridge.outputs.volume_file import Settings, VolumeFile
from ctridge.readers.finished import NPY_MARK, npy_settings
from ctridge.readers.levels import Levels


class NpyFile(VolumeFile):
    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        kind = Levels.stated(settings).type
        with path.open("wb") as stream:
            np.lib.format.write_array_header_1_0(stream, {"descr": kind.str, "fortran_order": False, "shape": shape})
            offset = stream.tell()
        _append(path, offset + kind.itemsize * math.prod(shape), settings)
        return offset

    @staticmethod
    def settings_in(path: Path) -> Settings | None:
        return npy_settings(path) or None  # Release 0.1.0 stored none.

    def amend(self, settings: Settings) -> None:
        _append(self.path, self.end, settings)


def _append(path: Path, end: int, settings: Settings) -> None:
    with path.open("r+b") as stream:
        stream.seek(end)
        stream.write(NPY_MARK + json.dumps({**settings, "ctridge": __version__}).encode())
        stream.truncate()
