"""NumPy's format, which holds the values alone."""

from pathlib import Path

import numpy as np

from ctridge.outputs.volume_file import VALUE, Settings, VolumeFile


class NpyFile(VolumeFile):
    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        with path.open("wb") as stream:
            np.lib.format.write_array_header_1_0(stream, {"descr": VALUE.str, "fortran_order": False, "shape": shape})
            return stream.tell()
