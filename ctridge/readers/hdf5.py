"""What the HDF5 formats share."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.inputs import note
from ctridge.readers.container import Entries, Entry
from ctridge.readers.reading import MM_PER_UNIT, check_numbers, reading

_DEEPEST = 8  # Groups within groups. Links can make a loop.
_log = logging.getLogger(__name__)


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    import hdf5plugin  # noqa: F401  Importing it registers the detectors' compression filters.

    note(path, links=linked_files)
    with reading(path):
        # With no cache and no read-ahead, a few rows of each projection are read alone.
        access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
        access.set_cache(0, 0, 0, 1.0)
        access.set_sieve_buf_size(0)
        try:
            handle = h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_RDONLY, access)
        except BlockingIOError as error:
            raise CtridgeError(f"{path} is being written by another program.") from error
        except OSError:  # Lustre and some NFS mounts refuse locks. Elsewhere they must match the caller's own.
            access.set_file_locking(False, True)
            handle = h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_RDONLY, access)
        with h5py.File(handle) as file:
            yield file


def text(value: Any) -> str:
    """An attribute or small dataset as text, whichever of HDF5's string types holds it."""
    parts = np.ravel(value).tolist()
    return ":".join(part.decode(errors="replace") if isinstance(part, bytes) else str(part) for part in parts).strip()


def hdf5_entries(path: Path) -> Entries:
    """Every real array that can be reached, through links too. Broken links are left out."""

    def walk(group: h5py.Group, prefix: str, above: tuple[h5py.Group, ...]) -> Iterator[tuple[str, Entry]]:
        for key in group:
            item = group.get(key)
            if isinstance(item, h5py.Group) and len(above) < _DEEPEST and item not in above:
                yield from walk(item, f"{prefix}{key}/", (*above, item))
            elif isinstance(item, h5py.Dataset) and item.shape is not None and item.dtype.kind in "fiub":
                yield prefix + key, _entry(path, prefix + key, item)

    with opened(path) as file:
        return dict(walk(file, "", (file["/"],)))


def _entry(path: Path, name: str, dataset: h5py.Dataset) -> Entry:
    def later(read: Callable[[Path, h5py.File, str], Any]) -> Any:
        with opened(path) as file:
            return read(path, file, name)

    unit = text(dataset.attrs.get("units", dataset.attrs.get("unit", ""))).lower()
    files = partial(later, lambda _, file, name: source_files(file[name]))
    address = (dataset.file.filename, h5py.h5o.get_info(dataset.id).addr) if dataset.ndim > 1 else None
    return Entry(dataset.shape, partial(later, read_values), partial(later, lazy_frames), unit, files, address)


def report_broken_link(path: Path, name: str) -> None:
    """Fail if `name` is a link that leads nowhere."""
    with opened(path) as file:
        link = file.get(name, getlink=True) if name.strip("/") else None
        if link is not None and file.get(name) is None:
            if isinstance(link, h5py.SoftLink):
                link = file.get(link.path, link, getlink=True)
            target = link.filename if isinstance(link, h5py.ExternalLink) else link.path
            raise CtridgeError(f"{name} in {path} is a link to {target}, which cannot be read.")


def find(path: Path, file: h5py.File, name: str) -> h5py.Dataset:
    dataset = file.get(name)
    if not isinstance(dataset, h5py.Dataset):
        report_broken_link(path, name)
        raise CtridgeError(f"{path} has no array {name}.")
    return dataset


def holders(path: Path, file: h5py.File, name: str) -> set[Path]:
    """Note every file that the values of dataset `name` come from, and fail if one cannot give them."""
    dataset = find(path, file, name)
    home = Path(dataset.file.filename).absolute()
    files = {home, *(_located(home, raw[0]) for raw in dataset.external or ())}
    files |= _on_the_way(Path(file.filename), file, name)
    sources = dataset.virtual_sources() if dataset.is_virtual else ()
    for place, inner in {(one.file_name, one.dset_name) for one in sources}:
        source = home if place == "." else _located(home, place)
        if not source.exists():  # HDF5 would read zeros, and say nothing.
            raise CtridgeError(f"{name} in {path} takes its values from {source}, which does not exist.")
        with opened(source) as other:
            files |= holders(source, other, inner)
    note(*files)
    return files


def _on_the_way(home: Path, file: h5py.File, name: str) -> set[Path]:
    """The files whose links lead from `home` to `name`."""
    parts = PurePosixPath("/", name).parts
    for depth in range(2, len(parts) + 1):
        link, rest = file.get(str(PurePosixPath(*parts[:depth])), getlink=True), parts[depth:]
        if isinstance(link, h5py.SoftLink):
            return _on_the_way(home, file, str(PurePosixPath(*parts[: depth - 1], link.path, *rest)))
        if isinstance(link, h5py.ExternalLink) and (target := _located(home, link.filename)).exists():
            with opened(target) as other:
                return {target.absolute()} | _on_the_way(target, other, str(PurePosixPath(link.path, *rest)))
    return set()


def read_values(path: Path, file: h5py.File, name: str) -> NDArray[Any]:
    holders(path, file, name)
    return np.asarray(file[name][()])


def source_files(dataset: h5py.Dataset) -> list[Path]:
    """The file that holds `dataset` and, if it is virtual, those that hold its values."""
    home = Path(dataset.file.filename)
    names = {source.file_name for source in dataset.virtual_sources()} - {"."} if dataset.is_virtual else set()
    return [home, *(_located(home, name) for name in sorted(names))]


def linked_files(path: Path) -> set[Path]:
    """Every file that `path` leads to in any number of steps: by links, virtual datasets and external storage."""
    found, waiting = {path.resolve()}, [path]
    while waiting:
        home, links = waiting.pop(), dict[str, object]()
        with suppress(CtridgeError), opened(home) as file:
            file.visititems_links(links.__setitem__)
            targets = [_located(home, link.filename) for link in links.values() if isinstance(link, h5py.ExternalLink)]
            for name, link in links.items():
                if isinstance(link, h5py.HardLink) and isinstance(dataset := file[name], h5py.Dataset):
                    targets += [*source_files(dataset), *(_located(home, raw[0]) for raw in dataset.external or ())]
            waiting += [target for target in set(targets) if target.resolve() not in found]
            found |= {target.resolve() for target in targets}
    return found


def _located(home: Path, name: str) -> Path:
    """The file that `home` calls `name`. HDF5 looks beside it or its real path, and in the working folder."""
    folders = home.parent, home.resolve().parent
    places = [*(folder / name for folder in folders), Path(name), *(folder / Path(name).name for folder in folders)]
    return next((place for place in places if place.exists()), places[0])


def lazy_frames(path: Path, file: h5py.File, name: str) -> Frames:
    """A 3-D dataset that is read only where asked, or a 2-D one as a sinogram."""
    dataset = find(path, file, name)
    check_numbers(f"{name} in {path}", dataset.shape or (), dataset.dtype, (2, 3))
    flat, whole, files = dataset.ndim == 2, path.absolute(), holders(path, file, name)

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        run = indices[-1] - indices[0] + 1 == len(indices)
        where: list[Any] = [slice(None)] * 3
        where[axis] = slice(indices[0], indices[-1] + 1) if run else list(indices)
        note(*files)
        with opened(whole) as again:
            return np.asarray(again[name][where[0], where[2]][:, None] if flat else again[name][tuple(where)])

    # The sources of a virtual dataset are most likely compressed by frame.
    packed = dataset.chunks if dataset.id.get_create_plist().get_nfilters() else None
    chunks = (1, *dataset.shape[1:]) if dataset.is_virtual else packed or (*[1] * (dataset.ndim - 1), dataset.shape[-1])
    shape, chunk_shape = ((one[0], 1, one[1]) if flat else one for one in (dataset.shape, chunks))
    return Frames(shape, take, chunk_shape=chunk_shape, dtype=dataset.dtype)


def number(entries: Entries, name: str) -> float:
    """A setting, which may be stored once for each frame. It is 0 if it is absent or not finite."""
    entry = entries.get(name)
    value = float(np.ravel(entry.values())[0]) if entry and (entry.is_list or entry.shape == ()) else 0
    return value if np.isfinite(value) else 0


def length_in_mm(entries: Entries, name: str, usual_unit: str = "") -> float | None:
    """A length that is there, is not zero and has a known unit, without its sign."""
    if not (length := abs(number(entries, name))):
        return None
    if (unit := entries[name].unit or usual_unit) not in MM_PER_UNIT:
        _log.info("%s states no known unit, so it is not used.", name)
        return None
    return length * MM_PER_UNIT[unit]


def first_stated(entries: Entries, names: Sequence[str], units: dict[str, float]) -> float | None:
    """The same, silently, of a setting that few runs need. No unit is assumed: one name may hold eV or keV."""
    known = (name for name in names if name in entries and entries[name].unit in units)
    return next(filter(None, (abs(number(entries, name)) * units[entries[name].unit] for name in known)), None)
