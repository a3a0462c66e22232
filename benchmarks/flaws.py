"""That the check and the corrections leave clean scans alone, and how true the default's values are."""

import logging
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from clean_scans import clean_scan
from helpers import distance, sinogram, truth

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.simulate.ellipses import Ellipse


def clean(seeds: range) -> None:
    stopped, warned, changes = 0, 0, []
    for seed in seeds:
        scan, text = clean_scan(seed)
        try:
            result = reconstruct(scan, "fbp", slices=0)
        except CtridgeError as error:
            print(f"{text}: {error}")
            stopped += 1
            continue
        plain = reconstruct(scan, "fbp", slices=0, size=result.size, no_correct="all", no_check=True)
        changes.append(distance(result.image, plain.image))
        warned += (wrongly := any("no views over" not in warning for warning in result.warnings))
        if changes[-1] > 0.01 or wrongly:
            print(f"{text}: {changes[-1]:.1%}, {result.corrections}, {result.warnings}")
    print(f"Of {len(seeds)} clean scans, {stopped} were stopped and {warned} warned of.")
    print(f"{np.count_nonzero(changes)} were changed, by at most {max(changes):.2%}.")


def values(draws: int = 16) -> None:
    """Rods 20 to 40 pixels wide in a disc that transmits 15 %, less their outer 3 pixels."""
    places = [(0.006, -60, 10, 10), (-0.003, 0, 60, 20), (0.012, 55, -20, 10), (0.002, -10, -60, 10), (0.006, 0, 0, 14)]
    rods = [Ellipse(value, x, y, radius, radius) for value, x, y, radius in places]
    insides = [truth(256, [Ellipse(1, x, y, radius - 3, radius - 3)]) > 0.99 for _, x, y, radius in places]
    for views in (64, 1000):
        angles = np.arange(views) * 180 / views
        lines = sinogram(angles, 256, ellipses=[Ellipse(0.006, 0, 0, 115, 110), *rods])
        for photons in (300, 1000, 2000, 100_000):
            counts = np.random.default_rng(0).poisson(photons * np.exp(-lines), (draws, *lines.shape))
            image = np.mean([reconstruct(load_scan(one, flats=photons, theta=angles)).image for one in counts], axis=0)
            errors = [image[inside].mean() / (0.006 + rod.value) - 1 for inside, rod in zip(insides, rods, strict=True)]
            print(f"{views} views, {photons} photons: {', '.join(f'{error:+.1%}' for error in errors)}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    clean(range(5000, 5400))
    values()
