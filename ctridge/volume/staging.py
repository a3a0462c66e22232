"""Decoding a stack once, where every few rows of it would cost as much as the whole."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.frames import Frames
from ctridge.outputs.destination import writing
from ctridge.progress import Progress
from ctridge.readers.raw import raw_frames

_DECODING_ROOM = 60_000_000  # However much is allowed: more would be no faster.
_BYTES_PER_VALUE = 16  # While a piece is decoded, joined and written.


@dataclass
class Stage:
    """Puts rows where they are cheap to read: in memory if `spare` bytes hold them, else in a file in `folder`.

    With `spare` None the job goes to other processes, so nothing may stay in memory.
    """

    spare: int | None
    folder: Path | None
    cleanup: ExitStack
    progress: Progress

    def __call__(self, stacks: Mapping[str, Frames], rows: range) -> dict[str, Any]:
        staged, remote = dict(stacks), self.spare is None
        room = _DECODING_ROOM if self.spare is None else min(self.spare, _DECODING_ROOM)
        for name, frames in reversed(list(stacks.items())):
            if frames.reads_rows_alone and not (remote and frames.resident):
                continue
            decoded = 4 * frames.shape[0] * len(rows) * frames.shape[2]
            if not remote and 3 * decoded <= room:
                staged[name], room = _only(Frames.of(frames.read(rows)), frames.shape, rows), room - decoded
                continue
            with writing(folder := self.made_folder()):
                part = _spooled(frames, rows, folder / f"spool-{name}", room, self.progress)
            staged[name] = _only(part, frames.shape, rows)
        return staged

    def made_folder(self) -> Path:
        if self.folder is None:
            with writing(Path(gettempdir())):
                self.folder = Path(self.cleanup.enter_context(TemporaryDirectory(prefix="ctridge-")))
        return self.folder


def least_room(frames: Frames) -> int:
    """What staging it takes, however little is allowed."""
    return 0 if frames.reads_rows_alone else min(_layer_bytes(frames, axis) for axis in (0, 1))


def _layer_bytes(frames: Frames, axis: int) -> int:
    """For one layer of chunks across the views (`axis` 0) or the rows (1)."""
    thickness = min(frames.chunk_shape[frames.order[axis]], frames.shape[axis])
    return _BYTES_PER_VALUE * thickness * math.prod(frames.shape) // frames.shape[axis]


def _spooled(frames: Frames, rows: range, path: Path, room: int, progress: Progress, kind: Any = None) -> Frames:
    """These `rows` from an uncompressed copy at `path`, made `room` bytes at a time."""
    axis = min((0, 1), key=lambda axis: _layer_bytes(frames, axis))
    axes, stored, wanted = (axis, 1 - axis, 2), frames.order[axis], rows if axis else range(frames.shape[0])
    step = max(1, room // _layer_bytes(frames, axis)) * frames.chunk_shape[stored]
    with path.open("wb") as stream, progress("Decoding", len(wanted)) as tick:
        for first in range(wanted.start // step * step, wanted.stop, step):
            piece = frames.take(stored, range(max(first, wanted.start), min(first + step, wanted.stop)))
            kind = kind or np.dtype(piece.dtype if piece.dtype.itemsize <= 2 else np.float32)
            if kind != np.float32 and not np.can_cast(piece.dtype, kind):  # Files of mixed types.
                stream.close()
                return _spooled(frames, rows, path, room, progress, np.dtype(np.float32))
            piece = piece.transpose(frames.order).transpose(axes)
            with np.errstate(over="ignore"):
                stream.write(np.ascontiguousarray(piece if axis else piece[:, rows.start : rows.stop], kind).data)
            for _ in piece:
                tick()
    shape = frames.shape[0], len(rows), frames.shape[2]
    return raw_frames(path, 0, tuple(shape[index] for index in axes), kind).transposed(*axes)


def _only(part: Frames, shape: tuple[int, int, int], rows: range) -> Frames:
    def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
        assert axis == 1 and rows.start <= indices[0] <= indices[-1] < rows.stop
        return part.take(1, [index - rows.start for index in indices])

    return Frames(shape, take)
