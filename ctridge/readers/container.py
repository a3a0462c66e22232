"""Finding a scan among the named arrays of an HDF5, MAT or NPZ file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Doubles
from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.limits import MAX_VIEWS
from ctridge.readers.reading import check_numbers, role_of, words_in
from ctridge.scan import Scan

_ANGLE_WORDS = {"angle", "angles", "theta", "thetas", "alpha", "alphas", "tilt", "tilts", "rotation", "omega"}
_UNIT_WORDS = {"deg": {"deg", "degree", "degrees"}, "rad": {"rad", "radian", "radians"}}
_MOST_LISTED = 20


@dataclass(frozen=True)
class Entry:
    """A real array that has not been read yet."""

    shape: tuple[int, ...]
    values: Callable[[], NDArray[Any]]
    frames: Callable[[], Frames]
    unit: str = ""
    files: Callable[[], list[Path]] = list
    address: object = None
    """The same for all names of one stack, in a format with links."""

    @staticmethod
    def of(array: NDArray[Any]) -> Entry:
        return Entry(array.shape, lambda: array, lambda: Frames.of(array))

    @property
    def is_list(self) -> bool:
        return 0 < int(np.prod(self.shape)) == max(self.shape, default=0) <= 2 * MAX_VIEWS

    @property
    def is_images(self) -> bool:
        return len(self.shape) in (2, 3) and sum(length > 1 for length in self.shape) >= 2 and 0 not in self.shape


Entries = Mapping[str, Entry]


def find_entry(path: Path, entries: Entries, name: str) -> str:
    """The stored name for the user's `name`, in which a dot may stand for a slash."""
    for spelling in (name.strip("/"), name.strip("/").replace(".", "/")):
        if spelling in entries:
            return spelling
    raise CtridgeError(f"{path} has no array {name}. It has:{listing(entries)}")


def listing(entries: Entries) -> str:
    largest = sorted(entries, key=lambda name: -np.prod(entries[name].shape, dtype=float))[:_MOST_LISTED]
    return "".join(f"\n  {name}  {entries[name].shape}" for name in largest) or " none."


def angles_in(path: Path, entries: Entries, name: str) -> tuple[Doubles, str | None]:
    """A list of angles, and the unit that its attributes or its name state."""
    entry = entries[name]
    if not entry.is_list:
        raise CtridgeError(f"{name} in {path} has shape {entry.shape}, which is not a list of angles.")
    words = words_in(entry.unit or name.rpartition("/")[2])
    return np.ravel(entry.values()).astype(np.float64), next(
        (unit for unit in _UNIT_WORDS if words & _UNIT_WORDS[unit]), None
    )


def find_angles(path: Path, entries: Entries, lengths: tuple[int, ...]) -> dict[str, Any]:
    """The `Scan` fields for the list that is named like angles, if there is just one, or all such agree."""
    names = [name for name, entry in entries.items() if entry.is_list and max(entry.shape) > 1 and _names_angles(name)]
    names = [name for name in names if max(entries[name].shape) in lengths] or names
    found = [angles_in(path, entries, name) for name in names]
    turning = [(name, *pair) for name, pair in zip(names, found, strict=True) if np.ptp(pair[0]) != 0]
    if not turning:
        return {}
    name, angles, unit = turning[0]
    if any(
        other.shape != angles.shape or not np.allclose(other, angles, atol=1e-3, equal_nan=True)
        for _, other, _ in turning
    ):
        return {"angle_source": f"telling which of {', '.join(names[:_MOST_LISTED])} holds them"}
    return {"angles": angles, "angle_unit": unit, "angle_source": f"{name} in {path}"}


def images_among(entries: Entries) -> dict[str, Entry]:
    """The arrays that could be images, each under the first of its names."""
    first = {entry.address or name: name for name, entry in reversed(list(entries.items())) if entry.is_images}
    return {name: entry for name, entry in entries.items() if name in first.values()}


def role_in(name: str) -> str | None:
    return role_of(words_in(_place(name)[1]))


def scan_among(path: Path, entries: Entries, dataset: str | None) -> Scan:
    """The array `dataset`, or the only one that could be a scan, with the flats, darks and angles named beside it."""
    roles = {name: role_in(name) for name in entries}
    if dataset is None:
        images = images_among(entries)
        candidates = {name: entry for name, entry in images.items() if roles[name] is None} or images
        if len(candidates) != 1:
            problem = (
                "several arrays that could be the scan" if candidates else "no 2-D or 3-D array of numbers. It has"
            )
            advice = "\nChoose one with --dataset NAME." if candidates else ""
            raise CtridgeError(f"{path} has {problem}:{listing(candidates or entries)}{advice}")
        [dataset] = candidates
    name = find_entry(path, entries, dataset)
    check_numbers(f"{name} in {path}", entries[name].shape, float, (2, 3))
    groups = name.rpartition("/")[0], _place(name)[0]
    beside = {other: entry for other, entry in entries.items() if other != name and _place(other)[0] in groups}
    fields: dict[str, Any] = {}
    for role in ("flat", "dark"):
        parts = [
            entry for other, entry in beside.items() if roles[other] == role and (entry.is_images or entry.is_list)
        ]
        parts = [part for part in parts if max(part.shape) > 1]
        if parts:
            fields[f"{role}s"] = Frames.joined([pages_of(part) for part in parts])
    angles = find_angles(path, beside, entries[name].shape) or find_angles(path, entries, entries[name].shape)
    return Scan(str(path), entries[name].frames(), files=(path, *entries[name].files()), **fields, **angles)


def pages_of(entry: Entry) -> Frames:
    """An array with fewer than three axes is one frame."""
    return entry.frames() if len(entry.shape) >= 3 else Frames.of(np.array(entry.values(), ndmin=3))


def _place(name: str) -> tuple[str, str]:
    """An array's group and its own name. One called data or value goes by the name of its group."""
    group, _, own = re.sub("/(data|value)$", "", name).rpartition("/")
    return group, own


def _names_angles(name: str) -> bool:
    words = words_in(_place(name)[1])
    return bool(words & _ANGLE_WORDS) and role_of(words) is None
