"""The settings of Tescan's, formerly XRE's, Acquila: two INI files, and a summary with a colon in each line."""

import re
from pathlib import Path

import numpy as np

from ctridge.arrays import Doubles, binned_place
from ctridge.readers.scanners.settings import NO_SECTION, Settings
from ctridge.readers.scanners.stated import Stated

_CT, _CAMERA, _TAKEN = "CT-parameters IN", "Camera settings", "Acquisition settings"
_KINDS = {"heli|spiral": "helical", "lamino": "laminographic", "stack|stitch|tile": "stitched"}


def read_tescan(path: Path) -> Stated:
    brief = path.name.lower().startswith("scan")
    file, main = (Settings(path, ":"), NO_SECTION) if brief else (Settings(path), _CT)
    distances = file.length(main, "SOD"), file.length(main, "SDD")
    pitch = file.length(main, "Binned pixel size" if brief else "Pixel size")
    voxel = file.number(main, "Voxel size", 0) / (1000 if brief else 1)
    # Whoever bins the images edits the pitch. VC stays in the pixels that gave the voxel size.
    binning = max(1, round(pitch * distances[0] / distances[1] / voxel)) if voxel > 1e-9 else 1
    row, total = file.number(main, "VC", 0), file.count(_TAKEN, "total projections")

    def angles(length: int) -> Doubles | None:
        """Both ends have a view. The stated count may be stale; the data then show whether a turn is complete."""
        start = file.number(main, "Start angle", file.number(_TAKEN, "CT start angle", 0))
        stop = file.number(main, "Last angle", file.number(_TAKEN, "CT stop angle", start))
        counted = length in (total, file.count(_CAMERA, "Nr. of frames"))
        if start == stop or (not counted and abs(abs(stop - start) - 360) < 0.01):
            return None
        return np.linspace(start, stop, length) * (-1 if file.number(main, "Direction", 1) < 0 else 1)

    return Stated(
        path,
        distances,
        pitch,
        _region(file, pitch) if brief else (file.count(_CAMERA, "Rows"), file.count(_CAMERA, "Columns")),
        (file.text(_TAKEN, "File base name") or "scan_", "scan_"),
        range(total),
        angles,
        voxel=voxel,
        counts_rows_down=True,
        center_row=binned_place(row, binning) if row else None,
        corrected=False,
        fields=("io", "di"),
        unsupported=_unsupported(file),
    )


def _region(file: Settings, pitch: float) -> tuple[int, int]:
    """Its corners are in unbinned pixels."""
    corners = [int(number) for number in re.findall("[0-9]{1,9}", file.text(NO_SECTION, "ROI (LTRB)"))]
    left, top, right, bottom = corners if len(corners) == 4 else (1, 1, 0, 0)
    scale = file.number(NO_SECTION, "Original pixel size", 0) / pitch
    return round((bottom - top + 1) * scale), round((right - left + 1) * scale)


def _unsupported(file: Settings) -> str:
    for mode in (file.text(_TAKEN, "Vertical mode"), file.text("Scantype", "name")):
        for pattern, kind in _KINDS.items():
            if re.search(pattern, mode, re.IGNORECASE):
                return f"{kind} scan ({mode})"
    sections = file.count(_TAKEN, "nr of sections")
    return f"scan stitched from {sections} sections" * (sections > 1)
