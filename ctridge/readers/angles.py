"""Lists of angles in text, CSV and NPY files, and among the arrays of other files."""

import csv
import math
import re
from itertools import zip_longest
from pathlib import Path

import numpy as np

from ctridge.arrays import Doubles
from ctridge.errors import CtridgeError
from ctridge.readers.container import angles_in, find_angles, find_entry, listing
from ctridge.readers.formats import entries_of, file_and_array, has_entries
from ctridge.readers.npy import map_npy
from ctridge.readers.reading import reading, text_of

Line = tuple[int, list[str]]  # A line's number and its cells.

_ANGLE_WORD = re.compile("angle|theta|alpha|tilt|rotation|omega|[θα]", re.IGNORECASE)
_ANGLE_HEADING = re.compile(rf"{_ANGLE_WORD.pattern}|°(?!C)|(?<![a-z])(deg|rad)(?!i[ou])", re.IGNORECASE)
_COUNTER = re.compile(r"index|indices|(?<![a-z])(idx|id|no|nr|num|number|count(er)?)(?![a-z])", re.IGNORECASE)
_UNITS = {"deg": r"(?<![a-z])deg(rees?)?(?![a-z])|°", "rad": r"(?<![a-z])rad(ians?)?(?![a-z])"}
_ANY_UNIT = re.compile(r"[(\[].*[)\]]|\D{0,3}|units?", re.IGNORECASE)
_UNIT_ALONE = re.compile(rf"[(\[]?({'|'.join(_UNITS.values())})[)\]]?", re.IGNORECASE)


def read_angle_file(path: Path) -> tuple[Doubles, str | None]:
    """The angles, and the unit if their heading states one.

    The file has one column, one row, or a table in which one heading names the angles.
    """
    path, name = file_and_array(path)
    if has_entries(path):
        return _among_arrays(path, name)
    if path.suffix.lower() == ".npy":
        array = map_npy(path, (1, 2))
        if array.size != max(array.shape):
            raise CtridgeError(f"{path} has shape {array.shape}, which is not a list of angles.")
        return np.array(array, np.float64).ravel(), None
    with reading(path):
        content = text_of(path, "a list of angles", "Save the angles as UTF-8 text or CSV.")
        # Nikon heads two columns with a tab, and then writes "1: 0.5".
        heading, lines = _table(content.replace(":", "\t") if path.suffix.lower() == ".ang" else content)
    if not lines:
        raise CtridgeError(f"{path} has no line of numbers.")
    title, cells = _angle_cells(path, heading, lines)
    angles = []
    for number, cell in cells:
        angle = _number(cell)
        if angle is None or not math.isfinite(angle):
            raise CtridgeError(f"Line {number} of {path} has {cell[:40]!r} where an angle should be.")
        angles.append(angle)
    units = [unit for unit, pattern in _UNITS.items() if re.search(pattern, title + cells[0][1], re.IGNORECASE)]
    return np.array(angles), units[0] if len(units) == 1 else None


def _among_arrays(path: Path, name: str | None) -> tuple[Doubles, str | None]:
    """The array `name`, or the list that is named like angles, or the only list."""
    entries = entries_of(path)
    if name is not None:
        return angles_in(path, entries, find_entry(path, entries, name))
    if "angles" in (found := find_angles(path, entries, ())):
        return found["angles"], found["angle_unit"]
    lists = {name: entry for name, entry in entries.items() if entry.is_list and max(entry.shape) > 1}
    if len(lists) != 1 or any(map(_COUNTER.search, lists)):
        raise CtridgeError(
            f"{path} does not show which array holds the angles:{listing(lists or entries)}\n"
            f"Name it, as in --theta {path}:NAME."
        )
    return angles_in(path, entries, *lists)


def _table(content: str) -> tuple[list[str], list[Line]]:
    """The cells of the last line above the numbers, and of the lines from there on."""
    texts = [(number, line) for number, line in enumerate(content.splitlines(), 1) if line.strip(' \t,;"')]
    data = [line for _, line in texts if not line.lstrip().startswith("#")]
    typical = "".join(line.partition("#")[0].strip(" ") for line in data[len(data) // 2 :])  # Below any title.
    # A single column gets a tab, so that a title with spaces or commas stays one cell.
    delimiter = next((mark for mark in ";\t, " if mark in typical), "\t")
    heading: list[str] = []
    lines: list[Line] = []
    for number, line in texts:
        values, _, comment = line.partition("#")
        cells = _cells(values if values.strip() else comment, delimiter)
        numeric = sum(_number(cell) is not None for cell in cells)
        # A table's first line of data may hold text, such as a file name; a title may hold a number.
        under_heading = len(cells) == len(heading) > 1 and numeric > 0 and any(map(_ANGLE_HEADING.search, heading))
        mistyped = re.search(r"\d", values) and not re.search(r"[^\W\d_]{2}|/", values)  # Such as (30) or 3O.
        if values.strip() and (lines or under_heading or mistyped or numeric == sum(map(bool, cells))):
            lines.append((number, cells))
        elif not lines and _only_units(cells, heading):
            heading = _with_units(heading, cells, aligned=delimiter != " " or len(cells) == len(heading))
        elif not lines:
            heading = cells
    if delimiter == " " and any(len(cells) != len(heading) for _, cells in lines):
        heading = [" ".join(heading)]  # Its words are not its columns.
    return heading, lines


def _only_units(cells: list[str], heading: list[str]) -> bool:
    """Is this row the units of `heading`, and not a new heading under a title?"""
    if len(cells) > len(heading) or any(map(_ANGLE_WORD.search, cells)):
        return False
    return any(map(_UNIT_ALONE.fullmatch, cells)) or (len(heading) > 1 and all(map(_ANY_UNIT.fullmatch, cells)))


def _with_units(heading: list[str], units: list[str], aligned: bool) -> list[str]:
    """Spaces do not show which cells of a row are empty, so a unit then goes to each column that it may be for."""
    if aligned:
        return [f"{title} {unit}" for title, unit in zip_longest(heading, units, fillvalue="")]
    unit, named = next(filter(_UNIT_ALONE.fullmatch, units), ""), list(filter(_names_angles, heading))
    return [f"{title} {unit}" if title in named or not named else title for title in heading]


def _names_angles(title: str) -> bool:
    return bool(_ANGLE_HEADING.search(title)) and not _COUNTER.search(title)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = [
        cell.strip() for cell in next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _angle_cells(path: Path, heading: list[str], lines: list[Line]) -> tuple[str, list[tuple[int, str]]]:
    """The angles' heading, and their cells with line numbers."""
    named = [index for index, title in enumerate(heading) if _names_angles(title)]
    filled = [(number, cell) for number, cells in lines for cell in cells if cell]
    if len(named) == 1 and len(heading) > 1 and all(len(cells) <= len(heading) for _, cells in lines):
        return heading[named[0]], [(number, "".join(cells[named[0] : named[0] + 1])) for number, cells in lines]
    if len(filled) == len(lines) or len(lines) == 1:
        # The heading of the filled column, if it is a word or two and no title.
        title = "".join(heading[len(lines[0][1]) - 1 :][:1]) if len(lines) > 1 else ""
        if len(title.split()) <= 2 and _COUNTER.search(title):
            raise CtridgeError(f"The only numbers in {path} are headed {title!r}.\nHead a column of angles 'angle'.")
        return " ".join(heading), filled
    number, cells = next(line for line in lines if sum(map(bool, line[1])) > 1)
    raise CtridgeError(
        f"Line {number} of {path} has {len(cells)} values: several columns, or decimal commas.\n"
        "Give one angle per line with a decimal point, or head exactly one column 'angle'."
    )


def _number(cell: str) -> float | None:
    """A comma that is still inside a cell is a decimal comma."""
    try:
        return float(cell.replace("−", "-").replace(",", ".").removesuffix("°"))
    except ValueError:
        return None
