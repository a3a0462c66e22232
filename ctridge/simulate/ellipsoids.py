"""Objects made of ellipsoids, whose cone-beam projections have a closed form and owe nothing to the projector."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.geometry import Solid
from ctridge.machine import usable_threads
from ctridge.projection.compiling import kernel
from ctridge.projection.threads import run_all
from ctridge.simulate.ellipses import Ellipse, draw_ellipses

_RAYS, _CUTS = 3, 4  # Samples along each side of a detector pixel, and across a slice.


class Ellipsoid(NamedTuple):
    """One whose widest cut is `waist`. That lies `z` slices after the middle one, and it ends `half_depth` from it."""

    waist: Ellipse
    z: float
    half_depth: float


def sphere(value: float, x: float, y: float, z: float, radius: float) -> Ellipsoid:
    return Ellipsoid(Ellipse(value, x, y, radius, radius), z, radius)


def project_ellipsoids(ellipsoids: Sequence[Ellipsoid], beam: Solid, samples: int = _RAYS) -> Array:
    """Exact line integrals as (view, row, column), averaged over `samples` × `samples` rays in each pixel."""
    projections, inside = np.zeros(beam.sinogram_shape, np.float32), (np.arange(samples) + 0.5) / samples - 0.5
    across, down = (
        (np.arange(count)[:, None] + inside).ravel() - center
        for count, center in ((beam.columns, beam.center), (beam.rows, beam.center_row))
    )
    table = np.array(
        [[*one.waist, one.z + (beam.rows - 1) / 2 - beam.center_row, one.half_depth] for one in ellipsoids]
    )
    radians = np.deg2rad(beam.angles)
    run_all(
        lambda view: _add_chords(table, radians[view], beam.distance, across, down, projections[view]),
        range(beam.views if ellipsoids else 0),
        usable_threads(),
    )
    return projections


@kernel("the phantom")
def _add_chords(table: Doubles, angle: float, distance: float, across: Doubles, down: Doubles, view: Array) -> None:
    """In the frame where an ellipsoid is the unit ball, a ray starts at p and runs along d + row's offset · e."""
    samples, sums = across.size // view.shape[1], np.empty(across.size)
    sums_of_d, along_d = np.empty((len(table), across.size)), np.empty((len(table), across.size))
    starts = np.empty(len(table))
    for index in range(len(table)):
        _, x, y, a, b, degrees, z, c = table[index]
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        u, v = distance * math.sin(angle) - x, -distance * math.cos(angle) - y
        first, second = (u * cos + v * sin) / a, (v * cos - u * sin) / b
        starts[index] = first**2 + second**2 + (z / c) ** 2 - 1
        for ray in range(across.size):
            u = across[ray] * math.cos(angle) - distance * math.sin(angle)
            v = across[ray] * math.sin(angle) + distance * math.cos(angle)
            one, other = (u * cos + v * sin) / a, (v * cos - u * sin) / b
            sums_of_d[index, ray], along_d[index, ray] = one**2 + other**2, one * first + other * second
    for line in range(down.size):
        sums[:] = 0
        for index in range(len(table)):
            value, z, c = table[index, 0], table[index, 6], table[index, 7]
            rise, squares, products = down[line] / c, sums_of_d[index], along_d[index]
            for ray in range(across.size):
                square, product = squares[ray] + rise**2, products[ray] - rise * z / c
                sums[ray] += 2 * value * np.sqrt(max(product * product - square * starts[index], 0.0)) / square
        for ray in range(across.size):
            length = math.sqrt(distance**2 + across[ray] ** 2 + down[line] ** 2)
            view[line // samples, ray // samples] += sums[ray] * length / samples**2


def draw_ellipsoids(ellipsoids: Sequence[Ellipsoid], size: int, slices: int) -> Array:
    """The object's mean in each voxel."""
    volume = np.zeros((slices, size, size), np.float32)
    for cut in range(slices * _CUTS):
        z, ellipses = (cut + 0.5) / _CUTS - slices / 2, []
        for waist, middle, half_depth in ellipsoids:
            if (share := math.sqrt(max(1 - ((z - middle) / half_depth) ** 2, 0))) > 0:
                ellipses += [waist._replace(half_width=share * waist.half_width, half_height=share * waist.half_height)]
        volume[cut // _CUTS] += draw_ellipses(ellipses, size) / _CUTS
    return volume
