from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from helpers import distance, truth

from ctridge import ParallelBeam, construct_X, load_scan
from ctridge.simulate.ellipses import Ellipse, draw_ellipses, project_ellipses

SAMPLE = Path(__file__).parent.parent / "sample_data/head.h5"


def line_integrals(path):
    with h5py.File(path) as file:
        return -np.log(file["exchange/data"][:, 0] / file["exchange/data_white"][0, 0]), file["ctridge/reference"][()]


def test_an_ellipse_projects_to_its_chords():
    sinogram = project_ellipses([Ellipse(0.5, 7, -4, 60, 30)], ParallelBeam(200, [0, 90], 201))
    assert sinogram[0, 107] == pytest.approx(0.5 * 60, rel=1e-3)
    assert sinogram[0, 107 + 36] == pytest.approx(0.5 * 60 * 0.8, rel=1e-3)
    assert sinogram[1, 96] == pytest.approx(0.5 * 120, rel=1e-3)
    assert sinogram.sum(axis=1) == pytest.approx(0.5 * np.pi * 60 * 30, rel=1e-5)


def test_an_ellipse_is_drawn_counter_clockwise_with_its_area():
    image = draw_ellipses([Ellipse(1, 0, 0, 25, 4, 45)], 64)
    assert (image[20, 43], image[20, 20]) == pytest.approx((1, 0))
    assert image.sum() == pytest.approx(np.pi * 100, rel=1e-3)


def test_noise_is_poisson_and_seeded(run):
    for name, options in {"a": "--seed 1", "b": "--seed 1", "c": "--seed 2"}.items():
        run(f"simulate --size 64 --angles 200 --rows 3 --photons 400 {options} -o {name}.h5")
    a, b, c = (load_scan(f"{name}.h5").frames.read(range(3)) for name in "abc")
    air = a[..., :8]
    assert (air.mean(), air.var()) == pytest.approx((400, 400), rel=0.06)
    assert a.shape == (200, 3, 91)
    assert (a == b).all()
    assert (a != c).mean() > 0.9


def test_sample_data_is_the_built_in_sample_and_the_command_remakes_it(run):
    run("simulate --photons 3000 -o head.h5")
    built_in = load_scan()
    assert (built_in.size, built_in.views, built_in.columns) == (195, 179, 275)
    for scan in (load_scan(SAMPLE), load_scan("head.h5")):
        np.testing.assert_array_equal(scan.frames.read([0]), built_in.frames.read([0]))
        np.testing.assert_allclose(scan.reference, built_in.reference, atol=1e-6)


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.png", "rgb.png"])
def test_an_image_keeps_its_orientation_and_is_projected_on_a_finer_grid(run, name):
    grey = np.uint8(truth(48) * 5000)
    {"npy": np.save, "tif": tifffile.imwrite, "png": iio.imwrite}[name[-3:]](
        name, np.dstack([grey] * 3) if "rgb" in name else grey
    )
    run(f"simulate {name} --angles 30 -o scan.h5")
    sinogram, reference = line_integrals("scan.h5")
    assert distance(reference / reference.max(), grey / grey.max()) < 1e-5
    assert sinogram.max() == pytest.approx(3)
    own_grid = construct_X(48, np.arange(0, 180, 6), footprint="joseph") @ reference.ravel()
    assert 1e-4 < distance(sinogram.ravel(), own_grid) < 0.02


def test_attenuation_is_kept_and_an_oblong_image_is_padded(run):
    np.save("mu.npy", np.full((20, 40), 0.02))
    run("simulate mu.npy --size 20 --angles 2")
    sinogram, reference = line_integrals("mu.h5")
    assert sinogram[:, 14] == pytest.approx([0.2, 0.4], rel=1e-4)
    assert reference[[4, 5, 14, 15], 10] == pytest.approx([0, 0.02, 0.02, 0])


def test_dicom_becomes_attenuation_per_mm(run, report, data):
    run("simulate", data / "head_ct/693_UNCR.dcm", "--size 128 -o head.h5")
    record = report("reconstruct head.h5 --tau 10")
    image = tifffile.imread(record["output"])
    assert record["pixel_size"] == pytest.approx(4 * 0.478516)
    assert image[65:80, 55:70].mean() == pytest.approx(0.0206, rel=0.02)  # Brain is about 30 HU.
    assert abs(image[:8, :8].mean()) < 1e-4  # The padding is air.
    assert record["psnr"] > 30


def test_hounsfield_units_in_a_plain_array_are_refused(run):
    np.save("hu.npy", truth() * 40_000 - 1000)
    assert "add 1000" in run("simulate hu.npy", status=1).stderr


def test_a_scan_from_a_later_version_is_refused(run):
    run("simulate --size 16 -o scan.h5")
    with h5py.File("scan.h5", "r+") as file:
        file["ctridge"].attrs["format_version"] = 99
    assert "Upgrade" in run("reconstruct scan.h5", status=1).stderr


@pytest.mark.parametrize("flaw", ["zingers", "pixels", "rings", "drift", "views", "tilt"])
def test_a_simulated_flaw_is_found_and_mended(run, report, flaw):
    def made(flaws):
        run(f"simulate --size 64 --angles 90 --rows {24 if flaw == 'tilt' else 6} --photons 1e5 --flaws {flaws}")
        record = report("reconstruct phantom.h5 --method fbp -o a.npy --overwrite")
        Path("phantom.h5").unlink()
        return record

    clean, mended = made("center"), made(f"center,{flaw}")
    assert (clean["corrections"], mended["corrections"].keys() - {"repaired"}) == ({}, {flaw})
    assert mended["center"] == pytest.approx(45 + 0.03 * 91, abs=0.15)
    assert mended["psnr"] > clean["psnr"] - 1
