"""The table of scan formats. A module is imported only for its own files."""

import glob
from collections.abc import Collection, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from ctridge.errors import CtridgeError
from ctridge.inputs import note
from ctridge.readers.container import Entries
from ctridge.readers.folder import read_folder
from ctridge.scan import Scan


class _Format(NamedTuple):
    suffixes: str
    reader: str
    """Takes the path, and if the format has `entries`, the name of an array or None."""
    entries: str | None = None
    """Lists the file's named arrays."""


_FORMATS = (
    _Format(".npy", "npy:read_npy"),
    _Format(".tif .tiff .png .jpg .jpeg", "images:read_image_scan"),
    _Format(".mrc .mrcs .st .ali", "mrc:read_mrc"),
    _Format(".npz", "npz:read_npz", "npz:npz_entries"),
    _Format(".mat", "matlab:read_matlab", "matlab:matlab_entries"),
    _Format(".h5 .hdf5 .hdf .nx .nxs .nex", "hdf5_scan:read_hdf5_scan", "hdf5:hdf5_entries"),
    _Format(".txrm", "scanners.zeiss:read_zeiss"),
)


def read_scan(
    path: Path, dataset: str | None, given: Mapping[str, Collection[Path]] | None = None, described: bool = False
) -> Scan:
    """What a file, a folder or a glob states. `given` holds the files that the user names for each role.

    `described` says that the user states the source's distances.
    """
    if not path.exists() and not glob.has_magic(str(path)):
        raise CtridgeError(f"{path} does not exist.")
    kind = _format(path)
    if dataset is not None and not (kind and kind.entries):
        raise CtridgeError(f"--dataset chooses an array of an HDF5, MAT or NPZ file, and {path} is none of those.")
    if kind:
        note(path)
        scan: Scan = _function(kind.reader)(path, dataset) if kind.entries else _function(kind.reader)(path)
        return scan
    of_scanner: Scan | None = _function("scanners.finding:read_scanner")(path, given or {}, described)
    if of_scanner:
        return of_scanner
    if path.is_dir() or not path.exists():
        return read_folder(path, given or {})
    known = " ".join(kind.suffixes for kind in _FORMATS)
    raise CtridgeError(
        f"{path} is not a kind of scan that ctridge reads.\n"
        f"Give a folder of images, a scanner's .xtekct, .log, .pca or settings .txt, or one of {known}."
    )


def entries_of(path: Path) -> Entries:
    """The named arrays of a file; none if its format has no such thing."""
    kind = _format(path)
    entries: Entries = _function(kind.entries)(path) if kind and kind.entries else {}
    return entries


def has_entries(path: Path) -> bool:
    return bool((kind := _format(path)) and kind.entries)


def file_and_array(source: Path) -> tuple[Path, str | None]:
    """Splits `flats.h5:entry/data`. Any other path names no array."""
    file, _, name = str(source).rpartition(":")
    return (Path(file), name) if not source.exists() and has_entries(Path(file)) else (source, None)


def _format(path: Path) -> _Format | None:
    return next((kind for kind in _FORMATS if path.suffix.lower() in kind.suffixes.split() and path.is_file()), None)


def _function(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")
