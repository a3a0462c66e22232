"""Filtering whole views once for a volume, where each slab would else correct many times its own rows."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Indices, runs
from ctridge.block import COUNTED, Block
from ctridge.corrections.pipeline import Pipeline, reach_of
from ctridge.frames import Frames
from ctridge.outputs.destination import writing
from ctridge.readers.raw import raw_frames
from ctridge.scan import Scan
from ctridge.volume.budget import Needs
from ctridge.volume.staging import Stage

_VALUES_AT_ONCE, _BYTES_PER_VALUE = 500_000, 24
_FULL_WEIGHT = 255


@dataclass(frozen=True, eq=False)
class _Stored:
    """Line integrals in one file, and in another how much weight each ray lacks. That one is mostly holes."""

    rows: range
    values: Frames
    lacking: Frames
    mended: dict[str, Indices]

    def __call__(self, rows: Sequence[int]) -> Block:
        places = [row - self.rows.start for row in rows]
        lacking, mended = self.lacking.read(places), {name: counts[places] for name, counts in self.mended.items()}
        weights = np.asarray(1 - lacking / _FULL_WEIGHT, np.float32) if lacking.any() else None
        return Block(rows, self.values.read(places), weights=weights, mended=mended)


def with_filter(needs: Needs, scan: Scan, asked: Mapping[str, Any]) -> Needs:
    """A slice that is solved alone, or that settings are chosen on, holds the rows that the filter reaches.

    It holds them as readings and as line integrals. While a volume is filtered, that room is for the pieces.
    """
    if not (rows := min(2 * (reach := reach_of(scan, asked)), scan.rows)):
        return needs
    held = 4 * (sum(stack.shape[0] for stack in scan.stacks.values()) + scan.views) * rows * scan.columns
    held = max(held, _BYTES_PER_VALUE * scan.rows * scan.columns) + _BYTES_PER_VALUE * _VALUES_AT_ONCE
    advice = f"{needs.advice}, or a lower --paganin, which reaches {reach} rows to each side"
    return replace(needs, fixed=needs.fixed + held, advice=advice)


def filtered(pipeline: Pipeline, rows: range, stage: Stage, threads: int) -> Callable[[Sequence[int]], Block] | None:
    """What `pipeline.read` gives for any of these `rows`, from files. None if it has no filter that reaches far.

    The steps before the filter need all views of a row, and the filter all rows of a view. So there are two passes.
    """
    if not pipeline.reach or not (before := pipeline.before):
        return None
    rows, (views, columns) = pipeline.to_filter(rows), pipeline.shape
    folder = stage.made_folder()
    paths = [folder / f"spool-{name}" for name in ("filtered", "weights")]
    mended = {name: np.zeros(len(rows), np.intp) for name in COUNTED}

    def correct(some: range) -> None:
        block, first = before(some), some.start - rows.start
        _put(paths[0], block.values, first, 0, views)
        if block.weights is not None:
            _put(paths[1], np.rint(_FULL_WEIGHT * (1 - block.weights)).astype(np.uint8), first, 0, views)
        for name, counts in block.mended.items():
            mended[name][first : first + len(some)] = counts

    def filter_views(some: range) -> None:
        _put(paths[0], pipeline.filter(Block(rows, values.read(some, axis=0))).values, 0, some.start, views)

    def each(work: Callable[[range], None], title: str, parts: list[range], held: int) -> None:
        workers = min(threads, 1 + (stage.spare or 0) // (_BYTES_PER_VALUE * held))
        with stage.progress(title, len(parts)) as tick, ThreadPoolExecutor(workers) as pool:
            for _ in pool.map(work, parts):
                tick()

    with writing(folder):
        values, lacking = (
            _blank(path, (len(rows), views, columns), kind) for path, kind in zip(paths, ("f4", "u1"), strict=True)
        )
        count = max(1, _VALUES_AT_ONCE // (views * columns), 4 * before.margin)
        each(correct, "Correcting", runs(rows, count), (count + 2 * before.margin) * views * columns)
        count = max(1, _VALUES_AT_ONCE // (len(rows) * columns))
        each(filter_views, "Filtering", runs(range(views), count), count * len(rows) * columns)
    return _Stored(rows, values, lacking, {name: counts for name, counts in mended.items() if counts.any()})


def _blank(path: Path, shape: tuple[int, int, int], kind: str) -> Frames:
    """Zeros, stored as (row, view, column)."""
    with path.open("wb") as stream:
        stream.truncate(int(np.prod(shape)) * np.dtype(kind).itemsize)
    return raw_frames(path, 0, shape, kind).transposed(1, 0, 2)


def _put(path: Path, values: NDArray[Any], row: int, view: int, views: int) -> None:
    """Write (view, row, column) `values` from that `row` and `view` on."""
    with path.open("r+b") as stream:
        for index in range(values.shape[1]):
            stream.seek(((row + index) * views + view) * values.shape[2] * values.itemsize)
            stream.write(np.ascontiguousarray(values[:, index]).data)
