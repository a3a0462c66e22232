"""MAT 5 and MAT 7.3, with the fan or cone geometry of the Helsinki CtData structs. Shapes are as MATLAB shows them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.geometry import ConeSource, FanSource
from ctridge.readers.container import Entries, Entry, angles_in, find_entry, scan_among
from ctridge.readers.reading import MM_PER_UNIT, check_numbers, reading
from ctridge.scan import Scan

_HDF5_BASED = 2
_NUMBERS = ("double", "single", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
_FEW_VALUES = 1_000_000  # A larger array is not loaded until it has been checked against the limits.


def read_matlab(path: Path, dataset: str | None) -> Scan:
    entries, texts = _contents(path)
    structs = [name for name in entries if name.endswith("/sinogram") and _parameter(name, "angles") in entries]
    structs = [name for name in structs if len(entries[name].shape) in (2, 3)]
    if dataset is None and len(structs) == 1:
        [dataset] = structs
    scan = scan_among(path, entries, dataset)
    name = dataset and find_entry(path, entries, dataset)
    return _with_geometry(scan, path, str(name), entries, texts) if name in structs else scan


def matlab_entries(path: Path) -> Entries:
    return _contents(path)[0]


def _parameter(sinogram: str, name: str) -> str:
    return f"{sinogram.removesuffix('/sinogram')}/parameters/{name}"


def _with_geometry(scan: Scan, path: Path, sinogram: str, entries: Entries, texts: Mapping[str, str]) -> Scan:
    """A CtData sinogram has had −log taken. A fan's has its axis shifted to the detector's middle.

    A cone's is in ASTRA's order, (column, view, row), and is shifted by whole pixels if at all.
    """
    unit = texts.get(_parameter(sinogram, "distanceUnit"), "mm")
    if unit not in MM_PER_UNIT:
        raise CtridgeError(f"{path} gives its distances in {unit!r}, which is not a known unit.")

    def length(name: str) -> float:
        return (
            float(np.ravel(entries[find_entry(path, entries, _parameter(sinogram, name))].values())[0])
            * MM_PER_UNIT[unit]
        )

    # pixelSize is the detector's own, before binning.
    pitch = length("pixelSizePost" if _parameter(sinogram, "pixelSizePost") in entries else "pixelSize")
    distances, solid = (
        (length("distanceSourceOrigin"), length("distanceSourceDetector")),
        len(entries[sinogram].shape) == 3,
    )
    return replace(
        scan,
        frames=replace(scan.frames, order=(1, 2, 0)) if solid else scan.frames,
        either_way=solid,
        axes_known=True,
        angles=angles_in(path, entries, _parameter(sinogram, "angles"))[0],
        angle_unit="deg",
        angle_source=f"{_parameter(sinogram, 'angles')} in {path}",
        signal="attenuation",
        center=None if solid else ((scan.columns - 1) / 2,) * 2,
        source=(ConeSource if solid else FanSource)(*distances).scaled(pitch or 1),
        pixel_size=pitch,
    )


def _contents(path: Path) -> tuple[Entries, Mapping[str, str]]:
    """The real arrays and the texts, with a slash between a struct and its field."""
    with reading(path), path.open("rb") as stream:
        if matfile_version(stream)[0] == _HDF5_BASED:
            return _hdf5_contents(path)
        listed = []
        with suppress(TypeError):  # SciPy cannot list a file that holds MATLAB objects.
            listed = whosmat(stream, squeeze_me=True)
        large = {one[0]: one for one in listed if one[2] in _NUMBERS and math.prod(one[1]) > _FEW_VALUES}
        small = [name for name, *_ in listed if name not in large] if large else None
        fields = dict(_flatten(loadmat(stream, simplify_cells=True, variable_names=small), ""))
    arrays = {name: np.asarray(value) for name, value in fields.items() if isinstance(value, np.ndarray | int | float)}
    entries = {name: Entry.of(array) for name, array in arrays.items() if array.dtype.kind in "fiub"}
    entries |= {name: _unread(path.absolute(), *one) for name, one in large.items()}
    return entries, {name: value for name, value in fields.items() if isinstance(value, str)}


def _unread(path: Path, name: str, shape: tuple[int, ...], kind: str) -> Entry:
    def values() -> Any:
        with reading(path):
            array = loadmat(path, squeeze_me=True, variable_names=[name])[name]
        check_numbers(f"{name} in {path}", array.shape, array.dtype, (array.ndim,))
        return array

    resident = np.dtype(kind).itemsize * math.prod(shape)
    return Entry(shape, values, lambda: replace(Frames.loaded(shape, values, resident), dtype=np.dtype(kind)))


def _flatten(struct: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}/")
        elif not name.startswith("__"):
            yield prefix + name, value


def _hdf5_contents(path: Path) -> tuple[Entries, Mapping[str, str]]:
    """HDF5 holds MATLAB's arrays transposed, and its texts as 16-bit numbers."""
    from ctridge.readers import hdf5

    stored = {name: entry for name, entry in hdf5.hdf5_entries(path).items() if not name.startswith("#")}
    with hdf5.opened(path) as file:
        letters = {name for name in stored if hdf5.text(file[name].attrs.get("MATLAB_class", "")) == "char"}
        texts = {name: "".join(map(chr, file[name][()].ravel())) for name in letters}
    return {name: _transposed(entry) for name, entry in stored.items() if name not in letters}, texts


def _transposed(entry: Entry) -> Entry:
    return replace(
        entry,
        shape=entry.shape[::-1],
        values=lambda: entry.values().T,
        frames=lambda: entry.frames().transposed(2, 1, 0),
    )
