"""Replacing a result that is a folder. Its own files go, and any others in it stay."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from ctridge.errors import CtridgeError
from ctridge.outputs.formats import format_of
from ctridge.outputs.volume_file import VolumeFolder


class Contents(NamedTuple):
    own: list[Path]
    clashing: list[Path]
    """Named as its own are, so that they would be overwritten, or be taken for slices of the new result."""
    others: list[Path]


def contents(folder: Path) -> Contents:
    kind = format_of(folder)
    assert issubclass(kind, VolumeFolder)
    files, own = sorted(path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()), list[Path]()
    named = [path for path in files if kind.would_write(path.relative_to(folder).as_posix())]
    with suppress(CtridgeError):
        own = kind.made(named, folder)
    return Contents(own, sorted(set(named) - set(own)), sorted(set(files) - set(named)))


def replace_folder(draft: Path, path: Path) -> None:
    """Either may be a file. A kill leaves the old result or the new or, for an instant, the old one in NAME.old-*."""
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        draft.rename(path)
        return
    own, clashing, others = contents(path)
    aside = Path(mkdtemp(prefix=f"{path.name}.old-", dir=path.parent))
    old = path.rename(aside / path.name)
    draft.rename(path)
    for file in own:
        (old / file.relative_to(path)).unlink()
    for file in others + clashing:
        if path.is_dir() and not os.path.lexists(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            (old / file.relative_to(path)).rename(file)
    for folder, _, _ in os.walk(aside, topdown=False):
        with suppress(OSError):  # What found no place in the new result stays.
            Path(folder).rmdir()
