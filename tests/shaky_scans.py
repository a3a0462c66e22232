"""Scans whose views are shifted by known amounts. Each view is projected exactly, on a detector that is moved."""

import numpy as np
from cones import noisy, rod, spheres

from ctridge import ConeBeam, load_scan
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import Ellipsoid, project_ellipsoids

FAR = 1e6  # A source so far away gives parallel rays.


def grains(size, rows, seed):
    return spheres(size, seed, height=0.3 * rows / size)


def core(size, rows, seed, radius=0.38):
    """A rod with pores and grains, which leaves the detector at the top and the bottom."""
    inside = spheres(
        int(size * radius / 0.42), seed, int(40 * max(rows / size, 0.4) * (radius / 0.38) ** 2), 0.7 * rows / size
    )
    small = [
        Ellipsoid(
            Ellipse((-0.8, 1.5)[index % 2] / size, *one.waist[1:3], *[one.half_depth * 0.25 / radius] * 2),
            one.z,
            one.half_depth * 0.25 / radius,
        )
        for index, one in enumerate(inside)
    ]
    return [rod(size, radius), *small]


def wide_core(size, rows, seed):
    """It leaves at the sides too."""
    return core(size, rows, seed, 0.7)


def lamella(size, rows, seed):
    """A sheet with dense particles, as in electron tomography. It is flat on at 0°."""
    draws = np.random.default_rng(seed).uniform(-1, 1, (60, 4)) * [0.7 * size, 0.07 * size, 0.6 * rows, 0.01 * size]
    particles = [Ellipsoid(Ellipse(4 / size, x, y, *[0.03 * size + r] * 2), z, 0.03 * size + r) for x, y, z, r in draws]
    return [Ellipsoid(Ellipse(2 / size, 0, 0, 1.5 * size, 0.12 * size), 0, 1000 * size), *particles]


def prisms(size, rows, seed):
    """The same in every row."""
    return [one._replace(z=0, half_depth=1000 * size) for one in spheres(size, seed, 12)]


def jitter(views, rms=2.0, seed=0):
    return np.random.default_rng(seed).normal(0, rms, (views, 2))


def wander(views, rms=2.0, seed=0):
    """A slow drift: a random walk."""
    walk = jitter(views, 1, seed).cumsum(axis=0)
    return rms * (walk - walk.mean(axis=0)) / walk.std(axis=0)


def shaken(ellipsoids, angles, shifts, rows, columns, source=FAR, center=None, lean=0, samples=2):
    """Line integrals, with the object so many rows down and columns to the right. `lean` is in degrees."""
    center = (columns - 1) / 2 if center is None else center
    if lean:  # Rays that are four times as dense are turned and averaged.
        import scipy

        dense = [Ellipsoid(Ellipse(e.value / 4, *4 * np.array(e[1:5]), e[5]), 4 * z, 4 * c) for e, z, c in ellipsoids]
        turn = np.array([[np.cos(a := np.deg2rad(lean)), -np.sin(a)], [np.sin(a), np.cos(a)]])
        views = shaken(dense, angles, 4 * shifts @ turn, 4 * rows + 64, 4 * columns + 64, 4 * source, samples=1)
        views = scipy.ndimage.rotate(views, lean, (1, 2), reshape=False, order=1)[:, 32:-32, 32:-32]
        return views.reshape(len(views), rows, 4, columns, 4).mean(axis=(2, 4))
    middle, views = (rows - 1) / 2, []
    for angle, (down, right) in zip(angles, shifts, strict=True):
        beam = ConeBeam(columns, [angle], columns, rows, source, center + right, middle + down)
        views.append(project_ellipsoids([one._replace(z=one.z + down) for one in ellipsoids], beam, samples)[0])
    return np.array(views)


def shaky_scan(values, angles, source=FAR, photons=0, **options):
    stated = {"theta": angles, "theta_unit": "deg", "signal": "attenuation", "axes": "view,row,column"}
    if source != FAR:
        stated |= {"cone" if values.shape[1] > 1 else "fan": (source, source), "pixel_size": 1}
    return load_scan(noisy(values, photons) if photons else values, **stated | options)


def errors(found, true, angles):
    """The rms along the axis and across it, without what a rigid move of the object or of the axis gives."""
    apart = (0 if found is None else found) - true
    waves = np.c_[np.ones(len(angles)), np.cos(np.deg2rad(angles)), np.sin(np.deg2rad(angles))]
    return np.array([apart[:, 0].std(), (apart[:, 1] - waves @ np.linalg.lstsq(waves, apart[:, 1])[0]).std()])
