"""A finished volume, which may be a folder or a glob with a file for each slice."""

import glob
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ctridge.errors import CtridgeError
from ctridge.inputs import note
from ctridge.readers.finished import Finished, is_zarr, open_finished
from ctridge.readers.folder import (
    STRAY,
    all_pages,
    described,
    folders_inside,
    in_order,
    list_files,
    name_of_series,
    one_page_each,
    with_suffix,
)
from ctridge.readers.images import JPEG_SUFFIXES
from ctridge.readers.levels import Levels

_KINDS = (
    (".tif", ".tiff"),
    (".npy",),
    (".png",),
    JPEG_SUFFIXES,
)  # Beside a longer series of one, the later are previews.
_log = logging.getLogger(__name__)


def open_slices(source: Path) -> Finished:
    if source.is_file() or is_zarr(source) or not (source.is_dir() or glob.has_magic(str(source))):
        return open_finished(source)
    from ctridge.readers.dicom import is_dicom_file, open_dicom

    listed = [path for path in list_files(source) if path.is_file()]
    kinds = [with_suffix(listed, suffixes) for suffixes in _KINDS]
    images = next((paths for paths in kinds if len(paths) > STRAY), max(kinds, key=len))
    others = set(listed).difference(*kinds)
    dicom = [path for path in listed if path in others and is_dicom_file(path)]
    if dicom and len(dicom) >= len(images):
        return open_dicom(source, dicom)
    if not images:
        raise CtridgeError(f"{source} has no DICOM, TIFF, NPY, PNG or JPEG slices.{folders_inside(source)}")
    note(*images)
    if len(images) == 1:
        return open_finished(images[0])
    paths, missing = in_order(_series(source, images), [], "slice")
    first = open_finished(paths[0])
    pages, levels = one_page_each(paths, "slice"), first.levels
    if "ctridge" in first.settings:  # They may be joined from pieces, each with its own levels.
        each = {path: open_finished(path) for path in paths}
        levels = levels if all(one.levels == levels for one in each.values()) else Levels()
        joined = all_pages(paths, lambda path: each[path].pages)
        pages = joined if joined.shape == pages.shape else pages  # The latter says which file has several pages.
    return replace(first, pages=pages, is_stack=True, flaw=missing, levels=levels)


def _series(source: Path, images: Sequence[Path]) -> list[Path]:
    named = defaultdict[str, list[Path]](list)
    for path in images:
        named[name_of_series(path)].append(path)
    longest, *rest = sorted(named.values(), key=len, reverse=True)
    if rest and not len(rest[0]) <= STRAY < len(longest):
        listed = "".join(f"\n  {described(paths)}" for paths in [longest, *rest][:8])
        raise CtridgeError(
            f"{source} has no single numbered series of slices:{listed}\n"
            "Choose one with a quoted glob, or name the files to filter each on its own."
        )
    if rest:
        _log.warning("Warning: Left out %s, named unlike the slices.", ", ".join(map(described, rest[:8])))
    return longest
