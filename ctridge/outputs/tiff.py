"""TIFF, with the pixel size as its resolution, and two descriptions: the settings as JSON, then ImageJ's own.

ImageJ reads the slice spacing and the meaning of integers only from a description in its form, and takes the last.
tifffile gives scripts the first.
"""

import json
import logging
import math
from pathlib import Path

import tifffile

from ctridge import __version__
from ctridge.outputs.placement import Placement
from ctridge.outputs.volume_file import Settings, VolumeFile
from ctridge.readers.levels import Levels

_DESCRIPTION, _MM_PER_CM = 270, 10
_MOST_BYTES = 2**32 - 2**26  # What 32-bit offsets reach, less room for the pages' tags.
_ROOM = 256  # For the settings to grow in place.
_log = logging.getLogger(__name__)


class TiffFile(VolumeFile):
    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        levels, place = Levels.stated(settings), Placement.of(pixel_size, settings)
        if big := levels.type.itemsize * math.prod(shape) > _MOST_BYTES:
            _log.info("Past 4 GB this is a BigTIFF, which plain ImageJ cannot open. --format tiffs suits it too.")
        imagej = _for_imagej(shape, place, levels, settings.get("unit"))
        # With a second description, tifffile would take a width of 1 for the number of samples.
        needed = (pixel_size or levels.is_integer or place.is_time) and shape[-1] > 1
        offset, _ = tifffile.imwrite(
            path,
            shape=shape,
            dtype=levels.type,
            byteorder="<",
            bigtiff=big,
            photometric="minisblack",  # Else three or four slices become one RGB page.
            resolution=(_MM_PER_CM / pixel_size,) * 2 if pixel_size else None,
            resolutionunit="CENTIMETER" if pixel_size else None,
            description=_as_json(settings, shape) + " " * _ROOM,
            metadata={"room": imagej} if needed else None,  # Only so does tifffile write a second description.
            returnoffset=True,
        )
        if needed:
            with tifffile.TiffFile(path, mode="r+") as file:
                file.pages.first.tags.get(_DESCRIPTION, index=1).overwrite(imagej)
        return int(offset)

    @staticmethod
    def settings_in(path: Path) -> Settings:
        from ctridge.readers.finished import tiff_facts

        found = tiff_facts(path)[1]
        return found if "ctridge" in found else {}

    def amend(self, settings: Settings) -> None:
        with tifffile.TiffFile(self.path, mode="r+") as file:
            tag = file.pages.first.tags[_DESCRIPTION]
            tag.overwrite(_as_json(settings, self.shape).ljust(tag.count - 1), erase=False)


def _as_json(settings: Settings, shape: tuple[int, ...]) -> str:
    """`shape` is what tifffile goes by."""
    return json.dumps({**settings, "ctridge": __version__, "shape": shape})


def _for_imagej(shape: tuple[int, ...], place: Placement, levels: Levels, unit: str | None) -> str:
    """Its lengths are in the resolution's unit."""
    count, stated = math.prod(shape[:-2]), dict[str, object](ImageJ="1.11a")
    if count > 1:
        stated |= {"images": count, "frames" if place.is_time else "slices": count, "loop": "false"}
    if place.pixel_size:
        stated["unit"] = "cm"
    if place.spacing:
        stated["spacing"] = f"{place.spacing / _MM_PER_CM:.12g}"
    elif place.pixel_size and count > 1:
        stated["zunit"] = "slice"  # Else they would be 1 cm apart.
    stated |= {f"{axis}origin": -first for axis, first in zip("zyx", place.first, strict=True) if first}
    if levels.is_integer:  # Function 0 is the straight line.
        stated |= {"cf": 0, "c0": levels.mapping[0], "c1": levels.mapping[1], "vunit": unit or "value"}
    return "".join(f"{name}={value}\n" for name, value in stated.items())
