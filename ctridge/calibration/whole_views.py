"""A few views of a scan, in coarse rows. They are binned as they are read, so that correcting them costs little."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from ctridge.arrays import Array, Indices
from ctridge.block import Block
from ctridge.calibration.levels import plainly
from ctridge.corrections.align import moved
from ctridge.corrections.binning import bin_columns
from ctridge.corrections.robust import spread
from ctridge.facts import Calibration
from ctridge.frames import Frames
from ctridge.scan import Scan

_FIELDS = 5
_VALUES_AT_ONCE = 1_000_000


def whole_views(known: Calibration, views: Indices, rows: Sequence[range], width: int) -> Array:
    """Line integrals over their range, with one row for each run of `rows` and one column for `width` lit ones."""
    scan = known.scan
    binned = partial(_binned, rows=rows, columns=slice(known.unlit[0], scan.columns - known.unlit[1]), width=width)
    flats, darks = (binned(one, spread(one.shape[0], _FIELDS)) if one else None for one in (scan.flats, scan.darks))
    readings = Block(range(len(rows)), binned(scan.frames, views), flats, darks)
    values = plainly(scan, readings, known.signal or "attenuation")
    if not isinstance(known.air, str):
        values -= -np.log(known.air) if known.signal == "intensity" else known.air
    if known.drift is not None:
        values -= known.drift[views, None, None]
    if known.shifts is not None:  # Rows that lie apart stay where they are.
        adjoin = all(one.stop == other.start for one, other in pairwise(rows))
        values = moved(values, known.shifts[views] * [adjoin / len(rows[0]), 1 / width], range(len(rows)), (2, 2))
    return values / np.float32(known.span or 1)


def reading_bytes(scan: Scan) -> int:
    """The most that one read holds."""
    return 12 * max(
        min(_VALUES_AT_ONCE, scan.views * scan.rows * scan.columns), max(scan.views, scan.rows) * scan.columns
    )


def _binned(frames: Frames, views: Indices, rows: Sequence[range], columns: slice, width: int) -> Array:
    """A few views are read at a time or, if the file's chunks run along the views, a few rows."""
    count, height, length = frames.shape
    chunk_views, chunk_rows = (frames.chunk_shape[axis] for axis in frames.order[:2])
    means = np.zeros((views.size, len(rows), (columns.stop - columns.start) // width), np.float32)

    def share(values: Array, run: range) -> Array:
        with np.errstate(all="ignore"):
            return bin_columns(values[..., columns].sum(axis=1) / np.float32(len(run)), width)

    if chunk_views > 1 and chunk_views * height > chunk_rows * count:
        step = max(_VALUES_AT_ONCE // (count * length), 1)
        for index, run in enumerate(rows):
            for start in range(0, len(run), step):
                means[:, index] += share(frames.read(run[start : start + step])[views], run)
        return means
    stored, step = np.argsort(views), max(_VALUES_AT_ONCE // (height * length), 1)
    for places in np.split(stored, range(step, views.size, step)):
        values = frames.read(views[places].tolist(), axis=0)
        for index, run in enumerate(rows):
            means[places, index] = share(values[:, run.start : run.stop], run)
    return means
