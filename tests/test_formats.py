from pathlib import Path

import h5py
import hdf5plugin
import imageio.v3 as iio
import mrcfile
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
    with pytest.raises(CtridgeError, match="`axes="):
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


@pytest.mark.parametrize("description", [{"theta": HALF_TURN}, {"angle_range": (0, 180)}])
@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (1, 2, 0), (2, 1, 0)])
@pytest.mark.parametrize(("rows", "columns"), [(6, 64), (90, 64), (90, 90)])
def test_views_on_any_axis_whichever_lengths_match(description, axes, rows, columns):
    lines = sinogram(columns=columns)[:, None] * np.linspace(0.4, 1, rows)[:, None]
    stack = np.float32(np.random.default_rng(0).poisson(5000 * np.exp(-lines)))
    np.testing.assert_array_equal(stored(load_scan(stack.transpose(axes), **description)), stack)


def test_views_last_with_columns_that_the_data_cannot_tell():
    with pytest.raises(CtridgeError, match=r"`axes=.row,column,view"):
        load_scan(np.random.default_rng(0).random((40, 40, 90)), theta=HALF_TURN)


@pytest.mark.parametrize("widening", [257, 256])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_a_grey_palette_gives_the_values(widening, compression):
    levels, grey = np.arange(255, -1, -1), np.uint8(STACK // 2)
    palette = np.uint16([levels * widening] * 3)
    tifffile.imwrite("a.tif", 255 - grey, photometric="palette", colormap=palette, compression=compression)
    np.testing.assert_array_equal(stored(load_scan("a.tif", theta=HALF_TURN)), grey)


def test_a_colour_palette_is_refused_unless_it_is_imagejs_tint():
    palette = np.uint16([np.arange(256) * 257, np.zeros(256), np.arange(256) * 100])
    tifffile.imwrite("tinted.tif", np.uint8(GREY), imagej=True, colormap=palette)
    np.testing.assert_array_equal(stored(load_scan("tinted.tif", theta=HALF_TURN))[:, 0], np.uint8(GREY))
    tifffile.imwrite("plot.tif", np.uint8(GREY), colormap=palette)
    with pytest.raises(CtridgeError, match="colour"):
        load_scan("plot.tif", theta=HALF_TURN)


@pytest.mark.parametrize(
    "how", [{"imagej": True, "metadata": {"axes": "ZCYX"}}, {"ome": True, "metadata": {"axes": "TZYX"}}, {}]
)
def test_a_hyperstack_is_not_one_scan(how):
    tifffile.imwrite("a.tif", STACK.reshape(45, 2, 4, 64), photometric="minisblack", **how)
    with pytest.raises(CtridgeError, match="hyperstack"):
        load_scan("a.tif", angle_range=(0, 180))
    tifffile.imwrite("a.tif", STACK[:, None], photometric="minisblack", **how)
    np.testing.assert_array_equal(stored(load_scan("a.tif", theta=HALF_TURN)), STACK)


def test_jpeg_projections_and_jpeg_previews():
    Path("scan").mkdir()
    views = np.uint8(np.rint(230 * np.exp(-sinogram())))[:, None].repeat(8, axis=1)
    for number, view in enumerate(views):
        iio.imwrite(f"scan/p{number}.JPG", view, extension=".jpg", quality=98)
    assert distance(image_of("scan", angle_range=(0, 180), slices=4), truth()) < 0.08
    for number, view in enumerate(views):
        tifffile.imwrite(f"scan/p{number}.tif", view)
    np.testing.assert_array_equal(stored(load_scan("scan", angle_range=(0, 180))), views)


def write_mrc(values, changes):
    mrcfile.write("a.mrc", values)
    content = bytearray(Path("a.mrc").read_bytes())
    for offset, replacement in changes.items():
        content[offset : offset + len(replacement)] = replacement
    Path("a.mrc").write_bytes(content)


@pytest.mark.parametrize(("flags", "kind"), [(0, "u1"), (8, "u1"), (1, "i1"), (9, "i1")])
def test_imod_says_whether_bytes_are_signed(flags, kind):
    values = np.full((90, 2, 8), 200, np.uint8)
    write_mrc(values.view("i1"), {152: np.int32([1146047817, flags]).tobytes()})
    np.testing.assert_array_equal(stored(load_scan("a.mrc", theta=HALF_TURN, signal="attenuation")), values.view(kind))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("changes", [{212: bytes(4)}, {212: b"D   "}, {208: bytes(8)}])
def test_mrc_with_stamps_that_the_standard_forbids(order, changes):
    write_mrc(STACK.astype(f"{order}f4"), changes)
    np.testing.assert_array_equal(stored(load_scan("a.mrc", theta=HALF_TURN)), STACK)


@pytest.mark.parametrize("content", [b"not a tilt series " * 200, bytes(3000), b"\xff" * 3000, b"short"])
def test_a_file_that_only_has_an_mrc_name(run, content):
    Path("a.mrc").write_bytes(content)
    assert "a.mrc" in run("reconstruct a.mrc --range 0 180", status=1).stderr


@pytest.mark.parametrize("beam", [34_000, 55_000])
@pytest.mark.parametrize("fields", [0, 2])
def test_counts_that_wrapped_in_signed_16_bits(beam, fields):
    parts = [np.uint16(part) for part in counts(sinogram(), rows=3, flat=beam)][: 1 + fields]
    scan = load_scan(write_exchange("a.h5", *(part.view("i2") for part in parts)))
    for stack, part in zip(scan.stacks.values(), parts, strict=True):
        np.testing.assert_array_equal(stack.read([0, 1, 2]), part)


def test_flats_alone_may_have_wrapped():
    data, flats, darks = (np.uint16(part) for part in counts(sinogram() + 0.6, rows=3, flat=50_000))
    scan = load_scan(write_exchange("a.h5", data.view("i2"), flats.view("i2"), darks.view("i2")))
    np.testing.assert_array_equal(scan.flats.read([0, 1, 2]), flats)


@pytest.mark.parametrize("offset", [0, -1000, -25_000])
def test_signed_attenuation_stays_as_it_is(offset):
    values = np.int16(np.random.default_rng(0).normal(sinogram() * 15_000 + offset, 300))
    np.testing.assert_array_equal(stored(load_scan(values, theta=HALF_TURN))[:, 0], values)


def test_counts_that_were_shifted_to_fit_a_signed_type():
    assert distance(image_of(np.int8(np.rint(250 * np.exp(-sinogram()) - 128)), theta=HALF_TURN), truth()) < 0.07
    shifted = np.int16(50_000 * np.exp(-sinogram()) - 32768)
    with pytest.raises(CtridgeError, match="`darks=-32768"):
        load_scan(shifted, theta=HALF_TURN)
    assert distance(image_of(shifted, theta=HALF_TURN, darks=-32768), truth()) < 0.07


@pytest.mark.parametrize("axes", [(1, 0, 2), (1, 2, 0), (2, 1, 0)])
def test_a_real_scan_in_any_order_with_no_angles(data, axes):
    scan = load_scan(data / "neutron_beads")
    assert load_scan(stored(scan).transpose(axes)).frames.shape == scan.frames.shape
