import re
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from cones import unused_residuals
from helpers import distance, radius, read_rows
from scipy.io import loadmat
from scipy.ndimage import binary_erosion, gaussian_filter
from skimage.filters import threshold_otsu

from ctridge import load_scan, reconstruct
from ctridge.workflows.steps import posed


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


def pin(data):
    folder = data / "pin_tiffs"
    return folder / "tiffs", "--flats", folder / "flat_00001.tiff", "--darks", folder / "dark_00001.tiff"


@pytest.mark.parametrize(
    ("name", "options", "center", "angles"),
    [
        ("tooth/tooth.h5", "", 296, (0, 179.0055)),
        ("neutron_rings/sinogram_360_neutron_image.tif", "", 244.9, (0, 360)),
        ("dendrite/RealDataDend.mat", "", 629, None),
        ("htc2022/htc2022_ta_full.mat", "--center auto", 279.5, (0, 360)),
        ("htc2022/htc2022_tb_full.mat", "--center auto", 279.5, (0, 360)),
        ("walnut/walnut_sinogram.png", "--fan 110 300 --pixel-size 0.35", 162.75, (0, 357)),
    ],
)
def test_centers_and_angles(report, data, name, options, center, angles):
    record = report("info", data / name, options)
    assert record["center"] == pytest.approx(center, abs=1)
    if angles:
        assert (record["angle_start"], record["angle_stop"]) == pytest.approx(angles)
    else:
        assert record["angle_stop"] - record["angle_start"] == pytest.approx(179.5, abs=0.1)


def test_the_pin_needs_its_range_and_its_angle_file_is_refused(run, report, data):
    assert report("info", *pin(data), "--range -88.2 91.8 --endpoint")["center"] == pytest.approx(85.85, abs=1)
    refusal = run("reconstruct", *pin(data), "--theta", data / "pin_tiffs/angles.txt", status=1).stderr
    assert "111 angles" in refusal
    assert "91 views" in refusal


def test_nexus_with_broken_links_is_counted(report, data):
    record = report("info", data / "diad_nexus/k11-18014.nxs")
    assert (record["views"], record["flats"], record["darks"]) == (3001, 100, 100)
    assert record["angle_stop"] - record["angle_start"] == pytest.approx(180, abs=0.01)


def test_the_acrylic_disc_matches_the_organisers_image(data):
    image = reconstruct(load_scan(data / "htc2022/htc2022_ta_full.mat"), size=512).image
    theirs = loadmat(data / "htc2022/htc2022_ta_full_recon_fbp.mat")["reconFullFbp"]
    acrylic = loadmat(data / "htc2022/htc2022_ta_full_recon_fbp_seg.mat")["reconFullFbpSeg"] > 0
    assert np.corrcoef(image.ravel(), theirs.ravel())[0, 1] >= 0.99
    assert image[acrylic].mean() == pytest.approx(0.033, rel=0.03)


def test_mat_7_3_with_a_limited_arc(data):
    scan = load_scan(data / "htc2022/ta_subsample73.mat")
    assert (scan.frames.shape, np.ptp(scan.angles), scan.fan) == ((61, 1, 560), 30, (410.66, 553.74))
    assert scan.pixel_at_axis == pytest.approx(0.148322, rel=1e-5)


def test_the_walnut_turning_either_way(run, data):
    views, geometry = iio.imread(data / "walnut/walnut_sinogram.png").T, {"fan": (110, 300), "pixel_size": 0.35}
    image, backwards = (reconstruct(load_scan(way, **geometry), tau=70).image for way in (views, views[::-1]))
    assert distance(backwards, image) < 1e-3
    np.save("backwards.npy", views[::-1])
    assert (
        "--clockwise" in run("reconstruct backwards.npy --fan 110 300 --pixel-size 0.35 --range 0 360", status=1).stderr
    )
    assert "--fan" in run("reconstruct backwards.npy --range 0 360", status=1).stderr


def test_ring_removal_cuts_the_dead_stripes_and_spares_the_rest(data):
    scan = load_scan(data / "neutron_rings/sinogram_360_neutron_image.tif")
    before, after = (posed(scan, 1, remove_rings=on, no_correct="all")[1].sinogram for on in (False, True))
    dead = np.array([314, 346])
    was, now = ((one[:, dead] - (one[:, dead - 1] + one[:, dead + 1]) / 2).mean(axis=0) for one in (before, after))
    assert (abs(now) <= abs(was) / 8).all()
    good = np.delete(abs(after - before).mean(axis=0), np.add.outer(dead, range(-2, 3)))
    assert good.max() < 0.01 * before.max()


def test_tv_predicts_the_views_of_the_tooth_that_it_did_not_see(data):
    scan = load_scan(data / "tooth/tooth.h5")
    whole = posed(scan, 1, slices=0)[1]
    projector, measured = whole.projector, whole.sinogram
    others = np.setdiff1d(np.arange(181), -(-181 * np.arange(45) // 45))
    image = reconstruct(scan, "tv", angles=45, slices=0, per_slice=True).image
    assert distance(projector.select(others).forward(image), measured[others]) <= 0.020


def test_tv_segments_an_acrylic_disc_from_45_views(data):
    image = reconstruct(load_scan(data / "htc2022/htc2022_tb_full.mat"), "tv", angles=45, size=512).image
    known = loadmat(data / "htc2022/htc2022_tb_full_recon_fbp_seg.mat")["reconFullFbpSeg"]
    assert np.corrcoef((image > threshold_otsu(image)).ravel(), known.ravel())[0, 1] >= 0.99


def test_fan_beam_fbp_is_the_organisers(data):
    result = reconstruct(load_scan(data / "htc2022/htc2022_ta_full.mat"), "fbp", size=512)
    known = loadmat(data / "htc2022/htc2022_ta_full_recon_fbp.mat")["reconFullFbp"]
    assert np.corrcoef(result.image.ravel(), known.ravel())[0, 1] > 0.98
    assert result.image[known > 0.003].mean() * result.pixel_size == pytest.approx(
        known[known > 0.003].mean(), rel=0.03
    )


def test_the_neutron_beads_need_no_option(data):
    scan = load_scan(data / "neutron_beads")
    default, ramp = (reconstruct(scan, method, slices=3) for method in (None, "fbp"))
    beads = binary_erosion(gaussian_filter(default.image, 2) > 0.002, iterations=6)
    beads[:325] = beads[:, :320] = False  # The glue.
    assert (default.warnings, default.corrections["zingers"] > 1000) == ((), True)
    assert np.median(default.image[beads]) == pytest.approx(0.00348, rel=0.02)
    assert ramp.image[beads].std() <= 0.0015


def ring_strength(image, radii):
    """The fine detail of the mean over each circle about the axis."""
    means = np.bincount(radius(len(image)).round().astype(int).ravel(), image.ravel())
    means /= np.maximum(np.bincount(radius(len(image)).round().astype(int).ravel()), 1)
    return (means - gaussian_filter(means, 3))[radii].std()


@pytest.mark.parametrize(
    ("name", "radii"),
    [("tooth/tooth.h5", slice(170, 290)), ("neutron_rings/sinogram_360_neutron_image.tif", slice(62, 76))],
)
def test_real_rings_go_with_no_option(data, name, radii):
    mended, left = (reconstruct(load_scan(data / name), "fbp", slices=0, no_correct=off) for off in (None, "all"))
    assert ring_strength(mended.image, radii) < ring_strength(left.image, radii) / 2.5
    assert not mended.warnings


def test_a_narrow_real_fan_that_is_stated_as_parallel_stops(run, data):
    np.save("disc.npy", load_scan(data / "htc2022/htc2022_ta_full.mat").frames.read([0])[:, 0])
    said = run("reconstruct disc.npy --range 0 360 --endpoint", status=1).stderr
    assert float(re.search(r"--fan (\d+)", said)[1]) == pytest.approx(553.74 / 0.2, rel=0.05)


def test_the_pepper_needs_no_option(report, data):
    record = report("reconstruct", data / "pepper")
    volume = tifffile.imread(record["output"])
    flesh = binary_erosion(gaussian_filter(volume, 1) > 0.018, iterations=2)
    assert np.median(volume[flesh]) == pytest.approx(0.023, rel=0.05)
    assert (record["center"], record["center_row"]) == (pytest.approx(119.2, abs=0.5), pytest.approx(95.4, abs=2))


def test_from_30_views_of_the_molar_tv_predicts_the_others_far_better_than_fdk(data):
    scan = load_scan(data / "molar", angle_range=(0, 240), cone=(476, 476), pixel_size=1)
    residuals = unused_residuals(scan, 30, {"method": "fbp"}, {}, bin=2)
    assert residuals[1] < residuals[0] / 2
