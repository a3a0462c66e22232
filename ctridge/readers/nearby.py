"""Files near a scan whose names, or whose folders' names, say that they are flats or darks."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ctridge.readers.fields import field_files, marks
from ctridge.readers.folder import list_files
from ctridge.readers.formats import has_entries
from ctridge.readers.reading import role_of, words_in_file
from ctridge.scan import Scan

# Words that say what or when a flat or a dark is, and not whose.
_GENERIC = re.compile(
    "(flat|dark|white|bright|)(field|current|frame|image|img|)s?|openbeam|ob|ff|dc|df|di"
    "|before|after|pre|post|start|begin|end|mean|average|avg|median|raw|data|for|m?s|sec"
)


class Nearby(NamedTuple):
    """A numbered series, or one file."""

    paths: list[Path]
    closeness: tuple[int, int]
    """First 0 in the scan's own folder, and less further off; then the words and numbers shared with its name."""
    foreign: bool
    """Its name has a word that the scan's lacks, so it may belong to another scan, or be one."""

    @property
    def pattern(self) -> str:
        """A glob for its files."""
        start = os.path.commonprefix([str(path) for path in self.paths])  # noqa: RUF071  Of names, not of folders.
        return f"{start.rstrip('0123456789')}*{self.paths[0].suffix}" if self.paths[1:] else start


def nearby(scan: Scan, role: str, others: list[Path]) -> list[Nearby]:
    """Those in the scan's folder or its subfolders; for a folder of views, also those a level up.

    One HDF5 file may hold both flats and darks, so the `others`, which are in use for the other role, count too.
    """
    if not scan.files:
        return []
    first, taken = scan.series.get("view", scan.files)[0], {path.name for path in scan.files}
    home, found = first.parent, [Nearby([path], (1, 0), False) for path in others if marks(path, role)]
    stem, place = _series_name(first) if scan.series else first.stem, home.resolve()
    own = _parts(f"{stem} {place.name if scan.series else ''}")
    above = Path(os.path.normpath(home / ".."))
    for depth, folder in enumerate([home, above][: 1 + bool(scan.series)]):
        listed = [path for path in list_files(folder) if path.name not in (taken, {place.name})[depth]]
        # A word of the scan's own name, as in white_oak, is no role.
        for (named, label, name), paths in _groups(listed, words_in_file(f"{stem} {place.name * depth}")):
            foreign = any(not _GENERIC.fullmatch(word) for word in words_in_file(label) - own)
            shared = sum(not _GENERIC.fullmatch(part) for part in _parts(f"{label} {name}") & own)
            near = -2 * depth - (paths[0].parent != folder)
            if named == role or (not foreign and marks(paths[0], role)):
                found.append(Nearby(paths, (near, shared), foreign))
    return found


def _groups(listed: list[Path], ignored: set[str]) -> Iterator[tuple[tuple[str, str, str], list[Path]]]:
    """Each series' role, the name that gives it that role, and its own name; and its files."""
    groups = defaultdict[tuple[str, str, str], list[Path]](list)
    for path in listed:
        if role := role_of(words_in_file(path.stem) - ignored):
            for file in list_files(path) if path.is_dir() else [path]:
                name = _series_name(file)
                label = name if file == path else path.name
                groups[role_of(words_in_file(name) - ignored) or role, label, name].append(file)
    return ((key, usable) for key, paths in groups.items() if (usable := field_files(paths)))


def _series_name(path: Path) -> str:
    """Without the number that counts the frames. An HDF5 file's number counts scans."""
    return path.stem if has_entries(path) else re.sub(r"[0-9]+(?=[^0-9]*$)", "", path.stem)


def _parts(name: str) -> set[str]:
    return words_in_file(name) | set(re.findall("[0-9]+", name))
