"""What the iterative solvers share."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


@dataclass(frozen=True)
class Solution:
    values: Vector
    iterations: int = 0
    converged: bool = True

    def shaped(self, shape: tuple[int, ...]) -> Solution:
        return Solution(self.values.reshape(shape), self.iterations, self.converged)


def binary_scale(y: Vector) -> float:
    """A power of two near y's largest value. Dividing by it is exact, and keeps squares within float32."""
    return math.ldexp(0.5, math.frexp(float(np.abs(y).max()))[1])
