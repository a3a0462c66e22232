"""Reading a block, and taking it through the corrections."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ctridge.arrays import runs
from ctridge.block import Block
from ctridge.corrections.table import CORRECTIONS
from ctridge.corrections.tilt import shifted
from ctridge.facts import Calibration

_VALUES_AT_ONCE = 500_000  # Keeps the temporary arrays in cache.
_SAMPLED = WeakKeyDictionary[Calibration, Block]()


class Pipeline:
    """The corrections that `known` allows and, of those with options, that are `asked` for."""

    def __init__(self, known: Calibration, asked: Mapping[str, Any] | None = None) -> None:
        self._known, self._steps, asked = known, list[Callable[[Block, Calibration], Block]](), asked or {}
        self.margin = 0
        for one in CORRECTIONS:
            if one.name in known.corrections and (
                getattr(known, one.fact) is not None if one.fact else one.runs(asked)
            ):
                options = {} if one.fact else {name: asked.get(name) for name in one.options}
                self._steps.append(partial(_named(one.step), **options))
                self.margin += one.margin if isinstance(one.margin, int) else _named(one.margin)(known)

    def read(self, rows: Sequence[int]) -> Block:
        """The readings that `rows` need. No step may change these in place."""
        scan, sample = self._known.scan, self._known.sample
        needed = sorted({row for run in runs(rows, len(rows)) for row in self.widened(run)})
        if sample and set(needed) <= set(sample.rows):
            return sample
        flats, darks = (field.read(needed) if field else None for field in (scan.flats, scan.darks))
        values = scan.frames.read(needed)
        values.flags.writeable = False
        return Block(needed, values, flats, darks)

    def __call__(self, rows: Sequence[int], readings: Block | None = None) -> Block:
        """The line integrals of `rows`, with the views in angle order."""
        readings, order = readings or self.read(rows), self._known.order
        views, _, columns = readings.values.shape
        as_stored, parts = order.size == self._known.scan.views and (np.diff(order) > 0).all(), []
        for run in runs(rows, max(1, _VALUES_AT_ONCE // (views * columns), 4 * self.margin)):
            block = readings.part(self.widened(run))
            block = block if as_stored else replace(block, values=block.values[order])
            for step in self._steps:
                block = step(block, self._known)
            parts.append(block.part(run))
        return Block.joined(rows, parts)

    def widened(self, rows: range) -> range:
        return range(max(rows.start - self.margin, 0), min(rows.stop + self.margin, self._known.scan.rows))


def sampled(known: Calibration) -> Block:
    """The sampled rows, corrected as far as is `known`. Stages that add nothing share them, so none may change them.

    They are turned only if the sample holds the rows that turning needs. Else a cone's are shifted to its one column.
    """
    if known not in _SAMPLED:
        if known.shifts is not None and known.steady and not _holds_margins(known):
            steady = known.steady.part(known.rows)
            _SAMPLED[known] = shifted(steady, known) if known.tilt else steady
        elif known.tilt and not is_turned(known):
            _SAMPLED[known] = shifted(Pipeline(replace(known, tilt=0))(known.rows), known)
        else:
            _SAMPLED[known] = Pipeline(known)(known.rows)
    return _SAMPLED[known]


def is_turned(known: Calibration) -> bool:
    """Whether the `sampled` rows are."""
    return bool(known.tilt) and _holds_margins(known)


def _holds_margins(known: Calibration) -> bool:
    pipeline, held = Pipeline(known), set(known.sample.rows if known.sample else ())
    return all(held.issuperset(pipeline.widened(range(row, row + 1))) for row in known.rows)


def _named(function: str) -> Any:
    return resolve_name(f"{__package__}.{function}")
