"""Shares a product with X, or with its transpose, among threads.

Each thread owns whole rays of the sinogram, or whole bands of the image, so the result is the same to
the last bit for any number of threads.
"""

import math
from itertools import pairwise
from typing import Protocol

import numpy as np

from ctridge.arrays import Array, Indices
from ctridge.geometry import Beam
from ctridge.projection.grids import SQUARE, move_rows
from ctridge.projection.lanes import aligned_zeros
from ctridge.projection.threads import ENTRIES_PER_THREAD, Scratch, run_all

_PIXELS_PER_THREAD = 400_000  # When only copying them.
Piece = tuple[int, int, int]  # Which grid (0: the image, 1: its transpose), and a range of its views or bands.


class Views(Protocol):
    """What a geometry's kernel offers."""

    band: int
    """The image rows that it takes together."""
    margin: int
    """The pixels it needs on each side of a row: zeros for the forward product, and rubbish after the adjoint."""
    chosen: tuple[Indices, Indices]
    """The views that use the image, and those that use its transpose."""

    def apply(
        self, grid: Array, transposed: bool, top: int, bottom: int, chosen: Indices, sinogram: Array, adjoint: bool
    ) -> None:
        """Add rows `top` to `bottom` of `grid` to the `chosen` views of `sinogram` or, for the adjoint, the reverse."""


class Products:
    """X·image and Xᵀ·sinogram for one geometry, by its kernel's `views`."""

    def __init__(self, geometry: Beam, views: Views, threads: int, scratch: Scratch | None = None) -> None:
        threads = min(threads, max(1, geometry.matrix_entries // ENTRIES_PER_THREAD))
        self._geometry, self._threads, self._scratch = geometry, threads, scratch or Scratch(aligned_zeros)
        self._views, counts = views, [chosen.size for chosen in views.chosen]
        bands = [math.ceil(geometry.size / self._views.band)] * 2  # Even a grid with no views must be cleared.
        self._view_shares = _share(counts, [1, 1], threads)
        self._band_shares = _share(bands, [count + 1 for count in counts], threads)
        rows = SQUARE * math.ceil(geometry.size / SQUARE / min(threads, geometry.size**2 // _PIXELS_PER_THREAD + 1))
        self._row_shares = [(top, min(top + rows, geometry.size)) for top in range(0, geometry.size, rows)]

    def forward(self, image: Array) -> Array:
        size, views = self._geometry.size, self._views
        sinogram = np.zeros(self._geometry.sinogram_shape, np.float32)
        grids = self._grids()
        self._move(image, grids, out=False)

        def project(share: list[Piece]) -> None:
            for grid, start, stop in share:
                views.apply(grids[grid], grid == 1, 0, size, views.chosen[grid][start:stop], sinogram, adjoint=False)

        run_all(project, self._view_shares, self._threads)
        return sinogram

    def adjoint(self, sinogram: Array) -> Array:
        size, views = self._geometry.size, self._views
        grids = self._grids()

        def back_project(share: list[Piece]) -> None:
            for grid, start, stop in share:
                top, bottom = start * views.band, min(stop * views.band, size)
                grids[grid, top:bottom] = 0
                views.apply(grids[grid], grid == 1, top, bottom, views.chosen[grid], sinogram, adjoint=True)

        run_all(back_project, self._band_shares, self._threads)
        image = np.empty(self._geometry.image_shape, np.float32)
        self._move(image, grids, out=True)
        return image

    def _grids(self) -> Array:
        """Room for the image and its transpose, with their margins."""
        return self._scratch.array("grids", 2, self._geometry.size, self._geometry.size + 2 * self._views.margin)

    def _move(self, image: Array, grids: Array, out: bool) -> None:
        run_all(lambda rows: move_rows(image, grids, self._views.margin, *rows, out), self._row_shares, self._threads)


def _share(counts: list[int], costs: list[int], threads: int) -> list[list[Piece]]:
    """Cut `counts[grid]` units of work, each costing `costs[grid]`, into one run for each thread."""
    spent = np.cumsum([0, *np.repeat(costs, counts)])
    cuts = np.rint(np.interp(np.linspace(0, spent[-1], threads + 1), spent, np.arange(spent.size))).astype(int)
    shares = []
    for start, stop in pairwise(cuts.tolist()):
        pieces = [(0, start, min(stop, counts[0])), (1, max(start - counts[0], 0), stop - counts[0])]
        shares.append([piece for piece in pieces if piece[1] < piece[2]])
    return [share for share in shares if share]
