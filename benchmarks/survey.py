"""Finding the center, beside algotom; and `info` on a scan of several GB."""

import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from algotom.prep.calculation import find_center_vo
from timing import median_seconds, peak_megabytes, real_scan, run

from ctridge import load_scan
from ctridge.projection.threads import single_blas_thread
from ctridge.simulate.scans import simulate_scan
from ctridge.workflows.survey import Survey


def centers() -> None:
    survey = Survey(load_scan(real_scan("tooth/tooth.h5"))).settle()
    sinogram = survey.sinograms([0])[0][:, 0]
    with single_blas_thread():
        for name, find in (
            ("algotom, one row", partial(find_center_vo, sinogram)),
            ("ctridge, both rows", survey.find_center),
        ):
            center = np.mean(find())
            print(f"{name}: center {center:.2f} in {median_seconds(find, 5):.3f} s")


def large_info() -> None:
    scan, rows = simulate_scan(1000, 900, photons=2e4), 1600
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.h5")
        with h5py.File(path, "w") as file:
            data = file.create_dataset("exchange/data", (900, rows, scan.columns), "u2", chunks=(1, rows, scan.columns))
            for view, line in enumerate(scan.frames.read([0]).astype("u2")):
                data[view] = line.repeat(rows, axis=0)
            file["exchange/theta"] = scan.angles
        seconds = median_seconds(lambda: run("info", path, folder=folder), 3)
        print(f"info on {path.stat().st_size / 1e9:.1f} GB: {seconds:.1f} s, {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    large_info()
    centers()
