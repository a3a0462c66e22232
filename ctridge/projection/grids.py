"""Moving an image into the grids that the kernels use, and out again. Grid 0 is the image, and grid 1 its transpose.

NumPy's own transposing copy misses the cache at every pixel, which with few views costs more than the projection.
"""

import numpy as np

from ctridge.geometry import Array
from ctridge.projection.compiling import kernel
from ctridge.projection.lanes import SQUARE, transposed_tile


@kernel("the projector's grids")
def move_rows(image: Array, grids: Array, margin: int, top: int, bottom: int, out: bool) -> None:
    """Copy the image's rows `top` to `bottom` into both grids, with zeros beside them; or `out`, as the grids' sum."""
    size, stride = len(image), grids.shape[2]
    whole, second = size // SQUARE * SQUARE, size * stride + margin
    for row in range(top, bottom, SQUARE):
        tiled = whole if row + SQUARE <= bottom else 0
        for column in range(0, tiled, SQUARE):
            if out:
                transposed_tile(grids, second + column * stride + row, stride, image, row * size + column, size)
            else:
                transposed_tile(image, row * size + column, size, grids, second + column * stride + row, stride)
        for y in range(row, min(row + SQUARE, bottom)):
            pixels, line = image[y], grids[0, y, margin:]
            if out:
                for x in range(tiled, size):
                    pixels[x] = grids[1, x, margin + y]
                for x in range(size):
                    pixels[x] += line[x]
                continue
            for x in range(tiled, size):
                grids[1, x, margin + y] = pixels[x]
            for x in range(size):
                line[x] = pixels[x]
            for x in range(margin):
                grids[0, y, x] = grids[1, y, x] = np.float32(0)
            for x in range(margin + size, stride):
                grids[0, y, x] = grids[1, y, x] = np.float32(0)
