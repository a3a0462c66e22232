"""How well `sweep --angles` finds the views that are enough, without the reference against with it.

The rules were made on scans like the first dozen. The second has other objects, sizes and beams.
"""

import logging
import math
import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from objects import objects
from skimage import data

from ctridge import sweep
from ctridge.scan import Scan
from ctridge.simulate.scans import simulate_scan

# The object, the scan's views, photons, the method, and the rest of what `simulate_scan` is told.
DOZENS = {
    "first": [
        ("Phantom", 256, 1e5, "tv", {}),
        ("Phantom", 128, 2e3, "tv", {}),
        ("Phantom", 512, 1e6, "ridge", {}),
        ("Foam", 256, 1e5, "tv", {}),
        ("Foam", 256, 3e3, "kernel", {}),
        ("Grains", 256, 1e4, "fbp", {}),
        ("Grains", 512, 1e6, "fbp", {}),
        ("Photograph", 256, 1e5, "tv", {}),
        ("Photograph", 256, 1e3, "ridge", {}),
        ("Clinical head", 512, 1e6, "kernel", {}),
        ("Clinical head", 256, 1e4, "tv", {}),
        ("Shepp–Logan", 256, 1e7, "tv", {}),
    ],
    "second": [
        ("Horse", 360, 3e4, "tv", {"size": 96}),
        ("Horse", 400, 1e6, "fbp", {"size": 96}),
        ("Coins", 181, 5e3, "tv", {}),
        ("Coins", 600, 1e7, "kernel", {"size": 96}),
        ("Blobs", 300, 1e6, "tv", {"size": 112}),
        ("Blobs", 240, 500, "ridge", {}),
        ("Text", 720, 3e5, "ridge", {"size": 80}),
        ("Text", 200, 2e4, "kernel", {"size": 160}),
        ("Phantom", 360, 1e6, "tv", {"size": 96, "fan": (200, 300)}),
        ("Clinical head", 720, 1e6, "fbp", {"size": 96, "fan": (250, 400)}),
        ("Phantom", 256, 2e5, "tv", {"size": 48, "cone": (150, 220)}),
        ("Phantom", 400, 2e4, "fbp", {"size": 48, "cone": (150, 220)}),
    ],
}


def cases(dozen: str) -> Iterator[tuple[str, Scan, str, list[int]]]:
    blobs = data.binary_blobs(512, 0.12, rng=3) * (np.hypot(*np.indices((512, 512)) - 255.5) < 240)
    pictures = {"Horse": ~data.horse(), "Coins": data.coins(), "Blobs": blobs, "Text": data.text()}
    known = objects() | {name: {"picture": picture.astype(np.float32)} for name, picture in pictures.items()}
    for seed, (name, views, photons, method, rest) in enumerate(DOZENS[dozen]):
        scan = simulate_scan(views=views, photons=photons, seed=seed, **{"size": 128} | rest, **known[name])
        yield f"{name}, {photons:g} photons", scan, method, [round(views / 2**step) for step in range(5, -1, -1)]


def main(dozen: str) -> None:
    steps, fewer, inside = [], 0, []
    print("| Scan | Method | Views | Enough | Without the reference | True losses | Stated |\n" + "|---" * 7 + "|")
    for name, scan, method, counts in cases(dozen):
        blind = replace(scan, reference=None, true_volume=None)
        true, found = (sweep(one, method=method, angles=counts, threads=1) for one in (scan, blind))
        steps.append(round(abs(math.log2(found.enough_views / true.enough_views))))
        fewer += true.enough_views < counts[-2]
        pairs = [(one.loss.likely, other.loss) for one, other in zip(true.panels, found.panels, strict=True)]
        inside += [stated.least - 0.3 <= loss <= stated.most + 0.3 for loss, stated in pairs if stated.most]
        losses = ", ".join(f"{loss:.1f}" for loss, _ in pairs[2:]), ", ".join(str(stated) for _, stated in pairs[2:])
        cells = name, method, counts[-1], true.enough_views, found.enough_views, *losses
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"\nOf {len(steps)}, {steps.count(0)} are right and {sum(step <= 1 for step in steps)} within one step.")
    print(f'"All views" would be more than a step off in {fewer}.')
    print(f"{sum(inside)} of {len(inside)} true losses are within 0.3 dB of the stated range.")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for dozen in sys.argv[1:] or DOZENS:
        main(dozen)
