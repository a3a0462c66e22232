"""Objects made of ellipses, whose sinograms have a closed form and owe nothing to the projector."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctridge.geometry import Array, ParallelBeam

_SAMPLES = 8  # Lines per pixel row, when an ellipse is drawn.


class Ellipse(NamedTuple):
    """Adds `value` inside an ellipse. Lengths are in pixels, from the image's middle, with `y` up."""

    value: float
    x: float
    y: float
    half_width: float
    half_height: float
    degrees: float = 0.0


def project_ellipses(ellipses: Sequence[Ellipse], geometry: ParallelBeam) -> Array:
    """Exact line integrals, averaged over the width of each detector column."""
    cos, sin = geometry.directions()
    edges = np.arange(geometry.columns + 1) - 0.5 - geometry.center
    sinogram = np.zeros(geometry.sinogram_shape)
    views = np.arange(geometry.views)[:, None]
    for value, x, y, a, b, degrees in ellipses:
        turn = np.deg2rad(geometry.angles - degrees)
        middle, radius = (x * cos + y * sin)[:, None], np.hypot(a * np.cos(turn), b * np.sin(turn))[:, None]
        count = min(math.ceil(2 * max(a, b)) + 2, geometry.columns)
        first = np.clip(np.floor(middle - radius - edges[0]), 0, geometry.columns - count).astype(int)
        columns = first + np.arange(count + 1)
        t = np.clip((edges[columns] - middle) / radius, -1, 1)
        area_to_the_left = a * b * (t * np.sqrt(1 - t * t) + np.arcsin(t))
        sinogram[views, columns[:, :-1]] += value * np.diff(area_to_the_left)
    return sinogram.astype(np.float32)


def draw_ellipses(ellipses: Sequence[Ellipse], size: int) -> Array:
    """The object's mean in each pixel: exact along a row, and sampled across it."""
    image = np.zeros((size, size), np.float32)
    half = size / 2
    for value, x, y, a, b, degrees in ellipses:
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        wide, high = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
        top, bottom = max(math.floor(half - y - high), 0), min(math.ceil(half - y + high), size)
        left, right = max(math.floor(half + x - wide), 0), min(math.ceil(half + x + wide), size)
        if top >= bottom or left >= right:
            continue
        edges = np.arange(left, right + 1, dtype=np.float32)
        for line in (np.arange(_SAMPLES) + 0.5) / _SAMPLES:
            up = half - y - (np.arange(top, bottom) + line)[:, None]
            middle = half + x + up * (a * a - b * b) * cos * sin / high**2
            chord = a * b / high * np.sqrt(np.maximum(1 - (up / high) ** 2, 0))
            inside = np.clip(edges, (middle - chord).astype(np.float32), (middle + chord).astype(np.float32))
            image[top:bottom, left:right] += value / _SAMPLES * np.diff(inside)
    return image
