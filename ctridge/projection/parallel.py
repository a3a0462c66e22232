"""Shares a parallel-beam product among threads.

Each thread owns whole views of the sinogram, or whole bands of the image, so the result is the
same to the last bit for any number of threads.
"""

import math
import threading
from itertools import pairwise

import numpy as np

from ctridge.geometry import Array, Indices, ParallelBeam
from ctridge.projection.lanes import LANES
from ctridge.projection.parallel_kernels import BAND, BLOCK, FLOAT_LINES, INTEGER_LINES, MARGIN, apply_views
from ctridge.projection.threads import run_all

Piece = tuple[int, int, int]  # Which grid (0: the image, 1: its transpose), and a range of its views or bands.


def _zeros(*shape: int) -> Array:
    """Lines of at least the given length that start on a cache line, and are an odd number of them apart."""
    padded = (*shape[:-1], (math.ceil(shape[-1] / LANES) | 1) * LANES)
    memory = np.zeros(math.prod(padded) + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + math.prod(padded)].reshape(padded)


def _share(counts: list[int], costs: list[int], threads: int) -> list[list[Piece]]:
    """Cut `counts[grid]` units of work, each costing `costs[grid]`, into one run for each thread."""
    spent = np.cumsum([0, *np.repeat(costs, counts)])
    cuts = np.rint(np.interp(np.linspace(0, spent[-1], threads + 1), spent, np.arange(spent.size))).astype(int)
    shares = []
    for start, stop in pairwise(cuts.tolist()):
        pieces = [(0, start, min(stop, counts[0])), (1, max(start - counts[0], 0), stop - counts[0])]
        shares.append([piece for piece in pieces if piece[1] < piece[2]])
    return [share for share in shares if share]


class ParallelProducts:
    """X·image and Xᵀ·sinogram for one `ParallelBeam`."""

    def __init__(self, geometry: ParallelBeam, threads: int) -> None:
        self._geometry, self._threads = geometry, threads
        self._scratch = threading.local()
        cos, sin = geometry.directions()
        by_rows = np.abs(cos) >= np.abs(sin)
        steps = np.where(by_rows, [cos, -sin], [-sin, cos])
        self._views = np.stack([*steps, np.full_like(cos, geometry.center), geometry.half_widths()], axis=1)
        self._chosen = np.flatnonzero(by_rows), np.flatnonzero(~by_rows)
        views = [chosen.size for chosen in self._chosen]
        bands = [math.ceil(geometry.size / BAND) if count else 0 for count in views]
        self._view_shares = _share(views, [1, 1], threads)
        self._band_shares = _share(bands, views, threads)

    def forward(self, image: Array) -> Array:
        size = self._geometry.size
        sinogram = np.zeros(self._geometry.sinogram_shape, np.float32)
        grids, inside = self._grids()
        inside[0] = image
        inside[1] = inside[0].T

        def project(share: list[Piece]) -> None:
            for grid, start, stop in share:
                self._apply(grids[grid], 0, size, self._chosen[grid][start:stop], sinogram, adjoint=False)

        run_all(project, self._view_shares, self._threads)
        return sinogram

    def adjoint(self, sinogram: Array) -> Array:
        size = self._geometry.size
        grids, inside = self._grids()

        def back_project(share: list[Piece]) -> None:
            for grid, start, stop in share:
                top, bottom = start * BAND, min(stop * BAND, size)
                self._apply(grids[grid], top, bottom, self._chosen[grid], sinogram, adjoint=True)

        run_all(back_project, self._band_shares, self._threads)
        return np.asarray(np.add(inside[0], inside[1].T, order="C"))

    def _grids(self) -> tuple[Array, Array]:
        """Zeros for the image and its transpose with their margins, and the part inside the margins."""
        size = self._geometry.size
        if hasattr(self._scratch, "grids"):
            self._scratch.grids.fill(0)  # Far cheaper than faulting in new pages at every step.
        else:
            self._scratch.grids = _zeros(2, size, size + 2 * MARGIN)
        return self._scratch.grids, self._scratch.grids[:, :, MARGIN : MARGIN + size]

    def _apply(self, grid: Array, top: int, bottom: int, chosen: Indices, sinogram: Array, adjoint: bool) -> None:
        slots = 2 * len(grid) + 2 * LANES
        tables, integers = _zeros(BLOCK, FLOAT_LINES, slots), np.empty((BLOCK, INTEGER_LINES, slots), np.int32)
        apply_views(grid, top, bottom, self._views, chosen, sinogram, tables, integers, adjoint)
