"""The Core Imaging Library's NeXus layout. A slice comes out as the array that the library would give.

Its object turns counter-clockwise about z, and its images have y along their rows, where ours have −v.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ctridge.arrays import Doubles
from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.geometry import ConeSource, FanSource
from ctridge.limits import MAX_TILT
from ctridge.readers import hdf5
from ctridge.readers.container import Entries, angles_in, find_entry
from ctridge.readers.reading import MOST_OBLIQUE, reading, say_if_oblong
from ctridge.scan import Scan

_DATA, _CONFIG = "entry1/tomo_entry/data/data", "entry1/tomo_entry/config"
_ANGLES = f"{_CONFIG}/angles"


def is_cil(entries: Entries, dataset: str | None) -> bool:
    return (dataset or _DATA).strip("/") == _DATA and {_DATA, _ANGLES} <= entries.keys()


def read_cil(path: Path, entries: Entries) -> Scan:
    with hdf5.opened(path) as file:
        stated, turning = (
            {key: hdf5.text(value).lower() for key, value in file[name].attrs.items()} for name in (_DATA, _ANGLES)
        )
    if lacking := {"geometry", "pixel_size_h"} - stated.keys():
        raise CtridgeError(f"{_DATA} in {path} lacks the attribute {min(lacking)}, so its geometry is not known.")
    labels = [stated.get(f"dim{axis}", "?") for axis in range(len(entries[_DATA].shape))]
    radians = "rad" in turning.get("angle_unit", "")
    with reading(path):
        scan = Scan(str(path), _frames(path, entries, labels, stated), axes_known=True, files=(path,))
        scan, start = _with_geometry(scan, path, entries, stated)
        start = (start if radians else np.rad2deg(start)) + float(turning.get("initial_angle", 0))
    return replace(
        scan,
        angles=angles_in(path, entries, _ANGLES)[0] + start,
        angle_unit="rad" if radians else "deg",
        angle_source=f"{_ANGLES} in {path}",
        separate_rows="channel" in labels,
    )


def _frames(path: Path, entries: Entries, labels: list[str], stated: dict[str, str]) -> Frames:
    if len(labels) > 3 or not {"angle", "horizontal"} <= set(labels):
        raise CtridgeError(
            f"{path} has the axes {', '.join(labels)}.\n"
            "Save it with angle and horizontal, and at most one of vertical and channel."
        )
    stored = labels if len(labels) == 3 else [labels[0], "vertical", labels[1]]
    views, columns = stored.index("angle"), stored.index("horizontal")
    frames = replace(entries[_DATA].frames(), order=(views, 3 - views - columns, columns))
    scale, offset = (np.float32(stated.get(name, usual)) for name, usual in (("scale", 1), ("offset", 0)))
    return frames.mapped(lambda values: (values - offset) / scale) if "scale" in stated else frames


def _with_geometry(scan: Scan, path: Path, entries: Entries, stated: dict[str, str]) -> tuple[Scan, float]:
    """Also gives our angle, in radians, of the view at the file's angle 0."""

    def vector(name: str) -> Doubles:
        values = entries[find_entry(path, entries, f"{_CONFIG}/{name}")].values().astype(np.float64)
        return np.pad(values, (0, 3 - values.size))

    solid, origin = f"{_CONFIG}/rotation_axis/direction" in entries, stated.get("panel_origin", "")
    axis, pivot = _unit(vector("rotation_axis/direction")) if solid else np.eye(3)[2], vector("rotation_axis/position")
    across = _unit(vector("detector/direction_x")) * (-1 if "right" in origin else 1)
    cone, pitch = "cone" in stated["geometry"], float(stated["pixel_size_h"])
    tall = cone and solid and "vertical" in stated.values() and scan.rows > 1
    if tall:  # Any point of the axis may be stated. The one that is level with the source is needed.
        pivot = pivot + axis * (axis @ (vector("source/position") - pivot))
    ray = pivot - vector("source/position") if cone else vector("ray/direction")
    to_axis, ray = float(np.linalg.norm(ray)), _unit(ray)
    along = _unit(vector("detector/direction_y")) * (-1 if "top" in origin else 1) if tall else np.cross(ray, across)
    if (oblique := np.rad2deg(np.arcsin(min(1, np.abs([ray @ axis, ray @ across, ray @ along]).max())))) > MOST_OBLIQUE:
        raise CtridgeError(
            f"The beam of {path} is {oblique:.3g}° from square to its rotation axis or its detector, "
            "as in laminography.\nctridge has only circular scans with the detector facing the source."
        )
    # Where the ray through the axis meets the detector.
    plane = np.stack([across, along, -ray], axis=1)
    shift, rise, behind = np.linalg.solve(plane, pivot - vector("detector/position")).tolist()
    mirrored = bool(cone and np.cross(across, ray) @ axis > 0)
    down = solid and "vertical" in stated.values() and (vector("detector/direction_y") @ axis < 0) != ("top" in origin)
    fields: dict[str, Any] = {"flips": (bool(down), mirrored), "pixel_size": pitch if cone or pitch != 1 else None}
    if cone:
        distances = (float(f"{one:.6g}") for one in (to_axis, to_axis + behind))
        fields["source"] = (ConeSource if tall else FanSource)(*distances).scaled(pitch)
    column, leans = (scan.columns - 1) / 2 + shift / pitch, abs(across @ axis) >= 1e-5
    if tall:
        say_if_oblong(path, pitch, height := float(stated.get("pixel_size_v", pitch)))
        fields["center_row"] = row = round((scan.rows - 1) / 2 + rise / height, 4)
    if tall and leans:
        if abs(along @ axis) < np.cos(np.deg2rad(MAX_TILT)):
            raise CtridgeError(
                f"The rotation axis of {path} leans by more than {MAX_TILT:g}° on the detector.\n"
                "Save it with the axis along the vertical."
            )
        slope = float((across @ axis) / (along @ axis)) * height / pitch
        fields["center"] = column - slope * row, column + slope * (scan.rows - 1 - row)
    elif abs(shift) > 1e-3 * pitch and not leans:  # The middle is only the library's default, so the data settle it.
        fields["center"] = column, column
    x, y, _ = -across if mirrored else across
    return replace(scan, **fields), float(np.arctan2(0 - y, x))


def _unit(vector: Doubles) -> Doubles:
    return np.asarray(vector / (np.linalg.norm(vector) or np.nan))
