"""Where results go. A file gets its final name only when it is whole, and nothing is replaced unasked."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ctridge.errors import CtridgeError
from ctridge.outputs.formats import FOLDER_SUFFIXES, format_of
from ctridge.outputs.replacing import contents, replace_folder
from ctridge.readers.reading import reading

Writer = Callable[[Path], object]
JOB_FILE = "job.json"


class Kept:
    """Files that even --overwrite must not replace, under whatever name. They are listed only once a name is taken."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self._waiting, self._known = [files], set[tuple[int, int] | None]()

    def add(self, files: Iterable[Path]) -> None:
        self._waiting.append(files)

    def __contains__(self, path: Path) -> bool:
        if (inode := _inode(path)) is None:
            return False
        while self._waiting:
            self._known.update(map(_inode, self._waiting.pop()))
        return inode in self._known


def _inode(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := path.stat()).st_dev, status.st_ino
    return None


@dataclass(frozen=True)
class Destination:
    """The files of one result."""

    names: Callable[[str], list[Path]]
    """The paths, given "" or a number such as "_2" to put in them."""
    numbered: bool
    """Whether taken names get a number. If not, they are an error."""
    overwrite: bool
    keep: Kept = field(default_factory=Kept)
    resuming: bool = False
    """Whether unfinished work under a name is this run's own."""
    replaceable: Sequence[Path] = ()
    """Files that are this run's own."""

    def check(self) -> list[Path]:
        """The paths that are free now. Call it before the work, so that a refusal comes early."""
        for number in count(1):
            paths = self.names("" if number == 1 else f"_{number}")
            with writing(paths[0]):
                replacing = self.overwrite and number == 1  # A numbered name is one that the user never chose.
                objection = next(filter(None, (self._objection(path, replacing) for path in paths)), None)
                if objection is None:
                    break
            if not self.numbered:
                raise CtridgeError(objection)
        folder = _existing_ancestor(paths[0])
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise CtridgeError(f"Cannot write {paths[0]}: {folder} is not a folder that you may write to.")
        return paths

    def fixed(self, is_own: Callable[[Path], bool]) -> Destination:
        """With no choice of number left: under taken names that `is_own` knows, else the first that are not inputs."""
        numbers = ("" if number == 1 else f"_{number}" for number in count(1)) if self.numbered else [""]
        candidates = map(self.names, numbers)
        usable = (paths for paths in candidates if not (self.numbered and any(path in self.keep for path in paths)))
        first = next(usable)
        taken = takewhile(
            lambda paths: any(map(os.path.lexists, [*paths, unfinished_folder(paths[0])])), chain([first], usable)
        )
        return self.at(next((paths for paths in taken if is_own(paths[0])), first))

    def at(self, paths: list[Path]) -> Destination:
        """Under `paths`, which are some of its names."""
        return replace(
            self, names=lambda _: paths, numbered=False, overwrite=self.overwrite and paths == self.names("")
        )

    @contextmanager
    def drafts(self) -> Iterator[list[Path]]:
        """Where to make the files: under their names, in a hidden folder that is gone afterwards."""
        paths = self.check()
        with writing(paths[0]), TemporaryDirectory(prefix=".ctridge-", dir=_existing_ancestor(paths[0])) as scratch:
            yield [Path(scratch, path.name) for path in paths]

    def write(self, writers: Sequence[Writer]) -> list[Path]:
        """Have each writer make its file, from the last to the first, then give all the files their names."""
        with self.drafts() as drafts:
            for draft, writer in zip(drafts[::-1], writers[::-1], strict=True):
                writer(draft)
            return self.publish(drafts)

    def publish(self, drafts: Sequence[Path]) -> list[Path]:
        """Give whole files their names, from the last to the first: once that one is there, all are."""
        sync(*drafts)
        paths = self.check()
        while not self._claim(drafts[-1], paths[-1]):  # Another run took the name just now.
            paths = self.check()
        for draft, path in zip(drafts[-2::-1], paths[-2::-1], strict=True):
            self._replace(draft, path)
        return paths

    def _objection(self, path: Path, replacing: bool) -> str | None:
        if path.parent.is_file() and self.numbered:
            return f"{path.parent} is a file."
        work = unfinished_folder(path)
        if not (replacing or self.resuming) and os.path.lexists(work if self.numbered else work / JOB_FILE):
            return (
                f"{work} holds unfinished work, or another run is writing it.\n"
                "Use --resume to finish it, or --overwrite to start again."
            )
        if not os.path.lexists(path) or (path in self.replaceable and not path.is_dir()):
            return None
        if path in self.keep:
            return f"{path} is an input, and is never overwritten.\nChoose another name with -o."
        if path.is_dir() and (path.suffix.lower() not in FOLDER_SUFFIXES or path.is_symlink()):
            return f"{path} is a {'link to a ' * path.is_symlink()}folder.\nChoose another name with -o."
        if not (replacing or path in self.replaceable):
            return f"{path} exists.\nUse --overwrite, or choose another name with -o."
        return self._objection_inside(path) if path.is_dir() else None

    def _objection_inside(self, folder: Path) -> str | None:
        """To replacing a result that is a folder."""
        own, clashing, others = contents(folder)
        if needed := next((path for path in own if path in self.keep), None):
            return f"{needed} is an input, and is never overwritten.\nChoose another name with -o."
        if strangers := clashing or ([] if own else others):
            return (
                f"{folder} is never overwritten, since {strangers[0].relative_to(folder)} in it is not part of one "
                "result of ctridge's.\nMove that, or choose another name with -o."
            )
        return None

    def _claim(self, draft: Path, path: Path) -> bool:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not (self.overwrite and path in self.names("")) and path not in self.replaceable:
            try:  # Unlike the renaming of a file, both fail if the name is taken.
                draft.rename(path) if draft.is_dir() else os.link(draft, path)
            except OSError:  # Or this file system has no hard links.
                if os.path.lexists(path):
                    return False
            else:
                return True
        self._replace(draft, path)
        return True

    @staticmethod
    def _replace(draft: Path, path: Path) -> None:
        if os.path.lexists(path) and (draft.is_dir() or path.is_dir()):
            replace_folder(draft, path)
        else:
            draft.replace(path)


def unfinished_folder(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def is_result(path: Path) -> bool:
    """Whether what has this name is of a kind that a result is."""
    return path.is_file() or (path.is_dir() and path.suffix.lower() in FOLDER_SUFFIXES)


def stored_settings(path: Path) -> Mapping[str, Any] | None:
    """What ctridge stored in a file: nothing if it did not make it, and None if there is no file or no room in it."""
    with suppress(CtridgeError), reading(path):
        return format_of(path).settings_in(path) if is_result(path) else None
    return {}


def sync(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            sync(*path.iterdir())
        else:
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def _existing_ancestor(path: Path) -> Path:
    return next(folder for folder in path.absolute().parents if folder.exists())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CtridgeError(f"Cannot write {path}: {error.strerror or error}") from error
