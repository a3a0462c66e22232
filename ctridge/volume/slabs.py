"""What a slab needs beside its own slices. Slices and rows are binned ones."""

import math
from dataclasses import replace
from typing import NamedTuple

from ctridge.arrays import binned_place
from ctridge.geometry import Beam, Layered, Solid, Stack
from ctridge.methods.method import Method
from ctridge.scan import Scan


class Part(NamedTuple):
    """Some rows of the detector, and the slices that are solved from them."""

    rows: range
    slices: range


def solid_of(scan: Scan, plane: Beam, factor: int) -> Solid | None:
    """The beam of the whole detector, binned by `factor`, unless its rows are separate slices."""
    level = binned_place(scan.level_row, factor)
    return scan.source.scaled(factor).solid(plane, math.ceil(scan.rows / factor), level)


def layered(scan: Scan, plane: Beam, factor: int, method: Method) -> Layered | None:
    """The same or, if only the prior of this `method` crosses slices, a stack. None if they are solved apart."""
    rows, solid = math.ceil(scan.rows / factor), solid_of(scan, plane, factor)
    if solid is None and method.stacks and rows > 1 and not scan.separate_rows:
        return Stack.of([plane] * rows)
    return solid


def needed(beam: Layered, slices: range, size: int, method: Method) -> Part:
    """An additive method needs only the rows where the slices land, up to the corners of an image of this `size`."""
    if method.additive:
        assert isinstance(beam, Solid)
        return Part(replace(beam, size=size).detector_rows(slices), slices)
    return solved(beam, slices, method.margin(beam))


def solved(beam: Layered, slices: range, margin: int) -> Part:
    """The rows that see these slices and a `margin` beside them, and all slices that those rows' rays cross."""
    rows = beam.with_margin(slices, margin)
    return Part(rows, beam.explaining(rows))


def typical(beam: Layered, row: int) -> Part:
    """Enough around `row` to choose the weight of a prior on."""
    first = max(min(row - beam.typical_rows // 2, beam.rows - beam.typical_rows), 0)
    rows = range(beam.rows)[first : first + beam.typical_rows]
    return Part(rows, beam.explaining(rows))
