"""Whether stored work is of the same input and settings as a run that would resume it."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ctridge.errors import CtridgeError
from ctridge.inputs import FILES_SAMPLED, sample_of
from ctridge.methods.solver import Solver
from ctridge.readers.reading import reading
from ctridge.recipe import SETTINGS, Recipe, option_name
from ctridge.scan import Scan
from ctridge.workflows.plan import Request

_VERSION = 1
_PATHS = ("theta", "flats", "darks", "reference")


@dataclass(frozen=True)
class Identity:
    input: str
    """A digest of the files' names, sizes and times, and of some of their bytes."""
    options: dict[str, str]
    """Those that shape the result and have a value."""

    @staticmethod
    def of(scan: Scan, description: dict[str, Any], recipe: Recipe, solver: Solver, request: Request) -> "Identity":
        named = list(dict.fromkeys(path.absolute() for path in scan.files))
        linked = sorted(scan.inputs.states.keys() - {*named}, key=lambda path: path.name)
        # Only a file's name counts, so that the command may be run again from another folder.
        options = {name: Path(value).name if value and name in _PATHS else value for name, value in description.items()}
        options |= {name: "auto" if name in recipe.open else getattr(recipe, name) for name in ("method", *SETTINGS)}
        options |= {"tol": solver.tol, "max_iterations": solver.max_iterations, "projector": solver.form}
        options |= asdict(request) | {"threads": None}
        given = {name: str(value) for name, value in options.items() if value is not None and value is not False}
        return Identity(_digest(named + linked), given)

    @property
    def stamp(self) -> str:
        """A short form, which a finished file carries as `job`."""
        options = hashlib.sha256(json.dumps(self.options, sort_keys=True).encode()).hexdigest()[:16]
        return f"{_VERSION}-{self.input}-{options}"

    def check_stamp(self, stamp: object, path: Path) -> None:
        if stamp != self.stamp:
            made = str(stamp).split("-")
            how = (
                "not made by reconstruct"
                if len(made) != 3
                else "made from another input"
                if made[1] != self.input
                else "made with other settings"
            )
            raise CtridgeError(f"{path} exists, but was {how}.\nUse --overwrite, or choose another name with -o.")

    def check_stored(self, stored: "Identity", folder: Path) -> None:
        names = [name for name in self.options | stored.options if self.options.get(name) != stored.options.get(name)]
        if names:
            listed = ", ".join(option_name(name.removeprefix("angle_")) for name in names)
            refuse_to_resume(folder, f"this command differs in {listed}")
        if stored.input != self.input:
            refuse_to_resume(folder, "the input has changed since then")


def _digest(paths: list[Path]) -> str:
    digest, files = hashlib.sha256(), [path for path in paths if path.is_file()]
    for index, path in enumerate(files):
        with reading(path):
            status = path.stat()
            digest.update(os.fsencode(f"{path.name} {status.st_size} {status.st_mtime_ns}"))
            if index % (len(files) // FILES_SAMPLED + 1) == 0:
                digest.update(sample_of(path, status.st_size))
    return digest.hexdigest()[:16]


def refuse_to_resume(folder: Path, reason: str) -> None:
    raise CtridgeError(
        f"Cannot resume the work in {folder}: {reason}.\n"
        "Run the command that began it, or start again with --overwrite instead of --resume."
    )
