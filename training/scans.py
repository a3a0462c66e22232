"""Small simulated scans of synthetic objects, half of them with the flaws that corrections leave in real ones."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ctridge.arrays import Array
from ctridge.geometry import Beam, FanBeam, ParallelBeam, default_columns
from ctridge.geometry.stack import Stack
from ctridge.projection.projector import Projector
from ctridge.solvers.fbp import FilteredBackProjection
from ctridge.solvers.slice import Slice
from training.materials import between, specimen

_SHAPES = {(1, 80): 0.2, (1, 104): 0.25, (1, 128): 0.15, (1, 176): 0.05, (4, 56): 0.15, (4, 72): 0.15, (3, 104): 0.05}


class Scan(NamedTuple):
    slab: Slice
    noise: float
    """A typical ray's, as well as it is ever known."""
    truth: Array


def simulated(random: Generator) -> Scan:
    depth, size = list(_SHAPES)[random.choice(len(_SHAPES), p=list(_SHAPES.values()))]
    beam, flawed = _beam(random, size), random.random() < 0.45
    finer = 2 if not flawed and random.random() < (0.8 if depth == 1 else 0.4) else 1
    side = 2 * finer * size
    fine = specimen(random, (2 * depth if depth > 1 else 1, side, side), beam.columns == size, finer)
    fine = fine.reshape(depth, -1, side, side).mean(axis=1)
    if flawed and random.random() < 0.25:  # Phase contrast, or a sharpened detector.
        fine += random.uniform(0.2, 1.2) * (fine - ndimage.gaussian_filter(fine, between(random, 2, 6), axes=(1, 2)))
    rays = Projector(Stack.of([beam.finer(2 * finer)] * depth), 1).forward(fine)
    sinogram: np.ndarray = rays.reshape(beam.views, depth, beam.columns, -1).mean(axis=3) / (2 * finer)
    scale = np.float32(between(random, 0.5, 6) / sinogram.max())
    sinogram, truth = sinogram * scale, fine.reshape(depth, size, 2 * finer, size, -1).mean(axis=(2, 4)) * scale
    contrast, mass = float(np.vdot(truth, truth) / np.abs(truth).sum()), np.abs(sinogram)
    noise = between(random, 0.015, 2.2) * contrast * math.sqrt(beam.views)
    variances = np.exp(sinogram * (random.random() < 0.8))
    variances *= noise**2 / np.average(variances, weights=mass)
    errors = random.standard_normal(sinogram.shape) * np.sqrt(variances)
    if flawed:
        errors = _flawed(random, errors, sinogram, noise)
        sinogram, truth = _bent(random, beam, sinogram, truth)
    variances += contrast**2  # As `ray_weights` has it.
    weights = (np.average(variances, weights=mass) / variances) ** random.uniform(0.55, 0.95)
    sinogram, weights = (sinogram + errors).astype(np.float32), weights.astype(np.float32)
    if depth == 1:
        slab = Slice(Projector(beam, 1), sinogram[:, 0], weights[:, 0])
    else:
        slab = Slice(Projector(Stack.of([beam] * depth), 1), sinogram, weights)
    return Scan(slab, noise * math.exp(random.normal(0.05, 0.12)), truth)


def _beam(random: Generator, size: int) -> Beam:
    views = max(round(size * between(random, 0.05, 0.9 if random.random() < 0.85 else 2)), 7)
    columns, fan = size if random.random() < 0.4 else default_columns(size), random.random() < 0.2
    arc = random.uniform(70, 170) if random.random() < 0.06 else random.choice([230, 360, 360]) if fan else 180
    angles = np.arange(views) * arc / views + (random.random() < 0.5) * random.uniform(0, 360)
    center = (columns - 1) / 2 + (random.random() < 0.4) * random.uniform(-0.5, 0.5)
    if fan:
        return FanBeam(size, angles, columns, size * between(random, 2.5, 8), center)
    return ParallelBeam(size, angles, columns, center)


def _flawed(random: Generator, errors: np.ndarray, sinogram: Array, noise: float) -> np.ndarray:
    """Independent `errors` with blur, stripes, flicker, outliers and jitter."""
    views, depth, columns = errors.shape
    if random.random() < 0.6:
        blurred = ndimage.gaussian_filter(errors, random.uniform(0.3, 0.9), axes=(1, 2))
        errors = blurred * between(random, 0.8, 1.3) * errors.std() / blurred.std()
    if random.random() < 0.4:
        stripes = ndimage.gaussian_filter1d(random.standard_t(4, (depth, columns)), random.uniform(0.1, 1.2))
        errors += stripes * between(random, 0.2, 2.5) * noise / math.sqrt(views)
    if random.random() < 0.4:
        errors += random.standard_normal((views, 1, 1)) * between(random, 0.05, 0.5) * noise
    if random.random() < 0.25:
        errors *= 1 + (random.random(errors.shape) < between(random, 0.0005, 0.005)) * between(random, 3, 8)
    if random.random() < 0.4:
        errors += np.gradient(sinogram, axis=2) * random.standard_normal((views, 1, 1)) * between(random, 0.02, 0.2)
    return errors


def _bent(random: Generator, beam: Beam, sinogram: Array, truth: Array) -> tuple[Array, Array]:
    """With beam hardening and a wrong level of air. No prior can tell those from the object, so the truth has them."""
    top = float(sinogram.max())
    hardening = (random.random() < 0.7) * between(random, 0.02, 0.2) / top
    offset = (random.random() < 0.5) * random.normal(0, 0.004) * top
    dense = ParallelBeam(beam.size, np.linspace(0, 180, beam.size, endpoint=False), default_columns(beam.size))
    fbp = FilteredBackProjection(projector := Projector(dense, 1))
    level = replace(dense, columns=beam.columns, center=(beam.columns - 1) / 2)
    bowl = FilteredBackProjection(Projector(level, 1))(np.ones(level.sinogram_shape, np.float32), "hann", 0.2)
    changes = np.stack([offset * bowl - hardening * fbp(projector.forward(one) ** 2, "ramp", 1) for one in truth])
    return sinogram + offset - hardening * sinogram**2, np.asarray(truth + changes, np.float32)
