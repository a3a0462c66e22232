"""The projection matrix as a pair of functions."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array
from scipy.sparse.linalg import LinearOperator

from ctridge.arrays import Array, Indices
from ctridge.errors import CtridgeError, check_count
from ctridge.geometry import Beam
from ctridge.limits import MAX_THREADS
from ctridge.machine import usable_threads
from ctridge.projection.matrix import build_matrix, matrix_entries

if TYPE_CHECKING:
    from ctridge.projection.products import Products

_ENTRIES_PER_THREAD = 2_000_000  # With less to do, waking a thread costs more than it saves.


class Projector:
    """Applies the matrix X of `geometry` without storing it, on up to `threads` threads.

    The default is every CPU that the process may use. The result does not depend on the count.
    """

    def __init__(self, geometry: Beam, threads: int | None = None) -> None:
        self.geometry = geometry
        self.threads = usable_threads() if threads is None else threads
        check_count("The number of threads", self.threads, MAX_THREADS)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Projector, (self.geometry, self.threads)  # Scratch memory stays behind.

    def forward(self, image: ArrayLike) -> Array:
        """X·image: a (size, size) image to its (view, column) sinogram."""
        return self._products.forward(_as_float32("image", image, self.geometry.image_shape))

    def adjoint(self, sinogram: ArrayLike) -> Array:
        """Xᵀ·sinogram: the unfiltered back-projection."""
        return self._products.adjoint(_as_float32("sinogram", sinogram, self.geometry.sinogram_shape))

    def matrix(self, tau: float = 0) -> csc_array:
        """X itself, stored, above √tau·I if tau > 0."""
        return build_matrix(self.geometry, tau, self.threads)

    def operator(self) -> LinearOperator:
        """X on flat vectors, for SciPy's solvers."""
        geometry = self.geometry
        return LinearOperator(
            (geometry.views * geometry.columns, geometry.size**2),
            matvec=lambda image: self.forward(image.reshape(geometry.image_shape)).ravel(),
            rmatvec=lambda sinogram: self.adjoint(sinogram.reshape(geometry.sinogram_shape)).ravel(),
            dtype=np.float32,
        )

    def select(self, views: Indices) -> "Projector":
        """The projector of some of the views."""
        return Projector(self.geometry.select(views), self.threads)

    @cached_property
    def _products(self) -> "Products":
        from ctridge.projection.products import Products  # Imports numba, which `matrix` does without.

        worthwhile = max(1, matrix_entries(self.geometry) // _ENTRIES_PER_THREAD)
        return Products(self.geometry, min(self.threads, worthwhile))


def _as_float32(name: str, values: ArrayLike, shape: tuple[int, int]) -> Array:
    # One memory layout, so that the kernels compile once.
    array = np.require(values, np.float32, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE", "ENSUREARRAY"])
    if array.shape != shape:
        raise CtridgeError(f"The {name} must have shape {shape}, not {array.shape}.")
    return array
