import tracemalloc
from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import pytest
from helpers import HALF_TURN, counts, sinogram, write_exchange


def test_each_fact_has_its_origin(run, report):
    write_exchange("scan.h5", *counts(sinogram(center=33) + 0.2, rows=2))
    record = report("info scan.h5 --pixel-size 0.5")
    expected = {"views": 90, "rows": 2, "columns": 64, "flats": 3, "darks": 3, "signal": "intensity"}
    expected |= {"geometry": "parallel", "angle_start": 0, "angle_stop": 178}
    assert {name: record[name] for name in expected} == expected
    assert (record["center"], record["air"]) == pytest.approx((33, np.exp(-0.2)), abs=0.03)
    origins = {line[:11].strip(): line.split()[-1] for line in run("info scan.h5 --pixel-size 0.5").stdout.splitlines()}
    assert [origins[name] for name in ("angles", "center", "pixel size")] == ["(file)", "(data)", "(option)"]
    assert [path.name for path in Path().iterdir()] == ["scan.h5"]


def test_the_picture_shows_the_views_in_angle_order(run):
    order = np.random.default_rng(0).permutation(90)
    for folder, views in (("sorted", slice(None)), ("shuffled", order)):
        write_exchange("scan.h5", sinogram()[views], theta=HALF_TURN[views])
        run(f"info scan.h5 -o {folder}/")
    np.testing.assert_array_equal(iio.imread("shuffled/scan_info.png"), iio.imread("sorted/scan_info.png"))


def test_what_is_not_settled_is_reported_with_the_rest(run, report):
    np.save("$x_$.npy", sinogram(np.arange(70.0)))
    record = report("info $x_$.npy -o info.png")
    assert (record["views"], record["signal"], record["center"], record["angle_start"]) == (
        70,
        "attenuation",
        None,
        None,
    )
    assert "--range" in record["unsettled"]
    assert Path("info.png").exists()


def test_only_a_few_rows_of_a_large_scan_are_read(report):
    with h5py.File("large.h5", "w") as file:  # 8 GB, of which the file stores nothing.
        file.create_dataset("exchange/data", (1000, 2000, 1000), "f4")
        file["exchange/theta"] = np.arange(1000) * 0.18
    tracemalloc.start()
    try:
        assert report("info large.h5")["rows"] == 2000
        assert tracemalloc.get_traced_memory()[1] < 400e6
    finally:
        tracemalloc.stop()


def test_angles_that_were_worked_out_are_shown_although_the_beam_is_in_doubt(report, data):
    record = report("info", data / "pepper/*.tif")
    assert (record["angle_stop"], "--cone" in record["unsettled"]) == (360, True)
