"""What `--align` leaves of known shifts, and what it does to steady scans. It takes "real" or "clean" too."""

import logging
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import scipy
from skimage.registration import phase_cross_correlation
from timing import real_scan

from ctridge import load_scan, reconstruct
from ctridge.calibration.calibrate import calibrate
from ctridge.corrections.pipeline import Pipeline
from ctridge.corrections.table import Control
from ctridge.scan import Scan
from ctridge.simulate.solid_head import solid_head

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from clean_scans import clean_scan
from shaky_scans import FAR, core, errors, grains, jitter, lamella, shaken, shaky_scan, wander, wide_core

SIZE, ROWS, SEED, PHOTONS = 128, 64, 11, 5000
HALF, FULL, TILTS = np.arange(180.0), np.arange(180) * 2.0, np.linspace(-60, 60, 61)
ALIGN = Control(asked={"align": True})
Case = tuple[str, Scan, Scan, np.ndarray]
"""A name, the steady scan, the shaken one, and its shifts."""


def simulated() -> Iterator[Case]:
    head = solid_head(SIZE - 16)
    grain, rod, wide, sheet = (make(SIZE, ROWS, SEED) for make in (grains, core, wide_core, lamella))
    for name, ellipsoids, angles, changes in [
        ("Head", head, HALF, {}),
        ("Head, one row", head, HALF, {"rows": 1}),
        ("Head, fan", head, FULL, {"rows": 1, "source": 300}),
        ("Head, cone", head, FULL, {"source": 300}),
        ("Head, slow drift", head, HALF, {"motion": wander}),
        ("Grains, 18 views", grain, HALF[::10], {}),
        ("Grains, 10 px", grains(SIZE, SIZE, SEED), HALF, {"rms": 10, "rows": SIZE}),
        ("Rod", rod, HALF, {}),
        ("Rod, 300 photons", rod, HALF, {"photons": 300}),
        ("Rod, leaning 2°", rod, HALF[::2], {"lean": 2}),
        ("Rod wider than the detector", wide, HALF, {}),
        ("Lamella, ±60°", sheet, TILTS, {}),
    ]:
        case = {"rows": ROWS, "source": FAR, "motion": jitter, "rms": 2, "photons": PHOTONS, "lean": 0} | changes
        shifts = case["motion"](angles.size, case["rms"], SEED) * [case["rows"] > 1, 1]
        views = (
            shaken(ellipsoids, angles, one, case["rows"], SIZE, case["source"], lean=case["lean"])
            for one in (0 * shifts, shifts)
        )
        steady, shaky = views
        center = (SIZE - 1) / 2 if angles is TILTS else None  # Without --align, so short an arc needs it.
        described = angles, case["source"], case["photons"]
        yield name, shaky_scan(steady, *described, center=center), shaky_scan(shaky, *described), shifts


def real() -> Iterator[Case]:
    """Their corrected line integrals are moved by splines. What they move by themselves counts as error."""
    pin, pixels = real_scan("pin_tiffs"), {"pixel_size": 1}
    for name, path, options in [
        ("tooth", "tooth/tooth.h5", {}),
        (
            "pin_tiffs",
            "pin_tiffs/tiffs",
            {"flats": pin / "flat_*", "darks": pin / "dark_*", "angle_range": (-88.2, 93.8)},
        ),
        ("neutron_beads", "neutron_beads", {}),
        ("neutron_rings", "neutron_rings/sinogram_360_neutron_image.tif", {}),
        ("dendrite", "dendrite/RealDataDend.mat", {}),
        ("htc2022", "htc2022/htc2022_ta_full.mat", {}),
        ("walnut", "walnut/walnut_sinogram.png", {"angle_range": (0, 360), "fan": (110, 300), "pixel_size": 0.35}),
        ("pepper", "pepper", {}),
        ("molar", "molar", {"angle_range": (0, 240), "cone": (476, 476)} | pixels),
    ]:
        known = calibrate(scan := load_scan(real_scan(path), **options))
        shifts, source = jitter(known.order.size, 2, SEED) * [scan.rows > 2, 1], scan.source.distance or FAR
        views = zip(Pipeline(known)(range(scan.rows)).values, shifts, strict=True)
        values = np.array([scipy.ndimage.shift(view, shift, mode="nearest") for view, shift in views])
        yield name, scan, shaky_scan(values, known.ascending, source, center_row=known.scan.center_row), shifts


def peers(scan: Scan) -> Iterator[np.ndarray]:
    """The two usual ways without a reconstruction: each view registered to the one before, and centers of mass."""
    views = scan.frames.read(range(scan.rows))
    for normalization in ("phase", None):
        steps = [
            phase_cross_correlation(later, earlier, upsample_factor=50, normalization=normalization)[0]
            for earlier, later in pairwise(views)
        ]
        yield np.cumsum([[0, 0], *steps], axis=0)
    yield np.array([scipy.ndimage.center_of_mass(view) for view in views])


def clean(seeds: range) -> None:
    """Steady scans of one or three rows, many of them sparse or noisy."""
    scans = (clean_scan(seed, most_views=300) for seed in seeds)
    moved = [text for scan, text in scans if calibrate(scan, ALIGN._replace(check=False)).shifts is not None]
    print(f"{len(moved)} of {len(seeds)} steady scans were shifted.", *moved, sep="\n")


def main() -> None:
    logging.disable()
    if "clean" in sys.argv:
        return clean(range(2000, 2200))
    print("| Scan | Left along | Left across | Best peer | CPU time | Steady scan's change |\n" + "|---" * 6 + "|")
    for name, steady, shaky, shifts in real() if "real" in sys.argv else simulated():
        started = time.process_time()
        known = calibrate(shaky, ALIGN)
        seconds, kept = time.process_time() - started, known.order
        along, across = errors(
            known.shifts if known.shifts is None else known.shifts[kept], shifts[kept], known.ascending
        )
        best = np.min([errors(found, shifts, shaky.angles) for found in peers(shaky)], axis=0)
        plain, aligned = (reconstruct(steady, "fbp", slices="middle", align=align).image for align in (False, True))
        change = np.linalg.norm(aligned - plain) / np.linalg.norm(plain)
        print(
            f"| {name} | {along:.2f} | {across:.2f} | {best[0]:.2f}, {best[1]:.2f} | {seconds:.1f} s | {change:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
