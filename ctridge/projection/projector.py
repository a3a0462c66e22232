"""The projection matrix as a pair of functions."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array
from scipy.sparse.linalg import LinearOperator

from ctridge.arrays import Array, Indices
from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.geometry import Beam, ConeBeam, FanBeam, ParallelBeam, default_columns
from ctridge.geometry.box import Box
from ctridge.limits import MAX_TAU, MAX_THREADS, check_storable
from ctridge.machine import usable_threads
from ctridge.projection import cone, fan, parallel
from ctridge.projection.layers import Layer, Layers
from ctridge.projection.threads import Scratch

if TYPE_CHECKING:
    from ctridge.projection.cone_kernels import ConeProducts
    from ctridge.projection.products import Products

# They load numba only once it is needed.
_MODULES: dict[type[Beam], Any] = {ParallelBeam: parallel, FanBeam: fan, ConeBeam: cone}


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
        """X·image: a (size, size) image to its (view, column) sinogram.

        With a cone or a stack, a (slice, size, size) volume to its (view, row, column) projections.
        """
        return self._products.forward(_as_float32("image", image, self.geometry.image_shape))

    def adjoint(self, sinogram: ArrayLike) -> Array:
        """Xᵀ·sinogram: the unfiltered back-projection."""
        return self._products.adjoint(_as_float32("sinogram", sinogram, self.geometry.sinogram_shape))

    def matrix(self, tau: float = 0) -> csc_array:
        """X itself, stored, above √tau·I if tau > 0."""
        check_number("tau", tau, 0, MAX_TAU)
        check_storable(self.geometry.matrix_entries)
        if self.geometry.planes:
            return self.layers.matrix(tau)
        return _MODULES[type(self.geometry)].matrix(self.geometry, tau, self.threads)

    def back_projection(self, box: Box | None = None) -> Callable[[Any], Array]:
        """The last step of FBP, on filtered views. Unlike Xᵀ, it interpolates at each pixel's column.

        A slab's takes a function that gives any range of the views, so that a cone's are never all held.
        With a `box`, it gives only that part of each slice.
        """
        box = box or Box(0, 0, self.geometry.size, self.geometry.size)
        if self.geometry.planes:
            return lambda filtered: box.cut(self.layers.back_projection(filtered))
        return _MODULES[type(self.geometry)].back_projection(self.geometry, self.threads, box)  # type: ignore[no-any-return]

    def operator(self) -> LinearOperator:
        """X on flat vectors, for SciPy's solvers."""
        geometry = self.geometry
        return LinearOperator(
            (math.prod(geometry.sinogram_shape), math.prod(geometry.image_shape)),
            matvec=lambda image: self.forward(image.reshape(geometry.image_shape)).ravel(),
            rmatvec=lambda sinogram: self.adjoint(sinogram.reshape(geometry.sinogram_shape)).ravel(),
            dtype=np.float32,
        )

    def select(self, views: Indices) -> Projector:
        """The projector of some of the views."""
        return Projector(self.geometry.select(views), self.threads)

    @property
    def layers(self) -> Layers:
        """The blocks of X that can be applied apart: a stack's rows, or else only itself."""
        return Layers(self.geometry, self._rows or [Layer(self)], self.threads)

    @cached_property
    def _rows(self) -> list[Layer]:
        planes, size = self.geometry.planes, self.geometry.size
        if not planes:
            return []
        from ctridge.projection.lanes import aligned_zeros

        # If the axis leans, every row has its own projector, and each would keep a grid for each thread.
        projectors, scratch = (
            {plane: Projector(plane, max(1, self.threads // len(planes))) for plane in planes},
            Scratch(aligned_zeros),
        )
        for plane, one in projectors.items():
            one._products = _MODULES[type(plane)].products(plane, one.threads, scratch)
        insides = [slice((size - plane.size) // 2, (size + plane.size) // 2) for plane in planes]
        return [Layer(projectors[planes[row]], (row, part, part), np.s_[:, row]) for row, part in enumerate(insides)]

    @cached_property
    def _products(self) -> Products | ConeProducts | Layers:
        if self.geometry.planes:
            return self.layers
        return _MODULES[type(self.geometry)].products(self.geometry, self.threads)  # type: ignore[no-any-return]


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
    return Projector(geometry).matrix(tau)


def _as_float32(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    # One memory layout, so that the kernels compile once.
    array = np.require(values, np.float32, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE", "ENSUREARRAY"])
    if array.shape != shape:
        raise CtridgeError(f"The {name} must have shape {shape}, not {array.shape}.")
    return array
