"""Whole simulated scans, which carry their true image."""

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.frames import Frames
from ctridge.geometry import Beam, source_at
from ctridge.geometry.angles import even_angles
from ctridge.limits import (
    MAX_PHOTONS,
    MAX_ROWS,
    MAX_SIZE,
    MAX_VALUES_HELD,
    SAMPLE_PHOTONS,
    SAMPLE_SIZE,
    SAMPLE_VIEWS,
    SAMPLE_VIEWS_USED,
)
from ctridge.scan import Scan
from ctridge.simulate.ellipses import draw_ellipses, project_ellipses
from ctridge.simulate.flaws import flawed
from ctridge.simulate.noise import count_photons
from ctridge.simulate.phantoms import head
from ctridge.simulate.pictures import project_picture

_MOST_OPAQUE = 10.0  # A picture with a larger line integral holds grey levels, not attenuation, ...
_SCALED_TO = 3.0  # ... and is scaled so that its darkest ray transmits 5 %.
_log = logging.getLogger(__name__)


def simulate_scan(
    size: int,
    views: int,
    *,
    picture: Array | None = None,
    pixel_size: float | None = None,
    fan: tuple[float, float] | None = None,
    cone: tuple[float, float] | None = None,
    rows: int | None = None,
    photons: float | None = None,
    seed: int = 0,
    flaws: Collection[str] = (),
) -> Scan:
    """A half turn, or with `fan` or `cone` a full one, around the head phantom, or `picture` fitted to `size` pixels.

    `picture` is attenuation per mm if its `pixel_size` is given, else per pixel of the scan. `fan` or `cone`
    holds the source's distances to the axis and to the detector, in detector pixels.
    """
    source = source_at(fan, cone=cone)
    geometry = source.beam(size, even_angles(views, 0, source.period), source.columns_for(size))
    rows = (size if cone else 1) if rows is None else rows
    check_count("The number of rows", rows, MAX_ROWS)
    check_count("The number of values in the scan", views * rows * geometry.columns, MAX_VALUES_HELD)
    if photons is not None:
        check_number("photons", photons, 1, MAX_PHOTONS)
    solid, volume, truth = source.solid(geometry, rows, None), None, None
    if picture is None and solid:
        from ctridge.simulate.ellipsoids import draw_ellipsoids, project_ellipsoids  # Imports numba.
        from ctridge.simulate.solid_head import solid_head

        parts = solid_head(size)
        sinogram, volume = project_ellipsoids(parts, solid), Frames.of(draw_ellipsoids(parts, size, rows))
    elif picture is None:
        sinogram, truth = project_ellipses(head(size), geometry), draw_ellipses(head(size), size)
    else:
        check_count("The size of a scan simulated from an image", size, MAX_SIZE // 4)
        pixel_size = pixel_size and pixel_size * max(picture.shape) / size
        sinogram, truth = _project_as_attenuation(picture, geometry, pixel_size)
    if sinogram.ndim == 2:
        sinogram = sinogram[:, None] * (solid.obliquity() if solid else np.ones((rows, 1), np.float32))
    flat = np.full((1, rows, geometry.columns), photons or 1, np.float32)
    scan = Scan(
        "the simulated scan",
        Frames.of(sinogram if flaws else count_photons(sinogram, photons, seed)),
        axes_known=True,
        angles=geometry.angles,
        angle_unit="deg",
        flats=Frames.of(flat),
        darks=Frames.of(np.zeros_like(flat)),
        signal="intensity",
        air="none",
        center=(geometry.center,) * 2,
        size=size,
        pixel_size=pixel_size and pixel_size * source.magnification,
        source=source,
        reference=truth,
        true_volume=volume,
    )
    return flawed(scan, sinogram, flaws, photons, seed) if flaws else scan


def sample_scan() -> Scan:
    """The built-in sample, which is also in sample_data/."""
    scan = simulate_scan(SAMPLE_SIZE, SAMPLE_VIEWS, photons=SAMPLE_PHOTONS)
    return replace(scan, name="the built-in sample", default_views=SAMPLE_VIEWS_USED, flawless=True)


def _project_as_attenuation(picture: Array, geometry: Beam, pixel_size: float | None) -> tuple[Array, Array]:
    if picture.min() < -0.5 * picture.max():
        raise CtridgeError(
            f"The image runs from {picture.min():g} to {picture.max():g}, but attenuation is not negative.\n"
            "Shift it so that air is 0; for Hounsfield units, add 1000."
        )
    sinogram, truth = project_picture(picture, geometry)
    sinogram *= pixel_size or 1
    darkest = float(np.abs(sinogram).max())
    if darkest <= _MOST_OPAQUE or (pixel_size and darkest <= 2 * _MOST_OPAQUE):
        return sinogram, truth
    _log.info("Scaled the image by %.4g, so that its darkest ray transmits 5 %%.", _SCALED_TO / darkest)
    return sinogram * (_SCALED_TO / darkest), truth * (_SCALED_TO / darkest)
