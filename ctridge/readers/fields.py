"""Flats and darks that are kept apart from their scan. A role is "flat" or "dark"."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.inputs import note
from ctridge.readers.container import Entries, find_entry, images_among, listing, pages_of, role_in
from ctridge.readers.folder import all_pages, list_files, no_images, with_suffix
from ctridge.readers.formats import entries_of, file_and_array, has_entries
from ctridge.readers.images import JPEG_SUFFIXES, LOSSLESS_SUFFIXES, image_frames


def read_field(source: Path, role: str) -> tuple[Frames, list[Path]]:
    """The frames of a file, of `file:array`, or of a folder or a glob; and their files."""
    source, array = file_and_array(source)
    if array is not None:
        return named_field(source, array), [source]
    paths = [source] if source.is_file() else field_files(list_files(source))
    if not paths:
        raise no_images(source)
    return field_in(paths, role), paths


def field_files(paths: list[Path]) -> list[Path]:
    """Those of the first kind that there is. The others are most likely previews and settings."""
    arrays = [path for path in paths if path.suffix.lower() == ".npy" or has_entries(path)]
    return with_suffix(paths, LOSSLESS_SUFFIXES) or arrays or with_suffix(paths, JPEG_SUFFIXES)


def field_in(paths: list[Path], role: str) -> Frames:
    note(*paths)
    return all_pages(paths, partial(_pages, role=role))


def named_field(path: Path, array: str) -> Frames:
    entries = entries_of(path)
    entry = entries[name := find_entry(path, entries, array)]
    if 0 in entry.shape:
        raise CtridgeError(f"{name} in {path} is empty.")
    return pages_of(entry)


def marks(path: Path, role: str) -> bool:
    """Does this file say that it holds frames of the role?"""
    with suppress(CtridgeError):
        entries = entries_of(path)
        return bool(_keyed(path, entries, role, strict=True)) or role in map(role_in, images_among(entries))
    return False


def _pages(path: Path, role: str) -> Frames:
    """What the file marks with the role, or else its only images that it marks with none."""
    if not has_entries(path):
        return image_frames(path)
    entries = entries_of(path)
    if keyed := _keyed(path, entries, role):
        return keyed
    images = images_among(entries) or {name: entry for name, entry in entries.items() if entry.is_list}
    for wanted in (role, None):
        parts = [pages_of(entry) for name, entry in images.items() if role_in(name) == wanted]
        # Data Exchange files hold a frame of zeros in place of what was not measured.
        parts = [part for part in parts if not wanted or part.take(0, [0]).any()] or (parts if len(images) == 1 else [])
        if len(parts) == 1 or (wanted and len({part.shape[1:] for part in parts}) == 1):
            return Frames.joined(parts)
        if parts:
            break
    raise CtridgeError(
        f"{path} does not show which array holds the {role}s:{listing(images or entries)}\n"
        f"Name it, as in --{role}s {path}:NAME."
    )


def _keyed(path: Path, entries: Entries, role: str, strict: bool = False) -> Frames | None:
    if not any(name.endswith("image_key") for name in entries):
        return None
    from ctridge.readers import nexus

    if not (keyed := nexus.keyed_data(path, entries, None)):
        return None
    kinds = nexus.frame_kinds(entries, keyed[1])
    # A file with nothing but flats, or darks, often has them all as projections.
    chosen = np.flatnonzero(kinds == {"flat": nexus.FLAT, "dark": nexus.DARK}[role] * (strict or kinds.any()))
    if not chosen.size:
        raise CtridgeError(f"{keyed[1]} in {path} marks none of its {kinds.size} frames as a {role}.")
    return entries[keyed[0]].frames().pages(chosen)
