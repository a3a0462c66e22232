"""Pictures, with the settings as JSON in a text chunk."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ctridge import __version__
from ctridge.outputs.npy import NpyFile
from ctridge.outputs.volume_file import Settings
from ctridge.readers.finished import png_settings


class PngFile(NpyFile):
    is_picture = True

    @staticmethod
    def settings_in(path: Path) -> Settings:
        return png_settings(path)


def write_png(path: Path, pixels: NDArray[np.unsignedinteger], settings: Settings | None = None) -> None:
    from PIL import Image  # A command that writes no picture does without.
    from PIL.PngImagePlugin import PngInfo

    texts = PngInfo()
    if settings:
        texts.add_text("ctridge", json.dumps({**settings, "ctridge": __version__}))
    Image.fromarray(pixels).save(path, compress_level=1, pnginfo=texts)
