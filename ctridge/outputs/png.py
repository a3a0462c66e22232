"""Pictures, with the settings as JSON in a text chunk."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ctridge import __version__
from ctridge.arrays import Array
from ctridge.figures.window import preview
from ctridge.outputs.npy import NpyFile
from ctridge.outputs.volume_file import Settings


class PngFile(NpyFile):
    is_picture = True

    @classmethod
    def save(cls, path: Path, values: Array, pixel_size: float | None, settings: Settings) -> None:
        write_png(path, preview(values), settings)

    @staticmethod
    def settings_in(path: Path) -> Settings:
        from PIL import Image

        with Image.open(path) as picture:
            return dict(json.loads(picture.info["ctridge"]))


def write_png(path: Path, pixels: NDArray[np.unsignedinteger], settings: Settings | None = None) -> None:
    from PIL import Image  # A command that writes no picture does without.
    from PIL.PngImagePlugin import PngInfo

    texts = PngInfo()
    if settings:
        texts.add_text("ctridge", json.dumps({**settings, "ctridge": __version__}))
    Image.fromarray(pixels).save(path, compress_level=1, pnginfo=texts)
