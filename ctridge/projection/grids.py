"""Moving an image into the grids that the kernels use, and out again. Grid 0 is the image, and grid 1 its transpose.

NumPy's own transposing copy misses the cache at every pixel, which with few views costs more than the projection.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ctridge.arrays import Array
from ctridge.projection.compiling import kernel
from ctridge.projection.lanes import address_of

SQUARE = 16  # The side of a tile that is transposed in registers.


@intrinsic
def transposed_tile(_: Any, source: Any, start: Any, stride: Any, target: Any, place: Any, pitch: Any) -> Any:
    """Copy a SQUARE × SQUARE tile, transposed. Each array comes with the tile's flat start and its lines' distance."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def line(side: int, index: int) -> Any:
            at = builder.add(args[side + 1], builder.mul(args[side + 2], args[side + 2].type(index)))
            address = address_of(context, builder, signature.args[side], args[side], at)
            return builder.bitcast(address, ir.VectorType(ir.FloatType(), SQUARE).as_pointer())

        half, lines = SQUARE // 2, [builder.load(line(0, index), align=4) for index in range(SQUARE)]
        order = ir.VectorType(ir.IntType(32), SQUARE)
        zips = [order([first + k // 2 + k % 2 * SQUARE for k in range(SQUARE)]) for first in (0, half)]
        for _ in range(SQUARE.bit_length() - 1):  # Each perfect shuffle rotates the bits of (line, lane) by one.
            lines = [builder.shuffle_vector(lines[k], lines[k + half], mask) for k in range(half) for mask in zips]
        for index, values in enumerate(lines):
            builder.store(values, line(3, index), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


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
