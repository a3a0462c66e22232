"""Sparse reconstruction: the least ‖Xβ − y‖² that a greedy choice of a few non-zero pixels gives."""

from itertools import islice

import numpy as np

from ctridge.arrays import Array
from ctridge.errors import CtridgeError
from ctridge.methods.solver import Solve, Solver
from ctridge.progress import Tick
from ctridge.projection.projector import Projector
from ctridge.regression.omp import omp_steps
from ctridge.regression.solution import Solution

_MOST_UNEXPLAINED = 0.5  # With more of the sinogram left, the count of pixels was a limit, not a fit.


def omp(projector: Projector, solver: Solver, nonzeros: int) -> Solve:
    shape, X = projector.geometry.image_shape, projector.operator()
    if nonzeros > X.shape[1]:
        raise CtridgeError(f"--nonzeros asks for {nonzeros} pixels, but the image has {X.shape[1]}.")

    def solve(sinogram: Array, tick: Tick) -> Solution:
        image, steps = np.zeros(shape, np.float32), 0
        for active, coefficients in islice(omp_steps(X, sinogram.ravel()), nonzeros):
            tick()
            image.ravel()[active], steps = coefficients, active.size
        left = np.linalg.norm((projector.forward(image) - sinogram).astype(float))
        return Solution(image, steps, bool(left <= _MOST_UNEXPLAINED * np.linalg.norm(sinogram.astype(float))))

    return solve
