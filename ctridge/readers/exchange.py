"""Data Exchange, read and written.

A simulated scan adds the group /ctridge, whose attributes state the image size, the center and
any fan, and whose `reference` is the true image.
"""

from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from ctridge.errors import CtridgeError
from ctridge.geometry import source_at
from ctridge.readers import hdf5
from ctridge.readers.container import Entries, angles_in, find_entry
from ctridge.scan import Frames, Scan

FORMAT_VERSION = 1

_DATA, _FLATS, _DARKS, _THETA = (f"exchange/{name}" for name in ("data", "data_white", "data_dark", "theta"))
_PIXEL_SIZE = "measurement/instrument/detector/actual_pixel_size_x"


def is_exchange(path: Path, dataset: str | None) -> bool:
    with hdf5.opened(path) as file:
        return (dataset or _DATA).strip("/") == _DATA and _present(file, _DATA)


def read_exchange(path: Path, entries: Entries) -> Scan:
    with hdf5.opened(path) as file:
        order = _stated_order(hdf5.find(path, file, _DATA))
        frames = hdf5.lazy_frames(path, file, _DATA)
        hdf5.report_broken_link(path, _THETA)
        angles, unit = (
            angles_in(path, entries, find_entry(path, entries, _THETA)) if _present(file, _THETA) else (None, None)
        )
        fields = {name: _field(path, file, name, order) for name in (_FLATS, _DARKS) if _present(file, name)}
        scan = Scan(
            str(path),
            replace(frames, order=order) if order else frames,
            axes_known=order is not None,
            angles=angles,
            angle_unit=unit,
            angle_source=f"{_THETA} in {path}",
            flats=fields.get(_FLATS),
            darks=fields.get(_DARKS),
            pixel_size=hdf5.length_in_mm(entries, _PIXEL_SIZE),
            files=(path, *(source for name in (_DATA, *fields) for source in hdf5.source_files(file[name]))),
        )
        return _with_simulation(scan, file["ctridge"]) if "ctridge" in file else scan


def write_exchange(path: Path, scan: Scan, settings: dict[str, object]) -> None:
    """Save a simulated scan, with the `settings` that made it."""
    assert scan.flats and scan.darks and scan.center
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        file["implements"] = "exchange:measurement" if scan.pixel_size else "exchange"
        stacks = (_DATA, scan.frames, "theta"), (_FLATS, scan.flats, "theta_white"), (_DARKS, scan.darks, "theta_dark")
        for name, frames, first_axis in stacks:
            file[name] = frames.read(range(scan.rows))
            file[name].attrs.update(axes=f"{first_axis}:y:x", units="counts")
        file[_THETA] = scan.angles
        file[_THETA].attrs["units"] = "degrees"
        if scan.pixel_size:
            file[_PIXEL_SIZE] = scan.pixel_size
            file[_PIXEL_SIZE].attrs["units"] = "mm"
        file["ctridge/reference"] = scan.reference
        if scan.fan:
            file["ctridge"].attrs["fan"] = scan.fan
        file["ctridge"].attrs.update(settings, format_version=FORMAT_VERSION, size=scan.size, center=scan.center[0])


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
        return replace(frames, order=(1, 0, 2)) if file[_DATA].ndim == 3 else frames
    return replace(frames, order=_stated_order(file[name]) or data_order or frames.order)


def _with_simulation(scan: Scan, group: h5py.Group) -> Scan:
    version = int(group.attrs["format_version"])
    if version > FORMAT_VERSION:
        raise CtridgeError(
            f"{scan.name} has format {version}, and this ctridge reads {FORMAT_VERSION}.\nUpgrade ctridge."
        )
    return replace(
        scan,
        signal="intensity",
        air="none",
        center=(float(group.attrs["center"]),) * 2,
        source=source_at(tuple(group.attrs["fan"].tolist()) if "fan" in group.attrs else None, scan.pixel_size or 1),
        size=int(group.attrs["size"]),
        reference=np.asarray(group["reference"][()], np.float32),
    )
