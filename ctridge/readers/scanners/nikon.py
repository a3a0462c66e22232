"""Nikon's .xtekct, and the .ang beside it."""

from pathlib import Path, PureWindowsPath

import numpy as np

from ctridge.arrays import Doubles
from ctridge.readers.angles import read_angle_file
from ctridge.readers.folder import list_files, with_suffix
from ctridge.readers.reading import MM_PER_UNIT, MOST_OBLIQUE
from ctridge.readers.scanners.settings import Settings
from ctridge.readers.scanners.stated import Stated, stepped

_CIRCLE, _HELIX = "XTekCT", "XTekHelixCT"


def read_nikon(path: Path) -> Stated:
    file = Settings(path)
    main = _HELIX if file.text(_HELIX, "SrcToObject") else _CIRCLE
    if not (mm := MM_PER_UNIT.get(file.text(main, "Units").lower() or "mm")):
        raise file.refusal(main, "Units", "a unit such as mm")
    name, separator = file.text(main, "Name") or path.stem, file.text(main, "InputSeparator", "_")
    start, count = file.number(main, "InitialAngle", 0), file.count(main, "Projections")

    def angles(length: int) -> Doubles | None:
        for listing in with_suffix(list_files(path.parent), [".ang"]):
            if listing.stem in (name, path.stem):
                measured = read_angle_file(listing)[0]
                if length <= measured.size <= length + 1:
                    return np.asarray(0 - start - np.unwrap(measured[:length] - measured[0], period=360), np.float64)
        return stepped(0 - start, -file.number(main, "AngularStep"), count)(length)

    unsupported = ""
    if main == _HELIX or path.suffix.lower() == ".xtekhelixct":
        unsupported = "helical scan"
    elif abs(tilt := file.number(main, "ObjectTilt", 0)) > MOST_OBLIQUE:
        unsupported = f"laminographic scan (ObjectTilt={tilt:g})"
    offset, inside = file.number(main, "DetectorOffsetY", 0), PureWindowsPath(file.text(main, "InputFolderName")).name
    pitch, row_pitch = file.length(main, "DetectorPixelSizeX"), file.number(main, "DetectorPixelSizeY", 0)
    rows = file.count(main, "DetectorPixelsY")
    return Stated(
        path,
        (mm * file.length(main, "SrcToObject"), mm * file.length(main, "SrcToDetector")),
        mm * pitch,
        (rows, file.count(main, "DetectorPixelsX")),
        (name + separator, path.stem + separator),
        range(1, count + 1),
        angles,
        subfolder=inside if (path.parent / inside).is_dir() else "",
        row_pitch=mm * row_pitch,
        voxel=mm * file.number(main, "VoxelSizeX", 0),
        white=file.number(main, "WhiteLevel", 0),
        unsupported=unsupported,
        center_row=(rows - 1) / 2 + offset / (row_pitch or pitch) if offset and rows else None,
    )
