"""What the HDF5 formats share."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.geometry import Doubles
from ctridge.io.reading import check_numbers, reading
from ctridge.limits import MAX_VIEWS
from ctridge.scan import Frames

_MM_PER = {
    "m": 1e3,
    "cm": 10.0,
    "mm": 1.0,
    "um": 1e-3,
    "µm": 1e-3,
    "μm": 1e-3,
    "micron": 1e-3,
    "microns": 1e-3,
    "nm": 1e-6,
}
_log = logging.getLogger(__name__)


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    import hdf5plugin  # noqa: F401  Importing it registers the detectors' compression filters.

    with reading(path), h5py.File(path, "r") as file:
        yield file


def text(value: Any) -> str:
    """An attribute or small dataset as text, whichever of HDF5's string types holds it."""
    parts = np.ravel(value).tolist()
    return ":".join(part.decode(errors="replace") if isinstance(part, bytes) else str(part) for part in parts).strip()


def unit_of(dataset: h5py.Dataset) -> str:
    return text(dataset.attrs.get("units", dataset.attrs.get("unit", ""))).lower()


def find(path: Path, file: h5py.File, name: str) -> h5py.Dataset:
    """The dataset `name`, with every file that it depends on present."""
    dataset = file.get(name)
    if not isinstance(dataset, h5py.Dataset):
        link = file.get(name, getlink=True) if name.strip("/") else None
        if isinstance(link, h5py.ExternalLink):
            raise CtridgeError(f"{name} in {path} is a link into {link.filename}, which cannot be read.")
        raise CtridgeError(f"{path} has no array {name}.")
    for source in source_files(dataset):
        if not source.exists():  # HDF5 would read zeros, and say nothing.
            raise CtridgeError(f"{name} in {path} takes its values from {source}, which does not exist.")
    return dataset


def source_files(dataset: h5py.Dataset) -> list[Path]:
    """The file that holds `dataset` and, if it is virtual, those that hold its values."""
    home = Path(dataset.file.filename)
    names = {source.file_name for source in dataset.virtual_sources()} - {"."} if dataset.is_virtual else set()
    # HDF5 looks for a moved source beside the file that names it.
    places = [(home.parent / name, home.parent / Path(name).name) for name in sorted(names)]
    return [home, *(next((place for place in pair if place.exists()), pair[0]) for pair in places)]


def lazy_frames(path: Path, file: h5py.File, name: str) -> Frames:
    """A 3-D dataset that is read only where asked, or a 2-D one as a sinogram."""
    dataset = find(path, file, name)
    check_numbers(f"{name} in {path}", dataset.shape or (), dataset.dtype, (2, 3))
    flat = dataset.ndim == 2

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        run = indices[-1] - indices[0] + 1 == len(indices)
        where: list[Any] = [slice(None)] * 3
        where[axis] = slice(indices[0], indices[-1] + 1) if run else list(indices)
        with opened(path) as again:
            return np.asarray(again[name][where[0], where[2]][:, None] if flat else again[name][tuple(where)])

    return Frames((dataset.shape[0], 1, dataset.shape[1]) if flat else dataset.shape, take)


def read_angles(path: Path, file: h5py.File, name: str) -> tuple[Doubles, str | None]:
    """A list of angles, and the unit that it states."""
    dataset = find(path, file, name)
    check_numbers(f"{name} in {path}", dataset.shape or (), dataset.dtype, (1, 2))
    if dataset.size != max(dataset.shape) or dataset.size > 2 * MAX_VIEWS:
        raise CtridgeError(f"{name} in {path} has shape {dataset.shape}, which is not a list of angles.")
    unit = unit_of(dataset)[:3]
    return np.ravel(dataset[()]).astype(np.float64), unit if unit in ("deg", "rad") else None


def length_in_mm(file: h5py.File, name: str) -> float | None:
    """A positive length, if it is there and states its unit."""
    dataset = file.get(name)
    if not isinstance(dataset, h5py.Dataset) or not dataset.size or dataset.dtype.kind not in "fiu":
        return None
    length = float(np.ravel(dataset[()])[0])
    if not 0 < length < np.inf:
        return None
    if unit_of(dataset) not in _MM_PER:
        _log.info("%s states no known unit, so results are per pixel unless --pixel-size is given.", name)
        return None
    return length * _MM_PER[unit_of(dataset)]


def read_result(path: Path) -> NDArray[Any]:
    """The slice in an HDF5 file that `reconstruct` wrote."""
    with opened(path) as file:
        dataset = find(path, file, "image")
        check_numbers(path, dataset.shape or (), dataset.dtype, (2,))
        return np.asarray(dataset[()])
