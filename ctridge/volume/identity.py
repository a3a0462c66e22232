"""Whether stored work is of the same input and settings as a run that would resume it."""

import glob
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ctridge.errors import CtridgeError
from ctridge.inputs import FILES_SAMPLED, sample_of
from ctridge.methods.table import OPTIONS
from ctridge.option import option_name
from ctridge.readers.formats import file_and_array
from ctridge.readers.reading import reading
from ctridge.scan import Scan
from ctridge.volume.version1 import spelled, stamp_of

_PATHS = ("theta", "flats", "darks", "reference")


@dataclass(frozen=True)
class Identity:
    inputs: tuple[str, ...]
    """Digests of all files that are read, and of those that release 0.1.0 counted: not those nearby or behind links."""
    given: dict[str, Any]
    """The options that the user gave, of those that shape the result."""

    @staticmethod
    def of(scan: Scan, options: Mapping[str, Any]) -> Identity:
        named = list(dict.fromkeys(scan.files))
        linked = scan.inputs.states.keys() - {path.absolute() for path in named}
        digests = [_digest(named + sorted(linked, key=lambda path: path.parts[::-1]))] * bool(linked) + [_digest(named)]
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        # Only a file's name counts, so that the command may be run again from another folder.
        names = {name: _short(name, str(given[name])) for name in _PATHS if name in given}
        return Identity(tuple(digests), given | names)

    def of_input(self, digest: str) -> Identity:
        return replace(self, inputs=(digest,))

    def stored(self) -> dict[str, Any]:
        return {"input": self.inputs[0], "options": spelled(self.given)}

    @property
    def stamp(self) -> str:
        return stamp_of(self.stored())

    def unlike_result(self, settings: Mapping[str, Any] | None) -> str | None:
        """How a finished file with these settings was made, unless this command made it."""
        made = str((settings or {}).get("job")).split("-")
        if settings is None or len(made) != 3:
            return "not made by reconstruct"
        if made[1] not in self.inputs:
            return "made from another input"
        same = settings["job"] == self.of_input(made[1]).stamp and not self._contradicted(settings)
        return None if same else "made with other settings"

    def unlike_job(self, job: Mapping[str, Any]) -> str | None:
        """Why this command cannot finish that work, if it cannot."""
        ours, theirs = spelled(self.given), job["identity"]["options"]
        names = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        if names := names or self._contradicted(job["recipe"]):
            return f"this command differs in {', '.join(map(option_name, names))}"
        return None if job["identity"]["input"] in self.inputs else "the input has changed since then"

    def _contradicted(self, used: Mapping[str, Any]) -> list[str]:
        """A digest cannot tell an option that was left out from its first default, which may since have changed."""
        stated = (name for name in ("method", *OPTIONS) if name in used and self.given.get(name, "auto") != "auto")
        return [name for name in stated if self.given[name] != used[name]]


def _short(option: str, source: str) -> str:
    """Without a file's folder. Flats and darks keep an array's group, since each may be called `data`."""
    path, array = file_and_array(Path(source))
    if array is not None:
        return f"{path.name}:{array}"
    return path.name if option == "theta" or path.exists() or glob.has_magic(source) else source


def _digest(paths: list[Path]) -> str:
    """Of the files' names, sizes and times, and of some of their bytes."""
    digest, files = hashlib.sha256(), [path for path in paths if path.is_file()]
    for index, path in enumerate(files):
        with reading(path):
            status = path.stat()
            digest.update(os.fsencode(f"{path.name} {status.st_size} {status.st_mtime_ns}"))
            if index % (len(files) // FILES_SAMPLED + 1) == 0:
                digest.update(sample_of(path, status.st_size))
    return digest.hexdigest()[:16]


def cannot_resume(folder: Path, reason: str) -> CtridgeError:
    return CtridgeError(
        f"Cannot resume the work in {folder}: {reason}.\n"
        "Run the command that began it, or start again with --overwrite instead of --resume."
    )
