"""Data Exchange.

A simulated scan adds the group /ctridge, whose attributes state the image size, the center and
any fan or cone, and whose `reference` is the true image or volume. Version 1 has no cones. From version 3,
a scan with flaws states no center.
"""

import logging
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from ctridge.errors import check_version
from ctridge.frames import Frames
from ctridge.geometry import source_at
from ctridge.readers import hdf5
from ctridge.readers.container import Entries, angles_in, find_entry
from ctridge.readers.reading import KEV_PER_UNIT, MM_PER_UNIT
from ctridge.scan import Scan

FORMAT_VERSION = 3

DATA, FLATS, DARKS, THETA = (f"exchange/{name}" for name in ("data", "data_white", "data_dark", "theta"))
PIXEL_SIZE = "measurement/instrument/detector/actual_pixel_size_x"
# What the APS's tomoscan writes.
_RESOLUTION, _ACQUISITION = "measurement/instrument/detection_system/objective/resolution", "process/acquisition"
_ENERGY = "measurement/instrument/monochromator/energy"
_DISTANCES = (
    "measurement/instrument/sample_motor_stack/detector_distance",
    "measurement/instrument/detector_motor_stack/setup/z",
)
_log = logging.getLogger(__name__)


def is_exchange(path: Path, dataset: str | None) -> bool:
    with hdf5.opened(path) as file:
        return (dataset or DATA).strip("/") == DATA and _present(file, DATA)


def read_exchange(path: Path, entries: Entries) -> Scan:
    with hdf5.opened(path) as file:
        order = _stated_order(hdf5.find(path, file, DATA))
        frames = hdf5.lazy_frames(path, file, DATA)
        hdf5.report_broken_link(path, THETA)
        angles, unit = (
            angles_in(path, entries, find_entry(path, entries, THETA)) if _present(file, THETA) else (None, None)
        )
        fields = {name: _field(path, file, name, order) for name in (FLATS, DARKS) if _present(file, name)}
        scan = Scan(
            str(path),
            replace(frames, order=order) if order else frames,
            axes_known=order is not None,
            angles=angles,
            angle_unit=unit,
            angle_source=f"{THETA} in {path}",
            flats=fields.get(FLATS),
            darks=fields.get(DARKS),
            pixel_size=hdf5.length_in_mm(entries, PIXEL_SIZE),
            energy=hdf5.first_stated(entries, [_ENERGY], KEV_PER_UNIT),
            distance=hdf5.first_stated(entries, _DISTANCES, MM_PER_UNIT),
            files=(path, *(source for name in (DATA, *fields) for source in hdf5.source_files(file[name]))),
        )
        return _with_simulation(scan, path, file) if "ctridge" in file else _with_settings(scan, entries)


def _present(file: h5py.File, name: str) -> bool:
    """A broken link counts, so that it is reported. An empty placeholder does not."""
    return file.get(name, getlink=True) is not None and bool(getattr(file.get(name), "size", 1))


def _stated_order(dataset: h5py.Dataset) -> tuple[int, ...] | None:
    names = [name.strip().partition("_")[0] for name in hdf5.text(dataset.attrs.get("axes", "")).lower().split(":")]
    if dataset.ndim != 3 or sorted(names) != ["theta", "x", "y"]:
        return None
    return tuple(names.index(name) for name in ("theta", "y", "x"))


def _field(path: Path, file: h5py.File, name: str, data_order: tuple[int, ...] | None) -> Frames:
    """The flats or darks. A 2-D array is one frame, unless the data are a single sinogram too."""
    frames = hdf5.lazy_frames(path, file, name)
    if file[name].ndim == 2:
        return replace(frames, order=(1, 0, 2)) if file[DATA].ndim == 3 else frames
    return replace(frames, order=_stated_order(file[name]) or data_order or frames.order)


def _with_settings(scan: Scan, entries: Entries) -> Scan:
    """Where arrays are missing, the settings of the acquisition may stand for them."""
    for role in ("flat", "dark"):
        level, stored = hdf5.number(entries, f"{_ACQUISITION}/{role}_fields/{role}_field_value"), scan.stacks
        if level <= 0 or (f"{role}s" in stored and stored[f"{role}s"].take(0, [0]).any()):
            continue
        # Normalised data may still carry the settings of their raw counts.
        if (scan.frames.read([scan.views // 2], axis=0) > level / (1 if role == "dark" else 100)).any():
            _log.info("The %s is %g in every pixel, as %s states.", role, level, scan.name)
            scan = replace(scan, **{f"{role}s": Frames.constant(level)})  # type: ignore[arg-type]
    if not scan.pixel_size and (resolution := hdf5.length_in_mm(entries, _RESOLUTION, "um")):
        scan = replace(scan, pixel_size=resolution)
    for name in (f"{_ACQUISITION}/rotation/rotation_", f"{_ACQUISITION}/rotation/"):
        if scan.angles is None and (step := hdf5.number(entries, f"{name}step")):
            angles = hdf5.number(entries, f"{name}start") + step * np.arange(scan.views)
            source = f"{name}step in {scan.name}"
            scan = replace(scan, angles=angles, angle_unit="deg", angle_source=source)
    return scan


def _with_simulation(scan: Scan, path: Path, file: h5py.File) -> Scan:
    group = file["ctridge"]
    check_version(scan.name, int(group.attrs["format_version"]), FORMAT_VERSION)
    fan, cone = (tuple(group.attrs[kind].tolist()) if kind in group.attrs else None for kind in ("fan", "cone"))
    solid = group["reference"].ndim == 3
    if "center" in group.attrs:
        scan = replace(scan, air="none", center=(float(group.attrs["center"]),) * 2)
    return replace(
        scan,
        signal="intensity",
        source=source_at(fan, scan.pixel_size or 1, cone),
        size=int(group.attrs["size"]),
        reference=None if solid else np.asarray(group["reference"][()], np.float32),
        true_volume=hdf5.lazy_frames(path, file, "ctridge/reference") if solid else None,
    )
