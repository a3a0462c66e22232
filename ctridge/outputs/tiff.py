"""TIFF, with the pixel size as its resolution, and the settings as JSON in its description."""

import json
import math
from pathlib import Path

import tifffile

from ctridge import __version__
from ctridge.outputs.volume_file import VALUE, Settings, VolumeFile


class TiffFile(VolumeFile):
    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        offset, _ = tifffile.imwrite(
            path,
            shape=shape,
            dtype=VALUE,
            byteorder="<",
            bigtiff=VALUE.itemsize * math.prod(shape) > 2**32 - 2**26,  # Less room for the pages' tags.
            photometric="minisblack",  # Else three or four slices become one RGB page.
            resolution=(10 / pixel_size,) * 2 if pixel_size else None,
            resolutionunit="CENTIMETER" if pixel_size else None,
            metadata={**settings, "ctridge": __version__},
            returnoffset=True,
        )
        return int(offset)

    @staticmethod
    def settings_in(path: Path) -> Settings:
        from ctridge.readers.finished import tiff_facts

        return tiff_facts(path)[1]

    def amend(self, settings: Settings) -> None:
        tifffile.tiffcomment(self.path, json.dumps({**settings, "ctridge": __version__, "shape": self.shape}))
