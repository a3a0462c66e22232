"""The noisy FBP slices on which denoising is measured, and the peers' scores on them, each tuned against the truth."""

import json
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from objects import objects
from scipy.ndimage import gaussian_filter

from ctridge import reconstruct
from ctridge.arrays import Array
from ctridge.quality.metrics import reference_scores
from ctridge.simulate.scans import simulate_scan

SIZE = 256
# Views, photons and FBP's filter.
SCANS = (64, 1e4, "hann"), (120, 5e4, "ramp"), (180, 2e3, "shepp-logan"), (360, 1e3, "cosine"), (400, 1e4, "ramp")
_CACHE = Path(__file__).parent.parent / "build/bm3d.json"


class Case(NamedTuple):
    object: str
    scan: str
    noisy: Array
    truth: Array

    def psnr(self, image: Array) -> float:
        return reference_scores(image, self.truth)["psnr"]

    @property
    def error(self) -> float:
        return float(np.std(self.noisy - self.truth))


def cases() -> Iterator[Case]:
    for name, source in objects().items():
        for views, photons, window in SCANS:
            scan = simulate_scan(SIZE, views, photons=photons, seed=views, **source)
            noisy = reconstruct(scan, "fbp", filter=window, cutoff=1, threads=1).image
            yield Case(name, f"{views} views, {photons:g} photons, {window}", noisy, scan.reference)


def tuned(case: Case, apply: Callable[[float], Array], start: float) -> float:
    """The best PSNR of a filter: climb in steps of √2 from `start`, then try the top of the parabola."""
    score, step = cache(lambda power: case.psnr(apply(start * 2 ** (power / 2)))), 0
    while abs(step) < 12 and (best := max((step, step + 1, step - 1), key=score)) != step:
        step = best
    below, at, above = (score(step + shift) for shift in (-1, 0, 1))
    return max(at, score(step + (above - below) / (2 * (2 * at - above - below) + 1e-12)))


def bm3d_score(case: Case, noise: str) -> dict[str, float]:
    """Its PSNR, and the CPU seconds of one run. The `noise` is "white", or "coloured" as the true error is."""
    known, key = json.loads(_CACHE.read_text()) if _CACHE.exists() else {}, f"{case.object}, {case.scan}, {noise}"
    if key not in known:
        import bm3d

        np.trapz = np.trapezoid  # bm3d still calls it by the name that NumPy has dropped.
        profile, peak, seconds = bm3d.BM3DProfile(), float(np.ptp(case.truth)), []
        profile.num_threads = 1
        spectrum = gaussian_filter(np.abs(np.fft.fft2((case.noisy - case.truth) / peak)) ** 2, 3, mode="wrap")

        def filtered(factor: float) -> Array:
            told, started = (
                factor * case.error / peak if noise == "white" else factor**2 * spectrum,
                time.process_time(),
            )
            image = peak * bm3d.bm3d(case.noisy / peak, told, profile)
            seconds.append(time.process_time() - started)
            return image

        known[key] = {"psnr": tuned(case, filtered, 1.1 if noise == "white" else 0.85), "seconds": min(seconds)}
        _CACHE.parent.mkdir(exist_ok=True)
        _CACHE.write_text(json.dumps(known, indent=1))
    return known[key]
