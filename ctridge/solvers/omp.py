"""An image of few non-zero pixels."""

from itertools import islice

import numpy as np

from ctridge.progress import Tick
from ctridge.projection.projector import Projector
from ctridge.regression.omp import omp_steps
from ctridge.regression.solution import Solution
from ctridge.solvers.slice import Slice

_MOST_UNEXPLAINED = 0.5  # With more of the sinogram left, the count of pixels was a limit, not a fit.


def sparse_image(projector: Projector, nonzeros: int, one: Slice, tick: Tick) -> Solution:
    image, steps = np.zeros(one.beam.image_shape, np.float32), 0
    for active, coefficients in islice(omp_steps(projector.operator(), one.sinogram.ravel()), nonzeros):
        tick()
        image.ravel()[active], steps = coefficients, active.size
    left = np.linalg.norm((projector.forward(image) - one.sinogram).astype(float))
    return Solution(image, steps, bool(left <= _MOST_UNEXPLAINED * np.linalg.norm(one.sinogram.astype(float))))
