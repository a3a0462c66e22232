"""Messages name the command line's options. In Python the same messages name the keywords."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ctridge import limits
from ctridge.corrections import table as corrections
from ctridge.errors import CtridgeError
from ctridge.methods.table import CHOICES, OPTIONS
from ctridge.outputs.formats import FORMATS

_TABLED = OPTIONS | corrections.OPTIONS
_FLAGS = {"endpoint", "clockwise", "no_check", "overwrite"} | {
    name for name, one in _TABLED.items() if not one.limits and not one.choices
}
_WORDS = {name: one.choices for name, one in _TABLED.items()} | {
    "method": tuple(CHOICES),
    "signal": limits.SIGNALS,
    "theta_unit": limits.ANGLE_UNITS,
    "air": ("none",),
    "slices": ("middle",),
    "no_correct": (*corrections.FAULTS, "all"),
    "format": tuple(FORMATS),
    "dtype": limits.DTYPES,
}
_COMMANDS = {
    "ctridge sweep --center A,B,C": "`sweep(scan, centers=[A, B, C])`",
    "ctridge compare": "`compare`",
    "name with -o": "name",
}
_TERM = r"(?:-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?|[A-Z_]+)"  # A number, or a placeholder such as START.
_OPTION = re.compile(rf"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)((?: {_TERM}(?::{_TERM})?(?![\w/]))*)( [a-z][a-z0-9,-]*\b)?")


def in_keywords(message: str) -> str:
    for command, function in _COMMANDS.items():
        message = message.replace(command, function)
    message = re.sub(r"(?<!\S)-o\b", "`path`", message)
    return _OPTION.sub(_keyword, message).replace("` `", ", ")


def _keyword(found: re.Match[str]) -> str:
    name, values, word = found[1].replace("-", "_").replace("range", "angle_range"), found[2].split(), found[3] or ""
    if name in _FLAGS:
        return f"`{name}=True`{found[2]}{word}"
    if not values and (word[1:] in ("auto", *_WORDS.get(name, ())) or (name == "axes" and "," in word)):
        return f'`{name}="{word[1:]}"`'
    terms = [term for value in values for term in value.split(":")]
    value = "".join(terms) if len(terms) < 2 else f"{'slice' * (name == 'slices')}({', '.join(terms)})"
    return f"`{name}{'=' * bool(value)}{value}`{word}"


@contextmanager
def speaking_python() -> Iterator[None]:
    try:
        yield
    except CtridgeError as error:
        error.args = (in_keywords(str(error)),)
        raise
