"""The .pca of Waygate's, formerly GE's, phoenix instruments."""

from pathlib import Path

import numpy as np

from ctridge.arrays import Doubles
from ctridge.readers.reading import MOST_OBLIQUE
from ctridge.readers.scanners.settings import Settings
from ctridge.readers.scanners.stated import Stated

_MODES = {
    "Helixscan": "helical scan",
    "Trajectory": "helical or other free-path scan",
    "Multiscan": "stitched scan",
}


def read_waygate(path: Path) -> Stated:
    file = Settings(path)
    distances = file.length("Geometry", "FOD"), file.length("Geometry", "FDD")
    count, sector = file.count("CT", "NumberImages"), file.number("CT", "RotationSector")

    def angles(length: int) -> Doubles | None:
        """One more image may end the sector."""
        return np.arange(length, dtype=np.float64) * sector / count if count <= length <= count + 1 else None

    # Unlike the detector's own pitch, the voxel size allows for any binning.
    magnification = distances[1] / distances[0]
    return Stated(
        path,
        distances,
        magnification * file.length("Geometry", "VoxelSizeX"),
        (file.count("Image", "DimY"), file.count("Image", "DimX")),
        (path.stem, f"{path.stem}_"),
        range(1, count + 1),
        angles,
        digits=5,
        row_pitch=magnification * file.number("Geometry", "VoxelSizeY", 0),
        center_row=file.number("Geometry", "cy", 0) or None,
        white=file.number("Image", "FreeRay", 0),
        unsupported=_unsupported(file),
    )


def _unsupported(file: Settings) -> str:
    for section, kind in _MODES.items():
        if file.number(section, "Active", 0):
            return f"{kind} ([{section}] is active)"
    if (tiles := file.count("VSensor", "NumTiles")) > 1 and file.number("VSensor", "EnableTiles", 1):
        return f"scan stitched from {tiles} positions of the detector"
    if abs(tilt := file.number("Geometry", "Tilt", 0)) > MOST_OBLIQUE:
        return f"laminographic scan (Tilt={tilt:g})"
    return ""
