from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest
import tifffile
from helpers import HALF_TURN, counts, distance, image_of, sinogram, stored, truth, write_exchange

from ctridge import CtridgeError, construct_X, load_scan

GREY = np.rint(sinogram() * 200)  # Whole numbers that every type holds.
STACK = np.stack([GREY * share for share in (1, 0, 2, 1)], axis=1).astype(np.uint16)


def test_the_course_format_finds_its_angles_size_and_footprint():
    Path("course").mkdir()
    np.save("course/y_64.npy", construct_X(64, HALF_TURN - 90) @ truth().ravel())
    with pytest.raises(CtridgeError, match=r"alphas_64\.npy"):
        load_scan("course/y_64.npy")
    np.save("course/alphas_64.npy", np.int64(HALF_TURN - 90))
    scan = load_scan("course/y_64.npy")
    assert (scan.size, scan.columns, scan.footprint) == (64, 91, "linear")
    assert distance(image_of("course/y_64.npy", tau=0), truth()) < 0.03


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f2", "f4", "f8", ">u2", ">f4"])
def test_the_same_numbers_in_any_type(dtype):
    np.save("scan.npy", GREY.astype(dtype))
    tifffile.imwrite("scan.TIF", GREY.astype(dtype), byteorder=">" if ">" in dtype else "<")
    for name in ("scan.npy", "scan.TIF"):
        np.testing.assert_array_equal(stored(load_scan(name, theta=HALF_TURN))[:, 0], GREY)


@pytest.mark.parametrize("description", [{"theta": HALF_TURN}, {"angle_range": (0, 180)}])
def test_a_transposed_sinogram(description):
    for data in (sinogram(), sinogram(columns=90)):  # With 90 columns, both axes match the angles.
        for saved in (data, data.T):
            np.testing.assert_array_equal(stored(load_scan(saved, **description))[:, 0], data)


@pytest.mark.parametrize("description", [{"theta": HALF_TURN}, {"angle_range": (0, 180)}])
@pytest.mark.parametrize("profile", [np.ones(5), np.ones(90), np.linspace(0.2, 1, 90)])
def test_a_stack_in_sinogram_order(description, profile):
    stack = np.float32(sinogram()[:, None] * profile[:, None])
    for saved in (stack, stack.transpose(1, 0, 2)):
        np.testing.assert_array_equal(stored(load_scan(saved, **description)), stack)


def test_a_fading_beam_does_not_pass_for_sinogram_order():
    stack = np.float32(np.exp(-sinogram()) * np.linspace(1, 0.8, 90)[:, None])[:, None].repeat(20, axis=1)
    assert load_scan(stack, angle_range=(0, 180)).views == 90


def test_axes_that_the_data_cannot_tell_need_the_option():
    noise = np.random.default_rng(0).random((90, 90), np.float32)
    with pytest.raises(CtridgeError, match="--axes"):
        load_scan(noise, theta=HALF_TURN)
    np.testing.assert_array_equal(stored(load_scan(noise, theta=HALF_TURN, axes="column,view"))[:, 0], noise.T)


def page_by_page(path, stack):
    for page in stack:
        tifffile.imwrite(path, page, append=True, photometric="minisblack")


@pytest.mark.parametrize(
    "save",
    [
        page_by_page,
        lambda path, stack: tifffile.imwrite(path, stack, photometric="minisblack"),
        lambda path, stack: tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "ZYX"}),
        lambda path, stack: tifffile.imwrite(path, stack, imagej=True, truncate=True, metadata={"axes": "ZYX"}),
        lambda path, stack: tifffile.imwrite(path, stack, compression="lzw", photometric="minisblack"),
        lambda path, stack: tifffile.imwrite(path, np.stack([stack] * 3, axis=-1), photometric="rgb"),
    ],
)
def test_tiff_stacks(save):
    save("stack.tif", STACK)
    scan = load_scan("stack.tif", theta=HALF_TURN)
    np.testing.assert_array_equal(stored(scan), STACK)
    np.testing.assert_array_equal(scan.frames.read([0, 2]), STACK[:, [0, 2]])


def test_a_colour_picture_is_refused():
    tifffile.imwrite("plot.tif", np.dstack([GREY, 255 - GREY, GREY]).astype(np.uint8))
    with pytest.raises(CtridgeError, match="colour"):
        load_scan("plot.tif", theta=HALF_TURN)


@pytest.mark.parametrize(
    "filters", [{}, {"compression": "gzip"}, dict(hdf5plugin.Bitshuffle()), dict(hdf5plugin.Zstd())]
)
def test_data_exchange_with_any_compression(filters):
    scan = load_scan(write_exchange("scan.h5", STACK, **filters))
    np.testing.assert_array_equal(stored(scan), STACK)
    np.testing.assert_array_equal(scan.angles, HALF_TURN)


@pytest.mark.parametrize(("axes", "order"), [("y:theta:x", (1, 0, 2)), (None, (1, 0, 2)), (b"x:y:theta", (2, 1, 0))])
def test_data_exchange_in_another_order(axes, order):
    arrays = counts(sinogram(), rows=2)
    write_exchange("turned.h5", *(array.transpose(order) for array in arrays), axes=axes)
    np.testing.assert_array_equal(image_of("turned.h5"), image_of(write_exchange("plain.h5", *arrays)))


def test_data_exchange_with_single_frames_and_angles_elsewhere():
    data, flats, darks = counts(sinogram(), rows=2)
    write_exchange("scan.h5", data, flats[0], darks[0], theta=None)
    with h5py.File("scan.h5", "r+") as file:
        file["motors/rotation"] = HALF_TURN
    assert distance(image_of("scan.h5", slices=1, theta="/motors/rotation"), truth()) < 0.07


@pytest.mark.parametrize(("unit", "expected"), [("microns", 0.00065), ("m", 650), (None, None)])
def test_data_exchange_pixel_size_counts_only_with_its_unit(unit, expected):
    with h5py.File(write_exchange("scan.h5", STACK), "r+") as file:
        file["measurement/instrument/detector/actual_pixel_size_x"] = 0.65
        file["measurement/instrument/detector/actual_pixel_size_x"].attrs.update({"units": unit} if unit else {})
    assert load_scan("scan.h5").pixel_size == pytest.approx(expected)


@pytest.mark.parametrize("virtual", [True, False])
def test_a_linked_file_is_read_and_a_missing_one_is_named(run, virtual):
    write_exchange("frames.h5", STACK)
    with h5py.File(write_exchange("scan.h5", None), "r+") as file:
        if virtual:
            layout = h5py.VirtualLayout(STACK.shape, STACK.dtype)
            layout[:] = h5py.VirtualSource("frames.h5", "exchange/data", STACK.shape)
            file.create_virtual_dataset("exchange/data", layout)
        else:
            file["exchange/data"] = h5py.ExternalLink("frames.h5", "exchange/data")
    np.testing.assert_array_equal(stored(load_scan("scan.h5")), STACK)
    assert "is an input" in run("reconstruct scan.h5 -o frames.h5 --overwrite", status=1).stderr
    Path("frames.h5").unlink()
    assert "frames.h5" in run("reconstruct scan.h5", status=1).stderr


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
@pytest.mark.parametrize("name", ["scan.npy", "scan.tif", "pages.tif", "scan.h5"])
def test_a_file_that_is_cut_short(run, name, kept):
    {"scan.npy": np.save, "scan.tif": tifffile.imwrite, "pages.tif": page_by_page, "scan.h5": write_exchange}[name](
        name, STACK
    )
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(kept * len(whole))])
    assert name in run(f"reconstruct {name} --range 0 180 --tau 10", status=1).stderr
    assert len(list(Path().iterdir())) == 1


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    "array", [np.array([Trap()]), np.zeros((4, 4), complex), np.zeros((0, 5)), np.zeros(50), np.zeros((2,) * 4)]
)
def test_arrays_that_are_no_scan(run, array):
    np.save("scan.npy", array)
    assert "scan.npy" in run("reconstruct scan.npy --range 0 180", status=1).stderr
    assert not Path("unpickled").exists()
