"""Cone beam: the stored matrix, the kernel that equals it, and FDK's back-projection."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csc_array, csr_array, eye_array, vstack

from ctridge.arrays import Array
from ctridge.geometry import ConeBeam
from ctridge.geometry.box import Box
from ctridge.projection import fan

if TYPE_CHECKING:
    from ctridge.projection.cone_kernels import ConeProducts


def matrix(geometry: ConeBeam, tau: float, threads: int) -> csc_array:
    """Each entry of the fan's, for every row, shared between the two slices that the ray passes between there."""
    size, half, slices, blocks = geometry.size, (geometry.size - 1) / 2, len(geometry.slices), []
    rows, obliquity = np.arange(geometry.rows)[:, None], geometry.obliquity()
    for view, (cos, sin) in enumerate(zip(*geometry.directions(), strict=True)):
        plane = geometry.plane.select(np.array([view]))
        entries = fan.matrix(plane, 0, threads).tocoo()
        along, up, offset = (np.broadcast_to(one, (1, plane.columns))[0] for one in plane.lines(range(plane.columns)))
        along, up, offset = along[entries.row], up[entries.row], offset[entries.row]
        u, v = (entries.col % size | 1) - 0.5 - half, half + 0.5 - (entries.col // size | 1)
        with np.errstate(all="ignore"):  # Where the ray is midway between a pair of rows, or of columns.
            u, v = np.where(np.abs(along) >= np.abs(up), [(offset - v * up) / along, v], [u, (offset - u * along) / up])
        depths = 1 + (v * cos - u * sin) / geometry.source_distance
        heights = geometry.center_row + (rows - geometry.center_row) * depths - geometry.slices.start
        taps = np.floor(heights) + np.arange(2)[:, None, None]
        weights = (1 - np.abs(heights - taps)) * entries.data * obliquity[:, entries.row]
        hits = (taps >= 0) & (taps < slices) & (weights > 0)
        rays = np.broadcast_to(rows * plane.columns + entries.row, taps.shape)[hits]
        voxels = (taps * size**2 + entries.col)[hits].astype(np.int64)
        shape = geometry.rows * plane.columns, slices * size**2
        blocks.append(csr_array((weights[hits], (rays, voxels)), shape, np.float32))
    if tau > 0:
        blocks.append(math.sqrt(tau) * eye_array(slices * size**2, dtype=np.float32, format="csr"))
    return csc_array(vstack(blocks), dtype=np.float32)


def products(geometry: ConeBeam, threads: int) -> ConeProducts:
    from ctridge.projection.cone_kernels import ConeProducts

    return ConeProducts(geometry, threads)


def back_projection(geometry: ConeBeam, threads: int, box: Box) -> Callable[[Callable[[range], Array]], Array]:
    from ctridge.projection.cone_back_projection import cone_back_project

    return partial(cone_back_project, geometry, threads=threads, box=box)
