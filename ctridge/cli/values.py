"""The kinds of value that options take."""

import re
from collections.abc import Sequence
from typing import Any

import click

from ctridge.limits import MAX_LIST


class Value(click.ParamType):
    """`parse` raises a ValueError unless the text is what `name` describes."""

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parse(str(value))
        except ValueError:
            self.fail(f"{value!r} is not {self.name}.", param, ctx)

    def parse(self, text: str) -> Any:
        raise NotImplementedError


class Number(Value):
    """One within limits, or one of some words. Unlike click's FloatRange, it refuses nan."""

    def __init__(self, least: float, most: float, *words: str) -> None:
        self.least, self.most, self.words = least, most, words
        self.name = " or ".join([f"a number from {least:g} to {most:g}", *words])

    def parse(self, text: str) -> Any:
        if text not in self.words and not self.least <= float(text) <= self.most:
            raise ValueError
        return text if text in self.words else float(text)


class Center(Number):
    """A column, or TOP:BOTTOM as a tuple."""

    def parse(self, text: str) -> Any:
        top, colon, bottom = text.partition(":")
        return tuple(map(Number(self.least, self.most).parse, (top, bottom))) if colon else super().parse(text)


class Listed(click.ParamType):
    """Values of the kind `each` with commas between them, or with no comma one of the kind `alone`."""

    name = "list"

    def __init__(self, each: click.ParamType, alone: click.ParamType | None = None, fewest: int = 1) -> None:
        self.each, self.alone, self.fewest = each, alone, fewest

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self.alone and "," not in str(value):
            return self.alone.convert(value, param, ctx)
        parts: Sequence[str] = [part for part in str(value).split(",") if part.strip()]
        if not self.fewest <= len(parts) <= MAX_LIST:
            self.fail(f"Give 1 to {MAX_LIST} values with commas between them, not {len(parts)}.", param, ctx)
        return [self.each.convert(part, param, ctx) for part in parts]


class Bytes(Value):
    name = "a size with a unit, such as 2GB or 500MB"

    def parse(self, text: str) -> int:
        found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([kmgt])(i?)b?", text.lower())
        if not found or not float(found[1]):
            raise ValueError
        return max(1, int(float(found[1]) * (1024 if found[3] else 1000) ** (1 + "kmgt".index(found[2]))))


class Rectangle(Value):
    name = "auto, or four whole numbers LEFT TOP WIDTH HEIGHT with a width and a height above 0"

    def parse(self, text: str) -> Any:
        if text == "auto":
            return text
        left, top, width, height = map(int, text.replace(",", " ").split())
        if min(left, top, width - 1, height - 1) < 0:
            raise ValueError
        return left, top, width, height


class FourOrOne(click.Option):
    """It takes four numbers or one word. Click's options have a fixed count, so it joins the numbers beforehand."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        super().add_to_parser(parser, ctx)
        parse = parser.parse_args
        parser.parse_args = lambda args: parse(self._joined(args))

    def _joined(self, args: Sequence[str]) -> list[str]:
        words, wanted = list[str](), 0
        for place, word in enumerate(args):
            if word == "--":
                return [*words, *args[place:]]
            is_number = re.fullmatch(r"-?[0-9.]+", word)
            if wanted and is_number:
                words[-1], wanted = f"{words[-1]} {word}", wanted - 1
            else:
                flag, _, attached = word.partition("=")
                wanted = 3 * bool(
                    words[-1] in self.opts if words and is_number else flag in self.opts and attached.isdigit()
                )
                words.append(word)
        return words


class Rows(Value):
    name = "a row N, rows A:B with A below B, or middle"

    def parse(self, text: str) -> Any:
        if not (found := re.fullmatch("([0-9]{0,9}):([0-9]{0,9})|middle|[0-9]{1,9}", text)):
            raise ValueError
        if found[2] and int(found[1] or 0) >= int(found[2]):
            raise ValueError
        if ":" in text:
            return slice(*(int(end) if end else None for end in found.groups()))
        return text if text == "middle" else int(text)
