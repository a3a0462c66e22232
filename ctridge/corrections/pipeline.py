"""Reading a block, and taking it through the corrections."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ctridge.arrays import runs
from ctridge.block import Block
from ctridge.corrections.table import CORRECTIONS, Correction
from ctridge.corrections.tilt import shifted
from ctridge.facts import Calibration
from ctridge.scan import Scan

_VALUES_AT_ONCE = 500_000  # Keeps the temporary arrays in cache.
_SAMPLED = WeakKeyDictionary[Calibration, Block]()
# The slice on which settings are chosen is asked for again and again, and takes many rows to filter.
_LAST_FILTERED = WeakKeyDictionary[Calibration, tuple[range, Mapping[str, Any], Block]]()


class Pipeline:
    """The corrections that `known` allows and, of those with options, that are `asked` for.

    A step with a `reach` cuts it in two. That filter and the steps `before` it are then a part of reading.
    """

    def __init__(
        self, known: Calibration, asked: Mapping[str, Any] | None = None, table: Sequence[Correction] | None = None
    ) -> None:
        self._known, self._steps, asked = known, list[Callable[[Block, Calibration], Block]](), asked or {}
        self.before: Pipeline | None = None
        self.margin, self.reach, self._asked = 0, 0, asked
        for place, one in enumerate(table := CORRECTIONS if table is None else table):
            if one.name in known.corrections and (
                getattr(known, one.fact) is not None if one.fact else one.runs(asked)
            ):
                options = {} if one.fact else {name: asked.get(name) for name in one.options}
                self._steps.append(partial(_named(one.step), **options))
                self.margin += one.margin if isinstance(one.margin, int) else _named(one.margin)(known)
                if one.reach:
                    self.before, self.reach = Pipeline(known, asked, table[:place]), reach_of(known.scan, asked)
                    self._filter, self._steps, self.margin = self._steps[-1], [], 0

    @property
    def shape(self) -> tuple[int, int]:
        """Of a corrected row."""
        return self._known.order.size, self._known.scan.columns

    def read(self, rows: Sequence[int]) -> Block:
        """The readings that `rows` need. No step may change these in place."""
        scan, sample = self._known.scan, self._known.sample
        needed = sorted({row for run in runs(rows, len(rows)) for row in self._beside(run, self.margin)})
        if self._known.filtered:
            return self._known.filtered(needed)
        if self.before:
            return Block.joined(needed, [self._filtered(self.before, run) for run in runs(needed, len(needed))])
        if sample and set(needed) <= set(sample.rows):
            return sample
        flats, darks = (field.read(needed) if field else None for field in (scan.flats, scan.darks))
        values = scan.frames.read(needed)
        values.flags.writeable = False
        return Block(needed, values, flats, darks)

    def __call__(self, rows: Sequence[int], readings: Block | None = None) -> Block:
        """The line integrals of `rows`, with the views in angle order."""
        return Block.joined(rows, list(self._pieces(rows, readings or self.read(rows))))

    def filter(self, block: Block) -> Block:
        """The step with a `reach`, in place, on any of the views."""
        return self._filter(block, self._known)

    def stepped(self, block: Block) -> Block:
        """Through the steps that follow any filter."""
        for step in self._steps:
            block = step(block, self._known)
        return block

    def to_filter(self, rows: range) -> range:
        """The rows that the filter must be given for the sake of these."""
        return self._beside(rows, self.margin + self.reach)

    def widened(self, rows: range) -> range:
        """The detector rows that are read for the sake of these."""
        return self.before.widened(self.to_filter(rows)) if self.before else self._beside(rows, self.margin)

    def _beside(self, rows: range, margin: int) -> range:
        return range(max(rows.start - margin, 0), min(rows.stop + margin, self._known.scan.rows))

    def _pieces(self, rows: Sequence[int], readings: Block) -> Iterator[Block]:
        order, (views, _, columns) = self._known.order, readings.values.shape
        as_stored = order.size == self._known.scan.views and (np.diff(order) > 0).all()
        for run in runs(rows, max(1, _VALUES_AT_ONCE // (views * columns), 4 * self.margin)):
            block = readings.part(self._beside(run, self.margin))
            if self.before:  # Its views are in order, and the steps that are left may work in place.
                block = _copied(block)
            elif not as_stored:
                block = replace(block, values=block.values[order])
            yield self.stepped(block).part(run)

    def _filtered(self, before: Pipeline, rows: range) -> Block:
        """Of the many rows beside them, only the readings and the line integrals are held."""
        if (last := _LAST_FILTERED.get(self._known)) and last[:2] == (rows, self._asked):
            return last[2]
        wide, own = self._beside(rows, self.reach), []
        readings, values = before.read(wide), np.empty((self.shape[0], len(wide), self.shape[1]), np.float32)
        for part in (range(wide.start, rows.start), rows, range(rows.stop, wide.stop)):
            for piece in before._pieces(part, readings):
                (place := values[:, piece.rows[0] - wide.start :][:, : len(piece.rows)])[:] = piece.values
                own += [Block(piece.rows, place, weights=piece.weights, mended=piece.mended)] * (part is rows)
        del readings
        self.filter(Block(wide, values))
        block = Block.joined(rows, own) if len(own) > 1 else _copied(own[0])
        if len(rows) < self.reach:
            _LAST_FILTERED[self._known] = rows, self._asked, block
        return block


def reach_of(scan: Scan, asked: Mapping[str, Any]) -> int:
    """The rows on each side that a filter which is `asked` for reaches. It fails if the scan states too little."""
    filters = (one for one in CORRECTIONS if one.reach and one.runs(asked))
    return sum(_named(one.reach)(scan, **{name: asked[name] for name in one.options}) for one in filters)


def _copied(block: Block) -> Block:
    return replace(block, values=block.values.copy(), weights=None if block.weights is None else block.weights.copy())


def sampled(known: Calibration) -> Block:
    """The sampled rows, corrected as far as is `known`. Stages that add nothing share them, so none may change them.

    They are turned only if the sample holds the rows that turning needs. Else a cone's are shifted to its one column.
    Once a filter with a `reach` is among the `sizes`, it runs along each row alone.
    """
    if known not in _SAMPLED:
        if known.shifts is not None and known.steady and not _holds_margins(known):
            steady = _after_alignment(known.steady.part(known.rows), known)
            _SAMPLED[known] = shifted(steady, known) if known.tilt else steady
        elif known.tilt and not is_turned(known):
            _SAMPLED[known] = shifted(_row_by_row(replace(known, tilt=0)), known)
        else:
            _SAMPLED[known] = _row_by_row(known)
    return _SAMPLED[known]


def _row_by_row(known: Calibration) -> Block:
    return _apart(known, CORRECTIONS)(known.rows)


def _after_alignment(steady: Block, known: Calibration) -> Block:
    """The filters, and the steps that were settled later, of those that need no other rows."""
    pipeline = _apart(known, [one for one in CORRECTIONS if one.reach or (one.fact and not one.margin)])
    block = _copied(steady)
    return pipeline.stepped(pipeline.filter(block) if pipeline.before else block)


def _apart(known: Calibration, table: Sequence[Correction]) -> Pipeline:
    filters = [one for one in table if one.reach and one.name in known.sizes]
    asked = {name: known.asked[name] for one in filters for name in one.options}
    apart = replace(known, scan=replace(known.scan, separate_rows=True)) if filters else known
    return Pipeline(apart, asked, table)


def is_turned(known: Calibration) -> bool:
    """Whether the `sampled` rows are."""
    return bool(known.tilt) and _holds_margins(known)


def _holds_margins(known: Calibration) -> bool:
    pipeline, held = Pipeline(known), set(known.sample.rows if known.sample else ())
    return all(held.issuperset(pipeline.widened(range(row, row + 1))) for row in known.rows)


def _named(function: str) -> Any:
    return resolve_name(f"{__package__}.{function}")
