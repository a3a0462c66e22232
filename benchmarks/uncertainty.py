"""The noise that `uncertainty` states, over that of repeated simulated scans and over what halves of real scans show.

Arguments choose among `simulated` and the names of the real scans, and for those between `ridge` and `tv`.
"""

import logging
import sys
from dataclasses import replace

import numpy as np
from objects import objects
from scipy.ndimage import gaussian_filter
from timing import real_scan

from ctridge import load_scan, reconstruct, uncertainty
from ctridge.frames import Frames
from ctridge.progress import no_tick
from ctridge.quality.noise_model import measured_noise
from ctridge.quality.resolution import split_views
from ctridge.simulate.scans import simulate_scan
from ctridge.workflows.steps import judge_of, posed

# The object, views, photons, and the rest of what `simulate_scan` is told.
SIMULATED = [
    ("Phantom", 48, 2e3, {}),
    ("Shepp–Logan", 180, 1e5, {}),
    ("Grains", 90, 1e4, {"fan": (200, 300)}),
    ("Clinical head", 120, 1e4, {}),
    ("Phantom", 60, 1e4, {"size": 32, "cone": (100, 150)}),
]
REAL = {
    "neutron_beads": ("neutron_beads", {"size": 480}),
    "tooth": ("tooth/tooth.h5", {"size": 400}),
    "pepper": ("pepper", {"bin": 2}),
}
BLUR, REPEATS = 0.7, 4


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))


def simulated(methods: tuple[str, ...] = ("ridge", "tv", "kernel", "fbp")) -> None:
    """The detector spreads each photon over its neighbours, along rows and across them. No reference is given."""
    print(f"| Scan | Blur | {' | '.join(methods)} |\n" + "|---" * (len(methods) + 2) + "|")
    known, plain = objects(), {"slices": "middle", "threads": 1, "no_check": True, "no_correct": "all"}
    for name, views, photons, rest in SIMULATED:
        scans = [
            simulate_scan(views=views, photons=photons, seed=seed, **{"size": 96} | rest, **known[name])
            for seed in range(REPEATS + 1)
        ]
        for blur in (0, BLUR):
            counts = (gaussian_filter(scan.frames.read(range(scan.rows)), (0, blur, blur)) for scan in scans)
            first, *others = (
                replace(scans[0], frames=Frames.of(one), reference=None, true_volume=None) for one in counts
            )
            ratios = []
            for method in methods:
                found = uncertainty(first, method=method, **plain)
                images = [reconstruct(scan, method, found.result.tau, **plain).image for scan in others]
                ratios.append(f"{found.rms_std / rms(np.std(images, axis=0, ddof=1)):.2f}")
            beam = "".join(f", {kind}" for kind in ("fan", "cone") if kind in rest)
            print(f"| {name}{beam}, {views} views, {photons:g} photons | {blur} | {' | '.join(ratios)} |", flush=True)


def real(name: str, method: str) -> None:
    """The stated noise over the split half, and then like for like.

    Halves differ by streaks too, and half a scan's noise is not √2 times the whole one's. So the real halves are
    compared with those of a scan simulated with the stated noise, both less the streaks of the noise-free one.
    Aliasing stays in the real ones. Neighbouring slices share most of it, so a slab's second difference has less.
    """
    scan, options = load_scan(real_scan(REAL[name][0])), REAL[name][1] | {"threads": 1}
    found = uncertainty(scan, method=method, **options)
    problem, whole = posed(scan, 1, [found.result.recipe], **options)
    judge, half = judge_of(problem, whole, no_tick), found.result.recipe.using(tau=found.result.tau / 2)
    exact = whole.projector.forward(judge.pilot)

    def difference(rays: np.ndarray) -> np.ndarray:
        halves = (replace(whole, sinogram=rays).select(views) for views in split_views(whole.beam))
        return np.subtract(*(half.solve(one, no_tick).values for one in halves)) / 2

    streaks = difference(exact)
    stated = difference(exact + measured_noise(judge).draw(np.random.default_rng(0))) - streaks
    measured = difference(whole.sinogram) - streaks
    sizes = [rms(problem.region.finish(problem.picked(one))) for one in (stated, measured)]
    cells = [f"{found.rms_std:.3g}", f"{found.rms_std / found.split_half:.2f}", f"{sizes[0] / sizes[1]:.2f}", ""]
    if stated.ndim == 3 and len(stated) > 4:
        bends = [rms(np.diff(one[problem.shown - 2 : problem.shown + 3], 2, axis=0)) for one in (stated, measured)]
        cells[-1] = f"{bends[0] / bends[1]:.2f}"
    print(f"| {name} | {method} | {' | '.join(cells)} | {found.resolution_text()} |", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    chosen = sys.argv[1:] or ["simulated", *REAL]
    if "simulated" in chosen:
        simulated()
    print(
        "\n| Scan | Method | Std | Over split half | Like for like | Across slices | Resolution |\n" + "|---" * 7 + "|"
    )
    for name in filter(REAL.__contains__, chosen):
        for method in [one for one in ("ridge", "tv") if one in chosen] or ("ridge", "tv"):
            real(name, method)
