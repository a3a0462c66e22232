"""The table of output formats. The command line reads it, so it needs no NumPy."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctridge.outputs.volume_file import VolumeFile

# Its name for --format, which is also its suffix; its `VolumeFile`; and any other suffixes.
_TABLE = (
    ("tif", "tiff:TiffFile", "tiff"),
    ("npy", "npy:NpyFile"),
    ("h5", "hdf5:Hdf5File", "hdf5"),
    ("png", "png:PngFile"),
    ("tiffs", "tiffs:TiffFolder"),
    ("zarr", "ome_zarr:ZarrFolder"),
    ("dcm", "dicom:DicomSeries"),
)
FORMATS = {name: sink for name, sink, *_ in _TABLE}
SUFFIXES = {suffix: name for name, _, *others in _TABLE for suffix in (name, *others)}
FOLDER_SUFFIXES = (".tiffs", ".zarr", ".dcm")
"""A folder with such a name is one result, and not a place for results."""
DERIVED = "dcm"
"""The format that can be made only from an input of its own kind."""
FROM_SCANS = [suffix for suffix in SUFFIXES if suffix != DERIVED]


def format_of(path: Path) -> type[VolumeFile]:
    return resolve_name(f"{__package__}.{FORMATS[SUFFIXES[path.suffix.lower()[1:]]]}")  # type: ignore[no-any-return]
