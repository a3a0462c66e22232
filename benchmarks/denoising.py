"""`denoise` with no option, against tuned TV and BM3D, on clean images, on volumes and on halves of real scans.

Arguments choose among the tables: noisy, clean, means, volumes and real.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from noisy_slices import SIZE, Case, bm3d_score, cases, tuned
from objects import objects
from scipy import ndimage
from skimage import data as pictures
from timing import real_scan

import ctridge
from ctridge import load_scan, reconstruct
from ctridge.arrays import Array
from ctridge.simulate.scans import simulate_scan
from ctridge.solvers.denoiser import ALONE, learned_filter

denoise = partial(ctridge.denoise, threads=1)
_LEAST_REGION = 400  # Pixels.
_FULL_TURN = {"angle_range": (0, 360), "endpoint": True}  # Else a half without view 0 would start its angles anew.
_REAL = {
    "tooth": ("tooth/tooth.h5", slice(0, 2), {}),
    "htc2022": ("htc2022/htc2022_ta_full.mat", 0, {}),
    "neutron_beads": ("neutron_beads", slice(3, 8), _FULL_TURN),
    "pepper": ("pepper", slice(93, 98), _FULL_TURN),
}


def table(heads: str, rows: dict[str, list[float]], form: str) -> None:
    print(f"\n| {heads} |\n|{'---|' * (heads.count('|') + 1)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(format(value, form) for value in row)} |", flush=True)


def tuned_plain(case: Case, name: str) -> float:
    return tuned(case, lambda value: denoise(case.noisy, **{name: value}), case.error if name == "tv" else 0.8)


def noisy() -> None:
    rows, ours, theirs, coloured = defaultdict[str, list[list[float]]](list), [], [], []
    for case in cases():
        started = time.process_time()
        smooth = denoise(case.noisy)
        ours.append(time.process_time() - started)
        peer = bm3d_score(case, "white")
        theirs.append(peer["seconds"])
        row = [case.psnr(case.noisy)]
        for name in ("sigma", "tv"):
            row += [case.psnr(denoise(case.noisy, **{name: "auto"})), tuned_plain(case, name)]
        for group in (case.object, case.scan, "Mean"):
            rows[group].append([*row, peer["psnr"], case.psnr(smooth)])
        if case.object == "Clinical head":  # That is slower still, so only where BM3D does best.
            coloured.append(case.psnr(smooth) - bm3d_score(case, "coloured")["psnr"])
    means = {name: np.mean(rows[name], axis=0) for name in sorted(rows, key=lambda name: len(rows[name]))}
    table("PSNR | FBP | `--sigma auto` | Best σ | `--tv auto` | Best TV | Best BM3D | No option", means, ".2f")
    gains = np.diff(np.array(rows["Mean"])[:, -2:])
    print(f"\nAgainst BM3D: {gains.min():+.2f} to {gains.max():+.2f} dB.")
    print(f"Against BM3D that is told the true spectrum, on the clinical head: {np.mean(coloured):+.2f} dB.")
    print(f"CPU seconds for {SIZE}²: {np.median(ours):.3f}, and for BM3D {np.median(theirs):.2f}.")


def clean() -> None:
    def change(image: Array) -> float:
        return 100 * np.linalg.norm(denoise(image) - image) / np.linalg.norm(image.astype(float))

    rows = {}
    for name, source in objects().items():
        scans = [simulate_scan(SIZE, views, **source) for views in (400, 180, 64)]
        images = [reconstruct(scan, "fbp", threads=1).image for scan in scans]
        images.append(reconstruct(scans[1], "fbp", filter="hann", threads=1).image)
        images.append(reconstruct(scans[2], "tv", threads=1).image)
        rows[name] = [change(image) for image in (scans[0].reference, *images)]
    table("Change in % | Truth | FBP, 400 views | 180 | 64 | Hann, 180 | TV, 64", rows, ".2f")
    names = "camera", "brick", "gravel", "grass", "moon", "coins", "text", "page"
    table("Picture | Change in %", {name: [change(getattr(pictures, name)())] for name in names}, ".2f")


def regions(truth: Array) -> Iterator[tuple[str, np.ndarray]]:
    """Those of one substance, without their rims, and squares of 32 pixels. A share of air's mean would say nothing."""
    even = ndimage.label(ndimage.morphological_gradient(truth, 3) < 1e-3 * truth.max())[0]
    squares = np.kron(np.arange(1, 65).reshape(8, 8), np.ones((SIZE // 8,) * 2, int))
    for kind, labels in ("One substance", even), ("Squares", squares):
        for label in range(1, labels.max() + 1):
            if (where := labels == label).sum() >= _LEAST_REGION and truth[where].mean() > 0.15 * truth.max():
                yield kind, where


def means() -> None:
    shares = defaultdict[str, list[np.ndarray]](list)
    for case in cases():
        smooth = denoise(case.noisy)
        for kind, where in regions(case.truth):
            true, old, new = (image[where].mean() for image in (case.truth, case.noisy, smooth))
            shares[kind].append(100 * np.abs([new - old, old - true, new - true]) / true)
    rows = {}
    for kind, found in shares.items():
        changes = np.array(found)[:, 0]
        rows[f"{kind}: {np.sum(changes > 1)} of {changes.size} above 1 %"] = [changes.mean(), *np.max(found, axis=0)]
    table("Regions' means, in % | Usual change | Largest | Largest error before | And after", rows, ".2f")


def volumes() -> None:
    rows = {}
    for photons in (2e3, 2e4):
        scan = simulate_scan(128, 200, cone=(600, 900), rows=48, photons=photons)
        volume = reconstruct(scan, "fbp", slices=slice(12, 36), threads=1).image
        case = Case("", "", volume, scan.true_volume.read(range(12, 36), axis=0))
        errors = [
            np.sqrt(np.mean((one - case.truth) ** 2))
            for one in (volume, denoise(volume, per_slice=True), denoise(volume))
        ]
        rows[f"{photons:g} photons"] = 20 * np.log10(np.ptp(case.truth) / np.array(errors))
    table("PSNR of the head by FDK | Noisy | `--per-slice` | No option", rows, ".2f")


def halves(name: str) -> list[Array]:
    """FBP of the even views and of the odd ones, without the corners."""
    path, slices, stated = _REAL[name]
    scan = load_scan(real_scan(path), **stated)
    found = [
        reconstruct(scan, "fbp", slices=slices, drop_views=list(range(first, scan.views, 2)), threads=1).image
        for first in (1, 0)
    ]
    size = min(one.shape[-1] for one in found)
    margins = [(one.shape[-1] - size) // 2 + size // 7 for one in found]
    return [
        np.array(one, ndmin=3)[:, margin:-margin, margin:-margin] for one, margin in zip(found, margins, strict=True)
    ]


def real() -> None:
    """The odd views' own noise cannot be predicted, so a perfect filter would leave √½ of the halves' difference."""
    rows = {}
    for name in _REAL:
        even, odd = halves(name)
        middle = len(even) // 2
        case = Case(name, "", even[middle], odd[middle])
        psnrs = [tuned_plain(case, "sigma"), tuned_plain(case, "tv")]
        psnrs += [case.psnr(denoise(even, per_slice=alone)[middle]) for alone in (True, False)]
        rows[name] = [10 ** ((case.psnr(case.noisy) - psnr) / 20) for psnr in psnrs]
        measured = learned_filter(case.noisy, ALONE, 1)[1].level
        local = np.sqrt(ndimage.uniform_filter((case.noisy - case.truth) ** 2 / 2, 25))
        rows[name].append(measured / np.median(local))
    table(
        "Difference left | Best σ | Best TV | `--per-slice` | No option | Reported noise over the halves'", rows, ".3f"
    )


if __name__ == "__main__":
    for part in (noisy, clean, means, volumes, real):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
