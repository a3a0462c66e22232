"""`--method learned` beside automatic TV. The arguments name the parts to run: simulated, volumes, real, picture.

"Plain TV" has no ray weights and solves each slice alone. `real` writes the images to build/learned_*.png.
"""

import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from imageio.v3 import imwrite
from objects import objects, scans, unseen_objects
from scipy.ndimage import gaussian_filter
from timing import real_scan

from ctridge import load_scan, reconstruct
from ctridge.methods.table import method_named
from ctridge.progress import no_tick
from ctridge.projection.threads import single_blas_thread
from ctridge.scan import Scan
from ctridge.solvers.slice import Slice
from ctridge.workflows.steps import judge_of, posed

BUILD = Path(__file__).parents[1] / "build"
_PLAIN = {"weights": "none", "per_slice": True}
_REAL = {
    "tooth/tooth.h5": {},
    "htc2022/htc2022_ta_full.mat": {},
    "htc2022/htc2022_tb_full.mat": {},
    "neutron_beads": {},
    "pepper": {},
    "molar": {"angle_range": (0, 240), "cone": (476, 476), "pixel_size": 1},
}
_LESION = 0.08, 1 / 60  # Its share of the object's attenuation, and its radius over the image's width.


def timed(scan: Scan, method: str, **options: object) -> tuple[np.ndarray, float | None, float]:
    started = time.perf_counter()
    result = reconstruct(scan, method, **options)
    return result.image, result.psnr, time.perf_counter() - started


def table(rows: dict[str, list[tuple[float, float, float]]]) -> None:
    print("| Object | Over plain TV | At worst | Over TV | Time over TV's | At worst |\n|---|---|---|---|---|---|")
    for name, some in (rows | {"Mean": [row for each in rows.values() for row in each]}).items():
        plain, tv, times = np.transpose(some)
        gains = f"{plain.mean():.2f} dB | {plain.min():.2f} dB | {tv.mean():.2f} dB"
        print(f"| {name} | {gains} | {times.mean():.2f} | {times.max():.2f} |", flush=True)


def simulated() -> None:
    timed(next(scans())[1], "learned")
    for sources in (objects(), unseen_objects()):
        rows = defaultdict(list)
        for name, scan in scans(sources=sources):
            plain, tv, ours = timed(scan, "tv", **_PLAIN), timed(scan, "tv"), timed(scan, "learned")
            rows[name].append((ours[1] - plain[1], ours[1] - tv[1], ours[2] / tv[2]))
        table(rows)


def volumes() -> None:
    from solids import solid_scans, volume_psnr

    rows = defaultdict(list)
    for name, _, scan, truth in solid_scans():
        runs = [
            timed(scan, method, size=truth.shape[-1], **more)
            for method, more in (("tv", _PLAIN), ("tv", {}), ("learned", {}))
        ]
        plain, tv, ours = (volume_psnr(run[0], truth) for run in runs)
        rows[name].append((ours - plain, ours - tv, runs[2][2] / runs[1][2]))
    table(rows)


def _with_lesion(one: Slice, image: np.ndarray) -> tuple[Slice, np.ndarray]:
    """A faint disc is added to the rays, where the object is dense and most even. Also that disc."""
    middle = image[len(image) // 2] if image.ndim == 3 else image
    radius, level = _LESION[1] * len(middle), np.vdot(middle, middle) / np.abs(middle).sum()
    mean = gaussian_filter(middle, radius)
    unevenness = np.where(mean > level / 2, gaussian_filter(middle**2, radius) - mean**2, np.inf)
    row, column = np.unravel_index(unevenness.argmin(), middle.shape)
    inside = np.hypot(*(np.indices(middle.shape) - np.array([row, column])[:, None, None])) < radius
    lesion = np.broadcast_to(np.float32(_LESION[0] * level) * inside, image.shape)
    return replace(one, sinogram=one.sinogram + one.projector.forward(lesion)), lesion


def real() -> None:
    """The middle slice, with the slab that it is solved in. The residual is that of the slab's three middle rows."""
    print("| Scan | Views | TV's residual | Learned over TV | Lesion kept: TV | Learned |\n|" + "---|" * 6)
    methods, ratios = [method_named(name) for name in ("tv", "learned")], []
    for name, description in _REAL.items():
        scan = load_scan(real_scan(name), **description)
        problem, whole = posed(scan, 1, methods)
        rows = whole.sinogram.shape[1] // 2
        scored = np.s_[:, max(rows - 1, 0) : rows + 2] if whole.sinogram.ndim == 3 else ...
        images = [method_named("fbp", filter="hann").solve(whole, no_tick).values]
        for share in (8, 4):
            views = problem.with_views(round(scan.views / share)).views
            few, others = whole.select(views), whole.select(np.setdiff1d(range(whole.beam.views), views))
            marked, lesion = _with_lesion(few, images[0])
            judge, residuals, kept = judge_of(problem, few, no_tick), [], []
            for method in (one.chosen(judge) for one in methods):
                images.append(method.solve(few, no_tick).values)
                left = (others.projector.forward(images[-1]) - others.sinogram)[scored]
                residuals.append(np.linalg.norm(left) / np.linalg.norm(others.sinogram[scored]))
                change, disc = problem.picked(method.solve(marked, no_tick).values - images[-1]), problem.picked(lesion)
                kept.append(np.vdot(change, disc) / np.vdot(disc, disc))
            ratios.append(residuals[1] / residuals[0])
            print(
                f"| {name} | {views.size} | {residuals[0]:.4f} | {ratios[-1]:.3f} | {kept[0]:.0%} | {kept[1]:.0%} |",
                flush=True,
            )
        shown = np.hstack([problem.picked(image) for image in images])
        BUILD.mkdir(exist_ok=True)
        grey = (0.1 + 0.8 * shown / np.percentile(problem.picked(images[1]), 99.8)).clip(0, 1)
        imwrite(BUILD / f"learned_{Path(name).stem}.png", np.uint8(255 * grey))
    print(f"Mean {np.mean(ratios):.3f}, worst {max(ratios):.3f}")


def picture() -> None:
    """Where it gains and where it fails, as docs/learned.png."""
    from matplotlib.figure import Figure
    from skimage.data import grass, text

    from ctridge.simulate.scans import simulate_scan

    cases = {
        "Edges and even regions\n32 views, 10⁴ photons": (None, 32, 1e4),
        "Fine texture\n32 views, 10⁴ photons": (grass().astype(np.float32), 32, 1e4),
        "Handwriting\n16 views, 10⁵ photons": (200 - text()[:, 140:312].astype(np.float32).clip(0, 200), 16, 1e5),
        "Too little dose\n16 views, 300 photons": (None, 16, 300),
    }
    figure = Figure(figsize=(10.4, 8.6), layout="constrained")
    for axes, (name, (source, views, photons)) in zip(figure.subplots(3, len(cases)).T, cases.items(), strict=True):
        scan = simulate_scan(192, views, picture=source, photons=photons)
        shown = [(name, scan.reference)]
        for method, title in (("tv", "TV"), ("learned", "Learned")):
            image, psnr, _ = timed(scan, method)
            shown.append((f"{title}: {psnr:.1f} dB", image))
        for axis, (title, image) in zip(axes, shown, strict=True):
            axis.imshow(image, cmap="gray", vmin=0, vmax=scan.reference.max())
            axis.set_title(title)
            axis.set_axis_off()
    figure.savefig(BUILD.with_name("docs") / "learned.png", dpi=100)


if __name__ == "__main__":
    with single_blas_thread():
        for part in (simulated, volumes, real, picture):
            if part.__name__ in (sys.argv[1:] or ("simulated", "volumes", "real")):
                part()
