"""Fan beam: the stored matrix, the kernel that equals it, and FBP's back-projection."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csc_array, csr_array, eye_array, vstack

from ctridge.arrays import Array
from ctridge.geometry import Beam, FanBeam
from ctridge.geometry.box import Box
from ctridge.projection.stored import ENTRIES_PER_PASS

if TYPE_CHECKING:
    from ctridge.projection.products import Products
    from ctridge.projection.threads import Scratch


def matrix(geometry: Beam, tau: float, threads: int) -> csc_array:
    size, half = geometry.size, (geometry.size - 1) / 2
    cos, sin, offset = (part.reshape(-1, 1) for part in np.broadcast_arrays(*geometry.lines(range(geometry.columns))))
    by_rows, steps = np.abs(cos) >= np.abs(sin), np.arange(size, dtype=np.int32)
    along, down = np.where(by_rows, [cos, -sin], [-sin, cos])
    strides = np.where(by_rows, [[[1]], [[size]]], [[[size]], [[1]]]).astype(np.int32)

    # Every matrix row starts with the same length: two neighbouring pixels in each image row, or column, on its way.
    weights, pixels = np.empty((cos.size, size, 2), np.float32), np.empty((cos.size, size, 2), np.int32)
    band = max(1, ENTRIES_PER_PASS // (2 * size))
    for first in range(0, cos.size, band):
        rays = np.s_[first : first + band]
        position = half + (offset[rays] - down[rays] * (steps - half)) / along[rays]
        left = np.floor(position)
        for tap, share in enumerate((1 - (position - left), position - left)):
            hits = (left >= -tap) & (left < size - tap)
            weights[rays, :, tap] = share * hits / np.abs(along[rays])
            pixels[rays, :, tap] = (left + tap) * hits * strides[0, rays] + steps * strides[1, rays]
    starts = np.arange(cos.size + 1, dtype=np.int32) * np.int32(2 * size)
    X = csr_array((weights.ravel(), pixels.ravel(), starts), shape=(cos.size, size * size))
    X.eliminate_zeros()
    if tau > 0:
        X = vstack([X, math.sqrt(tau) * eye_array(size * size, dtype=np.float32, format="csr")])
    return csc_array(X, dtype=np.float32)


def products(geometry: FanBeam, threads: int, scratch: Scratch | None = None) -> Products:
    from ctridge.projection.fan_kernels import FanViews
    from ctridge.projection.products import Products

    return Products(geometry, FanViews(geometry), threads, scratch)


def back_projection(geometry: FanBeam, threads: int, box: Box) -> Callable[[Array], Array]:
    from ctridge.projection.fan_back_projection import fan_back_project

    return partial(fan_back_project, geometry, threads=threads, box=box)
