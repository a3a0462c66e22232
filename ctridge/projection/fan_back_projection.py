"""FBP's back-projection for fan beam, which is not Xᵀ: it visits pixels, and weighs them by the source's distance."""

import numpy as np

from ctridge.arrays import Array
from ctridge.geometry import FanBeam
from ctridge.geometry.box import Box
from ctridge.projection.compiling import kernel
from ctridge.projection.threads import run_all

_BAND = 16
ZERO, ONE = np.float32(0), np.float32(1)
Place = tuple[np.float32, np.float32]


def fan_back_project(geometry: FanBeam, sinogram: Array, threads: int, box: Box) -> Array:
    """The sum over views of the sinogram at each pixel's column, times the square of the pixel's magnification."""
    padded = np.pad(sinogram, [(0, 0), (1, 2)])  # Pixels off the detector read these zeros.
    views = np.stack(geometry.directions(), axis=1).astype(np.float32)
    image = np.zeros(box.shape, np.float32)
    scanner = np.float32(geometry.source_distance), np.float32(geometry.center + 1)
    axis = np.float32((geometry.size - 1) / 2 - box.left), np.float32((geometry.size - 1) / 2 - box.top)
    run_all(lambda top: _add_views(image, top, axis, views, *scanner, padded), range(0, box.height, _BAND), threads)
    return image


@kernel("the fan back-projection")
def _add_views(
    image: Array, top: int, axis: Place, views: Array, distance: np.float32, center: np.float32, sinogram: Array
) -> None:
    """`axis` is the column and the row of `image` at which the rotation axis lies."""
    size, last = image.shape[1], np.float32(sinogram.shape[1] - 2)
    columns, near, far = np.empty(size, np.uint32), np.empty(size, np.float32), np.empty(size, np.float32)
    for view in range(len(views)):
        cos, sin, rays = views[view, 0], views[view, 1], sinogram[view]
        for row in range(top, min(top + _BAND, len(image))):
            v, pixels = axis[1] - np.float32(row), image[row]
            for x in range(size):  # Apart from the next loop, so that this one is vectorised.
                u = np.float32(np.int32(x)) - axis[0]
                magnification = distance / max(distance - u * sin + v * cos, ONE)
                position = min(max((u * cos + v * sin) * magnification + center, ZERO), last)
                column = np.int32(position)
                columns[x] = column
                far[x] = (position - np.float32(column)) * magnification * magnification
                near[x] = magnification * magnification - far[x]
            for x in range(size):
                pixels[x] += near[x] * rays[columns[x]] + far[x] * rays[columns[x] + np.uint32(1)]
