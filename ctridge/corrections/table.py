"""The corrections, in the order in which they run. The command line reads this table, so it needs no NumPy."""

from collections.abc import Container
from typing import Any, NamedTuple

from ctridge.errors import CtridgeError
from ctridge.limits import MAX_RING_WIDTH
from ctridge.option import Option, option_name


class Correction(NamedTuple):
    step: str
    """A function ``(block, calibration, **options) → block``, as module:name. Unfinished work stores the name."""
    options: dict[str, Option] = {}  # noqa: RUF012
    """If it has any, it runs only when the first is given."""
    margin: int = 0
    """The rows that it needs on each side of a block."""
    library: int = 0
    """The bytes that the libraries which only it loads take."""

    def runs(self, asked: Container[str]) -> bool:
        return not self.options or next(iter(self.options)) in asked

    @property
    def name(self) -> str:
        return self.step.partition(":")[2]


_RINGS = {
    "remove_rings": Option("Filter stripes from the sinogram."),
    "ring_width": Option("The filter's window: over twice the widest stripe.", "PX", (3, MAX_RING_WIDTH), default=5),
}
CORRECTIONS = (
    Correction("normalise:flat_field"),
    Correction("normalise:minus_log"),
    Correction("bad_rays:unlit_columns"),
    Correction("bad_rays:impossible_rays"),
    Correction("bad_rays:interpolate"),
    Correction("air:air_by_row"),
    Correction("rings:rings", _RINGS, library=70_000_000),
)
NAMES = tuple(correction.name for correction in CORRECTIONS)
OPTIONS = {name: option for correction in CORRECTIONS for name, option in correction.options.items()}


def take_corrections(options: dict[str, Any], strict: bool = False) -> dict[str, Any]:
    """Move the corrections' options out of `options`. Returns those of the ones that are asked for, with defaults."""
    asked: dict[str, Any] = {}
    for correction in CORRECTIONS:
        values = {name: options.pop(name, None) for name in correction.options}
        given = {name: OPTIONS[name].checked(name, value) for name, value in values.items() if value is not None}
        given = {name: value for name, value in given.items() if value is not False}
        if (switch := next(iter(values), "")) in given:
            asked |= {name: option.default for name, option in correction.options.items()} | given
        elif given and strict:
            raise CtridgeError(f"{option_name(next(iter(given)))} applies only to {option_name(switch)}.")
    return asked
