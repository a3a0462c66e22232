from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from helpers import HALF_TURN, counts, distance, image_of, sinogram, stored, truth

from ctridge import CtridgeError, load_scan

DATA, FLATS, DARKS = (np.uint16(np.rint(part)) for part in counts(sinogram(), rows=2))


def save(pattern, frames, numbers=None):
    for number, frame in zip(numbers or range(1, len(frames) + 1), frames, strict=True):
        path = Path(pattern.format(number))
        path.parent.mkdir(exist_ok=True)
        (iio.imwrite if path.suffix == ".png" else tifffile.imwrite)(path, frame)


@pytest.mark.parametrize(
    ("projections", "flats", "darks"),
    [
        ("p{}.tif", "flat{}.tif", "dark{}.tif"),
        ("scan7_{:04}.TIF", "scan7_OB_{}.TIF", "scan7_DC_{}.TIF"),
        ("white_oak_{}.png", "white_oak_flat_{}.png", "white_oak_dark_{}.png"),
        ("flatworm{}.tif", "ref{}.tif", "darkcurrent{}.tif"),
        ("cobalt {}.tiff", "WhiteField{}.tiff", "DarkField{}.tiff"),
    ],
)
def test_a_folder_in_numeric_order_with_flats_darks_and_clutter(projections, flats, darks):
    for pattern, frames in ((projections, DATA), (flats, FLATS), (darks, DARKS)):
        save(f"scan [1]/{pattern}", frames)
    for clutter in ("Thumbs.db", f"._{projections.format(1)}", "notes.txt", "preview.png"):
        Path("scan [1]", clutter).write_bytes(b"clutter")
    scan = load_scan("scan [1]", theta=HALF_TURN)
    np.testing.assert_array_equal(stored(scan), DATA)
    np.testing.assert_array_equal(scan.flats.read([0, 1]), FLATS)
    np.testing.assert_array_equal(scan.darks.read([0, 1]), DARKS)


def test_globs_for_projections_flats_and_darks(run):
    save("scan/a{}.tif", DATA)
    save("scan/b{}.tif", FLATS)
    tifffile.imwrite("nobeam.tif", DARKS, photometric="minisblack")
    assert "90 like a1.tif" in run("reconstruct scan --range 0 180", status=1).stderr
    for source in ("scan/a*.tif", "scan"):
        outcome = run(f"reconstruct {source} --flats scan/b*.tif --darks nobeam.tif --range 0 180 --tau 10 --overwrite")
        assert outcome.stdout == "scan.tif\n"
        assert distance(tifffile.imread("scan.tif")[1], truth()) < 0.07


def test_a_gap_is_never_closed_up_silently(run):
    save("scan/p{}.tif", DATA)
    Path("scan/p7.tif").unlink()
    assert "Number 7 is missing between p6.tif and p8.tif" in run("reconstruct scan --range 0 180", status=1).stderr
    np.savetxt("angles.txt", np.delete(HALF_TURN, 6))
    assert "Number 7 is missing" in run("reconstruct scan --theta angles.txt --tau 10").stderr


@pytest.mark.parametrize("numbers", [[f"{angle / 4:g}" for angle in HALF_TURN], [*range(45), *range(48, 93)]])
def test_files_named_by_angle_or_counted_with_the_flats(numbers):
    save("scan/p_{}.tif", DATA, numbers)
    save("scan/flat_{}.tif", FLATS, [45, 46, 47])
    np.testing.assert_array_equal(stored(load_scan("scan", angle_range=(0, 180))), DATA)


@pytest.mark.parametrize(
    "damage",
    [lambda path: tifffile.imwrite(path, DATA[0, :, :9]), lambda path: path.write_bytes(path.read_bytes()[:-30])],
)
def test_one_bad_file_is_named(run, damage):
    save("scan/p{}.tif", DATA)
    damage(Path("scan/p33.tif"))
    assert "p33.tif" in run("reconstruct scan --range 0 180", status=1).stderr


def test_flats_of_another_shape_are_refused():
    with pytest.raises(CtridgeError, match=r"2 × 9 pixels.* 2 × 64"):
        image_of(DATA, flats=FLATS[..., :9], theta=HALF_TURN)


@pytest.mark.parametrize("shape", [lambda field: field[:, 0], lambda field: field[0, 0], lambda field: field[:, 0].T])
def test_flats_for_a_single_sinogram(shape):
    np.save("flats.npy", shape(FLATS))
    assert distance(image_of(DATA[:, 0], flats="flats.npy", darks=shape(DARKS), theta=HALF_TURN), truth()) < 0.07


@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_png_sinogram_keeps_its_16_bits(channels):
    from imagecodecs import png_encode

    grey = np.uint16(sinogram() * 50_000)
    Path("scan.png").write_bytes(png_encode(np.dstack([grey] * 3) if channels else grey))
    np.testing.assert_array_equal(stored(load_scan("scan.png", theta=HALF_TURN))[:, 0], grey)


@pytest.mark.parametrize(("pattern", "numbers"), [("tilt_{:.1f}.tif", range(-90, 90, 2)), ("scan1.{}.tif", range(90))])
def test_signed_angles_and_a_dot_before_the_counter(pattern, numbers):
    save(f"scan/{pattern}", DATA, numbers)
    np.testing.assert_array_equal(stored(load_scan("scan", angle_range=(0, 180))), DATA)


@pytest.mark.parametrize("description", [{"theta": HALF_TURN}, {"angle_range": (0, 180)}])
def test_a_folder_of_sinograms(description):
    stack = np.stack([sinogram() * share for share in np.linspace(0.5, 1, 12, dtype=np.float32)])
    save("scan/s{}.tif", stack)
    np.testing.assert_array_equal(stored(load_scan("scan", **description)), stack.transpose(1, 0, 2))
