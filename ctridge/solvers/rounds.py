"""The rounds of data steps and network passes that refine a TV image. docs/learned.md explains them.

Training runs this very code on PyTorch's tensors, so it uses only what those share with arrays. A volume here is
(slice, y, x), in the unit that τ sets.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ctridge.arrays import Array
from ctridge.progress import Tick, no_tick
from ctridge.solvers.data_step import DataStep
from ctridge.solvers.slice import Slice
from ctridge.solvers.tv import Descent

Values = Any
"""An array or a tensor."""
FIRST_STEPS, _FIRST_TAU = 30, 1.2
_RAY_VARIANCE = 8.0  # For each view, in the unit: that of the noise for which τ is the automatic weight.
_LEAST_WEIGHT, _LINKED = 1e-4, 0.5


class Rounds:
    """Those of one slice or slab at this τ. `contrast` is the attenuation of a pixel of the object."""

    def __init__(self, one: Slice, tau: float, contrast: float) -> None:
        self._projector, self._links, views = one.projector, one.links, one.beam.views
        self.unit = tau / (4 * views)
        """About the error of a TV image."""
        self._sinogram = one.sinogram / np.float32(self.unit)
        weights = np.ones_like(one.sinogram) if one.weights is None else np.maximum(one.weights, _LEAST_WEIGHT)
        self._noise = np.float32(_RAY_VARIANCE * views) / weights
        clear = math.log(min(max(contrast / self.unit, 1.5), 130) / 15)
        dense = math.log(min(max(views / one.beam.size, 0.05), 2) / 0.25)
        self.terms = np.array([1, clear, dense, clear * dense / 2, clear**2 / 2, dense**2 / 2], np.float32)
        """What the schedule is linear in. They go no further than training did."""

    def data_step(self, variance: float) -> DataStep:
        return DataStep(self._projector, np.divide(self._noise, variance, dtype=np.float32))

    def correction(self, image: Array, variance: float) -> Array:
        """By the data, of an image whose pixels are in doubt by this `variance`."""
        residual = self._sinogram - self._projector.forward(image.reshape(self._projector.geometry.image_shape))
        return self.data_step(variance)(residual).reshape(image.shape)

    def refined(
        self,
        start: Values,
        schedule: Values,
        correction: Callable[[Values, Values], Values],
        network: Callable[[list[Values]], Values],
    ) -> Values:
        """A row of the `schedule` is a round's. It has the logarithms of the level of error that the network is told
        and of a pixel's variance, the momentum, and a hint for the network. Of the planes that `network` gets, some are
        one number for each slice.
        """
        image, earlier, memory = start, start, 0 * start
        before, after, one = list(range(len(start))), list(range(len(start))), memory[:, :1, :1] + 1
        neighbours = 0 * one
        for index in range(len(start) - 1):
            if self._links is None or self._links[index] >= _LINKED:
                after[index], before[index + 1] = index + 1, index
                neighbours[index : index + 2] += 0.5
        for log_level, log_variance, momentum, hint in schedule:
            rough, level = image + momentum * (image - earlier), one * math.e**log_level
            step = correction(rough, math.e**log_variance)
            rough = rough + step
            beside = [rough[before] - rough, rough[after] - rough, level * neighbours]
            found = network([rough, level, *beside, step, rough - start, memory, level * hint])
            earlier, image, memory = image, rough + found[:, 0], found[:, 1]
        return image


def first_image(descent: Descent, tau: float, tick: Tick = no_tick) -> Array:
    """A quick TV image. The rounds gain nothing from a finished one."""
    return descent.run(_FIRST_TAU * tau, 0, FIRST_STEPS, tick).values
