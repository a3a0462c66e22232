"""Flats and darks that are kept apart from their scan."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from helpers import HALF_TURN, OBJECT, counts, distance, image_of, sinogram, truth, write_exchange
from scipy.io import savemat

from ctridge import CtridgeError, load_scan
from ctridge.simulate.ellipses import Ellipse

ROWS = range(4)


def measured(ellipses=OBJECT, fade=1):
    data, flats, darks = counts(sinogram(ellipses=ellipses), rows=len(ROWS))
    noisy = np.random.default_rng(1).poisson
    return [np.uint16(noisy(part)) for part in (data * np.linspace(1, fade, 90)[:, None, None], flats, darks)]


DATA, FLATS, DARKS = measured()


def save(pattern, frames):
    for number, frame in enumerate(frames):
        Path(pattern).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(pattern.format(number), frame)


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def fields(source, **options):
    scan = load_scan(source, theta=HALF_TURN, **options)
    return [field and field.read(ROWS).tolist() for field in (scan.flats, scan.darks)]


BOTH = [FLATS.tolist(), DARKS.tolist()]
KEYED = {"entry/detector/data": np.r_[DARKS, DATA[:2], FLATS], "entry/detector/image_key": [2] * 3 + [0] * 2 + [1] * 3}


@pytest.mark.parametrize(
    ("arrays", "flats", "darks"),
    [
        (KEYED, "b.h5", "b.h5"),
        ({"exchange/data": DATA, "exchange/data_white": FLATS, "exchange/data_dark": DARKS}, "b.h5", "b.h5"),
        ({"exchange/data": FLATS, "exchange/data_white": 0 * FLATS[:1], "exchange/data_dark": DARKS}, "b.h5", "b.h5"),
        ({"one/data": FLATS, "two/data": DARKS}, "b.h5:one/data", "b.h5:/two/data"),
        ({"a/data": FLATS, "b/data": h5py.SoftLink("/a/data")}, "b.h5", DARKS),
        ({"entry/data": DARKS, "entry/image_key": [0] * 3}, FLATS, "b*.h5"),
    ],
)
def test_flats_and_darks_in_another_hdf5_file(arrays, flats, darks):
    save_hdf5("b.h5", arrays)
    assert fields(DATA, flats=flats, darks=darks) == BOTH


def test_a_file_that_does_not_show_its_flats(run):
    write_exchange("a.h5", DATA)
    save_hdf5("b.h5", {"one": FLATS, "two": DARKS})
    save_hdf5("c.nxs", {"entry/data": FLATS, "entry/image_key": [1] * 3})
    assert "--flats b.h5:NAME" in run("reconstruct a.h5 --flats b.h5", status=1).stderr
    assert "none of its 3 frames as a dark" in run("reconstruct a.h5 --darks c.nxs", status=1).stderr
    assert "no array lost" in run("reconstruct a.h5 --darks lost", status=1).stderr
    assert "nan" in run("reconstruct a.h5 --darks nan", status=1).stderr
    assert "is an input" in run("reconstruct a.h5 --flats b.h5:one -o b.h5 --overwrite", status=1).stderr


def test_arrays_of_the_scans_own_file(run):
    savemat("a.mat", {"proj": DATA, "I0": FLATS, "offset": DARKS})
    assert fields("a.mat", dataset="proj", flats="I0", darks="offset") == BOTH
    save_hdf5("a.h5", {"exchange/data": DATA, "exchange/theta": HALF_TURN, "a/data": FLATS, "b/data": FLATS + 1})
    run("reconstruct a.h5 --tau 10 --flats a/data")
    assert "other settings" in run("reconstruct a.h5 --tau 10 --flats b/data --resume", status=1).stderr


def test_one_number_for_each(run):
    np.save("a.npy", values := 4000 + 9000 * np.exp(-sinogram()))
    run("reconstruct a.npy --range 0 180 --flats 13000 --darks 4e3 --tau 10")
    assert distance(tifffile.imread("a.tif"), truth()) < 0.07
    np.testing.assert_array_equal(image_of(values, theta=HALF_TURN, flats=13e3, darks=4000), tifffile.imread("a.tif"))


@pytest.mark.parametrize(
    ("source", "views", "flats", "darks"),
    [
        ("run/p_*.tif", "run/p_{}.tif", "run/ob_{}.tif", "run/dc_{}.tif"),
        ("run/white_oak_[0-9]*", "run/white_oak_{}.tif", "run/white_oak_flat{}.tif", "run/white_oak_dark{}.tif"),
        ("run/Tomo", "run/Tomo/a{}.tif", "run/Open_Beam/a{}.tif", "run/Dark_After/a{}.tif"),
        ("run/Tomo/*.tif", "run/Tomo/a{}.tif", "run/flat{}.tif", "run/Tomo/darks/b{}.tif"),
        ("run/Tomo", "run/Tomo/a{}.tif", "run/refs/b{}.tif", "run/refs/dark{}.tif"),
        ("flat_tests/raw", "flat_tests/raw/a{}.tif", "flat_tests/flats/a{}.tif", "flat_tests/darks/a{}.tif"),
    ],
)
def test_flats_and_darks_nearby_are_used(run, source, views, flats, darks):
    for pattern, frames in ((views, DATA), (flats, FLATS), (darks, DARKS)):
        save(pattern, frames)
    assert fields(source) == BOTH
    said = run("reconstruct", source, "--range 0 180 --tau 10 -o out.tif").stderr
    assert flats.format(0) in said
    assert darks.format(0) in said
    assert "is an input" in run("reconstruct", source, "--range 0 180 --overwrite -o", flats.format(1), status=1).stderr


def test_flats_before_and_after_are_joined_from_inside_the_folder(monkeypatch):
    for pattern, frames in (("Tomo/a{}.tif", DATA), ("Flat_Before/b{}.tif", FLATS), ("Flat_After/c{}.tif", FLATS)):
        save(pattern, frames)
    monkeypatch.chdir("Tomo")
    assert fields(".") == [FLATS.tolist() * 2, None]


def test_files_beside_a_file():
    for name, frames in (("cam_projections", DATA), ("cam2_flats_000", FLATS), ("cam2_darks_000", DARKS)):
        save_hdf5(f"{name}.hdf", {"entry/data/data": frames})
    assert fields("cam_projections.hdf") == BOTH
    assert fields("cam_projections.hdf", signal="attenuation") == [None, None]


@pytest.mark.parametrize(("name", "options"), [("b.h5", {"flats": "b.h5"}), ("flats.nxs", {}), ("dark_flat.h5", {})])
def test_one_file_may_hold_both(name, options):
    save_hdf5(name, KEYED)
    assert fields(write_exchange("a.h5", DATA), **options) == BOTH


def test_nothing_lies_beside_an_array():
    np.savetxt("angles.txt", HALF_TURN)
    save("flat{}.tif", FLATS)
    assert load_scan(DATA, theta="angles.txt").flats is None


def test_each_scan_of_a_folder_gets_its_own():
    for scan in (1, 2):
        save(f"scan{scan}_{{}}.tif", DATA)
        save(f"scan{scan}_flat_{{}}.tif", FLATS + scan)
    assert [fields(f"scan{scan}_[0-9]*.tif")[0] for scan in (1, 2)] == [(FLATS + scan).tolist() for scan in (1, 2)]


def test_flats_that_may_be_another_scans_are_spelled_out(run):
    save("p{}.tif", DATA)
    save("oak_flat{}.tif", FLATS)
    save("elm_flat{}.tif", np.uint16(FLATS * np.linspace(1, 1.3, 64)))
    assert "--flats 'elm_flat*.tif' or --flats 'oak_flat*.tif'" in run("info p*.tif", status=1).stderr
    save("flat{}.tif", FLATS // 2)
    assert "--flats 'elm_flat*.tif'" in run("info p*.tif", status=1).stderr
    for path in Path().glob("???_flat*"):
        path.unlink()
    assert "--flats 'flat*.tif'; or --flats 0" in run("info p*.tif", status=1).stderr
    assert "all zero" in run("info p*.tif --flats 0 --range 0 180").stderr


@pytest.mark.parametrize(
    ("views", "options"),
    [
        (np.float32(DATA / FLATS.mean(axis=0)), {}),
        (np.uint16(20_000 * (DATA / FLATS.mean(axis=0))), {}),
        (DATA, {"air": 20_000}),
        (DATA[..., :60], {}),
    ],
)
def test_flats_that_do_not_apply_are_named_and_not_used(caplog, views, options):
    for pattern, frames in (("done/p{}.tif", views), ("flats/p{}.tif", FLATS), ("darks/p{}.tif", DARKS)):
        save(pattern, frames)
    assert fields("done", **options) == [None, None]
    assert "flats/p*.tif" in caplog.text
    assert "darks/p*.tif" in caplog.text


def test_another_scan_or_a_damaged_file_with_a_flats_name():
    save("oak_{}.tif", DATA)
    save("white_pine_{}.tif", measured([Ellipse(0.005, 0, 0, 9, 9)])[0])
    Path("dark.tif").write_bytes(b"damaged")
    assert fields("oak_*.tif") == [None, None]


SAMPLES = {
    "mixed": OBJECT,
    "faint disc": [Ellipse(0.001, 0, 0, 20, 20)],
    "bead": [Ellipse(0.1, 20, 5, 3, 3)],
    "plate": [Ellipse(0.03, 0, 0, 28, 2)],
    "wider than the detector": [Ellipse(0.005, 5, 0, 70, 50)],
}


@pytest.mark.parametrize("fade", [1, 0.85])
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_view_with_a_flats_name_is_no_flat(caplog, sample, fade):
    data, flats, darks = measured(SAMPLES[sample], fade)
    for pattern, frames in (("a/p{}.tif", data), ("a/flat{}.tif", [*flats, data[17]]), ("a/dark{}.tif", darks)):
        save(pattern, frames)
    save("a/ref_{}.tif", data[[0, 45]])
    save("a/p_dark_side.tif", data[[70]])
    assert fields("a") == fields("a/p[0-9]*.tif") == [flats.tolist(), darks.tolist()]
    assert "shows the sample" in caplog.text


def test_short_series_are_left_out_once_flats_and_darks_are_known():
    for pattern, frames in (("a/p{}.tif", DATA), ("a/ob{}.tif", FLATS), ("a/grid{}.tif", FLATS // 2)):
        save(pattern, frames)
    with pytest.raises(CtridgeError, match="3 like grid0"):
        load_scan("a")
    save("a/dc{}.tif", DARKS)
    assert fields("a") == BOTH


@pytest.mark.parametrize(
    ("name", "count"), [("neutron_beads", 10), ("neutron_beads/ct5s_*.tif", 10), ("i12_counts/pc2_projections.hdf", 5)]
)
def test_real_scans_find_their_flats_and_darks(data, name, count):
    scan = load_scan(data / name)
    assert (scan.flats.shape[0], scan.darks.shape[0]) == (count, count)
