"""Moving each view by the shift that its file states."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array, Doubles
from ctridge.frames import Frames
from ctridge.scan import Scan


def aligned(scan: Scan) -> Scan:
    """Only the object's shadow moves. The detector's own pattern stays, for the flats and the darks to remove."""
    frames, shifts, shape = scan.frames, scan.shifts, scan.frames.shape
    if shifts is None or frames.order != (0, 1, 2):
        return scan

    dark, flat = _mean(scan.darks, shape, 0), _mean(scan.flats, shape, 1)
    beam = np.where(flat > dark, flat - dark, np.float32(np.nan)) if scan.flats else flat

    def moved(view: int, rows: Sequence[int]) -> Array:
        down, right = shifts[view]
        with np.errstate(all="ignore"):
            shadow = _between((frames.read([view], axis=0)[0] - dark) / beam, np.array(rows) - down)
            shadow = _between(shadow.T, np.arange(shape[2]) - right).T
            return dark[list(rows)] + beam[list(rows)] * shadow

    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        views, rows = indices if axis == 0 else range(shape[0]), indices if axis == 1 else range(shape[1])
        return np.stack([moved(view, rows)[:, list(indices) if axis == 2 else slice(None)] for view in views])

    return replace(scan, frames=replace(frames, take=take, dtype=None), shifts=None)


def _mean(field: Frames | None, shape: tuple[int, ...], default: float) -> Array:
    """Calibration reports a field of another shape."""
    if field is None or field.shape[1:] != shape[1:]:
        return np.full(shape[1:], default, np.float32)
    return np.asarray(sum(field.read([page], axis=0)[0] for page in range(field.shape[0])) / field.shape[0], np.float32)


def _between(lines: Array, places: Doubles) -> Array:
    """Interpolated linearly. Past the ends, the outermost line goes on."""
    places = np.clip(places, 0, len(lines) - 1)
    before, after = lines[np.floor(places).astype(int)], lines[np.ceil(places).astype(int)]
    return np.asarray(before + (after - before) * (places % 1).astype(np.float32)[:, None])
