"""Reading a block, and taking it through the corrections."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ctridge.arrays import runs
from ctridge.block import Block
from ctridge.corrections.table import CORRECTIONS
from ctridge.facts import Calibration

_VALUES_AT_ONCE = 500_000  # Keeps the temporary arrays in cache.


class Pipeline:
    """The corrections that `known` allows and, of those with options, that are `asked` for."""

    def __init__(self, known: Calibration, asked: Mapping[str, Any] | None = None) -> None:
        self._known, self._steps, asked = known, list[Callable[[Block, Calibration], Block]](), asked or {}
        self.margin = 0
        for one in CORRECTIONS:
            if one.name in known.corrections and one.runs(asked):
                options = {name: asked.get(name) for name in one.options}
                self._steps.append(partial(resolve_name(f"{__package__}.{one.step}"), **options))
                self.margin += one.margin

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
        values, weights, done = np.empty((views, len(rows), columns), np.float32), None, 0
        for run in runs(rows, max(1, _VALUES_AT_ONCE // (views * columns), 4 * self.margin)):
            block, where = readings.part(self.widened(run)), np.s_[:, done : (done := done + len(run))]
            if (np.diff(order) < 0).any():
                block = replace(block, values=block.values[order])
            for step in self._steps:
                block = step(block, self._known)
            if len((block := block.part(run)).rows) == len(rows):
                return block
            values[where] = block.values
            if block.weights is not None:
                weights = np.ones_like(values) if weights is None else weights
                weights[where] = block.weights
        return Block(rows, values, weights=weights)

    def widened(self, rows: range) -> range:
        return range(max(rows.start - self.margin, 0), min(rows.stop + self.margin, self._known.scan.rows))
