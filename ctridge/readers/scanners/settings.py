"""The INI files that scanners write beside their projections."""

import math
import re
from configparser import ConfigParser
from pathlib import Path

from ctridge.errors import CtridgeError
from ctridge.readers.reading import reading, text_of

NO_SECTION = "top"
WITHOUT_SETTINGS = "give the images as a quoted glob, with --range, --cone and --pixel-size"


class Settings:
    """Sections and keys are known by their letters and digits, since case and spacing vary between releases."""

    def __init__(self, path: Path, delimiter: str = "=") -> None:
        parser = ConfigParser(delimiters=delimiter, strict=False, allow_no_value=True, interpolation=None)
        with reading(path):
            advice = "Use the scanner's own file, or save this one as UTF-8."
            content = text_of(path, "a scanner's settings", advice)
            # An indented line would be taken for more of the value above it.
            parser.read_file(map(str.strip, [f"[{NO_SECTION}]", *content.split("\n")]), path.name)
        self.path = path
        self._values = {
            (_plain(section), _plain(key)): (value or "").strip('"')
            for section in parser.sections()
            for key, value in parser.items(section)
        }

    def text(self, section: str, key: str, default: str = "") -> str:
        return self._values.get((_plain(section), _plain(key)), default)

    def number(self, section: str, key: str, default: float | None = None) -> float:
        """Without a `default`, the key must be there."""
        if not (text := self.text(section, key)) and default is not None:
            return default
        try:
            value = float(text.replace(",", "."))  # Windows writes numbers as its language does.
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.refusal(section, key, "a number")
        return value

    def length(self, section: str, key: str) -> float:
        if not 1e-9 < (value := self.number(section, key)) < 1e9:
            raise self.refusal(section, key, "a length above 0")
        return value

    def count(self, section: str, key: str) -> int:
        """0 if it is not stated."""
        if (value := self.number(section, key, 0)) % 1 or value < 0:
            raise self.refusal(section, key, "a whole number")
        return int(value)

    def refusal(self, section: str, key: str, needed: str) -> CtridgeError:
        text, place = self.text(section, key), f" in [{section}]" * (section != NO_SECTION)
        found = f"has {text[:40]!r} for {key}{place}, where {needed} is needed" if text else f"lacks {key}{place}"
        return CtridgeError(f"{self.path} {found}.\nMend it, or {WITHOUT_SETTINGS}.")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
