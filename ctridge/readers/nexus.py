"""NXtomo, and other files in which an `image_key` tells projections from flats and darks."""

from dataclasses import replace
from pathlib import Path
from posixpath import dirname

import numpy as np

from ctridge.errors import CtridgeError
from ctridge.geometry import FanSource
from ctridge.readers import hdf5
from ctridge.readers.container import Entries, angles_in, find_angles, find_entry, listing
from ctridge.scan import Scan

PROJECTION, FLAT, DARK = 0, 1, 2
_ALIGNMENT = -1  # In image_key_control. These frames count as projections in image_key.
_NARROWEST_FAN = 0.005  # The detector's half-width over its distance from the source. A synchrotron is far below it.


def keyed_data(path: Path, entries: Entries, dataset: str | None) -> tuple[str, str] | None:
    """The names of the frames and of their key, if this is such a file."""
    keys = [name for name in entries if name.rpartition("/")[2] == "image_key"]
    if not keys:
        return None
    stacks = [name for name, entry in entries.items() if len(entry.shape) == 3 and name.rpartition("/")[2] == "data"]
    if dataset is not None:
        stacks = [find_entry(path, entries, dataset)]
    elif not stacks:
        for key in keys:
            hdf5.report_broken_link(path, f"{dirname(key)}/data")
    pairs = [
        (data, key)
        for data in stacks
        for key in sorted(keys, key=lambda key: dirname(key) != dirname(data))
        if key.partition("/")[0] == data.partition("/")[0] or "/" not in key
    ]
    fitting = [(data, key) for data, key in pairs if entries[key].shape == entries[data].shape[:1]]
    if pairs and not fitting and dataset is None:
        data, key = pairs[0]
        raise CtridgeError(f"{key} in {path} has shape {entries[key].shape}, but {data} has {entries[data].shape}.")
    # The same frames are usually linked from several groups; the detector's come with their own key.
    detectors = [pair for pair in fitting if dirname(pair[0]) == dirname(pair[1]) and "instrument" in pair[0]]
    chosen = dict(reversed(detectors or fitting))
    if len(chosen) > 1 and (detectors or len({name.partition("/")[0] for name in chosen}) > 1):
        scans = listing({name: entries[name] for name in sorted(chosen)})
        raise CtridgeError(f"{path} has several scans:{scans}\nChoose one with --dataset NAME.")
    return next(iter(detectors or fitting), None)


def read_nexus(path: Path, entries: Entries, data: str, key: str) -> Scan:
    kinds = entries[key].values().astype(int)
    control = entries.get(f"{key}_control")
    if control and control.shape == kinds.shape:
        kinds[control.values() == _ALIGNMENT] = _ALIGNMENT
    frames = entries[data].frames()
    views, flats, darks = (np.flatnonzero(kinds == kind) for kind in (PROJECTION, FLAT, DARK))
    if not views.size:
        raise CtridgeError(f"{key} in {path} marks none of its {kinds.size} frames as a projection.")
    root = data.partition("/")[0]
    rotation = f"{root}/sample/rotation_angle"
    if rotation in entries:
        values, unit = angles_in(path, entries, rotation)
        angles = {"angles": values, "angle_unit": unit, "angle_source": f"{rotation} in {path}"}
    else:
        inside = {name: entry for name, entry in entries.items() if name.startswith(f"{root}/") or "/" not in name}
        angles = find_angles(path, inside, (kinds.size, views.size))
    scan = Scan(
        str(path),
        frames.pages(views),
        axes_known=True,
        is_view=kinds == PROJECTION,
        flats=frames.pages(flats) if flats.size else None,
        darks=frames.pages(darks) if darks.size else None,
        files=(path, *entries[data].files()),
        **angles,  # type: ignore[arg-type]
    )
    return _with_distances(scan, entries, root, dirname(key))


def _with_distances(scan: Scan, entries: Entries, root: str, detector: str) -> Scan:
    def length(name: str) -> float | None:
        return hdf5.length_in_mm(entries, name)

    pitch, source = length(f"{detector}/x_pixel_size"), length(f"{root}/instrument/source/distance")
    behind = length(f"{detector}/distance") or 0
    if pitch and source and pitch * scan.columns / 2 > _NARROWEST_FAN * (source + behind):
        return replace(scan, pixel_size=pitch, source=FanSource(source, source + behind).scaled(pitch))
    return replace(scan, pixel_size=length(f"{root}/sample/x_pixel_size") or pitch)
