"""The memory that slabs take, where rays or a prior cross slices. All sizes are in bytes."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ctridge.geometry import Layered, Solid
from ctridge.machine import usable_threads
from ctridge.methods.method import Method
from ctridge.scan import Scan
from ctridge.volume import slabs
from ctridge.volume.budget import Needs, Shared
from ctridge.volume.problem import rows_at_once
from ctridge.volume.reconstruction import row_bytes
from ctridge.volume.region import Region

_FEWEST_SLICES, _QUICK = 128, 30_000_000_000  # In a slab if memory allows; and the work of some seconds.
_FEWEST_ROWS, _ROWS_OVER_SLAB = 30, 1.5  # An additive method holds rows of up to so many times its slab's bytes.
_PADDING, _VIEWS_HELD = 4 * 48, 32  # The kernels pad each line of voxels and of rays, and hold some views as lines.
_SLAB_OVER_MARGINS = 8
_FILTERING = 15_000_000  # On each thread.
_MORE_IMAGES, _MORE_SINOGRAMS = 1.35, 2  # Measured, against the solve of one slice: a factor, and a count.


def solid_needs(plane: Needs, scan: Scan, beam: Layered, region: Region, method: Method, margin: int) -> Needs:
    """From those of the same job with separate slices. The corrections need `margin` rows beside a slab."""
    step, threads = region.rows.step, region.threads or usable_threads()
    reading, choosing = row_bytes(scan) * min(rows_at_once(scan, step, margin) * step + 2 * margin, scan.rows), 0
    if method.open and method.couples:
        part = slabs.typical(beam, beam.rows // 2)
        readings = 4 * (len(part.rows) * step + 2 * margin) * scan.views * scan.columns
        choosing = _held(beam.part(*part), method, threads, choosing=True) + readings + reading
    enough, way_out = 2 * _SLAB_OVER_MARGINS * method.margin(beam), ", or --per-slice"
    if isinstance(beam, Solid):
        farthest = max(abs(row / step - beam.center_row) for row in (region.rows[0], region.rows[-1]))
        beside = farthest * beam.size / beam.distance
        beside = beside if method.additive else _SLAB_OVER_MARGINS * beside + enough
        enough = max(_FEWEST_SLICES, int(beside), _QUICK // plane.work)
        way_out = ", or --method fbp" * (not method.additive)
    return replace(
        plane,
        before=max(plane.before, choosing),
        solving=reading,
        shared=Shared(partial(_solving, beam, region, method, threads), enough, 4 * region.pixels),
        advice=plane.advice + way_out,
    )


def piece_rows(beam: Layered, pixels: int, slices: int) -> int:
    """How many rows an additive method takes at once, for a slab of so many `slices` and `pixels` in each."""
    return max(_FEWEST_ROWS, int(_ROWS_OVER_SLAB * slices * pixels / (beam.views * beam.columns)))


def _solving(beam: Layered, region: Region, method: Method, threads: int, slices: int) -> int:
    """The most for any slab of so many `slices`, with the one before it still being written."""
    starts, output = np.linspace(0, len(region.rows) - slices, 9).astype(int).tolist(), 4 * slices * region.pixels
    parts = [slabs.needed(beam, region.binned(range(start, start + slices)), region.size, method) for start in starts]
    if not method.additive:
        return max(_held(beam.part(*part), method, threads) for part in parts) + 2 * output
    pixels = region.made(method)
    rows = min(max(len(part.rows) for part in parts), piece_rows(beam, pixels, slices))
    lines = _PADDING * pixels + 2 * _VIEWS_HELD * beam.columns * (4 * rows + 2 * _PADDING)
    return 16 * slices * pixels + 4 * rows * beam.views * beam.columns + lines + threads * _FILTERING


def _held(slab: Layered, method: Method, threads: int, choosing: bool = False) -> int:
    (images, sinograms), (shared, each, choice) = (
        method.choosing if choosing else method.solving,
        method.extra_bytes(slab),
    )
    voxels, rays = math.prod(slab.image_shape), math.prod(slab.sinogram_shape)
    if slab.planes:  # It needs no lines, and filters a row at a time.
        return 4 * (images * voxels + sinograms * rays) + shared + (choice if choosing else each)
    arrays = _MORE_IMAGES * images * voxels + (sinograms + _MORE_SINOGRAMS) * rays
    lines = _PADDING * slab.size**2 * (3 if choosing else 2)
    lines += threads * _VIEWS_HELD * slab.columns * (4 * slab.rows + _PADDING)
    return int(4 * arrays) + lines + shared + (choice if choosing else each)
