"""Decoding a stack once, where every few rows of it would cost as much as the whole."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.progress import Progress
from ctridge.readers.raw import raw_frames
from ctridge.scan import Frames


def decoded_bytes(frames: Frames, rows: range) -> int:
    """At most. Values wider than float32 are narrowed."""
    return 4 * frames.shape[0] * len(rows) * frames.shape[2]


def held(frames: Frames, rows: range) -> Frames:
    """These `rows` from memory."""
    return _only(Frames.of(frames.read(rows)), frames.shape, rows)


def spooled(frames: Frames, rows: range, path: Path, room: int, progress: Progress) -> Frames:
    """These `rows` from an uncompressed copy at `path`, made `room` bytes at a time."""
    (views, height, width), axis = frames.shape, frames.order[0]
    step = max(1, room // (16 * height * width) // frames.grain[axis]) * frames.grain[axis]
    kind: np.dtype[Any] | None = None
    with path.open("wb") as stream, progress("Decoding views", views) as tick:
        for first in range(0, views, step):
            block = frames.take(axis, range(first, min(first + step, views))).transpose(frames.order)
            if kind is not None and not np.can_cast(block.dtype, kind) and kind != np.float32:  # Files of mixed types.
                stream.close()
                return spooled(_as_float32(frames), rows, path, room, progress)
            kind = kind or np.dtype(block.dtype if block.dtype.itemsize <= 2 else np.float32)
            with np.errstate(over="ignore"):
                stream.write(np.ascontiguousarray(block[:, rows.start : rows.stop], kind).data)
            for _ in block:
                tick()
    return _only(raw_frames(path, 0, (views, len(rows), width), kind or np.float32), frames.shape, rows)


def _as_float32(frames: Frames) -> Frames:
    return Frames(frames.shape, lambda axis, indices: frames.read(indices, axis))


def _only(part: Frames, shape: tuple[int, int, int], rows: range) -> Frames:
    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        assert axis == 1 and rows.start <= indices[0] <= indices[-1] < rows.stop
        return part.take(1, [index - rows.start for index in indices])

    return Frames(shape, take)
