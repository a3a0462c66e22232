"""Tables and matrices to files."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from scipy import sparse


def write_csv(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    write_table(path, [list(records[0]), *(list(record.values()) for record in records)])


def write_table(path: Path, rows: Sequence[Sequence[object]]) -> None:
    """CSV. None and False are empty cells. Text that a spreadsheet would run as a formula gets an apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, bool):
            return "true" if value else ""
        if isinstance(value, str) and re.match(r"[=@\t\r]|[-+](?![0-9.]+$)", value):
            return f"'{value}"
        return f"{value:.8g}" if isinstance(value, float) else value

    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, lineterminator="\n").writerows(map(cell, row) for row in rows)


def write_matrix(path: Path, matrix: sparse.csc_array) -> None:
    with path.open("wb") as stream:
        sparse.save_npz(stream, matrix, compressed=False)  # Compressing takes far longer than building it again.
