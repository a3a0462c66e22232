"""One image file per view, in a folder or matched by a glob, perhaps with flats and darks among them."""

import glob
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.inputs import note
from ctridge.readers.images import IMAGE_SUFFIXES, image_frames
from ctridge.readers.reading import role_of, words_in
from ctridge.scan import Scan

# A sign counts only after another separator: tilt_-20 is negative, and scan-20 is not.
_NUMBER = re.compile(r"(?:(?<=[_ =(/\\])[-+])?[0-9]+(?:\.[0-9]+)?")
_DIGITS = re.compile("[0-9]+")
_FLAT_FILES = {"ref", "refs", "io"}  # Among arrays, such a name could be anything.
_STRAY = 2  # So few files with another kind of name are not a second series.
_log = logging.getLogger(__name__)


def list_images(source: Path) -> list[Path]:
    """The image files that a file name, a folder or a glob stands for."""
    if source.is_file():
        return [source]
    if not source.is_dir() and not glob.has_magic(str(source)):
        raise CtridgeError(f"{source} does not exist.")
    pattern = str(Path(glob.escape(str(source)), "*") if source.is_dir() else source)
    found = sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207  Path.glob takes no absolute pattern.
    images = [path for path in found if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")]
    if not images:
        raise CtridgeError(f"{source} has no TIFF or PNG images.{_folders_inside(source)}")
    note(*images)
    return images


def read_folder(source: Path, exclude: Collection[Path]) -> Scan:
    """`exclude` holds the files that the user named as flats or darks."""
    excluded = {path.absolute() for path in exclude}
    everything = list_images(source)
    series: dict[str, list[Path]] = defaultdict(list)
    for path in everything:
        if path.absolute() not in excluded:
            series[_NUMBER.sub("#", str(path.with_suffix("")))].append(path)
    roles = _roles(series)
    projections = _projections(source, [series[name] for name in series if roles[name] is None])
    fields = {
        role: [path for name in series if roles[name] == role for path in series[name]] for role in ("flat", "dark")
    }
    ordered, missing = _in_order(projections, list(set(everything) - set(projections)))
    return Scan(
        str(source),
        _one_page_each(ordered),
        axes_known=any(fields.values()),  # Else the files may be sinograms.
        flats=all_pages(fields["flat"]) if fields["flat"] else None,
        darks=all_pages(fields["dark"]) if fields["dark"] else None,
        missing=missing,
        files=tuple(everything),
    )


def all_pages(paths: Sequence[Path]) -> Frames:
    """The pages of some files, one after another."""
    parts = [image_frames(path) for path in paths]
    for path, part in zip(paths, parts, strict=True):
        _check_shape(path, part.shape[1:], paths[0], parts[0].shape[1:])
    return Frames.joined(parts)


def _one_page_each(paths: Sequence[Path]) -> Frames:
    """Only the first file is opened now."""
    shape, home = (1, *image_frames(paths[0]).shape[1:]), Path.cwd()

    def read(path: Path, axis: int, indices: Sequence[int]) -> NDArray[Any]:
        frames = image_frames(path if Path.cwd() == home else home / path)
        _check_shape(path, frames.shape[1:], paths[0], shape[1:])
        if frames.shape[0] > 1:
            raise CtridgeError(f"{path} has {frames.shape[0]} pages, but each file of a folder must be one view.")
        return frames.take(axis, indices)

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        if axis == 0:
            return np.concatenate([read(paths[index], 0, [0]) for index in indices])
        return np.concatenate([read(path, axis, indices) for path in paths])

    return Frames((len(paths), *shape[1:]), take, chunk_shape=shape)


def _check_shape(path: Path, shape: tuple[int, ...], first: Path, expected: tuple[int, ...]) -> None:
    if shape != expected:
        raise CtridgeError(f"{path} has {shape[0]} × {shape[1]} pixels, but {first} has {expected[0]} × {expected[1]}.")


def _roles(series: dict[str, list[Path]]) -> dict[str, str | None]:
    """Flat, dark or None for each series. A word in the name of the longest, as in white_oak_001, is no role."""
    words = {name: {"flat" if word in _FLAT_FILES else word for word in words_in(Path(name).name)} for name in series}
    roles = {name: role_of(words[name]) for name in series}
    long = sorted((name for name in series if len(series[name]) > _STRAY), key=lambda name: len(series[name]))
    if long and all(roles[name] for name in long):
        roles = {name: role_of(words[name] - words[long[-1]]) for name in series}
    return roles


def _projections(source: Path, series: list[list[Path]]) -> list[Path]:
    series = sorted(series, key=len, reverse=True)
    if not series or len(series[0]) < 2:
        raise CtridgeError(f"{source} has no numbered series of projections.{_folders_inside(source)}")
    if len(series) > 1 and (len(series[1]) > _STRAY or len(series[0]) <= _STRAY):
        listed = "".join(f"\n  {len(paths)} like {paths[0].name}" for paths in series[:8])
        raise CtridgeError(
            f"{source} has several series of images:{listed}\n"
            "Choose the projections with a quoted glob, and name the others with --flats and --darks."
        )
    if strays := [path.name for paths in series[1:] for path in paths]:
        _log.warning("Left out %s, named unlike the projections.", ", ".join(strays[:8]))
    return series[0]


def _in_order(paths: list[Path], others: list[Path]) -> tuple[list[Path], str]:
    """Sort by the number that counts the views, and describe the first gap that none of the `others` fills."""
    for pattern in (_NUMBER, _DIGITS):  # In scan1.1 and scan1.10, the dot is no decimal point.
        numbers = [[Decimal(number) for number in pattern.findall(str(path.with_suffix("")))] for path in paths]
        if counters := [column for column in zip(*numbers, strict=False) if len(set(column)) == len(paths)]:
            break
    if not counters:
        raise CtridgeError(
            f"No one number in names like {paths[0].name} counts the views.\nChoose them with a quoted glob."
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


def _folders_inside(source: Path) -> str:
    folders = sorted(glob.glob(str(Path(glob.escape(str(source)), "*")) + "/"))  # noqa: PTH207
    return f"\nAre they in {' or '.join(folders[:5])}?" if folders else ""
