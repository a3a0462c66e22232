"""What inputs are called in results: by their names, and never by where they lie on the user's machine."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_FEWEST_IN_SERIES, _MOST_LISTED = 4, 30


def name_of(source: str | os.PathLike[str]) -> str:
    """A file's stem, or a folder's name."""
    path = Path(source)
    # Tescan's settings files have the same names in every scan.
    if os.path.isfile(path) and not re.fullmatch(r"(?i)(scan|data|acquisition).settings(.xre)?\.txt", path.name):  # noqa: PTH113
        return path.stem
    return _folder_of(path).resolve().name or "scan"


def seen_from(scan: object, value: Any) -> Any:
    """If `value` is a path, it is given from the folder that holds `scan`; one outside that keeps only its name."""
    if not isinstance(value, Path):
        return value
    path, home = _plain(value), _entry(scan).parent if isinstance(scan, Path) else None
    named = path.relative_to(home if home and path != home and path.is_relative_to(home) else _entry(path).parent)
    return os.fsencode(named.as_posix()).decode(errors="replace")


def listed_names(scan: object, files: Iterable[Path]) -> tuple[str, ...]:
    """Those of `files`, as `seen_from` the scan. A numbered series is one glob."""
    series = defaultdict[tuple[Path, str], dict[str, Path]](dict)
    for path in map(_plain, files):
        series[path.parent, re.sub("[0-9]+", "0", path.name)][path.name] = path
    listed: list[Path] = []
    for (folder, _), paths in series.items():
        parts = zip(*(re.split("([0-9]+)", name) for name in paths), strict=True)
        pattern = "".join(part[0] if len({*part}) == 1 else "*" for part in parts)
        listed += [folder / pattern] if len(paths) >= _FEWEST_IN_SERIES else paths.values()
    others = [f"and {len(listed) - _MOST_LISTED} more"] * (len(listed) > _MOST_LISTED)
    return (*(seen_from(scan, path) for path in listed[:_MOST_LISTED]), *others)


def _plain(path: Path) -> Path:
    """With no `..` in it, and its links left as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _folder_of(path: Path) -> Path:
    """For a glob, the folder that it searches."""
    return next(filter(os.path.isdir, (path, *path.parents)), path)


def _entry(path: Path) -> Path:
    """What stands for `path` in a listing: itself or, for a glob, its folder."""
    return _plain(_folder_of(path) if glob.has_magic(str(path)) and not os.path.lexists(path) else path)
