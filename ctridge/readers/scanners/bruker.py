"""The .log of Bruker's SkyScan instruments."""

import re
from contextlib import suppress
from pathlib import Path

from ctridge.errors import CtridgeError
from ctridge.inputs import Inputs
from ctridge.readers.reading import reading
from ctridge.readers.scanners.settings import Settings
from ctridge.readers.scanners.stated import Stated, stepped

_MAIN = "Acquisition"


def is_bruker(path: Path) -> bool:
    """Any program may leave a .log in a folder, and may still be writing it."""
    with suppress(CtridgeError), Inputs().watching(), reading(path), path.open("rb") as stream:
        return b"object to source" in stream.read(20_000).lower()
    return False


def read_bruker(path: Path) -> Stated:
    file = Settings(path)
    distances = file.length(_MAIN, "Object to Source (mm)"), file.length(_MAIN, "Camera to Source (mm)")
    scaled = "Scaled " * bool(file.text(_MAIN, "Scaled Image Pixel Size (um)"))
    pitch = file.length(_MAIN, f"{scaled}Image Pixel Size (um)") / 1000 * distances[1] / distances[0]
    rows, count = file.count(_MAIN, "Number of Rows"), file.count(_MAIN, "Number of Files")
    sign = 1 if file.text(_MAIN, "Rotation Direction").upper() == "CW" else -1
    line, corrected = file.number(_MAIN, "Optical Axis (line)", 0), file.text(_MAIN, "Flat Field Correction")
    stem = re.sub("(?i)(_ir)?_rec$", "", path.stem)  # NRecon's copy of the log is named like its slices.
    return Stated(
        path,
        distances,
        pitch,
        (rows, file.count(_MAIN, "Number of Columns")),
        (file.text(_MAIN, "Filename Prefix") or stem, stem),
        range(count),
        stepped(0, sign * file.number(_MAIN, "Rotation Step (deg)"), count),
        digits=min(file.count(_MAIN, "Filename Index Length"), 20) or 8,
        row_pitch=pitch / (file.number("System", "Camera X/Y Ratio", 1) or 1),
        center_row=rows - 1 - line if rows and line else None,  # Lines count upwards, as NRecon's slices do.
        corrected=not corrected.upper().startswith("OFF"),
        white=file.number(_MAIN, "Reference Intensity", 0),
        unsupported=_unsupported(file),
    )


def _unsupported(file: Settings) -> str:
    if (trajectory := file.text(_MAIN, "Scanning Trajectory")).upper() not in ("", "ROUND"):
        return f"helical scan (Scanning Trajectory={trajectory})"
    positions = file.count(_MAIN, "Number of Horizontal Offset Positions")
    if positions > 1 or file.text(_MAIN, "Camera Offset").upper().startswith("ON"):
        return "scan stitched from several positions of the camera"
    # Each part of a tall scan is one circle, and has a log of its own.
    if (parts := file.count(_MAIN, "Number of connected scans")) > 1 and not re.search("~[0-9]+", file.path.stem):
        return f"scan stitched from {parts} parts, each of which has a log like {file.path.stem}~00.log"
    return ""
