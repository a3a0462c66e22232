"""Tracing a scan's shadows back through its slices, to find the object. It runs as a method does."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ctridge.arrays import Array
from ctridge.geometry import Beam
from ctridge.methods.method import Method
from ctridge.projection.projector import Projector
from ctridge.regression.solution import Solution
from ctridge.solvers.slice import Solve

_SMOOTHING, _DEVIATIONS = 3, 5
_FAINTEST = 0.005  # Of the scan's range. Without noise, the least unevenness of air would be a shadow.


class Shadows(Method):
    """For each pixel, as (2, y, x): how many of its rays are in a shadow, and the sum of the others."""

    name, title = "shadows", "Shadows"
    additive = True
    solving = 30, 12

    def __init__(self, noise: float, span: float) -> None:
        """From the standard deviation of a ray, and the range of all."""
        self._threshold = max(_FAINTEST * span, _DEVIATIONS * noise / math.sqrt(_SMOOTHING))

    @property
    def open(self) -> list[str]:
        return []

    def usual_steps(self) -> int:
        return 2

    def prepare(self, projector: Projector) -> Solve:
        traced = _tracer(projector)

        def shaded(rays: Array) -> Array:
            dark = ndimage.uniform_filter1d(rays, _SMOOTHING) > self._threshold
            return np.asarray(ndimage.maximum_filter1d(dark, _SMOOTHING), np.float32)  # With the shadow's fringe.

        def clear(rays: Array) -> Array:
            return rays * (1 - shaded(rays))

        return lambda one, tick: Solution(np.stack([traced(one.sinogram, part) for part in (shaded, clear)], -3))


def ray_counts(plane: Beam) -> Array:
    """The same count of all rays, for the pixels within the detector's reach."""
    return _tracer(Projector(plane, 1))(np.zeros(plane.sinogram_shape, np.float32), np.ones_like) * plane.covered()


def _tracer(projector: Projector) -> Callable[[Array, Callable[[Array], Array]], Array]:
    """The plain back-projection of a function of each row. Zeros beside the detector keep an FFT from wrapping it."""
    beam = projector.geometry
    margin = math.ceil(abs(2 * beam.center + 1 - beam.columns)) + 4
    wide = replace(beam, columns=beam.columns + 2 * margin, center=beam.center + margin)
    back_project = Projector(wide, projector.threads).back_projection()

    def traced(sinogram: Array, function: Callable[[Array], Array]) -> Array:
        def views(some: range) -> Array:
            return np.pad(function(sinogram[some.start : some.stop]), [(0, 0)] * (sinogram.ndim - 1) + [(margin,) * 2])

        return back_project(views if sinogram.ndim == 3 else views(range(beam.views)))

    return traced
