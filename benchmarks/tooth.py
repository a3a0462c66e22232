"""A real slice: the whole command and the Python call, beside the same LSQR solve on ASTRA's CPU projector."""

import tempfile
import time

import astra
import h5py
import numpy as np
from scipy.sparse.linalg import lsqr
from timing import median_seconds, real_scan, run

from ctridge import load_scan, reconstruct


def main() -> None:
    path = real_scan("tooth/tooth.h5")
    with h5py.File(path) as file:
        data, flat, dark = (file[f"exchange/{name}"][:, 0] for name in ("data", "data_white", "data_dark"))
        angles = np.deg2rad(file["exchange/theta"][()])
    sinogram = -np.log((data - dark.mean(axis=0)) / (flat.mean(axis=0) - dark.mean(axis=0)))
    scanner = astra.geom_postalignment(astra.create_proj_geom("parallel", 1, 640, angles), 319.5 - 296)
    operator = astra.OpTomo(astra.create_projector("linear", scanner, astra.create_vol_geom(640, 640)))
    started = time.perf_counter()
    theirs, _, steps, *_ = lsqr(operator, sinogram.ravel(), damp=10, atol=1e-5, btol=1e-5, iter_lim=1000)
    peer = time.perf_counter() - started

    ours = reconstruct(load_scan(path, center=296), tau=100, slices=0)
    call = median_seconds(lambda: reconstruct(load_scan(path, center=296), tau=100, slices=0), 5)
    with tempfile.TemporaryDirectory() as folder:
        words = "reconstruct", path, "--center", 296, "--slices", 0, "--tau", 100
        command = median_seconds(lambda: run(*words, folder=folder), 5)
    apart = np.linalg.norm(ours.image.ravel() - theirs) / np.linalg.norm(theirs)
    print(f"lsqr on ASTRA: {peer:.1f} s, {steps} steps")
    print(f"Python call:   {call:.2f} s ({peer / call:.0f}×), {ours.iterations} steps, images {apart:.1%} apart")
    print(f"Whole command: {command:.2f} s ({peer / command:.0f}×)")


if __name__ == "__main__":
    main()
