"""From what a settings file states, and the numbered images beside it, to a `Scan`."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from ctridge.arrays import Doubles, binned_place
from ctridge.errors import CtridgeError
from ctridge.geometry import ConeSource
from ctridge.inputs import note
from ctridge.limits import MAX_VIEWS
from ctridge.readers.folder import all_pages, in_order, list_files, one_page_each, with_suffix
from ctridge.readers.reading import say_if_oblong
from ctridge.readers.scanners.settings import WITHOUT_SETTINGS
from ctridge.readers.scanners.stated import Stated
from ctridge.scan import Scan

_log = logging.getLogger(__name__)


def projections(stated: Stated) -> dict[int, Path]:
    """By their numbers, in order. Previews and finished slices have other names."""
    listed = list_files(stated.folder) if stated.folder.is_dir() else []
    series = (_numbered(listed, prefix, stated.digits) for prefix in stated.prefixes)
    return next((one for one in series if len(one) > 1), {})


def no_projections(stated: Stated) -> str:
    return f"{stated.path} has no projections beside it: TIFF files named {stated.prefixes[0]!r} and a number."


def read_series(name: Path, stated: Stated, given: Mapping[str, Collection[Path]]) -> Scan:
    """`given` holds the files that the user named, for each of "flat" and "dark" that was named."""
    stated.check()
    excluded = {path.absolute() for paths in given.values() for path in paths}
    views = {number: path for number, path in projections(stated).items() if path.absolute() not in excluded}
    if len(views) < 2:
        raise CtridgeError(
            f"{no_projections(stated)}\n{stated.summary}\nKeep it with its projections, or {WITHOUT_SETTINGS}."
        )
    listed, paths = list_files(stated.folder), list(views.values())
    named = zip(("flat", "dark"), stated.fields or (), strict=False)
    fields = {role: found for role, prefix in named if (found := list(_numbered(listed, prefix, 9).values()))}
    note(*(files := sorted(paths + [path for found in fields.values() for path in found])))
    fields = {role: found for role, found in fields.items() if role not in given}
    frames = one_page_each(paths)
    pitch, center_row = _on_the_images(stated, *frames.shape[1:])
    say_if_oblong(stated.path, stated.pitch, stated.row_pitch)
    angles = _angles(stated, list(views))
    return Scan(
        str(name),
        frames,
        axes_known=True,
        angles=angles,
        angle_unit=None if angles is None else "deg",
        angle_source="" if angles is None else str(stated.path),
        either_way=True,
        may_repeat=True,
        missing=in_order(paths, [])[1],
        flats=all_pages(fields["flat"]) if "flat" in fields else None,
        darks=all_pages(fields["dark"]) if "dark" in fields else None,
        corrected=stated.corrected,
        white=stated.white if stated.white > 0 else None,
        signal=None if frames.dtype is not None and frames.dtype.kind == "f" else "intensity",  # Not its own files.
        center_row=center_row,
        center_row_either_way=not stated.counts_rows_down,
        pixel_size=pitch,
        source=ConeSource(*stated.distances).scaled(pitch),
        files=tuple(files),
        series={"view": paths, **fields},
    )


def _numbered(listed: list[Path], prefix: str, digits: int) -> dict[int, Path]:
    # The settings may be in a Windows code page, whose letters beyond ASCII cannot be told.
    letters = re.sub("\ufffd+", r"[^ -~]+", re.escape(prefix))
    pattern = re.compile(rf"{letters}([0-9]{{1,{digits}}})", re.IGNORECASE)
    for suffixes in ((".tif", ".tiff"), (".png",)):
        found = {path: match[1] for path in with_suffix(listed, suffixes) if (match := pattern.fullmatch(path.stem))}
        if found:
            break
    # Among name_0001 and its like, name_2 is an earlier result.
    padded = Counter(len(number) for number in found.values() if number.startswith("0"))
    width, numbered = max(padded, key=padded.__getitem__, default=0), dict[int, Path]()
    for path, number in found.items():
        if len(number) >= width and numbered.setdefault(int(number), path) != path:
            raise CtridgeError(f"{numbered[int(number)]} and {path} have the same number.\nMove one of them away.")
    return dict(sorted(numbered.items()))


def _angles(stated: Stated, numbers: list[int]) -> Doubles | None:
    """Each file's number gives its angle, so a missing file moves no other."""
    first, count = stated.numbers.start, len(stated.numbers)
    if numbers[0] < first or numbers[-1] > first + count - (first == 0):  # They are counted from elsewhere.
        first = numbers[0]
    places = np.array(numbers) - first
    length = int(places[-1]) + 1
    if length < count < length + np.diff(places).min():  # Every so many files were kept.
        length = count
    angles = stated.angles(length) if length <= 10 * MAX_VIEWS else None
    if count and angles is None:
        _log.info("%s states %d views, but there are %d, so its angles are not used.", stated.path, count, len(numbers))
    elif count and not count <= len(numbers) <= count + 1:
        _log.warning("Warning: %s states %d views, but there are %d.", stated.path, count, len(numbers))
    return None if angles is None else angles[places]


def _on_the_images(stated: Stated, rows: int, columns: int) -> tuple[float, float | None]:
    """The pitch and the center row of images that may have been binned or cropped since they were saved."""
    pitch, row, (height, width) = stated.pitch, stated.center_row, stated.shape
    if height and width and (height, width) != (rows, columns):
        factor = round(width / columns)
        sizes = f"{stated.path} states images of {height} × {width} pixels, but they have {rows} × {columns}"
        if factor < 2 or max(abs(height / factor - rows), abs(width / factor - columns)) >= 1:
            advice = " Give the row that is level with the source with --center-row." * (rows != height)
            _log.warning("Warning: %s: taken as cropped. If they are binned, use --pixel-size.%s", sizes, advice)
            row = row if rows == height else None
        # A pitch that is so many times the stated voxel's shadow has been edited for the binning already.
        elif not np.isclose(pitch, factor * stated.voxel * stated.magnification, 0.01, 0):
            _log.info("%s: taken as binned by %d.", sizes, factor)
            pitch, row = factor * pitch, None if row is None else binned_place(row, factor)
    return pitch, None if row is None else round(row, 2)
