import json
from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import pydicom
import pytest
import tifffile
from helpers import distance, truth
from PIL import Image
from scipy.ndimage import gaussian_filter

from ctridge import denoise

CLEAN = 1000 + 4e4 * truth()[:50]
NOISY = np.random.default_rng(0).normal(CLEAN, 100).astype(np.uint16)


def test_tv_beats_the_best_gaussian_and_keeps_the_mean():
    smooth = denoise(NOISY, tv=100)
    assert distance(smooth, CLEAN) < 0.7 * min(distance(denoise(NOISY, sigma), CLEAN) for sigma in (0.7, 1, 1.4))
    assert smooth.mean() == pytest.approx(NOISY.mean(), rel=1e-5)


@pytest.mark.parametrize(("scale", "offset"), [(1e-15, 0), (1e15, 0), (1, -3e4)])
def test_tv_follows_the_unit(scale, offset):
    moved = denoise(NOISY * float(scale) + offset, tv=100 * scale)
    assert distance((moved - offset) / scale, denoise(NOISY, tv=100)) < 1e-4


@pytest.mark.parametrize("image", [np.zeros((9, 9)), np.full((1, 1), 7), np.full((1, 30), -2.5)])
def test_a_flat_image_stays(image):
    np.testing.assert_array_equal(denoise(image, tv=1), image)


@pytest.mark.parametrize("name", ["in.tif", "in.png", "in.npy"])
def test_values_are_not_rescaled(run, name):
    (np.save if name == "in.npy" else iio.imwrite)(name, NOISY)
    assert run(f"denoise {name} --sigma 1.5").stdout == "in_denoised.tif\n"
    expected = gaussian_filter(NOISY.astype(np.float32), 1.5)
    np.testing.assert_array_equal(tifffile.imread("in_denoised.tif"), expected)
    run(f"denoise {name} --sigma 1.5 -o out.png")
    np.testing.assert_array_equal(iio.imread("out.png"), np.rint(expected))


def test_a_stack_is_filtered_slice_by_slice_and_keeps_its_pixel_size(run):
    stack = np.stack([NOISY, 0 * NOISY, NOISY[::-1]])
    tifffile.imwrite("in.tif", stack, imagej=True, resolution=(0.2, 0.2), metadata={"unit": "um", "axes": "ZYX"})
    run("denoise in.tif --tv 80 -o out.tif")
    with tifffile.TiffFile("out.tif") as file:
        np.testing.assert_array_equal(file.asarray(), [denoise(page, tv=80) for page in stack])
        assert file.pages[0].resolution == pytest.approx((2000, 2000))
    assert "3 slices" in run("denoise in.tif --tv 80 -o out.png", status=1).stderr


@pytest.mark.parametrize("suffix", ["tif", "h5"])
def test_a_result_keeps_its_settings(run, suffix):
    run(f"reconstruct --tau 10 --pixel-size 0.25 -o in.{suffix}")
    run(f"denoise in.{suffix} --sigma 1 -o out.h5")
    with h5py.File("out.h5") as file:
        stored = file["image"].attrs
        assert [stored[name] for name in ("tau", "unit", "pixel_size", "denoise_sigma")] == [10, "per mm", 0.25, 1]
        assert file["image"].shape == (195, 195)


def test_dicom_stays_in_hounsfield_units(run, data):
    run("denoise", data / "head_ct/693_UNCR.dcm", "--tv 10 -o out.npy")
    dataset = pydicom.dcmread(data / "head_ct/693_UNCR.dcm")
    brain = np.s_[200:300, 200:300]
    assert np.load("out.npy")[brain].mean() == pytest.approx(
        dataset.pixel_array[brain].mean() + dataset.RescaleIntercept, abs=1
    )


def test_a_bad_image_is_reported_and_the_others_finish(run):
    np.save("good.npy", NOISY)
    np.save("bad.npy", np.full((4, 4), np.nan))
    outcome = run("denoise bad.npy missing.tif good.npy --sigma 1 -o out/ --json", status=1)
    records = [json.loads(line) for line in outcome.stdout.splitlines()]
    assert "bad.npy" in records[0]["error"]
    assert "missing.tif does not exist" in records[1]["error"]
    assert sorted(path.name for path in Path("out").iterdir()) == ["good_denoised.png", "good_denoised.tif"]
    assert "is an input" in run("denoise good.npy --sigma 1 -o good.npy --overwrite", status=1).stderr


@pytest.mark.parametrize("options", ["--sigma 0 --tv 0", "--sigma auto --tv auto", "--tv -1", "--sigma nan"])
def test_wrong_filters_are_wrong_usage(run, options):
    assert "Error" in run(f"denoise in.tif {options}", status=2).stderr


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_a_jpeg_is_turned_as_its_camera_says(run, orientation, turns):
    picture, exif = np.uint8(CLEAN / CLEAN.max() * 255), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(picture).save("in.jpg", quality=100, exif=exif)
    run("denoise in.jpg --sigma 0 -o out.npy")
    assert distance(np.load("out.npy"), np.rot90(picture, turns)) < 0.02
