"""Random synthetic objects, as (slice, row, column). They are all that the networks ever see.

Lengths are in the voxels of the array, which callers average 2 × 2 × 2 to get partial volumes.
"""

import math

import numba
import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from ctridge.arrays import Array

Shape = tuple[int, int, int]


def between(random: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


class Maker:
    """Of one object. Its features are `zoom` times the usual size, and change `rise` times as fast between slices.

    Within slices its voxels are `finer` times as small, which leaves edges smoother once they are averaged.
    """

    def __init__(self, random: Generator, shape: Shape, finer: int = 1) -> None:
        self.random, self.shape, self.finer = random, shape, finer
        self.zoom = finer * (between(random, 1, 4) if random.random() < 0.35 else 1.0)
        self.rise = finer * (1.0 if random.random() < 0.6 else between(random, 0.1, 3))

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def field(self, scale: float | None = None, power: float = 0) -> Array:
        """Gaussian, with unit variance: smooth over `scale`, or with amplitudes that fall as a `power` of frequency."""
        random, (depth, height, width) = self.random, self.shape
        down, across = fft.fftfreq(height).astype(np.float32)[:, None], fft.rfftfreq(width).astype(np.float32)
        turn, stretch = random.uniform(0, math.pi), math.exp(random.normal(0, 0.45))
        cos, sin = math.cos(turn), math.sin(turn)
        waves = np.hypot((across * cos + down * sin) * stretch, (down * cos - across * sin) / stretch)
        amplitudes = np.exp(-np.minimum(2 * (math.pi * scale * waves) ** 2, 30)) if scale else (waves + 0.008) ** -power
        planes = [amplitudes * random.standard_normal((*waves.shape, 2), np.float32).view(np.complex64)[..., 0]]
        if depth > 1:
            shift = np.exp(4.4j * self.rise * waves * random.standard_normal(waves.shape, np.float32))
            planes.extend(planes[-1] * shift for _ in range(depth - 1))
        values = fft.irfft2(planes, (height, width))
        values -= values.mean()
        return np.asarray(values / (values.std() + 1e-30), np.float32)

    def warp(self) -> Array:
        """Displacements down and across."""
        if self.chance(0.5):
            return np.zeros((2, *self.shape), np.float32)
        scale, amount = between(self.random, 5, 25) * self.zoom, self.random.uniform(0, 0.25)
        return np.stack([self.field(scale), self.field(scale)]) * np.float32(min(amount * scale, 6))

    def labels(self) -> np.ndarray:
        """Regions: particles or pores, phases, grains with or without walls, or sheets and cracks."""
        random, zoom, area = self.random, self.zoom, self.shape[1] * self.shape[2]
        kind = random.choice(4, p=[0.55, 0.2, 0.15, 0.1])
        if kind == 0:
            least = between(random, 1.5, 16) * zoom
            most = between(random, max(20, 2 * least), 200 * self.finer)
            count = int(between(random, 0.1, 3) * area / (math.pi * least * most) * (1 + self.shape[0] / most)) + 3
            return np.asarray(_particles(self.warp(), count, least, most, self.rise, random.integers(1 << 30)))
        if kind == 1:
            rough = self.chance(0.5) * random.uniform(0, 0.3)
            field = self.field(between(random, 3, 25) * zoom) + rough * self.field(between(random, 1.5, 5) * zoom)
            return np.digitize(field, np.sort(random.normal(0, 0.8, random.integers(1, 4))))
        if kind == 2:
            spacing, wall = between(random, 16, 90) * zoom, self.chance(0.5) * between(random, 1.5, 8) * zoom
            return np.asarray(_grains(self.warp(), spacing, wall, self.rise, random.integers(1 << 30)))
        sheets = np.abs(self.field(between(random, 5, 30) * zoom) - random.normal(0, 0.6)) < between(random, 0.03, 0.4)
        return np.asarray(sheets & (self.field(20 * zoom) > random.normal(-0.7, 1)), int)

    def layer(self) -> tuple[Array, np.ndarray]:
        """Those regions filled with a few or many substances, some of which have a texture."""
        random, labels = self.random, self.labels()
        regions, substances = int(labels.max()) + 1, int(random.choice([2, 3, 5, 1000], p=[0.3, 0.2, 0.15, 0.35]))
        densities = random.uniform(0, 1, substances) ** between(random, 0.5, 2)
        densities[0] *= self.chance(0.4)
        if substances == 2 and abs(densities[1] - densities[0]) < 0.2:
            densities[1] = densities[0] + 0.5
        picks = random.integers(substances, size=regions) if regions > 5 else np.arange(regions) % substances
        if substances == 2 and self.chance(0.6):  # All pores, or all particles.
            picks = np.asarray((np.arange(regions) > 0) ^ self.chance(0.5), int)
        values = densities[picks].astype(np.float32)[labels]
        if self.chance(0.6):
            texture = (
                self.field(power=random.uniform(0.6, 2.2)) if self.chance(0.7) else self.field(between(random, 1, 6))
            )
            values *= 1 + texture * (between(random, 0.02, 0.45) * random.random(regions) ** 2)[labels]
        return values, labels

    def material(self) -> Array:
        """Up to three layers that fill the array, not negative and about 1 at most."""
        random, (values, labels) = self.random, self.layer()
        for _ in range(random.choice(3, p=[0.35, 0.45, 0.2])):
            if self.chance(0.55):
                where = self.field(between(random, 15, 60) * self.zoom) > random.normal(0, 0.5)
            else:
                where = labels % 2 == random.integers(2)
            contrast = between(random, 0.03, 1)
            values = np.where(where, random.uniform(0, 1 - contrast) + contrast * self.layer()[0], values)
        if self.chance(0.4):
            values *= 1 + self.field(between(random, 20, 70)) * between(random, 0.02, 0.25)
        return np.asarray(np.maximum(values, 0) / max(values.max(), 1e-3), np.float32)

    def outline(self, inside_circle: bool) -> Array:
        """1 on a random specimen's surface, and less within."""
        random, (depth, height, width) = self.random, self.shape
        up, down, across = np.ogrid[:depth, -1 : 1 : height * 1j, -1 : 1 : width * 1j]  # type: ignore[misc]
        power = 2 if self.chance(0.65) else float(random.choice([4, 30]))
        turn = random.uniform(0, math.pi) * (power == 2 or self.chance(0.5))
        radii = random.uniform(0.55, 0.98, 2) * (0.72 if power > 2 and (turn or inside_circle) else 1)
        cos, sin = math.cos(turn), math.sin(turn)
        u, v = np.abs(across * cos + down * sin) / radii[0], np.abs(down * cos - across * sin) / radii[1]
        taper = 1 + abs(random.normal(0, self.rise)) * up / width
        surface = ((u**power + v**power) ** (1 / power) * taper).astype(np.float32)
        if self.chance(0.4):
            surface *= 1 + np.abs(self.field(between(random, 0.05, 0.2) * width) + 1) * between(random, 0.02, 0.15)
        return np.asarray(surface)

    def blurred(self, values: Array) -> Array:
        """By a focal spot and a detector, or not at all."""
        width = self.random.uniform(0.3, 1.6) * between(self.random, 1, 1 + self.zoom / 2) * self.chance(0.65)
        return np.asarray(
            ndimage.gaussian_filter(values, (width / self.rise * (len(values) > 1), width, width), truncate=3)
        )


def material(random: Generator, shape: Shape) -> Array:
    """A piece from the inside of an object."""
    maker = Maker(random, shape)
    return maker.blurred(maker.material())


def specimen(random: Generator, shape: Shape, inside_circle: bool, finer: int = 1) -> Array:
    """An object in air, perhaps with a shell. Unless it must lie `inside_circle`, it may fill the whole array."""
    maker = Maker(random, shape, finer)
    values = maker.material()
    if inside_circle or maker.chance(0.75):
        surface = maker.outline(inside_circle)
        if maker.chance(0.4):  # Soft tissue, or another nearly even substance.
            values = values * between(random, 0.04, 0.6) + random.uniform(0.1, 0.5)
        for _ in range(random.choice(3, p=[0.6, 0.3, 0.1])):
            outer = 1 if maker.chance(0.6) else random.uniform(0.75, 1)
            shell = (surface < outer) & (surface > outer - between(random, 0.015, 0.2))
            values = np.where(shell, random.uniform(0.2, 1.5) + maker.chance(0.4) * 0.4 * values, values)
        values = values * (surface < 1)
    return (
        maker.blurred(values.astype(np.float32))
        if values.std() > 0.02
        else specimen(random, shape, inside_circle, finer)
    )


@numba.njit(cache=True, fastmath=True)
def _particles(warp: Array, count: int, least: float, most: float, rise: float, seed: int) -> np.ndarray:
    """Ellipsoids and boxes of all sizes, each hiding those before it. A rim has a label of its own."""
    np.random.seed(seed)
    _, depth, height, width = warp.shape
    labels, slack = np.zeros((depth, height, width), np.int32), np.abs(warp).max()
    oblong = 0.7 * (np.random.rand() < 0.65)
    boxes, rim = oblong * np.random.rand(), (np.random.rand() < 0.3) * (1 + 6 * np.random.rand() ** 2)
    for label in range(1, count):
        radius = 1 / (1 / least + np.random.rand() * (1 / most - 1 / least))
        stretch, turn, is_box = (
            np.exp(abs(np.random.randn()) * oblong),
            np.random.rand() * np.pi,
            np.random.rand() < boxes,
        )
        middle_z = np.random.uniform(-0.8 * radius, 0.8 * radius + (depth - 1) * rise)
        middle_y, middle_x, lean = np.random.rand() * height, np.random.rand() * width, np.random.randn() * oblong
        cos, sin, reach = np.cos(turn), np.sin(turn), radius * stretch * (1.5 if is_box else 1) + slack
        reach += abs(lean) * radius
        for z in range(depth):
            w = (z * rise - middle_z) / radius
            for y in range(max(0, int(middle_y - reach)), min(height, int(middle_y + reach) + 1) * (abs(w) < 1)):
                for x in range(max(0, int(middle_x - reach)), min(width, int(middle_x + reach) + 1)):
                    down, across = y - middle_y + warp[0, z, y, x], x - middle_x + warp[1, z, y, x]
                    u = (across * cos + down * sin) / (radius * stretch)
                    v = ((down * cos - across * sin) / radius + lean * w) * stretch
                    distance = max(abs(u), abs(v), abs(w)) if is_box else np.sqrt(u * u + v * v + w * w)
                    if distance < 1:
                        labels[z, y, x] = 2 * label + ((1 - distance) * radius < rim)
    return labels


@numba.njit(cache=True, fastmath=True)
def _grains(warp: Array, spacing: float, wall: float, rise: float, seed: int) -> np.ndarray:
    """The cells of points that are scattered about a lattice. Walls are 0."""
    np.random.seed(seed)
    _, depth, height, width = warp.shape
    labels = np.zeros((depth, height, width), np.int32)
    rows, columns = int(height / spacing) + 5, int(width / spacing) + 5
    points, start = np.random.rand(rows, columns, 3), np.random.rand(2) + 1.5
    for z, y, x in np.ndindex(depth, height, width):
        down, across = (y + warp[0, z, y, x]) / spacing + start[0], (x + warp[1, z, y, x]) / spacing + start[1]
        up, nearest, second = 0.5 + (z - depth / 2) * rise / spacing, 1e9, 1e9
        for row in range(int(down) - 1, int(down) + 2):
            for column in range(int(across) - 1, int(across) + 2):
                point = points[row, column]
                square = (row + point[0] - down) ** 2 + (column + point[1] - across) ** 2 + (point[2] - up) ** 2
                if square < nearest:
                    nearest, second, labels[z, y, x] = square, nearest, 1 + row * columns + column
                else:
                    second = min(second, square)
        if (np.sqrt(second) - np.sqrt(nearest)) * spacing < wall:
            labels[z, y, x] = 0
    return labels
