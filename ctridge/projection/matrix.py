"""The projection matrix, stored. It is the definition that the matrix-free kernels must equal."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from ctridge.errors import CtridgeError, check_number
from ctridge.geometry import ParallelBeam, default_columns
from ctridge.limits import MAX_MATRIX_ENTRIES, MAX_TAU

_ENTRIES_PER_PASS = 100_000  # Keeps the temporary arrays in cache.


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
    return build_matrix(ParallelBeam(M, alphas, default_columns(M) if Np is None else Np, center, footprint), tau)


def matrix_entries(geometry: ParallelBeam) -> int:
    """How many entries X can have: two for each pixel and view."""
    return 2 * geometry.size**2 * geometry.views


def build_matrix(geometry: ParallelBeam, tau: float = 0) -> csc_array:
    """X for `geometry`, above √tau·I if tau > 0."""
    check_number("tau", tau, 0, MAX_TAU)
    size, views, columns = geometry.size, geometry.views, geometry.columns
    pixels, rays = size * size, views * columns
    if matrix_entries(geometry) > MAX_MATRIX_ENTRIES:
        raise CtridgeError(
            f"The matrix for {size} × {size} pixels and {views} views has {matrix_entries(geometry):,} entries, "
            f"and the limit is {MAX_MATRIX_ENTRIES:,}.\nUse a smaller size, fewer views, or the matrix-free projector."
        )
    cos, sin = geometry.directions()
    sharpness = (1 / geometry.half_widths()).astype(np.float32)
    offsets = np.arange(size) - (size - 1) / 2
    along_row, down_column = np.outer(offsets, cos) + geometry.center, np.outer(-offsets, sin)
    view_starts = np.arange(views, dtype=np.int32) * columns

    # Every matrix column starts with the same length: two neighbouring rays for each view, then the ridge entry.
    length = 2 * views + (tau > 0)
    weights, rows = np.empty((size, size, length), np.float32), np.empty((size, size, length), np.int32)
    band = max(1, _ENTRIES_PER_PASS // (size * length))
    for top in range(0, size, band):
        position = down_column[top : top + band, None] + along_row
        left = np.floor(position)
        fraction = (position - left).astype(np.float32)
        column = left.astype(np.int32)
        for tap, distance in enumerate((fraction, 1 - fraction)):
            entries = np.s_[top : top + band, :, tap : 2 * views : 2]
            hits = (column >= -tap) & (column < columns - tap)
            weights[entries] = np.maximum(1 - distance * sharpness, 0) * sharpness * hits
            rows[entries] = (column + tap) * hits + view_starts
    if tau > 0:
        weights[..., -1] = math.sqrt(tau)
        rows[..., -1] = rays + np.arange(pixels).reshape(size, size)
    starts = np.arange(pixels + 1, dtype=np.int32) * np.int32(length)
    matrix = csc_array((weights.ravel(), rows.ravel(), starts), shape=(rays + pixels * (tau > 0), pixels))
    matrix.eliminate_zeros()
    return matrix
