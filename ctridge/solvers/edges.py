"""Total variation, and its share of a relaxed primal–dual step (Chambolle and Pock, 2011; Condat, 2013).

TV(β) is the sum over pixels of ``√(½·Σ (neighbour − pixel)²)``, with those of the four neighbours, or in a
volume six, that lie in the image. On a smooth image that is Σ |∇β|. Unlike forward differences, it treats all mirror
images alike, and it does not sharpen the soft edges of real objects into steps. The difference between two
slices is multiplied by their link, from 0 to 1. Without `links`, all are 1.
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from ctridge.arrays import Array
from ctridge.projection.compiling import inlined, kernel
from ctridge.projection.threads import run_all

RELAXATION = 1.7  # Each step is stretched by this much. Any factor below 2 converges.
_PIXELS_PER_THREAD = 100_000

RIGHT, LEFT, DOWN, UP, NEXT, PREVIOUS = range(6)
STRETCH, KEPT = np.float32(RELAXATION), np.float32(1 - RELAXATION)


def total_variation(image: Array, links: Array | None = None) -> float:
    squares = np.zeros_like(image)
    for axis in range(image.ndim):
        sums, steps = squares.swapaxes(0, axis), np.diff(image.swapaxes(0, axis), axis=0)
        if axis == 0 and links is not None:
            steps *= links[:, None, None]
        steps *= steps
        sums[1:] += steps
        sums[:-1] += steps
    return float(np.sqrt(squares, out=squares).sum(dtype=np.float64)) * math.sqrt(0.5)


class Edges:
    """An image or a volume, and the dual variable of its TV: a vector with a part for each neighbour of a pixel."""

    def __init__(self, start: Array, threads: int, links: Array | None = None) -> None:
        self.image, self.relaxed = np.array(start, order="C"), np.array(start, order="C")
        self._shape = planes, rows, columns = (1, *start.shape)[-3:]
        self._ahead = np.pad(self.image.reshape(self._shape), [(0, 0), (1, 1), (1, 1)], mode="edge")
        self.dual = np.zeros((planes, rows + 2, 2 * start.ndim, columns + 2), np.float32)
        self._links = np.zeros(planes + 1, np.float32)
        self._links[1:-1] = 1 if links is None else links
        self.axes = start.ndim if links is None else 2 + float(self._links.max()) ** 2
        self._threads = max(1, min(threads, planes * rows, start.size // _PIXELS_PER_THREAD))
        self._bands = list(pairwise(np.linspace(0, planes * rows, self._threads + 1).astype(int).tolist()))

    @property
    def ahead(self) -> Array:
        """The point beyond the image at which dual steps are taken."""
        return self._ahead[:, 1:-1, 1:-1].reshape(self.image.shape)

    def step(self, pull: Array, weight: float, primal: float, share: float, floor: float) -> None:
        """Update the dual of ``weight·TV``, and move the image down it and `pull`, to no less than `floor`.

        `primal` is the image's step size. The dual's takes `share` of what keeps the method stable.
        """
        # The differences have a squared norm of 8 for each axis, and the dual holds TV's factor √½.
        size = share / (8 * self.axes * primal)
        numbers = np.array([max(weight * math.sqrt(0.5), 1e-18), size, primal, floor], np.float32)
        for is_dual in (True, False):
            run_all(partial(self._half_step, is_dual, pull, numbers), self._bands, self._threads)

    def _half_step(self, is_dual: bool, pull: Array, numbers: Array, band: tuple[int, int]) -> None:
        image, relaxed, pull = (one.reshape(self._shape) for one in (self.image, self.relaxed, pull))
        _visit_rows(is_dual, *band, image, relaxed, self._ahead, self.dual, self._links, pull, numbers)


@inlined
def _dual_row(
    ahead: Array, plane: int, row: int, dual: Array, links: Array, lengths: Array, radius: np.float32, size: np.float32
) -> None:
    """Step along the differences, and project onto a ball. Short loops over few arrays are vectorised."""
    own, after, before = ahead[plane], ahead[min(plane + 1, len(ahead) - 1)], ahead[max(plane - 1, 0)]
    here = own[row, 1:]
    neighbours = own[row, 2:], own[row, :], own[row + 1, 1:], own[row - 1, 1:], after[row, 1:], before[row, 1:]
    sizes = size, size, size, size, size * links[plane + 1], size * links[plane]
    for x in range(lengths.size):
        lengths[x] = 0
    for side in range(dual.shape[1]):
        part, there, size = dual[row, side, 1:], neighbours[side], sizes[side]
        for x in range(lengths.size):
            moved = part[x] + size * (there[x] - here[x])
            lengths[x] += moved * moved
    for x in range(lengths.size):
        lengths[x] = STRETCH * radius / max(np.sqrt(lengths[x]), radius)
    for side in range(dual.shape[1]):
        part, there, size = dual[row, side, 1:], neighbours[side], sizes[side]
        for x in range(lengths.size):
            part[x] = KEPT * part[x] + lengths[x] * (part[x] + size * (there[x] - here[x]))


@inlined
def _slope_row(duals: Array, plane: int, row: int, links: Array, pull: Array, slope: Array) -> None:
    """`pull`, plus the transpose of the differences applied to the dual."""
    dual = duals[plane]
    right, left, down, up = dual[row, RIGHT], dual[row, LEFT], dual[row, DOWN], dual[row, UP]
    above, below = dual[row - 1, DOWN], dual[row + 1, UP]
    for x in range(slope.size):
        into = right[x] + left[x + 2] + above[x + 1] + below[x + 1]
        slope[x] = pull[x] + into - (right[x + 1] + left[x + 1] + down[x + 1] + up[x + 1])
    for other, outwards, inwards in ((plane + 1, NEXT, PREVIOUS), (plane - 1, PREVIOUS, NEXT)):
        if 0 <= other < len(duals):
            leaving, arriving = dual[row, outwards, 1:], duals[other, row, inwards, 1:]
            link = links[max(plane, other)]
            for x in range(slope.size):
                slope[x] += link * (arriving[x] - leaving[x])


@kernel("total variation")
def _visit_rows(
    is_dual: bool,
    top: int,
    bottom: int,
    image: Array,
    relaxed: Array,
    ahead: Array,
    dual: Array,
    links: Array,
    pull: Array,
    numbers: Array,
) -> None:
    """`ahead` has a border that repeats its edge, and `dual` one of zeros. Rows are counted through all planes.

    `links[k]` joins plane k to the one before it.
    """
    _, rows, columns = image.shape
    radius, dual_step, primal_step, floor = numbers[0], numbers[1], numbers[2], numbers[3]
    line = np.empty(columns, np.float32)
    for index in range(top, bottom):
        plane, row = divmod(index, rows)
        if is_dual:
            _dual_row(ahead, plane, row + 1, dual[plane], links, line, radius, dual_step)
            continue
        _slope_row(dual, plane, row + 1, links, pull[plane, row], line)
        new, old, beyond = image[plane, row], relaxed[plane, row], ahead[plane, row + 1]
        for x in range(columns):
            new[x] = max(old[x] - primal_step * line[x], floor)
            beyond[x + 1] = new[x] + new[x] - old[x]
            old[x] = KEPT * old[x] + STRETCH * new[x]
        beyond[0], beyond[columns + 1] = beyond[1], beyond[columns]
        for edge, border in ((0, 0), (rows - 1, rows + 1)):
            for x in range(columns if row == edge else 0):
                ahead[plane, border, x + 1] = beyond[x + 1]
