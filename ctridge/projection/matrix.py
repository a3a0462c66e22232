"""The projection matrix, stored. It is the definition that the matrix-free kernels must equal."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array, csr_array, eye_array, vstack
from scipy.sparse.linalg import LinearOperator

from ctridge.errors import CtridgeError, check_number
from ctridge.geometry import Beam, FanBeam, ParallelBeam, default_columns
from ctridge.limits import MAX_MATRIX_ENTRIES, MAX_TAU
from ctridge.machine import usable_threads
from ctridge.projection.threads import run_all

_ENTRIES_PER_PASS = 100_000  # Keeps the temporary arrays in cache.
_BLOCKS, _SHARED_FROM = 4, 1_000_000


def construct_X(
    M: int,
    alphas: ArrayLike,
    Np: int | None = None,
    tau: float = 0,
    *,
    center: float | None = None,
    footprint: str = "linear",
) -> csc_array:
    """The sparse float32 matrix X that takes an M × M image to its parallel-beam sinogram.

    Pixel (r, c) is column ``r·M + c``, and detector column k of view i is row ``i·Np + k``.
    `alphas` are in degrees. `Np` defaults to ⌊√2·M⌋, made odd, and `center` to ``(Np − 1)/2``.
    With tau > 0, √tau·I is appended below X: append M² zeros to y, and least squares then
    minimises ‖Xβ − y‖² + tau·‖β‖².
    """
    geometry = ParallelBeam(M, alphas, default_columns(M) if Np is None else Np, center, footprint)
    return build_matrix(geometry, tau, usable_threads())


def matrix_entries(geometry: Beam) -> int:
    """How many entries X can have: two for each pixel and view or, in a fan, for each ray and image row."""
    return 2 * geometry.size * geometry.views * (geometry.columns if isinstance(geometry, FanBeam) else geometry.size)


def build_matrix(geometry: Beam, tau: float = 0, threads: int = 1) -> csc_array:
    """X for `geometry`, above √tau·I if tau > 0."""
    check_number("tau", tau, 0, MAX_TAU)
    if matrix_entries(geometry) > MAX_MATRIX_ENTRIES:
        raise CtridgeError(
            f"The matrix for size {geometry.size} and {geometry.views} views has {matrix_entries(geometry):,} entries, "
            f"and the limit is {MAX_MATRIX_ENTRIES:,}.\nUse a smaller size, fewer views, or the matrix-free projector."
        )
    return _fan_matrix(geometry, tau) if isinstance(geometry, FanBeam) else _parallel_matrix(geometry, tau, threads)


def stored_operator(matrix: csc_array, threads: int) -> LinearOperator:
    """`matrix` for SciPy's solvers, with products shared among threads. The result does not depend on their count."""
    cuts = np.linspace(0, matrix.shape[1], _BLOCKS + 1 if matrix.nnz > _SHARED_FROM else 2).astype(int).tolist()
    blocks = []
    for start, stop in pairwise(cuts):  # Built empty and then filled, since SciPy would copy the entries.
        entries, pair = slice(*matrix.indptr[[start, stop]]), []
        for block in (csc_array((matrix.shape[0], stop - start)), csr_array((stop - start, matrix.shape[0]))):
            block.data, block.indices = matrix.data[entries], matrix.indices[entries]
            block.indptr = matrix.indptr[start : stop + 1] - matrix.indptr[start]
            pair.append(block)
        blocks.append((slice(start, stop), *pair))

    def products(vector: np.ndarray, transposed: bool) -> list[np.ndarray]:
        parts = [vector] * len(blocks)

        def multiply(index: int) -> None:
            columns, block, transpose = blocks[index]
            parts[index] = transpose @ vector if transposed else block @ vector[columns]

        run_all(multiply, range(len(blocks)), threads)
        return parts

    return LinearOperator(
        matrix.shape,
        matvec=lambda image: sum(products(image, False)),
        rmatvec=lambda rays: np.concatenate(products(rays, True)),
        dtype=np.float32,
    )


def _parallel_matrix(geometry: ParallelBeam, tau: float, threads: int) -> csc_array:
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
    band = max(1, _ENTRIES_PER_PASS // (size * length))

    def fill(top: int) -> None:
        position = down_column[top : top + band, None] + along_row
        left = np.floor(position)
        fraction = (position - left).astype(np.float32)
        column = left.astype(np.int32)
        for tap, distance in enumerate((fraction, 1 - fraction)):
            entries = np.s_[top : top + band, :, tap : 2 * views : 2]
            hits = (column >= -tap) & (column < columns - tap)
            weights[entries] = np.maximum(1 - distance * sharpness, 0) * sharpness * hits
            rows[entries] = (column + tap) * hits + view_starts

    run_all(fill, range(0, size, band), threads)
    if tau > 0:
        weights[..., -1] = math.sqrt(tau)
        rows[..., -1] = rays + np.arange(pixels).reshape(size, size)
    starts = np.arange(pixels + 1, dtype=np.int32) * np.int32(length)
    matrix = csc_array((weights.ravel(), rows.ravel(), starts), shape=(rays + pixels * (tau > 0), pixels))
    matrix.eliminate_zeros()
    return matrix


def _fan_matrix(geometry: FanBeam, tau: float) -> csc_array:
    size, half = geometry.size, (geometry.size - 1) / 2
    cos, sin, offset = (part.reshape(-1, 1) for part in np.broadcast_arrays(*geometry.lines(range(geometry.columns))))
    by_rows, steps = np.abs(cos) >= np.abs(sin), np.arange(size, dtype=np.int32)
    along, down = np.where(by_rows, [cos, -sin], [-sin, cos])
    strides = np.where(by_rows, [[[1]], [[size]]], [[[size]], [[1]]]).astype(np.int32)

    # Every matrix row starts with the same length: two neighbouring pixels in each image row, or column, on its way.
    weights, pixels = np.empty((cos.size, size, 2), np.float32), np.empty((cos.size, size, 2), np.int32)
    band = max(1, _ENTRIES_PER_PASS // (2 * size))
    for first in range(0, cos.size, band):
        rays = np.s_[first : first + band]
        position = half + (offset[rays] - down[rays] * (steps - half)) / along[rays]
        left = np.floor(position)
        for tap, share in enumerate((1 - (position - left), position - left)):
            hits = (left >= -tap) & (left < size - tap)
            weights[rays, :, tap] = share * hits / np.abs(along[rays])
            pixels[rays, :, tap] = (left + tap) * hits * strides[0, rays] + steps * strides[1, rays]
    starts = np.arange(cos.size + 1, dtype=np.int32) * np.int32(2 * size)
    matrix = csr_array((weights.ravel(), pixels.ravel(), starts), shape=(cos.size, size * size))
    matrix.eliminate_zeros()
    if tau > 0:
        matrix = vstack([matrix, math.sqrt(tau) * eye_array(size * size, dtype=np.float32, format="csr")])
    return csc_array(matrix, dtype=np.float32)
