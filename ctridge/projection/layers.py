"""A matrix of blocks that share neither pixels nor rays, as a stack's rows do."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csc_array, eye_array, vstack

from ctridge.arrays import Array
from ctridge.geometry import Beam
from ctridge.projection.threads import ENTRIES_PER_THREAD, run_all

if TYPE_CHECKING:
    from ctridge.projection.projector import Projector


class Layer(NamedTuple):
    """A block, with the places of its pixels in the whole image and of its rays in the whole sinogram."""

    projector: Projector
    pixels: Any = ...
    rays: Any = ...


class Layers(list[Layer]):
    """Threads take whole layers."""

    def __init__(self, geometry: Beam, layers: Sequence[Layer], threads: int) -> None:
        super().__init__(layers)
        self._geometry, self._threads = geometry, min(threads, max(1, geometry.matrix_entries // ENTRIES_PER_THREAD))

    def each[Made](self, work: Callable[[int], Made]) -> list[Made]:
        """What `work` gives for each layer's index."""
        made = dict[int, Made]()
        run_all(lambda index: made.update({index: work(index)}), range(len(self)), self._threads)
        return [made[index] for index in range(len(self))]

    def image(self, make: Callable[[int], Array]) -> Array:
        """From what `make` gives for each layer's index."""
        if self[0].pixels is ...:
            return make(0)
        return self._joined(self._geometry.image_shape, [layer.pixels for layer in self], make)

    def forward(self, image: Array) -> Array:
        shape, places = self._geometry.sinogram_shape, [layer.rays for layer in self]
        return self._joined(shape, places, lambda index: self[index].projector.forward(image[self[index].pixels]))

    def adjoint(self, sinogram: Array) -> Array:
        return self.image(lambda index: self[index].projector.adjoint(sinogram[self[index].rays]))

    def back_projection(self, filtered: Callable[[range], Array]) -> Array:
        views = filtered(range(self._geometry.views))
        return self.image(lambda index: self[index].projector.back_projection()(views[self[index].rays].copy()))

    def matrix(self, tau: float) -> csc_array:
        shapes = self._geometry.sinogram_shape, self._geometry.image_shape
        rays, pixels = (np.arange(np.prod(shape)).reshape(shape) for shape in shapes)
        blocks = ((layer, layer.projector.matrix().tocoo()) for layer in self)
        entries = [(X.data, rays[one.rays].ravel()[X.row], pixels[one.pixels].ravel()[X.col]) for one, X in blocks]
        values, *places = map(np.concatenate, zip(*entries, strict=True))
        parts = [coo_array((values, tuple(places)), (rays.size, pixels.size))]
        return csc_array(vstack(parts + [tau**0.5 * eye_array(pixels.size)] * (tau > 0)), dtype=np.float32)

    def _joined(self, shape: tuple[int, ...], places: Sequence[Any], make: Callable[[int], Array]) -> Array:
        whole = np.zeros(shape, np.float32)
        self.each(lambda index: np.copyto(whole[places[index]], make(index)))
        return whole
