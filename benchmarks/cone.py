"""Cone beam beside RTK and mbirjax (extra `cone-peers`). Arguments name the parts to run; the default is all."""

import os
import sys
import tempfile
import time
from functools import cache, partial
from itertools import product
from pathlib import Path

import h5py
import numpy as np
from timing import median_seconds, real_scan, run

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cones import cone, cone_scan, noisy, psnr, rod, spheres, unused_residuals
from helpers import distance

from ctridge import Projector, load_scan, reconstruct
from ctridge.machine import usable_threads
from ctridge.methods.fbp import FILTERS
from ctridge.simulate.ellipsoids import draw_ellipsoids, project_ellipsoids
from ctridge.solvers.fbp import FilteredBackProjection
from ctridge.solvers.tv import Descent, TotalVariation


def rtk(folder: Path) -> None:
    """From arrays to arrays. Our times include the copies into the kernels' layout, and RTK's do not."""
    import itk
    import rtk_peer

    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(usable_threads())
    beam = cone(512, 360)
    projections, projector = noisy(project_ellipsoids(spheres(512), beam, 1), 1e4), Projector(beam)

    def fdk() -> np.ndarray:
        return FilteredBackProjection(projector)(projections, "ramp", 1)

    volume, seconds = fdk(), {}
    projector.adjoint(projector.forward(volume))
    for name, ours, theirs, given in (
        ("FDK", fdk, rtk_peer.fdk, projections),
        ("forward", partial(projector.forward, volume), rtk_peer.forward, volume),
        ("adjoint", partial(projector.adjoint, projections), rtk_peer.adjoint, projections),
    ):
        seconds[name] = np.array([median_seconds(theirs(beam, given), 1), median_seconds(ours, 3)])
    for name, (peer, own) in (seconds | {"forward + adjoint": seconds["forward"] + seconds["adjoint"]}).items():
        print(f"{name} at 512³ × 360: RTK {peer:.0f} s, ctridge {own:.2f} s, {peer / own:.1f}×", flush=True)


def mbirjax(folder: Path, size: int = 64) -> None:
    """40 noisy views of spheres. mbirjax is tuned against the truth, and timed once it has compiled."""
    os.environ["MBIRJAX_NUM_CPU_DEVICES"] = "1"
    from mbirjax import ConeBeamModel

    beam, parts = cone(size, 40), spheres(size, seed=13)
    values, truth = noisy(project_ellipsoids(parts, beam), 3000), draw_ellipsoids(parts, size, size)
    model = ConeBeamModel(values.shape, np.deg2rad(beam.angles).astype("f4"), beam.distance, beam.distance)
    model.set_params(recon_shape=truth.shape, verbose=0, positivity_flag=True)

    @cache
    def theirs(sharpness: float, snr_db: float) -> tuple[float, float]:
        model.set_params(sharpness=sharpness, snr_db=snr_db)
        started, log = time.perf_counter(), {"logfile_path": str(folder / "log"), "print_logs": False}
        volume = np.asarray(model.recon(values, np.exp(-values), max_iterations=100, **log)[0]).transpose(2, 0, 1)
        print(f"sharpness {sharpness:g}, snr_db {snr_db:g}: {psnr(volume, truth):.2f} dB", flush=True)
        return psnr(volume, truth), time.perf_counter() - started

    best, moves = (-1.0, 25.0), ((0, -6), (0, 6), (-2, 7), (2, -7))  # Its defaults, 1 and 30, are far worse.
    while better := next(
        (there for a, b in moves if theirs(*(there := (best[0] + a, best[1] + b)))[0] > theirs(*best)[0] + 0.05), None
    ):
        best = better
    goal, peer = theirs.__wrapped__(*best)
    scan, fdk = cone_scan(values, beam), FilteredBackProjection(Projector(beam))
    plain = max(psnr(fdk(values, *pair), truth) for pair in product(FILTERS, np.linspace(0.2, 1, 9)))
    result, whole = reconstruct(scan, "tv"), median_seconds(partial(reconstruct, scan, "tv"), 3)
    started, steps = time.perf_counter(), 0
    descent = Descent(TotalVariation(Projector(beam)), values)
    while (steps := steps + 5) < 200 and psnr(descent.run(result.tau, 0, 5).values, truth) < goal:
        pass
    level = time.perf_counter() - started
    print(f"Best FDK {plain:.2f} dB; mbirjax {goal:.2f} dB in {peer:.0f} s")
    print(f"Automatic TV {psnr(result.image, truth):.2f} dB in {whole:.2f} s, {peer / whole:.1f}×, from the raw array")
    print(f"With its τ it passes mbirjax after {steps} steps, in {level:.2f} s, {peer / level:.1f}×")


def pieces(folder: Path) -> None:
    """The worst of some pieces of two slices against the whole volume, at the automatic settings."""
    for name, beam, parts in (
        ("spheres, 96³ × 40, 10°", cone(96, 40), spheres(96, seed=5, count=60)),
        ("a tall rod, 80³ × 24, 15°", cone(80, 24, 15), [rod(80), *spheres(80, seed=6, height=0.5)]),
    ):
        scan = cone_scan(noisy(project_ellipsoids(parts, beam), 1e4), beam)
        for method in ("fbp", "tv", "ridge", "kernel"):
            whole = reconstruct(scan, method)
            some = (slice(row, row + 2) for row in np.rint(np.array([0.22, 0.36, 0.53]) * beam.rows).astype(int))
            again = partial(reconstruct, scan, method, **whole.recipe.settings())
            print(
                f"{name}, {method}: {max(distance(again(slices=rows).image, whole.image[rows]) for rows in some):.1e}"
            )


def large(folder: Path) -> None:
    """It writes 8 GB to the temporary folder."""
    beam, parts, generator = cone(1024, 720, center=515.2), spheres(1024, count=8), np.random.default_rng(0)
    with h5py.File(folder / "large.h5", "w") as file:
        data = file.create_dataset("exchange/data", beam.sinogram_shape, "u2")
        for view in range(beam.views):
            means = 2e4 * np.exp(-project_ellipsoids(parts, beam.select([view]), 1)[0])
            data[view] = means + np.sqrt(means) * generator.standard_normal(means.shape, np.float32)
        file["exchange/data_white"], file["exchange/theta"] = np.full((1, 1024, 1024), 2e4, "u2"), beam.angles
    words = f"reconstruct large.h5 --cone {beam.distance} {beam.distance} --pixel-size 1 --memory 2GB".split()
    print("1024³ × 720 under --memory 2GB: {:.0f} s, {:.0f} MB".format(*run(*words, folder=folder)))


def real(folder: Path) -> None:
    """The whole command, and the residual that 30 views leave on the other views, without the outermost rows."""
    molar = {"angle_range": (0, 240), "cone": (476, 476), "pixel_size": 1}
    for name, words, options in (("pepper", "", {}), ("molar", "--range 0 240 --cone 476 476 --pixel-size 1", molar)):
        seconds = min(run("reconstruct", real_scan(name), *words.split(), "--overwrite", folder=folder) for _ in "123")
        recipes = {"method": "fbp"}, {"method": "fbp", "cutoff": "auto"}, {}
        left = unused_residuals(load_scan(real_scan(name), **options), 30, *recipes)
        print("{}: {:.1f} s, {:.0f} MB; FDK {:.3f}, with cutoff auto {:.3f}, TV {:.3f}".format(name, *seconds, *left))


if __name__ == "__main__":
    for part in (rtk, mbirjax, pieces, large, real):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
