"""Total variation, and its share of a relaxed primal–dual step (Chambolle and Pock, 2011; Condat, 2013).

TV(β) is the sum over pixels of ``√(½·Σ (neighbour − pixel)²)``, with those of the four neighbours that lie
in the image. On a smooth image that is Σ |∇β|. Unlike forward differences, it treats all mirror images
alike, and it does not sharpen the soft edges of real objects into steps.
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from ctridge.arrays import Array
from ctridge.projection.compiling import helper, kernel
from ctridge.projection.threads import run_all

RELAXATION = 1.7  # Each step is stretched by this much. Any factor below 2 converges.
_PIXELS_PER_THREAD = 100_000

RIGHT, LEFT, DOWN, UP = range(4)
STRETCH, KEPT = np.float32(RELAXATION), np.float32(1 - RELAXATION)


def total_variation(image: Array) -> float:
    squares = np.zeros_like(image)
    for values, sums in ((image, squares), (image.T, squares.T)):
        steps = np.diff(values, axis=0) ** 2
        sums[1:] += steps
        sums[:-1] += steps
    return float(np.sqrt(squares).sum(dtype=np.float64)) * math.sqrt(0.5)


class Edges:
    """An image, and the dual variable of its TV: a vector of four in each pixel."""

    def __init__(self, start: Array, threads: int) -> None:
        rows, columns = start.shape
        self.image, self.relaxed = np.array(start, order="C"), np.array(start, order="C")
        self._ahead = np.pad(self.image, 1, mode="edge")
        self.dual = np.zeros((rows + 2, 4, columns + 2), np.float32)
        self._threads = max(1, min(threads, rows, start.size // _PIXELS_PER_THREAD))
        self._bands = list(pairwise(np.linspace(0, rows, self._threads + 1).astype(int).tolist()))

    @property
    def ahead(self) -> Array:
        """The point beyond the image at which dual steps are taken."""
        return self._ahead[1:-1, 1:-1]

    def step(self, pull: Array, weight: float, primal: float, share: float, floor: float) -> None:
        """Update the dual of ``weight·TV``, and move the image down it and `pull`, to no less than `floor`.

        `primal` is the image's step size. The dual's takes `share` of what keeps the method stable.
        """
        # The differences have a squared norm of 16, and the dual holds TV's factor √½.
        numbers = np.array([max(weight * math.sqrt(0.5), 1e-18), share / (16 * primal), primal, floor], np.float32)
        for is_dual in (True, False):
            run_all(partial(self._half_step, is_dual, pull, numbers), self._bands, self._threads)

    def _half_step(self, is_dual: bool, pull: Array, numbers: Array, band: tuple[int, int]) -> None:
        _visit_rows(is_dual, *band, self.image, self.relaxed, self._ahead, self.dual, pull, numbers)


@helper
def _dual_row(ahead: Array, row: int, dual: Array, lengths: Array, radius: np.float32, size: np.float32) -> None:
    """Step along the differences, and project onto a ball. Short loops over few arrays are vectorised."""
    here, neighbours = ahead[row, 1:], (ahead[row, 2:], ahead[row, :], ahead[row + 1, 1:], ahead[row - 1, 1:])
    for x in range(lengths.size):
        lengths[x] = 0
    for side in range(4):
        part, there = dual[row, side, 1:], neighbours[side]
        for x in range(lengths.size):
            moved = part[x] + size * (there[x] - here[x])
            lengths[x] += moved * moved
    for x in range(lengths.size):
        lengths[x] = STRETCH * radius / max(np.sqrt(lengths[x]), radius)
    for side in range(4):
        part, there = dual[row, side, 1:], neighbours[side]
        for x in range(lengths.size):
            part[x] = KEPT * part[x] + lengths[x] * (part[x] + size * (there[x] - here[x]))


@helper
def _slope_row(dual: Array, row: int, pull: Array, slope: Array) -> None:
    """`pull`, plus the transpose of the differences applied to the dual."""
    right, left, down, up = dual[row, RIGHT], dual[row, LEFT], dual[row, DOWN], dual[row, UP]
    above, below = dual[row - 1, DOWN], dual[row + 1, UP]
    for x in range(slope.size):
        into = right[x] + left[x + 2] + above[x + 1] + below[x + 1]
        slope[x] = pull[x] + into - (right[x + 1] + left[x + 1] + down[x + 1] + up[x + 1])


@kernel("total variation")
def _visit_rows(
    is_dual: bool,
    top: int,
    bottom: int,
    image: Array,
    relaxed: Array,
    ahead: Array,
    dual: Array,
    pull: Array,
    numbers: Array,
) -> None:
    """`ahead` has a border that repeats its edge, and `dual` one of zeros."""
    rows, columns = image.shape
    radius, dual_step, primal_step, floor = numbers[0], numbers[1], numbers[2], numbers[3]
    line = np.empty(columns, np.float32)
    for row in range(top, bottom):
        if is_dual:
            _dual_row(ahead, row + 1, dual, line, radius, dual_step)
            continue
        _slope_row(dual, row + 1, pull[row], line)
        new, old, beyond = image[row], relaxed[row], ahead[row + 1]
        for x in range(columns):
            new[x] = max(old[x] - primal_step * line[x], floor)
            beyond[x + 1] = new[x] + new[x] - old[x]
            old[x] = KEPT * old[x] + STRETCH * new[x]
        beyond[0], beyond[columns + 1] = beyond[1], beyond[columns]
        for edge, border in ((0, 0), (rows - 1, rows + 1)):
            for x in range(columns if row == edge else 0):
                ahead[border, x + 1] = beyond[x + 1]
