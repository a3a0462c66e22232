"""Folders of slices and DICOM series, as `denoise` reads them."""

from functools import partial
from pathlib import Path

import h5py
import imagecodecs
import imageio.v3 as iio
import numpy as np
import pydicom
import pytest
import tifffile
from dicoms import PADDING, write_enhanced, write_slice
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from ctridge import denoise

STORED = np.random.default_rng(0).integers(-500, 3000, (5, 33, 40))
EXAMPLES = Path(pydicom.__file__).parent / "data/test_files"


def as_read(source):
    return denoise(source, sigma=0, threads=1)


def series(heights=range(5), **last):
    for index, height in enumerate(heights):
        write_slice(f"ct/IM{index}", STORED[index], height, **last if index == len(heights) - 1 else {})


@settings(max_examples=5)
@given(st.permutations(range(5)))
def test_a_series_is_sorted_by_position_and_each_slice_rescaled(order):
    for name, place in enumerate(order):
        tags = {"InstanceNumber": name + 1, "RescaleSlope": 0.5, "RescaleIntercept": -10 * place}
        write_slice(f"ct/IM{name}", STORED[place], -11 + 2.5 * place, **tags)
    np.testing.assert_array_equal(as_read("ct"), STORED / 2 - 10 * np.arange(5)[:, None, None])


def test_a_series_keeps_its_spacing_and_passes_over_other_files(run):
    series([0, 2.5, 5, 7.5, 10])
    Path("ct/README").write_text("Exported.")
    Path("ct/DICOMDIR").write_bytes((EXAMPLES / "dicomdirtests/DICOMDIR").read_bytes())
    assert run("denoise ct --sigma 0 --format h5").stdout == "ct_denoised.h5\n"
    with h5py.File("ct_denoised.h5") as file:
        assert [file["image"].attrs[name] for name in ("pixel_size", "slice_spacing")] == [0.5, 2.5]


CODECS = {
    uid.JPEGLosslessSV1: partial(imagecodecs.jpeg8_encode, lossless=True, predictor=1, bitspersample=16),
    uid.JPEGLossless: partial(imagecodecs.jpeg8_encode, lossless=True, predictor=6, bitspersample=16),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
}


@pytest.mark.parametrize("syntax", CODECS)
def test_lossless_jpeg_keeps_negative_values(syntax):
    write_slice("a.dcm", STORED[0], 0, syntax=syntax, encode=lambda page: CODECS[syntax](page.view("<u2")))
    np.testing.assert_array_equal(as_read("a.dcm"), STORED[0] - 1024)


def test_lossless_jpeg_of_fewer_bits_keeps_negative_values():
    def encode(page):
        return imagecodecs.jpeg8_encode(page.view("<u2") & 0x3FFF, lossless=True, predictor=1, bitspersample=14)

    write_slice("a.dcm", STORED[0], 0, syntax=uid.JPEGLosslessSV1, encode=encode, BitsStored=14, HighBit=13)
    np.testing.assert_array_equal(as_read("a.dcm"), STORED[0] - 1024)


@pytest.mark.parametrize("kind", ["RLE", "jp2klossless", "jpeg_ls_lossless", "bigendian", "implicit"])
def test_files_from_other_encoders_equal_the_plain_one(kind):
    np.testing.assert_array_equal(
        as_read(EXAMPLES / f"MR_small_{kind}.dcm"), pydicom.dcmread(EXAMPLES / "MR_small.dcm").pixel_array
    )


@pytest.mark.parametrize("compressed", [False, True])
def test_enhanced_frames_are_sorted_and_rescaled(run, compressed):
    heights, intercepts = np.array([4, 3, 0, 1, 2]), np.array([-1024, -1024, 0, -1024, -1000])
    how = {"syntax": uid.JPEGLSLossless, "encode": lambda page: imagecodecs.jpegls_encode(page.view("<u2"))}
    write_enhanced("a.dcm", STORED, heights.tolist(), intercepts.tolist(), **how if compressed else {})
    expected = (STORED + intercepts[:, None, None])[heights.argsort()]
    run("denoise a.dcm --sigma 0 -o out.tif")
    with tifffile.TiffFile("out.tif") as file:
        np.testing.assert_array_equal(file.asarray(), expected)
        assert file.pages[0].resolution == pytest.approx((20, 20))


@pytest.mark.parametrize(
    ("heights", "last", "cause"),
    [
        (range(5), {"SeriesInstanceUID": "1.2.3", "SeriesDescription": "Bone"}, "several DICOM series"),
        (range(5), {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}, "several orientations"),
        (range(5), {"PixelSpacing": [0.7, 0.7]}, "several sizes"),
        ([0, 1, 2, 3, 2], {}, "IM2 and IM4 lie at the same position"),
        ([0, 1, 3, 4, 5], {}, "A slice is missing: IM1 and IM2"),
    ],
)
def test_what_is_not_one_volume_is_refused_by_its_cause(run, heights, last, cause):
    series(heights, **last)
    assert cause in run("denoise ct", status=1).stderr
    assert cause in run("denoise ct --per-slice", status=int(bool(last))).stderr


def test_a_series_may_change_its_step(report):
    series([0, 2.5, 5, 10, 15])
    assert report("denoise ct --sigma 0")["warnings"] == []


@pytest.mark.parametrize("kept", [140, 400, -100])
def test_a_file_that_is_cut_short_is_named(run, kept):
    series()
    Path("ct/IM2").write_bytes(Path("ct/IM2").read_bytes()[:kept])
    assert "IM2" in run("denoise ct --sigma 0", status=1).stderr
    assert not list(Path().glob("*.tif"))


@pytest.mark.parametrize("options", ["", "--tv auto"])
def test_padding_stays_and_tissue_is_shown(run, options):
    radius = np.hypot(*np.indices((64, 64)) - 31.5)
    body = np.select([radius < 8, radius < 20, radius < 23], [100, 0, 1500], -1000)
    stored = np.rint(np.random.default_rng(0).normal(body + 1024, 10, (3, 64, 64)))
    for index, page in enumerate(np.where(radius < 31, stored, PADDING)):
        write_slice(f"ct/{index}.dcm", page, index)
    assert " HU" in run("denoise ct", options).stderr
    volume, picture = tifffile.imread("ct_denoised.tif"), iio.imread("ct_denoised.png")
    assert (volume[:, radius >= 31] == PADDING - 1024).all()
    assert volume[:, (radius > 28) & (radius < 31)].mean() == pytest.approx(-1000, abs=2)
    assert picture[radius < 6].mean() - picture[(radius > 10) & (radius < 18)].mean() == pytest.approx(64, abs=4)


def test_a_stated_weight_takes_padding_for_air():
    write_slice("a.dcm", np.where(STORED[0] > 0, STORED[0], PADDING), 0)
    expected = denoise(np.where(STORED[0] > 0, STORED[0] - 1024, -1000), tv=50)
    np.testing.assert_array_equal(denoise("a.dcm", tv=50), expected)


@pytest.mark.parametrize("suffix", ["tif", "png", "npy"])
def test_a_folder_is_read_in_numeric_order(run, suffix):
    Path("rec").mkdir()
    pages = (STORED + 500).astype(np.uint16)
    for number, page in enumerate(pages, 8):
        (np.save if suffix == "npy" else iio.imwrite)(f"rec/z{number}.{suffix}", page)
    np.testing.assert_array_equal(as_read(f"rec/z*.{suffix}"), pages)
    np.testing.assert_array_equal(as_read("rec"), pages)
    assert "is an input" in run(f"denoise rec --sigma 0 -o rec/z9.{suffix} --overwrite", status=1).stderr
    Path(f"rec/z10.{suffix}").unlink()
    assert "Number 10 is missing" in run("denoise rec", status=1).stderr


def test_a_folder_without_one_series_is_refused(run):
    Path("rec/inner").mkdir(parents=True)
    assert "Are they in rec/inner/?" in run("denoise rec", status=1).stderr
    for name in ("cat", "dog"):
        np.save(f"rec/{name}.npy", STORED[0])
    assert "no single numbered series" in run("denoise rec", status=1).stderr
