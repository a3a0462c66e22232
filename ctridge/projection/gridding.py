"""FBP's back-projection for many parallel views, through the Fourier slice theorem.

A view's spectrum is a line through the image's. Its samples are spread onto a square grid by a Kaiser–Bessel
window, one FFT gives the image, and dividing by the window's transform undoes the spreading (Beatty, Nishimura and
Pauly, 2005). A real image needs only the half plane of positive horizontal frequencies.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from scipy import fft

from ctridge.arrays import Array, Doubles
from ctridge.geometry import ParallelBeam
from ctridge.projection.compiling import kernel
from ctridge.projection.lanes import FUSE, address_of, repeated
from ctridge.projection.threads import Scratch

# With a window of this many cells on a grid this much wider, errors stay near a thousandth.
PATCH, _OVERSAMPLING = 6, 1.25
PHASES = 1024  # Positions between two cells for which the window is tabulated.
BORDER = PATCH // 2 + 1
APART = 12  # Samples are visited this far apart, so that a patch is stored before an overlapping one is loaded.


class Gridding:
    """Σ over the views of the sinogram at each pixel's column, interpolated nearly as a straight line would."""

    def __init__(self, geometry: ParallelBeam, threads: int) -> None:
        self._size, self._threads, self._scratch = geometry.size, threads, Scratch()
        self._side = side = 2 * fft.next_fast_len(math.ceil(_OVERSAMPLING * geometry.size / 2) + BORDER, real=True)
        self._length = fft.next_fast_len(geometry.columns, real=True)
        frequencies = fft.rfftfreq(self._length)
        # Each sample stands for its conjugate too, except the first and any at the Nyquist frequency.
        self._gains = np.where(frequencies % 0.5 == 0, 1, 2) * np.sinc(frequencies) ** 2 / self._length

        cos, sin = geometry.directions()
        middle = geometry.size // 2 - (geometry.size - 1) / 2  # Of the FFT's origin, from the image's.
        turns = (geometry.center + middle * (cos - sin)) / self._length
        self._views = np.stack([cos * side / self._length, -sin * side / self._length, turns], axis=1)

        offsets = np.arange(PATCH) - (PATCH // 2 - 1) - (np.arange(PHASES)[:, None] + 0.5) / PHASES
        ratio = side / geometry.size
        shape = np.pi * math.sqrt((PATCH / ratio * (ratio - 0.5)) ** 2 - 0.8)
        window = np.i0(shape * np.sqrt(1 - (2 * offsets / PATCH) ** 2)) / np.i0(shape)
        self._window = window.astype(np.float32)
        self._pixels = np.arange(geometry.size) - geometry.size // 2
        root = np.sqrt(shape**2 - (np.pi * PATCH * self._pixels / side) ** 2)
        self._undo = (root * np.i0(shape) / (PATCH * np.sinh(root))).astype(np.float32)

    def __call__(self, sinogram: Array) -> Array:
        side, half, before = self._side, self._side // 2, self._size // 2
        grid = self._scratch.array("grid", (side + 2 * BORDER, half + 2 * BORDER), np.complex64)
        grid.fill(0)
        pairs = paired(sinogram, self._length, self._scratch)
        _spread(
            fft.fft(pairs, overwrite_x=True, workers=self._threads),
            self._gains,
            self._views,
            self._window,
            grid.view(np.float32),
        )
        grid[side : side + BORDER] += grid[:BORDER]
        grid[BORDER : 2 * BORDER] += grid[side + BORDER :]
        rows = fft.ifft(grid[BORDER : side + BORDER], axis=0, norm="forward", overwrite_x=True, workers=self._threads)
        lines = self._scratch.array("lines", (self._size, side), np.complex64)
        lines[:, half + BORDER : -BORDER] = 0
        for part, source in ((lines[:before], rows[side - before :]), (lines[before:], rows[: self._size - before])):
            part[:, : half + BORDER], part[:, -BORDER:] = source[:, BORDER:], source[:, :BORDER]
        wide = fft.ifft(lines, norm="forward", overwrite_x=True, workers=self._threads).real
        image = np.empty((self._size, self._size), np.float32)
        np.multiply(wide[:, side - before :], self._undo[:before], out=image[:, :before])
        np.multiply(wide[:, : self._size - before], self._undo[before:], out=image[:, before:])
        # The grid's rows start at the frequency −½, which flips the sign of every other row of pixels.
        image *= (self._undo * (1 - 2 * (self._pixels % 2)).astype(np.float32))[:, None]
        return image


def paired(sinogram: Array, length: int, scratch: Scratch) -> np.ndarray:
    """Views 2k and 2k + 1 as one complex line of `length`, whose transform is quicker than two real ones."""
    (views, columns), pairs = sinogram.shape, scratch.array("pairs", ((len(sinogram) + 1) // 2, length), np.complex64)
    pairs[:, columns:] = pairs[-1] = 0
    pairs.real[:, :columns], pairs.imag[: views // 2, :columns] = sinogram[::2], sinogram[1::2]
    return pairs


@intrinsic
def _add_patch(_: Any, array: Any, start: Any, stride: Any, across: Any, down: Any, real: Any, imaginary: Any) -> Any:
    """Add ``(real + i·imaginary)·down[y]·across[x]`` to PATCH × PATCH complex values, stored as pairs of floats."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        floats, weights = (ir.VectorType(ir.FloatType(), count) for count in (2 * PATCH, PATCH))
        order = ir.VectorType(ir.IntType(32), 2 * PATCH)

        def at(which: int, offset: Any, vector: Any) -> Any:
            address = address_of(context, builder, signature.args[which], args[which], offset)
            return builder.bitcast(address, vector.as_pointer())

        across, down = (builder.load(at(which, args[1].type(0), weights), align=4) for which in (3, 4))
        parts = [repeated(builder, part, weights) for part in args[5:]]
        zipped = order([k // 2 + k % 2 * PATCH for k in range(2 * PATCH)])
        line = builder.shuffle_vector(*(builder.fmul(part, across) for part in parts), zipped)
        for y in range(PATCH):
            address = at(0, builder.add(args[1], builder.mul(args[2], args[2].type(y))), floats)
            added = builder.fmul(line, builder.shuffle_vector(down, down, order([y] * 2 * PATCH)), flags=FUSE)
            builder.store(builder.fadd(builder.load(address, align=4), added, flags=FUSE), address, align=4)

    return types.void(array, types.intp, types.intp, across, down, types.float32, types.float32), emit


@kernel("FBP")
def _spread(pairs: np.ndarray, gains: Doubles, views: Doubles, window: Array, grid: Array) -> None:
    """A line of `views` holds the cells from one sample to the next, across and down, and the turn of their phase."""
    stride, count = grid.shape[1], len(gains)
    corner, values = BORDER - (PATCH // 2 - 1), np.empty((count, 2), np.float32)
    for view in range(len(views)):
        sign = 1.0 if views[view, 0] >= 0 else -1.0
        across, down = sign * views[view, 0] * PHASES, sign * views[view, 1] * PHASES
        # A real view's spectrum is the even part of its pair's, and an imaginary one's the odd part.
        both, other = pairs[view // 2], 1.0 - 2 * (view % 2)
        phase, turn = (
            -0.5j if view % 2 else 0.5 + 0j,
            complex(math.cos(2 * math.pi * views[view, 2]), math.sin(2 * math.pi * views[view, 2])),
        )
        for k in range(count):
            value = (both[k] + other * both[-k].conjugate()) * phase * gains[k]
            values[k, 0], values[k, 1], phase = value.real, sign * value.imag, phase * turn
        top = float((len(grid) // 2 - BORDER) * PHASES)
        for first in range(APART):
            for k in range(first, count, APART):
                x, y = np.int64(k * across), np.int64(max(top + k * down, 0.0))
                start = (y // PHASES + corner) * stride + 2 * (x // PHASES + corner)
                _add_patch(grid, start, stride, window[x % PHASES], window[y % PHASES], values[k, 0], values[k, 1])
