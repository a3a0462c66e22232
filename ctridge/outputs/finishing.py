"""The last steps of writing a file, and telling of the values that it could not hold."""

import logging
import math
from typing import Any

from ctridge.errors import percent
from ctridge.outputs.volume_file import Settings, VolumeFile
from ctridge.readers.levels import Levels

_log = logging.getLogger(__name__)


def completed(file: VolumeFile, settings: Settings, clipped: int) -> dict[str, Any]:
    """Finish a file whose slices are all written, and return its final settings."""
    final = {**settings, **said_clipped(file.levels, clipped, file.shape)}
    file.complete()
    file.amend(final)
    return final


def said_clipped(levels: Levels, clipped: int, shape: tuple[int, ...]) -> dict[str, int]:
    """The setting that counts them. Even a few may be the one dense inclusion, so any are worth a warning."""
    if clipped:
        count = f"{clipped:,} of {math.prod(shape):,} values ({percent(clipped / math.prod(shape))})"
        if levels.is_integer:
            _log.warning("Warning: %s lay outside --window %.10g %.10g, and were clipped.", count, *levels.window or ())
        else:
            _log.warning("Warning: %s lay outside what the file can store, and were clipped.", count)
    return {"clipped": clipped} if levels.is_integer else {}
