"""NumPy archives."""

import zipfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.limits import MAX_VALUES_HELD
from ctridge.readers.container import Entries, Entry, scan_among
from ctridge.readers.reading import reading
from ctridge.scan import Scan


def read_npz(path: Path, dataset: str | None) -> Scan:
    return scan_among(path, npz_entries(path), dataset)


def npz_entries(path: Path) -> Entries:
    """Only the headers are read. Arrays of objects are left out, so nothing is unpickled."""
    entries = {}
    with reading(path), zipfile.ZipFile(path) as archive:
        for member in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(member) as stream:
                first = npy_format.read_magic(stream) == (1, 0)
                shape, _, dtype = (npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0)(
                    stream
                )
            if dtype.kind in "fiub":
                entries[member.removesuffix(".npy")] = _entry(path, member, shape)
    return entries


def _entry(path: Path, member: str, shape: tuple[int, ...]) -> Entry:
    values = cache(partial(_load, path, member, shape))
    return Entry(shape, values, lambda: Frames.of(values()))


def _load(path: Path, member: str, shape: tuple[int, ...]) -> NDArray[Any]:
    if np.prod(shape, dtype=float) > MAX_VALUES_HELD:
        raise CtridgeError(
            f"{member} in {path} has shape {shape}, but an archive is read whole, up to {MAX_VALUES_HELD:,} values.\n"
            "Save it as NPY or HDF5."
        )
    with reading(path), np.load(path, allow_pickle=False) as archive:
        return np.asarray(archive[member])
