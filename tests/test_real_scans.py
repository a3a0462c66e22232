from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import distance, read_rows
from scipy.ndimage import binary_erosion, gaussian_filter

from ctridge import load_scan, reconstruct


def test_the_course_sweep_gives_the_published_errors(run, data):
    scan = data / "course/y_195.npy"
    run("reconstruct", scan, "--tau 0 -o reference.tif")
    run("sweep", scan, "--angles 64 --reference reference.tif -o out")
    rows = read_rows(Path("out/results.csv"))
    expected = [14.2, 14.3, 14.7, 18.2, 31.9, 69.3, 18.1, 23.2, 26.7, 30.4, 32.6]
    assert [float(row["rmse"]) for row in rows] == pytest.approx(expected, rel=0.02)
    for row, panel in list(zip(rows, tifffile.imread("out/panels.tif"), strict=True))[1:6]:
        assert distance(panel, reconstruct(load_scan(scan), tau=float(row["tau"]), angles=64).image) < 2e-3


def test_the_tooth_has_its_enamel_and_its_mass(report, data):
    image = tifffile.imread(
        report("reconstruct", data / "tooth/tooth.h5", "--center 296 --slices 0 --tau 100")["output"]
    )
    enamel = binary_erosion(gaussian_filter(image, 2) > 0.0063, iterations=3)
    assert np.median(image[enamel]) == pytest.approx(0.0077, rel=0.03)
    assert image.sum() == pytest.approx(289, rel=0.02)


def test_the_tooth_can_be_swept_with_no_center_given(report, data):
    record = report("sweep", data / "tooth/tooth.h5", "--angles 45 --size 400")
    assert record["center"] == pytest.approx(296, abs=0.5)
    assert record["tau"] in (10, 100)
