"""Images, tables and matrices to files."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ctridge import __version__
from ctridge.geometry import Array
from ctridge.result import Result


def write_values(path: Path, result: Result) -> None:
    """Save the float32 image as NPY, TIFF or HDF5, by the suffix. The last two carry its settings."""
    settings = result.settings()
    suffix = path.suffix.lower()
    if suffix == ".npy":
        with path.open("w+b") as stream:
            np.save(stream, result.image)
    elif suffix in (".tif", ".tiff"):
        write_tiff(path, result.image, result.pixel_size, settings)
    else:
        import h5py

        # Through a Python file, so that a full disk is an ordinary OSError.
        with path.open("w+b") as stream, h5py.File(stream, "w") as file:
            file["image"] = result.image
            stated = {name: value for name, value in settings.items() if value is not None}
            file["image"].attrs.update(stated, ctridge=__version__)


def write_tiff(path: Path, pages: Array, pixel_size: float | None, settings: Mapping[str, object]) -> None:
    import tifffile

    tifffile.imwrite(
        path,
        pages,
        photometric="minisblack",  # Else three or four slices become one RGB page.
        resolution=(10 / pixel_size,) * 2 if pixel_size else None,
        resolutionunit="CENTIMETER" if pixel_size else None,
        metadata={**settings, "ctridge": __version__},
    )


def write_png(path: Path, pixels: NDArray[np.uint8]) -> None:
    import imageio.v3 as iio

    iio.imwrite(path, pixels, plugin="pillow", extension=".png", compress_level=2)


def write_csv(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """One row per record. None and False are empty cells."""

    def cell(value: object) -> object:
        if isinstance(value, bool):
            return "true" if value else ""
        return f"{value:.8g}" if isinstance(value, float) else value

    with path.open("w", newline="", encoding="utf-8") as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(records[0])
        table.writerows([cell(value) for value in record.values()] for record in records)


def write_matrix(path: Path, matrix: sparse.csc_array) -> None:
    with path.open("wb") as stream:
        sparse.save_npz(stream, matrix, compressed=False)  # Compressing takes far longer than building it again.
