"""The other features: beside a peer where there is one, and at ten times the usual size."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import mrcfile
import numpy as np
import tifffile
from scipy.io import savemat
from timing import array_megabytes, median_seconds, real_scan, row, run

import ctridge
from ctridge import load_scan
from ctridge.calibration import rotation
from ctridge.calibration.calibrate import calibrate
from ctridge.corrections.pipeline import Pipeline
from ctridge.corrections.rings import remove_stripes
from ctridge.figures.canvas import render
from ctridge.figures.curves import draw_curves
from ctridge.figures.grid import draw_grid
from ctridge.projection.threads import single_blas_thread
from ctridge.simulate.scans import simulate_scan

# Size and views. The second has ten times the matrix entries, 4.6 times the pixels, and as many times the rays.
SIZES = (401, 121), (865, 260)


def peers(folder: Path) -> None:
    from algotom.prep.calculation import find_center_vo
    from algotom.prep.removal import remove_stripe_based_sorting
    from skimage.restoration import denoise_tv_chambolle

    known = calibrate(load_scan(real_scan("tooth/tooth.h5")))
    sinogram, noisy = (
        Pipeline(known)([0]).values[:, 0],
        ctridge.reconstruct(simulate_scan(1000, 300, photons=1e4), "fbp").image,
    )
    weight = float(noisy[:30].std())
    pairs = {
        "The tooth's center, against algotom's `find_center_vo`": (
            partial(find_center_vo, sinogram),
            partial(rotation.center, replace(known, center=None)),
        ),
        "Its rings, against algotom's filter alone": (
            partial(remove_stripe_based_sorting, sinogram, 5),
            partial(remove_stripes, sinogram, 296, 5),
        ),
        "`denoise --tv`, 1000², against scikit-image": (
            partial(denoise_tv_chambolle, noisy, weight),
            partial(ctridge.denoise, noisy, tv=weight),
        ),
    }
    with single_blas_thread():
        for name, (theirs, ours) in pairs.items():
            theirs(), ours()
            row(name, median_seconds(theirs, 5), median_seconds(ours, 5), array_megabytes(ours))


def growth(folder: Path) -> None:
    times: dict[str, list[str]] = {}
    for size, views in SIZES:
        made = f"simulate --size {size} --angles {views} --photons 1e4 -o scan.h5"
        run(*made.split(), "--overwrite", folder=folder)
        run("reconstruct", "scan.h5", "--method", "fbp", "-o", "image.tif", "--overwrite", folder=folder)
        scan, image = load_scan(folder / "scan.h5"), tifffile.imread(folder / "image.tif")
        solve, found = partial(ctridge.reconstruct, scan), ctridge.sweep(scan)
        work = {
            "simulate": (made.replace("scan.h5", "again.h5"), partial(simulate_scan, size, views, photons=1e4)),
            "info --center auto": (
                "info scan.h5 --center auto",
                lambda: calibrate(load_scan(folder / "scan.h5", center="auto")),
            ),
            "FBP": ("reconstruct scan.h5 --method fbp", partial(solve, "fbp")),
            "FBP, removing rings": (
                "reconstruct scan.h5 --method fbp --remove-rings",
                partial(solve, "fbp", remove_rings=True),
            ),
            **{
                f"{name}, automatic τ": (f"reconstruct scan.h5 --method {name}", partial(solve, name))
                for name in ("ridge", "kernel", "tv")
            },
            **{
                name: (f"{name} scan.h5", partial(getattr(ctridge, name), scan))
                for name in ("sweep", "compare", "uncertainty")
            },
            "denoise --tv": (f"denoise image.tif --tv {0.3 / size}", partial(ctridge.denoise, image, tv=0.3 / size)),
            "The figures of a sweep": (
                None,
                lambda found=found: [render(draw(found)) for draw in (draw_grid, draw_curves)],
            ),
        }
        for name, (line, call) in work.items():
            command = (
                "" if line is None else "{:.1f} s, {:.0f} MB".format(*run(*line.split(), "--overwrite", folder=folder))
            )
            times.setdefault(name, []).extend([f"{median_seconds(call, 1):.2f} s", command])
    print(f"| Work | {' | '.join(f'{size}² × {views}: Python | command' for size, views in SIZES)} |\n|{'---|' * 5}")
    for name, cells in times.items():
        print(f"| {name} | {' | '.join(cells)} |")


def formats(folder: Path) -> None:
    """Megabytes of 16-bit readings a second, for a whole scan from the page cache."""
    speeds: dict[str, list[str]] = {}
    for rows in (40, 400):
        counts, place = np.random.default_rng(0).poisson(2000, (200, rows, 512)).astype("u2"), folder / str(rows)
        (place / "views").mkdir(parents=True)
        for name, options in (("plain.h5", {}), ("gzip.h5", {"compression": "gzip", "chunks": (1, rows, 512)})):
            with h5py.File(place / name, "w") as file:
                file.create_dataset("exchange/data", data=counts, **options)
        for index, view in enumerate(counts):
            tifffile.imwrite(place / f"views/{index}.tif", view)
        tifffile.imwrite(place / "plain.tif", counts)
        tifffile.imwrite(place / "lzw.tif", counts, compression="lzw")
        mrcfile.write(place / "stack.mrc", counts)
        np.save(place / "stack.npy", counts)
        np.savez(place / "stack.npz", counts)
        savemat(place / "stack.mat", {"counts": counts})
        for path in sorted(place.iterdir()):

            def read(path: Path = path, rows: int = rows) -> None:
                load_scan(path, axes="view,row,column", angle_range=(0, 180)).frames.read(range(rows))

            speeds.setdefault(path.name, []).append(f"{counts.nbytes / 1e6 / median_seconds(read, 3):.0f}")
    print(f"| MB/s | {' | '.join(speeds)} |\n|---|{'---|' * len(speeds)}")
    for index, name in enumerate(("8 MB", "82 MB")):
        print(f"| {name} | {' | '.join(cells[index] for cells in speeds.values())} |")
