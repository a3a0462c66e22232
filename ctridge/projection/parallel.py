"""Parallel beam: the stored matrix, the kernel that equals it, and FBP's back-projection."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csc_array

from ctridge.arrays import Array
from ctridge.geometry import ParallelBeam
from ctridge.geometry.box import Box
from ctridge.projection.stored import ENTRIES_PER_PASS
from ctridge.projection.threads import run_all

if TYPE_CHECKING:
    from ctridge.projection.products import Products
    from ctridge.projection.threads import Scratch

_GRIDDED_FROM = 150  # Views, and pixels across. With fewer, visiting every pixel in every view is as quick.


def matrix(geometry: ParallelBeam, tau: float, threads: int) -> csc_array:
    size, views, columns = geometry.size, geometry.views, geometry.columns
    pixels, rays = size * size, views * columns
    cos, sin = geometry.directions()
    sharpness = (1 / geometry.half_widths()).astype(np.float32)
    offsets = np.arange(size) - (size - 1) / 2
    along_row, down_column = np.outer(offsets, cos) + geometry.center, np.outer(-offsets, sin)
    view_starts = np.arange(views, dtype=np.int32) * columns

    # Every matrix column starts with the same length: two neighbouring rays for each view, then the ridge entry.
    length = 2 * views + (tau > 0)
    weights, rows = np.empty((size, size, length), np.float32), np.empty((size, size, length), np.int32)
    band = max(1, ENTRIES_PER_PASS // (size * length))

    def fill(top: int) -> None:
        position = down_column[top : top + band, None] + along_row
        left = np.floor(position)
        fraction = (position - left).astype(np.float32)
        column = left.astype(np.int32)
        all_hit = column.min() >= 0 and column.max() < columns - 1
        for tap, distance in enumerate((fraction, 1 - fraction)):
            entries = np.s_[top : top + band, :, tap : 2 * views : 2]
            shares, rays_hit = np.maximum(1 - distance * sharpness, 0), column
            if not all_hit:
                misses = (column < -tap) | (column >= columns - tap)
                shares[misses], rays_hit = 0, np.where(misses, -tap, column)
            np.multiply(shares, sharpness, out=weights[entries])
            np.add(rays_hit, view_starts + np.int32(tap), out=rows[entries])

    run_all(fill, range(0, size, band), threads)
    if tau > 0:
        weights[..., -1] = math.sqrt(tau)
        rows[..., -1] = rays + np.arange(pixels).reshape(size, size)
    starts = np.arange(pixels + 1, dtype=np.int32) * np.int32(length)
    X = csc_array((weights.ravel(), rows.ravel(), starts), shape=(rays + pixels * (tau > 0), pixels))
    X.eliminate_zeros()
    return X


def products(geometry: ParallelBeam, threads: int, scratch: Scratch | None = None) -> Products:
    from ctridge.projection.parallel_kernels import ParallelViews
    from ctridge.projection.products import Products

    return Products(geometry, ParallelViews(geometry), threads, scratch)


def back_projection(geometry: ParallelBeam, threads: int, box: Box) -> Callable[[Array], Array]:
    """It makes the whole image, since one FFT gives all pixels."""
    whole = _whole_back_projection(geometry, threads)
    return lambda sinogram: box.cut(whole(sinogram))


def _whole_back_projection(geometry: ParallelBeam, threads: int) -> Callable[[Array], Array]:
    from ctridge.projection.gridding import Gridding

    if min(geometry.views, geometry.size) >= _GRIDDED_FROM:
        return Gridding(geometry, threads)
    # Linear interpolation. The weights of the joseph footprint do not sum to 1 at every pixel.
    return products(replace(geometry, footprint="linear"), threads).adjoint
