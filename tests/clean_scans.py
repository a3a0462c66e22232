"""Seeded scans with nothing wrong: any beam, 16 to 1000 views, any noise, and objects that look like faults."""

import numpy as np
from helpers import make_beam

from ctridge import load_scan
from ctridge.simulate.ellipses import Ellipse, project_ellipses


def scattered(random, count, reach):
    radii, turns = reach * np.sqrt(random.random(count)), random.uniform(0, 2 * np.pi, count)
    return zip(radii * np.cos(turns), radii * np.sin(turns), strict=True)


def blobs(random, r):
    inner = [
        Ellipse(random.uniform(-0.3, 1.5), x, y, *random.uniform(0.04, 0.25, 2) * r, random.uniform(0, 180))
        for x, y in scattered(random, 6, 0.4 * r)
    ]
    return [Ellipse(1, *random.uniform(-0.05, 0.05, 2) * r, 0.9 * r, random.uniform(0.72, 0.9) * r), *inner]


def beads(random, r):
    width = random.uniform(0.5, 3)
    return [Ellipse(1, x, y, width, width) for x, y in scattered(random, random.integers(3, 40), 0.9 * r)]


def wires(random, r):
    places = [(0, 0), *scattered(random, 2, 3), *scattered(random, 4, 0.7 * r)][random.integers(2) :]
    return [Ellipse(1, 0, 0, 0.9 * r, 0.9 * r), *(Ellipse(r / 2, x, y, 0.6, 0.6) for x, y in places)]


def tubes(random, r):
    x, y = random.normal(0, random.choice([0, 0.5, 2]), 2)
    radii, wall = random.uniform(0.2, 0.85, random.integers(1, 6)) * r, random.uniform(0.5, 4)
    walls = [Ellipse(sign, x, y, one - inset, one - inset) for one in radii for sign, inset in ((1, 0), (-1, wall))]
    return walls + [Ellipse(0.3, 0.3 * r, 0.1 * r, 0.15 * r, 0.1 * r)] * random.integers(2)


def pores(random, r):
    grid = np.arange(-0.6 * r, 0.6 * r, max(7, r / 8))
    sizes = iter(random.uniform(0.5, 2.5, grid.size**2))
    holes = [Ellipse(-1, *np.add((x, y), random.uniform(-1, 1, 2)), *[next(sizes)] * 2) for x in grid for y in grid]
    return [Ellipse(1, 0, 0, 0.95 * r, 0.95 * r), *(hole for hole in holes if random.random() < 0.5)]


def foils(random, r):
    places = scattered(random, random.integers(1, 5), 0.3 * r)
    return [Ellipse(1, x, y, 0.6 * r, random.uniform(0.3, 1.5), random.choice([0, 90, 37])) for x, y in places]


def cracks(random, r):
    turn = random.choice([0, 45, 21])
    return [Ellipse(1, 1, 2, 0.9 * r, 0.8 * r), Ellipse(-1, 0.1 * r, 0, 0.55 * r, random.uniform(0.4, 1.2), turn)]


def too_wide(random, r):
    outline = Ellipse(1, 0.1 * r, 0, random.uniform(1.2, 2) * r, random.uniform(0.8, 1.5) * r, 30)
    return [outline, *blobs(random, r)[1:]]


OBJECTS = [blobs, beads, wires, tubes, pores, foils, cracks, too_wide]


def clean_scan(seed, most_views=1000):
    """The scan, and a line that describes it."""
    random, shape = np.random.default_rng(seed), OBJECTS[seed % len(OBJECTS)]
    columns, views = int(random.integers(64, 320)), int(np.exp(random.uniform(np.log(16), np.log(most_views))))
    kind = random.choice(["half turn", "wedge", "full turn", "golden", "fan", "short fan", "half acquisition"])
    distance = random.uniform(1.5, 5) * columns if "fan" in kind else None
    arcs = {
        "half turn": 180,
        "wedge": 40 + seed % 130,
        "short fan": 180 + 2 * np.rad2deg(columns / 2 / (distance or 1)),
    }
    arc = arcs.get(kind, 360)
    angles = np.arange(views) * 111.246 % 180 if kind == "golden" else np.arange(views) * arc / views
    center = (columns - 1) / 2 + random.uniform(-3, 3)
    center = random.uniform(0.15, 0.3) * columns if kind == "half acquisition" and shape is not too_wide else center
    reach = 0.93 * (columns - 1 - center if center < 0.35 * columns else columns / 2 - 3)
    lines = project_ellipses(shape(random, reach), make_beam(columns, angles, columns, center, distance))
    lines = np.repeat(lines[:, None] * random.uniform(0.5, 3) / lines.max(), rows := random.choice([1, 3]), axis=1)
    photons = random.choice([0, 300, 3000, 50_000])
    stated = {"theta": angles, "theta_unit": "deg", "axes": "view,row,column", "center": center}
    stated |= {"fan": (distance, distance), "pixel_size": 1} if distance else {}
    text = f"{seed}: {shape.__name__}, {kind}, {views} × {columns}, {photons} photons"
    if not photons:
        return load_scan(lines, signal="attenuation", **stated), text
    flats = random.poisson(photons, (8, rows, columns)) if random.integers(2) else np.full((rows, columns), photons)
    return load_scan(random.poisson(photons * np.exp(-lines)), flats=flats, **stated), text
