"""One image file per view, in a folder or matched by a glob, perhaps with flats and darks among them."""

import glob
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.inputs import note
from ctridge.readers.images import JPEG_SUFFIXES, LOSSLESS_SUFFIXES, image_frames
from ctridge.readers.reading import role_of, words_in_file
from ctridge.scan import Scan

# A sign counts only after another separator: tilt_-20 is negative, and scan-20 is not.
_NUMBER = re.compile(r"(?:(?<=[_ =(/\\])[-+])?[0-9]+(?:\.[0-9]+)?")
_DIGITS = re.compile("[0-9]+")
STRAY = 2  # So few files with another kind of name are not a second series.
_MINOR = 0.1  # Nor is this share of the projections, once it cannot be the flats or the darks.
_log = logging.getLogger(__name__)


def list_files(source: Path) -> list[Path]:
    """What a folder holds, or a glob matches."""
    if not source.is_dir() and not glob.has_magic(str(source)):
        raise CtridgeError(f"{source} does not exist.")
    pattern = str(Path(glob.escape(str(source)), "*") if source.is_dir() else source)
    found = sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207  Path.glob takes no absolute pattern.
    return [path for path in found if not path.name.startswith(".")]


def with_suffix(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes]


def name_of_series(path: Path) -> str:
    """What the names of a numbered series have in common."""
    return _NUMBER.sub("#", str(path.with_suffix("")))


def no_images(source: Path) -> CtridgeError:
    return CtridgeError(f"{source} has no TIFF, PNG or JPEG images.{folders_inside(source)}")


def read_folder(source: Path, given: Mapping[str, Collection[Path]]) -> Scan:
    """`given` holds the files that the user named, for each of "flat" and "dark" that was named."""
    excluded, listed = {path.absolute() for paths in given.values() for path in paths}, list_files(source)
    # Beside a series of TIFF or PNG projections, JPEG files are previews.
    for suffixes in (LOSSLESS_SUFFIXES, LOSSLESS_SUFFIXES + JPEG_SUFFIXES):
        everything, series = with_suffix(listed, suffixes), defaultdict[str, list[Path]](list)
        for path in everything:
            if path.absolute() not in excluded:
                series[name_of_series(path)].append(path)
        roles = _roles(series)
        unnamed = [series[name] for name in series if roles[name] is None]
        if any(len(paths) > STRAY for paths in unnamed):
            break
    if not everything:
        raise no_images(source)
    note(*everything)
    fields = {
        role: [path for name in series if roles[name] == role for path in series[name]] for role in ("flat", "dark")
    }
    projections = _projections(source, unnamed, complete=all(fields[role] or role in given for role in fields))
    ordered, missing = in_order(projections, list(set(everything) - set(projections)))
    return Scan(
        str(source),
        one_page_each(ordered),
        axes_known=any(fields.values()),  # Else the files may be sinograms.
        flats=all_pages(fields["flat"]) if fields["flat"] and "flat" not in given else None,
        darks=all_pages(fields["dark"]) if fields["dark"] and "dark" not in given else None,
        series={"view": ordered, **{role: paths for role, paths in fields.items() if paths and role not in given}},
        missing=missing,
        files=tuple(everything),
    )


def all_pages(paths: Sequence[Path], pages: Callable[[Path], Frames] = image_frames) -> Frames:
    """The pages of some files, one after another."""
    parts = [pages(path) for path in paths]
    for path, part in zip(paths, parts, strict=True):
        _check_shape(path, part.shape[1:], paths[0], parts[0].shape[1:])
    return Frames.joined(parts)


def one_page_each(paths: Sequence[Path], page: str = "view") -> Frames:
    """Only the first file is opened now."""
    first, home = image_frames(paths[0]), Path.cwd()
    shape = (1, *first.shape[1:])

    def read(path: Path, axis: int, indices: Sequence[int]) -> NDArray[Any]:
        frames = image_frames(path if Path.cwd() == home else home / path)
        _check_shape(path, frames.shape[1:], paths[0], shape[1:])
        if frames.shape[0] > 1:
            raise CtridgeError(f"{path} has {frames.shape[0]} pages, but each file of a folder must be one {page}.")
        return frames.take(axis, indices)

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        if axis == 0:
            return np.concatenate([read(paths[index], 0, [0]) for index in indices])
        return np.concatenate([read(path, axis, indices) for path in paths])

    return Frames((len(paths), *shape[1:]), take, chunk_shape=shape, dtype=first.dtype)


def _check_shape(path: Path, shape: tuple[int, ...], first: Path, expected: tuple[int, ...]) -> None:
    if shape != expected:
        raise CtridgeError(f"{path} has {shape[0]} × {shape[1]} pixels, but {first} has {expected[0]} × {expected[1]}.")


def _roles(series: dict[str, list[Path]]) -> dict[str, str | None]:
    """Flat, dark or None for each series. A word in the name of the longest, as in white_oak_001, is no role."""
    words = {name: words_in_file(Path(name).name) for name in series}
    roles = {name: role_of(words[name]) for name in series}
    long = sorted((name for name in series if len(series[name]) > STRAY), key=lambda name: len(series[name]))
    if long and all(roles[name] for name in long):
        roles = {name: role_of(words[name] - words[long[-1]]) for name in series}
    return roles


def _projections(source: Path, series: list[list[Path]], complete: bool) -> list[Path]:
    """The longest series. `complete` says that flats and darks are both known."""
    series = sorted(series, key=len, reverse=True)
    if not series or len(series[0]) < 2:
        raise CtridgeError(f"{source} has no numbered series of projections.{folders_inside(source)}")
    if len(series) > 1 and (len(series[1]) > max(STRAY, complete * _MINOR * len(series[0])) or len(series[0]) <= STRAY):
        listed = "".join(f"\n  {len(paths)} like {paths[0].name}" for paths in series[:8])
        raise CtridgeError(
            f"{source} has several series of images:{listed}\n"
            "Choose the projections with a quoted glob, and name the others with --flats and --darks."
        )
    if strays := [described(paths) for paths in series[1:]]:
        _log.warning("Left out %s, named unlike the projections.", ", ".join(strays[:8]))
    return series[0]


def described(paths: Sequence[Path]) -> str:
    return f"{len(paths)} files like {paths[0]}" if paths[1:] else str(paths[0])


def in_order(paths: list[Path], others: list[Path], page: str = "view") -> tuple[list[Path], str]:
    """Sort by the number that counts the views, and describe the first gap that none of the `others` fills."""
    for pattern in (_NUMBER, _DIGITS):  # In scan1.1 and scan1.10, the dot is no decimal point.
        numbers = [[Decimal(number) for number in pattern.findall(str(path.with_suffix("")))] for path in paths]
        if counters := [column for column in zip(*numbers, strict=False) if len(set(column)) == len(paths)]:
            break
    if not counters:
        raise CtridgeError(
            f"No one number in names like {paths[0].name} counts the {page}s.\nChoose them with a quoted glob."
        )

    def usual_step(counter: Sequence[Decimal]) -> tuple[Decimal, int]:
        steps = Counter(after - before for before, after in pairwise(sorted(counter)))
        return min(steps.items(), key=lambda item: (-item[1], item[0]))

    counter = max(counters, key=lambda column: usual_step(column)[1])
    step, ordered = usual_step(counter)[0], sorted(zip(counter, paths, strict=True))
    filled = {Decimal(number) for path in others for number in _NUMBER.findall(path.stem)[-1:]}
    if filled & set(counter):  # Flats with a count of their own fill no gap.
        filled.clear()
    for (before, left), (after, right) in pairwise(ordered):
        if after - before > Decimal("1.5") * step and not {before + step, after - step} <= filled:
            return [
                path for _, path in ordered
            ], f"Number {before + step} is missing between {left.name} and {right.name}"
    return [path for _, path in ordered], ""


def folders_inside(source: Path) -> str:
    folders = sorted(glob.glob(str(Path(glob.escape(str(source)), "*")) + "/"))  # noqa: PTH207
    return f"\nAre they in {' or '.join(folders[:5])}?" if folders else ""
