"""All views of a scan, binned so that they fit in memory, and smooth samples of them at any shifts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles, runs
from ctridge.block import Block
from ctridge.calibration.whole_views import whole_views
from ctridge.corrections.air import edge_width
from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.corrections.pipeline import Pipeline
from ctridge.corrections.tilt import resampled
from ctridge.facts import Calibration

MOST_HELD, _AT_ONCE = 16_000_000, 500_000  # Values.
_MOST_READS = 8, 40  # Of a stack whose rows cannot be read alone, and of one whose rows can.
BLUR = 0.7  # The Gaussian's width, in sampled pixels. With less, aliasing would pass for a shift.


@dataclass(frozen=True, eq=False)
class HeldViews:
    """Line integrals over their range, as (view, row, column) and by ascending angle. Places are in detector pixels."""

    values: Array
    top: float
    """Where the first row lies on the detector."""
    left: float
    height: int
    """Of a row."""
    width: int

    @property
    def heights(self) -> Doubles:
        return self.top + self.height * np.arange(self.values.shape[1], dtype=np.float64)

    @property
    def places(self) -> Doubles:
        return self.left + self.width * np.arange(self.values.shape[2], dtype=np.float64)

    def binned(self, height: float, width: float) -> HeldViews:
        """With pixels of up to that size."""
        views, rows, columns = self.values.shape
        down, across = min(max(int(height / self.height), 1), rows), max(int(width / self.width), 1)
        values = self.values[:, : rows // down * down].reshape(views, -1, down, columns)
        values = bin_columns(values.mean(axis=2) if down > 1 else values[:, :, 0], across)
        left = self.left - binned_center(0, columns, across) * across * self.width
        return HeldViews(values, self.top + (down - 1) / 2 * self.height, left, down * self.height, across * self.width)

    def upright(self, lean: float, row: float, column: float) -> HeldViews:
        """Turned about that point, if the axis leans by `lean` radians."""
        if not lean:
            return self
        heights, along, rows = self.heights[:, None] - row, self.places - column, range(self.values.shape[1])
        down = (row + heights * math.cos(lean) - along * math.sin(lean) - self.top) / self.height
        across = (column + along * math.cos(lean) + heights * math.sin(lean) - self.left) / self.width
        return replace(self, values=resampled(Block(rows, self.values), rows, down.clip(0, rows[-1]), across).values)

    def sampled(self, shifts: Doubles, heights: Doubles, thickness: float, pitch: int) -> Array:
        """As (3, view, row, column): the views moved back by `shifts`, and their slopes down and across.

        Rows lie at `heights`, and are blurred by `thickness`. Columns lie `pitch` apart, from the first on.
        """
        views, _, columns = self.values.shape
        step = pitch // self.width
        count, pad = (columns - 1) // step + 1, math.ceil(np.abs(shifts[:, 1]).max() / pitch) + 4
        length = scipy.fft.next_fast_len(count + 2 * pad, real=True)
        padded = np.clip(np.arange(length * step) - pad * step, 0, columns - 1)
        omega = 2 * np.pi * scipy.fft.rfftfreq(length, pitch)
        result = np.empty((3, views, heights.size, count), np.float32)
        for run in runs(range(views), max(_AT_ONCE // (heights.size * padded.size), 1)):
            some = slice(run.start, run.stop)
            wanted = np.clip(heights + shifts[some, :1], self.top, self.heights[-1])
            apart = ((self.heights - wanted[..., None]) / thickness).astype(np.float32)
            kernel = np.exp(-0.5 * np.minimum(apart**2, 60))
            kernel /= kernel.sum(axis=2, keepdims=True)
            rise = kernel * (apart - (kernel * apart).sum(axis=2, keepdims=True)) / np.float32(thickness)
            spectra = scipy.fft.rfft((np.stack([kernel, rise]) @ self.values[some]).take(padded, axis=-1))
            response = np.exp(1j * omega * shifts[some, 1:] - 0.5 * (BLUR * pitch * omega) ** 2) / step
            spectra = spectra[..., : omega.size] * response[:, None].astype(np.complex64)
            spectra = np.concatenate([spectra, spectra[:1] * (1j * omega).astype(np.complex64)])
            result[:, some] = scipy.fft.irfft(spectra, length)[..., pad : pad + count]
        return result


def overview(known: Calibration) -> HeldViews:
    """The whole detector."""
    scan, width = known.scan, 1
    while known.order.size * max(scan.rows // width, 1) * (scan.columns // width) > MOST_HELD:
        width *= 2
    return strip(known, range(scan.rows), min(width, scan.rows), width)


def strip(known: Calibration, rows: range, height: int, width: int) -> HeldViews:
    """Some rows, in pixels of that size. Where correcting them all would take long, binning thins out their faults."""
    rows, lit = rows[: len(rows) // height * height], slice(known.unlit[0], known.scan.columns - known.unlit[1])
    if can_correct(known, len(rows)):
        values = np.zeros((known.order.size, len(rows) // height, (lit.stop - lit.start) // width), np.float32)
        for row, sinogram in corrected_rows(known, rows):
            values[:, (row - rows.start) // height] += bin_columns(sinogram[:, lit], width)
        values /= np.float32(height * known.span)
    else:
        values = whole_views(known, known.order, runs(rows, height), width)
        if known.air_by_row:
            edge = edge_width(values.shape[2])
            values -= np.median([values[..., :edge], values[..., -edge:]], axis=(1, 3)).min(axis=0)[:, None]
    left = lit.start - binned_center(0, lit.stop - lit.start, width) * width
    return HeldViews(values, rows.start + (height - 1) / 2, left, height, width)


def can_correct(known: Calibration, rows: int) -> bool:
    """Whether so many rows take few reads. Each may have to decode every view."""
    reads = rows / _rows_at_once(known)
    return reads <= _MOST_READS[known.scan.frames.reads_rows_alone]


def corrected_rows(known: Calibration, rows: Sequence[int]) -> Iterator[tuple[int, Array]]:
    """Each with its sinogram. Only a few are held at a time."""
    pipeline = Pipeline(known)
    for run in runs(rows, _rows_at_once(known)):
        yield from zip(run, pipeline(run).values.swapaxes(0, 1), strict=True)


def _rows_at_once(known: Calibration) -> int:
    return max(MOST_HELD // (2 * known.scan.views * known.scan.columns), 1)
