"""Small cone-beam scans with known answers."""

import numpy as np
from helpers import distance

from ctridge import ConeBeam, load_scan, reconstruct
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import Ellipsoid, sphere
from ctridge.volume.problem import Problem
from ctridge.volume.region import Region
from ctridge.volume.slabs import Part
from ctridge.workflows.steps import calibrated


def cone(size, views, half_cone=10, arc=360, columns=None, **offsets):
    source = size / 2 / np.tan(np.deg2rad(half_cone))
    return ConeBeam(size, np.arange(views) * arc / views, columns or size, size, source, **offsets)


def spheres(size, seed=0, count=25, height=0.3):
    """Of many sizes and densities, some overlapping. The darkest ray transmits about a third."""
    draws = np.random.default_rng(seed).uniform(size=(count, 5))
    places = 0.3 * size * np.sqrt(draws[:, 0]) * np.exp(2j * np.pi * draws[:, 1])
    return [
        sphere((0.75 + 2.25 * value) / size, at.real, at.imag, (2 * z - 1) * height * size, (0.025 + 0.085 * r) * size)
        for at, (z, r, value) in zip(places, draws[:, 2:], strict=True)
    ]


def rod(size, radius=0.42):
    """Far taller than the detector."""
    return Ellipsoid(Ellipse(1 / size, 0, 0, radius * size, radius * size), 0, 1000 * size)


def noisy(values, photons, seed=0):
    return -np.log(np.maximum(np.random.default_rng(seed).poisson(photons * np.exp(-values)), 1) / photons).astype("f4")


def cone_scan(values, beam, **options):
    """Line integrals, with nothing left to work out."""
    stated = {"theta_unit": "deg", "signal": "attenuation", "air": "none", "axes": "view,row,column", "pixel_size": 1}
    stated |= {"cone": (beam.distance,) * 2, "center": beam.center, "center_row": beam.center_row}
    return load_scan(values, theta=beam.angles, **stated | options)


def psnr(image, truth):
    return 20 * np.log10(np.ptp(truth) / np.sqrt(np.mean(np.square(image - truth, dtype=float))))


def unused_residuals(scan, views, *recipes, **options):
    """What each recipe's volume from so many `views` leaves of the others, without the outermost rows."""
    region = Region.of(scan, angles=views, **options)
    few, rows = Problem.of(calibrated(scan, region), region), range(len(region.rows))
    every = few.with_views(None).slab(Part(rows, rows), range(0), None)
    unused, inner = (
        every.select(np.setdiff1d(range(every.beam.views), few.views)),
        np.s_[:, len(rows) // 10 : -len(rows) // 10],
    )
    volumes = (reconstruct(scan, angles=views, size=every.beam.size, **options, **one).image for one in recipes)
    predictions = (unused.projector.forward(volume * region.pixel_width) for volume in volumes)
    return [float(distance(one[inner], unused.sinogram[inner])) for one in predictions]
