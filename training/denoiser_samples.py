"""Patches for the denoiser to learn from, each mixed anew from the sources."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ctridge.arrays import Array
from ctridge.solvers.denoiser import OFFSETS, planes_of
from training.denoiser_scans import Source
from training.materials import between

SIDE, DEPTH = 72, len(OFFSETS) + 1
_MIDDLE = DEPTH // 2
_MOST_MENDED = 4
"""FBP's own blur and streaks are undone by up to so many deviations of the noise, so a clean image is its own aim."""


class Sample(NamedTuple):
    planes: Array
    excess: Array
    """What should be taken from the middle slice."""
    spread: Array
    """The local standard deviation of its noise."""


def sample(random: Generator, flat: Sequence[Source], solid: Sequence[Source]) -> Sample:
    """In units of the patch's contrast."""
    deep = random.random() < 0.4
    truth, image, noise, spread, streaks, clean = _patch(random, solid if deep else flat, DEPTH if deep else 1)
    middle, contrast = len(image) // 2, max(float(np.ptp(truth)), 0.05)
    if deep:
        noise, change = _correlated(random, noise), _change(random, flat) * np.float32(contrast)
        truth, image = truth + change, image + change
    kind = random.choice(3, p=[clean, 0.18, 0.82 - clean])
    level = contrast * (0, between(random, 0.002, 0.015), between(random, 0.015, 0.3))[kind] / (spread.mean() + 1e-9)
    noisy, spread = image + np.float32(level) * noise, np.hypot(np.float32(level) * spread, np.float32(streaks))
    aim = image[middle] + np.clip(truth[middle] - image[middle], -_MOST_MENDED * spread, _MOST_MENDED * spread)
    if random.random() < 0.06:  # The edge of the field of view, with one value beyond it.
        inside, outside = _disc(random), np.float32(random.choice([0, -between(random, 0.1, 2)]))
        noisy, aim, spread = np.where(inside, noisy, outside), np.where(inside, aim, outside), spread * inside
    neighbours: list[Array | None] = [noisy[middle + offset] if deep else None for offset in OFFSETS]
    if deep and random.random() < 0.25:  # At an end of a volume.
        first, last = random.integers(-2, 1), random.integers(0, 3)
        neighbours = [one if first <= at <= last else None for at, one in zip(OFFSETS, neighbours, strict=True)]
    planes = np.array(np.broadcast_arrays(*planes_of(noisy[middle], neighbours)), np.float32)
    sign = np.float32(random.choice([1, -1], p=[0.8, 0.2]) / contrast)
    return Sample(planes * sign, (noisy[middle] - aim) * sign, spread / np.float32(contrast))


def _patch(random: Generator, sources: Sequence[Source], slices: int) -> Source:
    """Turned and mirrored at random. Some lean, so that their features move from slice to slice as in thick slices."""
    source = sources[int(random.integers(len(sources)))]
    lean = random.integers(-4, 5, 2) * (slices > 1 and random.random() < 0.25)
    corner = random.integers(_MIDDLE * abs(lean), len(source.spread) - SIDE - _MIDDLE * abs(lean) + 1)
    corners = [corner + lean * (index - slices // 2) for index in range(slices)]
    up, down, across, swap, sign = (2 * random.integers(2, size=5) - 1).tolist()

    def cut(values: Array, places: Sequence[np.ndarray]) -> Array:
        pieces = [plane[y : y + SIDE, x : x + SIDE] for plane, (y, x) in zip(values, places, strict=True)]
        return np.array(pieces)[::up, ::down, ::across].transpose(0, *(1, 2)[::swap])

    noise = sign * cut(source.noise, [corner] * slices)[random.permutation(slices)]
    truth, image = cut(source.truth, corners), cut(source.image, corners)
    return source._replace(truth=truth, image=image, noise=noise, spread=cut(source.spread[None], [corner])[0])


def _correlated(random: Generator, noise: Array) -> Array:
    """A detector's blur, a cone's interpolation and overlapping slices all share noise between slices."""
    if random.random() < 0.5:
        return noise
    lags = np.subtract.outer(np.arange(DEPTH), np.arange(DEPTH))
    correlation = between(random, 0.15, 0.9) ** np.abs(lags) ** random.uniform(1.4, 2)
    return np.tensordot(np.linalg.cholesky(correlation + 1e-6 * np.eye(DEPTH)).astype(np.float32), noise, 1)


def _change(random: Generator, sources: Sequence[Source]) -> Array:
    """Mostly none, or detail that only some slices have, which must neither fade from them nor bleed into the rest."""
    change = np.zeros((DEPTH, SIDE, SIDE), np.float32)
    if random.random() < 0.25:
        strength, where = between(random, 0.15, 2), _disc(random) | (random.random() < 0.4)
        for index in np.flatnonzero(random.random(DEPTH) < random.uniform(0.3, 1.2)):
            other = _patch(random, sources, 1).truth[0]
            change[index] = strength * (other - other.mean()) * where
    return change


def _disc(random: Generator) -> np.ndarray:
    radius, turn = between(random, 5, 250), random.uniform(0, 2 * np.pi)
    y, x = SIDE / 2 + (radius - random.uniform(-10, 30)) * np.array([np.cos(turn), np.sin(turn)])
    return np.asarray(np.hypot(np.arange(SIDE)[:, None] - y, np.arange(SIDE) - x) < radius)
