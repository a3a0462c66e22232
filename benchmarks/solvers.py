"""Ridge, TV and FBP beside ASTRA, svmbir and algotom."""

import itertools
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr
from svmbir_peer import svmbir_image
from timing import array_megabytes, command_median, median_seconds, real_scan, row, run
from volumes import write_scan

from ctridge import load_scan, reconstruct, sweep
from ctridge.methods.table import method_named
from ctridge.progress import no_tick
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.metrics import reference_scores
from ctridge.workflows.steps import posed


def tooth(folder: Path) -> None:
    import astra

    path = real_scan("tooth/tooth.h5")
    with h5py.File(path) as file:
        data, flat, dark = (file[f"exchange/{name}"][:, 0] for name in ("data", "data_white", "data_dark"))
        angles = np.deg2rad(file["exchange/theta"][()])
    sinogram = -np.log((data - dark.mean(axis=0)) / (flat.mean(axis=0) - dark.mean(axis=0)))
    scanner = astra.geom_postalignment(astra.create_proj_geom("parallel", 1, 640, angles), 319.5 - 296)
    tomo = astra.OpTomo(astra.create_projector("linear", scanner, astra.create_vol_geom(640, 640)))
    operator = LinearOperator(tomo.shape, tomo.FP, tomo.BP, dtype=np.float32)  # SciPy 1.18 cannot apply theirs.
    started = time.perf_counter()
    theirs, _, steps, *_ = lsqr(operator, sinogram.ravel(), damp=10, atol=1e-5, btol=1e-5, iter_lim=1000)
    peer = time.perf_counter() - started

    def call():
        return reconstruct(load_scan(path, center=296), tau=100, slices=0, no_correct="all", no_check=True)

    ours = call()
    apart = np.linalg.norm(ours.image.ravel() - theirs) / np.linalg.norm(theirs)
    remark = f"{ours.iterations} steps and theirs {steps}; {apart:.1%} apart"
    row("Ridge on the tooth, from Python", peer, median_seconds(call, 7), array_megabytes(call), remark)
    row("The whole command", peer, *command_median(f"reconstruct {path} --center 296 --slices 0 --tau 100", folder))


def twenty_taus(folder: Path) -> None:
    scan, taus = load_scan(real_scan("tooth/tooth.h5"), center=296), np.geomspace(1, 1e4, 20).tolist()
    whole, ridge = posed(scan, 1, slices=0)[1], method_named("ridge", tau=taus[0])
    with single_blas_thread():
        one = median_seconds(lambda: ridge.solve(whole, no_tick), 3)
        path = partial(ridge.solve_path, whole, taus, no_tick)
        row("Twenty τ, against the smallest alone", one, median_seconds(path, 3), array_megabytes(path))
    swept = partial(sweep, scan, taus, [], slices=0)
    one = median_seconds(lambda: reconstruct(scan, tau=taus[0], slices=0), 3)
    row(
        "`sweep` with its pilot and scores, against `reconstruct`",
        one,
        median_seconds(swept, 3),
        array_megabytes(swept),
    )


def tv(folder: Path) -> None:
    run("simulate", "--size", 1024, "--angles", 180, "--photons", 1e4, "-o", "scan.h5", folder=folder)
    scan, tried = load_scan(folder / "scan.h5"), []
    svmbir_image(scan, max_iterations=1)  # Caches its matrix.
    for sharpness in (0.75, 1.5, 2.25):
        started = time.perf_counter()
        image = svmbir_image(scan, sharpness=sharpness)
        tried.append((reference_scores(image, scan.reference)["psnr"], time.perf_counter() - started, sharpness))
    psnr, peer, sharpness = max(tried)
    automatic = reconstruct(scan, "tv")
    given = partial(reconstruct, scan, "tv", automatic.tau)
    steps = next(steps for steps in itertools.count(2, 2) if steps > 100 or given(max_iterations=steps).psnr >= psnr)
    short, auto = partial(given, max_iterations=steps), partial(reconstruct, scan, "tv")
    remark = f"{psnr:.1f} dB, at sharpness {sharpness}, in {steps} steps; of {[round(one[0], 1) for one in tried]}"
    row("TV to svmbir's best PSNR, 1024² × 180", peer, median_seconds(short, 3), array_megabytes(short), remark)
    row("TV to its own stop", peer, median_seconds(given, 3), array_megabytes(given), f"{automatic.psnr:.1f} dB")
    row("TV with `--tau auto`", peer, median_seconds(auto, 1), array_megabytes(auto))
    row("The whole command", peer, *command_median("reconstruct scan.h5 --method tv", folder, 1))


def fbp(folder: Path) -> None:
    from algotom.rec.reconstruction import fbp_reconstruction

    rows = 256
    scan = load_scan(folder / write_scan(folder / "scan.h5", 720, rows, 1024))
    problem, first = posed(scan, 1, slices=0)
    sinogram, center = first.sinogram, problem.center(0)
    theirs = partial(fbp_reconstruction, sinogram, center, np.deg2rad(scan.angles), apply_log=False, gpu=False)
    theirs()
    peer = median_seconds(theirs, 5)
    stated = {"theta": scan.angles, "center": center, "signal": "attenuation", "air": "none"}
    call = partial(
        reconstruct,
        load_scan(np.repeat(sinogram[:, None], rows, axis=1), **stated),
        "fbp",
        no_correct="all",
        no_check=True,
    )
    row("FBP per slice, 1024² × 720, from line integrals", peer, median_seconds(call, 3) / rows, array_megabytes(call))
    seconds, peak = command_median("reconstruct scan.h5 --method fbp", folder, 1)
    row(f"The whole command on {rows} rows of counts", peer, seconds / rows, peak)
