"""How a result was made, so that it can be made again."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ctridge import __version__
from ctridge.inputs import Inputs
from ctridge.option import option_name, plain_value


@dataclass(frozen=True)
class Provenance:
    """Files go by their names as seen from the folder that holds the scan, so a shared result tells of no other."""

    name: str = ""
    """The scan's, for titles."""
    source: str | None = None
    """The scan as the command names it. None is the built-in sample."""
    inputs: tuple[str, ...] = ()
    """All files that were read. A numbered series is one glob."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The keywords that make the result again. None is left to a default that could change, or to "auto"."""
    calibration: Mapping[str, Any] = field(default_factory=dict)
    """The scan's description as it was used, whether from the file, the options or the data."""
    files: Inputs = field(default_factory=Inputs, repr=False)
    """Where the inputs lie, so that saving replaces none. This is not recorded."""

    def using(self, **options: Any) -> Self:
        return replace(self, options={**self.options, **options})

    def about(self, center: float) -> Self:
        """The same with another center."""
        return replace(self.using(center=center), calibration={**self.calibration, "center": [center] * 2})

    def settings(self, command: str = "reconstruct") -> dict[str, Any]:
        return {
            "ctridge": __version__,
            "inputs": list(self.inputs),
            "command": command_line(command, [] if self.source is None else [self.source], self.options),
            "calibration": dict(self.calibration),
        }


def command_line(command: str, arguments: Sequence[str], options: Mapping[str, Any]) -> str:
    """For a POSIX shell. `options` are Python's keywords, of which None and False are left out."""
    words = ["ctridge", command, *("./" * one.startswith("-") + one for one in arguments)]
    for name, value in options.items():
        if value is not None and value is not False:
            words += [option_name(name), *_words(name, value)]
    return shlex.join(words)


def _words(name: str, value: Any) -> list[str]:
    if isinstance(value, slice):
        return [f"{value.start or 0}:{value.stop or ''}"]
    if not isinstance(value, tuple | list):
        return [] if value is True else [plain_value(value)]
    words, between = [plain_value(one) for one in value], {"center": ":", "axes": ","}.get(name)
    return [between.join(words)] if between else words
