"""Objects made of ellipses, whose sinograms have a closed form and owe nothing to the projector."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.geometry import Beam

_RAYS_PER_PASS = 30_000  # Keeps the temporary arrays in cache.
_SAMPLES = 8  # Lines per pixel row, when an ellipse is drawn.


class Ellipse(NamedTuple):
    """Adds `value` inside an ellipse. Lengths are in pixels, from the image's middle, with `y` up."""

    value: float
    x: float
    y: float
    half_width: float
    half_height: float
    degrees: float = 0.0


def project_ellipses(ellipses: Sequence[Ellipse], geometry: Beam) -> Array:
    """Exact line integrals, averaged over the width of each detector column."""
    sinogram = np.zeros(geometry.sinogram_shape, np.float32)
    step = max(1, _RAYS_PER_PASS // geometry.columns)
    for first in range(0, geometry.views, step):
        some = geometry.select(np.arange(first, min(first + step, geometry.views)))
        cos, sin, offset = some.lines(np.arange(geometry.columns + 1) - 0.5)
        total = np.zeros(some.sinogram_shape)
        for value, x, y, a, b, degrees in ellipses:
            along, across = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            radius = np.hypot(a * (cos * along + sin * across), b * (sin * along - cos * across))
            edges = (offset - (x * cos + y * sin)) / radius  # Of the columns; the ellipse lies between −1 and 1.
            hit = np.nonzero(
                (np.maximum(edges[:, :-1], edges[:, 1:]) > -1) & (np.minimum(edges[:, :-1], edges[:, 1:]) < 1)
            )
            left, right = edges[:, :-1][hit], edges[:, 1:][hit]
            radii = np.broadcast_to(radius, edges.shape)
            width = (right - left) * (radii[:, :-1][hit] + radii[:, 1:][hit]) / 2
            total[hit] += value * a * b * (_disc_area_to(right) - _disc_area_to(left)) / width
        sinogram[first : first + step] = total
    return sinogram


def _disc_area_to(edge: Doubles) -> Doubles:
    """The unit disc's area between 0 and `edge`."""
    t = np.clip(edge, -1, 1)
    return np.asarray(t * np.sqrt(1 - t * t) + np.arcsin(t))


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
