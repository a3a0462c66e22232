"""How true phase retrieval and the correction of beam hardening are, and what they cost."""

import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.io import loadmat

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from clean_scans import clean_scan
from helpers import distance, make_beam, scan_of, sinogram, truth
from simulated_physics import (
    KEV,
    PIXEL,
    WAVELENGTH,
    cupping,
    even_parts,
    fringed_balls,
    fringed_rods,
    graded,
    hardened,
    slice_of_balls,
)
from timing import real_scan

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.block import Block
from ctridge.calibration import physics
from ctridge.calibration.calibrate import calibrate
from ctridge.corrections.paganin import paganin
from ctridge.facts import Calibration
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.phantoms import head


def cpu_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return min(seconds)


def phase() -> None:
    print("| Object | δ/β | Distance | Error of the values: default, FBP | Lowest value: without, with |")
    few, many = np.arange(120) * 1.5, np.arange(300) * 0.6
    faint = [one._replace(value=one.value / 10) for one in head(230)]
    cases = [
        ("Balls", ratio, z, few, fringed_balls(few, mu, ratio, z), slice_of_balls(48, mu))
        for mu, ratio, z in ((0.01, 200, 15), (0.001, 1500, 30), (0.004, 1000, 60))
    ]
    cases += [("Head", 1000, 40, many, fringed_rods(faint, make_beam(256, many, 256), 1000, 40), truth(256, faint))]
    for name, ratio, z, angles, seen, true in cases:
        counts = np.random.default_rng(0).poisson(5000 * seen)
        scan = load_scan(counts, theta=angles, flats=5000, energy=KEV, distance=z, pixel_size=PIXEL)
        usual, fbp, plain = (
            reconstruct(scan, method, slices="middle", paganin=one).image * PIXEL
            for method, one in ((None, ratio), ("fbp", ratio), ("fbp", None))
        )
        errors = (f"{one[even_parts(true)].mean() / true[even_parts(true)].mean() - 1:+.1%}" for one in (usual, fbp))
        lowest = (f"{one.min() / true.max():+.0%}" for one in (plain, fbp))
        print(f"| {name} | {ratio} | {z} mm | {', '.join(errors)} | {', '.join(lowest)} |")


def beside_algotom(width: int = 1024, ratio: float = 1000) -> None:
    from algotom.prep.filtering import fresnel_filter

    seen = np.float32(fringed_balls([0, 50], 0.001, ratio, 15, width, fine=1))
    scan = scan_of(seen, [0, 50], energy=KEV, distance=15, pixel_size=PIXEL)
    strength = np.pi * WAVELENGTH * 15 * ratio / PIXEL**2

    def ours() -> np.ndarray:
        return paganin(Block(range(width), -np.log(seen)), Calibration(scan, ()), ratio).values

    def theirs(**options: int) -> np.ndarray:
        return -np.log([fresnel_filter(view, strength, 2, apply_log=False, **options) for view in seen])

    print(f"Against algotom's filter without padding: {distance(ours(), theirs(pad=0)):.3%}")
    for name, work in (("ctridge", ours), ("algotom", theirs), ("algotom without padding", lambda: theirs(pad=0))):
        print(f"{name}: {1000 * cpu_seconds(work) / len(seen):.0f} ms of CPU time for a view of {width}²")


def hardening() -> None:
    print("| Scan | C | Cupping before | After |")
    cases = []
    for name in ("ta", "tb"):
        acrylic = loadmat(real_scan(f"htc2022/htc2022_{name}_full_recon_fbp_seg.mat"))["reconFullFbpSeg"] > 0
        cases.append((f"Helsinki {name}", load_scan(real_scan(f"htc2022/htc2022_{name}_full.mat")), acrylic))
    disc, inserts = [Ellipse(0.01, 0, 0, 110, 110)], [Ellipse(0.02, -50, 0, 14, 14), Ellipse(0.02, 45, 20, 12, 12)]
    for name, heavy, views, photons in (("Disc", [], 360, 1e5), ("Disc", [], 40, 2e4), ("Inserts", inserts, 200, 2e3)):
        angles = np.arange(views) * 180 / views
        lines = hardened(*(sinogram(angles, 256, ellipses=one) for one in (disc, heavy)))
        scan = load_scan(np.random.default_rng(0).poisson(photons * np.exp(-lines)), theta=angles, flats=photons)
        cases.append(
            (f"{name}, {views} views, {photons:g} photons", scan, (truth(256, disc) > 0) & (truth(256, heavy) == 0))
        )
    for name, scan, material in cases:
        before, after = (reconstruct(scan, size=len(material), beam_hardening=one) for one in (None, "auto"))
        figures = (f"{cupping(one.image, material):.1%}" for one in (before, after))
        print(f"| {name} | {after.corrections['beam_hardening']} | {' | '.join(figures)} |")
    known = calibrate(cases[0][1])
    print(f"Looking for both flaws in ta: {1000 * cpu_seconds(lambda: physics.cupped(physics.phase(known))):.0f} ms")


def graded_objects(count: int = 60) -> None:
    """Monochromatic scans of objects that are 10 to 40 % denser at the surface. A round one can look hardened."""
    for name, shapes in (("round", (1, 1)), ("oval", (0.6, 0.9))):
        random, taken = np.random.default_rng(0), 0
        for _ in range(count):
            rise, power = random.uniform(0.1, 0.4), np.exp(random.uniform(0, 3))
            body = graded(110, 110 * random.uniform(*shapes), lambda share: 0.008 * (1 + rise * share**power))  # noqa: B023
            angles = np.linspace(0, 180, random.integers(60, 400), endpoint=False)
            counts = random.poisson(2e4 * np.exp(-sinogram(angles, 256, ellipses=body)))
            result = reconstruct(
                load_scan(counts, theta=angles, flats=2e4), "fbp", beam_hardening="auto", no_check=True
            )
            taken += bool(result.corrections["beam_hardening"])
        print(f"Of {count} {name} objects that are denser outwards, {taken} got a C other than 0.")


def clean(seeds: range) -> None:
    changed = named = done = 0
    said, log, listener = list[str](), logging.getLogger("ctridge"), logging.Handler()
    listener.addFilter(lambda record: said.append(record.getMessage()))
    log.addHandler(listener)
    log.setLevel(logging.INFO)
    for seed in seeds:
        scan, said[:] = clean_scan(seed)[0], []
        try:
            _, auto = (reconstruct(scan, "fbp", slices=0, beam_hardening=one) for one in (None, "auto"))
        except CtridgeError:
            continue
        done, changed = done + 1, changed + bool(auto.corrections["beam_hardening"])
        named += any("--paganin" in line or "--beam-hardening auto" in line for line in said)
    print(f"Of {done} clean scans, {changed} got a C other than 0, and {named} had an option named.")


if __name__ == "__main__":
    logging.getLogger("ctridge").addHandler(logging.NullHandler())
    phase()
    beside_algotom()
    hardening()
    graded_objects()
    clean(range(6000, 6400))
