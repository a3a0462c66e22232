"""Small cone-beam scans with known answers."""

import numpy as np

from ctridge import ConeBeam, load_scan
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import Ellipsoid, sphere


def cone(size, views, half_cone=10, arc=360, columns=None, **offsets):
    distance = size / 2 / np.tan(np.deg2rad(half_cone))
    return ConeBeam(size, np.arange(views) * arc / views, columns or size, size, distance, **offsets)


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
