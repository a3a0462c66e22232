"""What a slab of a cone's volume needs beside its own slices. Slices and rows are binned ones."""

import math
from dataclasses import replace
from typing import NamedTuple

from ctridge.arrays import binned_place
from ctridge.geometry import Beam, Solid
from ctridge.methods.method import Method
from ctridge.scan import Scan

_TYPICAL_ROWS, _LEAST_MARGIN = 20, 6


class Part(NamedTuple):
    """Some rows of the detector, and the slices that are solved from them."""

    rows: range
    slices: range


def solid_of(scan: Scan, plane: Beam, factor: int) -> Solid | None:
    """The beam of the whole detector, binned by `factor`, unless its rows are separate slices."""
    level = binned_place(scan.level_row, factor)
    return scan.source.scaled(factor).solid(plane, math.ceil(scan.rows / factor), level)


def needed(beam: Solid, slices: range, size: int, method: Method) -> Part:
    """An additive method needs only the rows where the slices land, up to the corners of an image of this `size`."""
    if method.additive:
        return Part(replace(beam, size=size).detector_rows(slices), slices)
    return solved(beam, slices, method.margin(beam))


def solved(beam: Solid, slices: range, margin: int) -> Part:
    """The rows that see these slices and a `margin` beside them, and all slices that those rows' rays cross.

    Some of those lie above or below the detector. A taller object would otherwise pile up in the last slices.
    """
    # Rays near the source's level carry little from one slice to the next, and none crosses it.
    offsets = beam.center_row - slices[0], slices[-1] - beam.center_row
    before, after = (min(margin, _LEAST_MARGIN + int(max(1.5 * offset, -offset))) for offset in offsets)
    return _explaining(beam, beam.detector_rows(range(slices.start - before, slices.stop + after), _radius(beam)))


def typical(beam: Solid, row: int) -> Part:
    """Enough around `row` to choose the weight of a prior on."""
    first = max(min(row - _TYPICAL_ROWS // 2, beam.rows - _TYPICAL_ROWS), 0)
    return _explaining(beam, range(beam.rows)[first : first + _TYPICAL_ROWS])


def _explaining(beam: Solid, rows: range) -> Part:
    crossed = beam.crossed(rows, _radius(beam))
    return Part(rows, range(min(crossed.start, rows.start), max(crossed.stop, rows.stop)))


def _radius(beam: Solid) -> float:
    """Of the object, at most. It reaches into the grid's corners only if the detector does."""
    return max(beam.size / 2, beam.reach)
