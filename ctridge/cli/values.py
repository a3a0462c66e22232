"""The kinds of value that options take."""

import re
from collections.abc import Callable, Sequence

import click

from ctridge.limits import MAX_LIST, MAX_VIEWS


class Number(click.ParamType):
    """A number within limits, or one of some words. Unlike click's FloatRange, it refuses nan."""

    name = "number"

    def __init__(self, least: float, most: float, words: Sequence[str] = ()) -> None:
        self.least, self.most, self.words = least, most, words

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> object:
        if value in self.words:
            return value
        try:
            if self.least <= float(str(value)) <= self.most:
                return float(str(value))
        except ValueError:
            pass
        choices = " or ".join([f"a number from {self.least:g} to {self.most:g}", *self.words])
        self.fail(f"{value!r} is not {choices}.", param, ctx)


class Numbers(Number):
    """A list with commas. With `optional`, it may be empty."""

    name = "list"

    def __init__(self, least: float, most: float, optional: bool = False) -> None:
        super().__init__(least, most)
        self.optional = optional

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> object:
        return [Number.convert(self, part, param, ctx) for part in _parts(self, value, self.optional, param, ctx)]


def _parts(
    kind: click.ParamType, value: object, optional: bool, param: click.Parameter | None, ctx: click.Context | None
) -> list[str]:
    parts = [part for part in str(value).split(",") if part.strip()]
    if not (parts or optional) or len(parts) > MAX_LIST:
        kind.fail(f"Give 1 to {MAX_LIST} numbers with commas between them, not {len(parts)}.", param, ctx)
    return parts


class Center(Number):
    """A column, TOP:BOTTOM as a tuple, a list of columns, or auto."""

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> object:
        if "," in str(value):
            return Numbers(self.least, self.most).convert(value, param, ctx)
        top, colon, bottom = str(value).partition(":")
        if not colon:
            return super().convert(value, param, ctx)
        return tuple(Number(self.least, self.most).convert(part, param, ctx) for part in (top, bottom))


class Views(click.ParamType):
    """A number of views, or a list of them with commas."""

    name = "views"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> object:
        one: Callable[..., int] = click.IntRange(1, MAX_VIEWS).convert
        if "," not in str(value):
            return one(value, param, ctx)
        return [one(part, param, ctx) for part in _parts(self, value, False, param, ctx)]


class Bytes(click.ParamType):
    """A size with its unit, as in 2GB, 500M or 1.5GiB."""

    name = "size"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> object:
        found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([kmgt])(i?)b?", str(value).lower())
        if not found or not float(found[1]):
            self.fail(f"{value!r} is not a size with a unit, such as 2GB or 500MB.", param, ctx)
        return max(1, int(float(found[1]) * (1024 if found[3] else 1000) ** (1 + "kmgt".index(found[2]))))


class Rows(click.ParamType):
    """N, A:B or middle."""

    name = "rows"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> object:
        if value == "middle":
            return value
        parts = str(value).split(":")
        if len(parts) <= 2 and value != "" and all(re.fullmatch("[0-9]{0,9}", part) for part in parts):
            ends = [int(part) if part else None for part in parts]
            if len(ends) == 1:
                return ends[0]
            if ends[1] is None or (ends[0] or 0) < ends[1]:
                return slice(*ends)
        self.fail(f"{value!r} is not a row N, rows A:B with A below B, or middle.", param, ctx)
