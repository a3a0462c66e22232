import tracemalloc
from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from helpers import HALF_TURN, counts, distance, image_of, stack, write_exchange
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from ctridge import load_scan, machine, reconstruct
from ctridge.arrays import runs
from ctridge.figures.cuts import draw_cuts
from ctridge.volume import staging as stage


@pytest.mark.parametrize("method", ["ridge", "kernel", "tv", "fbp"])
def test_a_slice_is_the_same_alone_in_a_piece_and_on_any_threads(run, method):
    apart = {"per_slice": True} if method == "tv" else {}  # test_across_slices.py has the rest.
    write_exchange("scan.h5", *counts(stack(12, tilt=2, noise=0.01), 12))
    for name, options in {
        "all": "--threads 1",
        "many": "--threads 3",
        "piece": "--slices 7:10",
        "one": "--slices 8",
    }.items():
        run(f"reconstruct scan.h5 --method {method} {options} -o {name}.npy", "--per-slice" * len(apart))
    whole = np.load("all.npy")
    np.testing.assert_array_equal(np.load("many.npy"), whole)
    np.testing.assert_array_equal(np.load("piece.npy"), whole[7:10])
    np.testing.assert_array_equal(np.load("one.npy"), whole[8])
    np.testing.assert_array_equal(reconstruct(load_scan("scan.h5"), method, **apart).image, whole)


@pytest.mark.parametrize("rows", [3, 4, 5])
def test_the_stack_opens_page_by_page_with_its_pixel_size(run, report, rows):
    write_exchange("scan.h5", *counts(stack(rows), rows))
    record = report("reconstruct scan.h5 --tau 10 --pixel-size 0.02")
    expected = image_of("scan.h5", pixel_size=0.02)
    with tifffile.TiffFile("scan.tif") as file:
        np.testing.assert_array_equal([page.asarray() for page in file.pages], expected)
        assert {page.resolution for page in file.pages} == {(500, 500)}
        assert file.shaped_metadata[0]["iterations"] == record["iterations"] > 0
        assert file.shaped_metadata[0]["converged"]
    with Image.open("scan.tif") as picture:
        np.testing.assert_array_equal([np.array(page) for page in ImageSequence.Iterator(picture)], expected)
        assert picture.info["dpi"] == pytest.approx((1270, 1270))
    run("reconstruct scan.h5 --tau 10 --pixel-size 0.02 -o out.h5")
    with h5py.File("out.h5") as file:
        np.testing.assert_array_equal(file["image"], expected)
        assert (file["image"].attrs["iterations"], file["image"].attrs["converged"]) == (record["iterations"], True)
    assert sorted(path.name for path in Path().iterdir()) == ["out.h5", "scan.h5", "scan.png", "scan.tif"]


def test_the_preview_has_three_cuts_with_the_first_row_on_top(run):
    values = stack(40)
    values[:, 20:] *= 0.3
    write_exchange("scan.h5", *counts(values, 40))
    run("reconstruct scan.h5 --method fbp -o cuts.png")
    picture = iio.imread("cuts.png")[..., 0]
    for left in (615, 1160):
        assert picture[130:230, left + 200 : left + 270].mean() > 2 * picture[290:390, left + 200 : left + 270].mean()


@pytest.mark.parametrize("rows", [2, 64, 3000])
def test_the_preview_is_legible(check_text, rows):
    from dataclasses import replace

    result = replace(reconstruct(load_scan(), "fbp"), rows=range(1000, 1000 + rows))
    check_text(lambda: draw_cuts(result, *np.ones((2, rows, 195), np.float32)))


@pytest.fixture(params=["memory", "spool"])
def staging(request, monkeypatch):
    if request.param == "spool":
        monkeypatch.setattr(stage, "_DECODING_ROOM", 100_000)


def test_a_tiff_folder_is_decoded_a_few_times_not_for_every_slice(run, monkeypatch, staging):
    data, flats, _ = counts(stack(60), 60, dark=0)
    Path("views").mkdir()
    for index, view in enumerate(data):
        tifffile.imwrite(f"views/p{index}.tif", view.astype("u2" if index < 50 else "f4"), compression="lzw")
    tifffile.imwrite("views/flat.tif", flats, compression="lzw", photometric="minisblack")
    decoded, decode = [], tifffile.TiffPage.asarray
    monkeypatch.setattr(
        tifffile.TiffPage, "asarray", lambda page, **options: decoded.append(1) or decode(page, **options)
    )
    run("reconstruct views --range 0 180 --method fbp --slices 5:55 -o volume.npy")
    assert len(decoded) < 4 * len(data)
    run("reconstruct views --range 0 180 --method fbp --slices 41 -o one.npy")
    np.testing.assert_array_equal(np.load("volume.npy")[36], np.load("one.npy"))


@pytest.mark.parametrize("blocks", [(1, 60, 64), (7, 9, 20), (90, 1, 64)])
def test_so_is_a_compressed_hdf5_file(run, monkeypatch, staging, blocks):
    data, flats, darks = (part.astype("u2") for part in counts(stack(60), 60))
    write_exchange("plain.h5", data, flats, darks)
    with h5py.File(write_exchange("packed.h5", None, flats, darks), "a") as file:
        file.create_dataset("exchange/data", data=data, chunks=blocks, compression="gzip")
    run("reconstruct plain.h5 --method fbp --bin 2 -o plain.npy")
    decoded, read = [], h5py.Dataset.__getitem__

    def counting(dataset, where):
        values = read(dataset, where)
        if dataset.name == "/exchange/data":
            decoded.append(
                np.prod([-(-length // block) * block for length, block in zip(values.shape, blocks, strict=True)])
            )
        return values

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counting)
    run("reconstruct packed.h5 --method fbp --bin 2 -o packed.npy")
    assert sum(decoded) < 4 * data.size
    np.testing.assert_array_equal(np.load("packed.npy"), np.load("plain.npy"))


def test_ten_times_the_rows_take_no_more_memory(run):
    peaks = []
    for rows in (10, 200, 2000):  # The first run loads the libraries.
        np.save("scan.npy", stack(1).astype(np.float32).repeat(rows, axis=1))
        tracemalloc.start()
        run("reconstruct scan.npy --range 0 180 --method fbp --threads 1 -o out.npy --overwrite")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + Path("out.npy").stat().st_size / 4


def test_memory_that_one_slice_does_not_fit_in_is_refused(run):
    assert "--memory allows 50 MB" in run("reconstruct --memory 50MB", status=1).stderr
    for size in ("2", "0GB", "lots", "-1GB"):
        assert "such as 2GB" in run("reconstruct --memory", size, status=2).stderr
    run("reconstruct --tau 100 --memory 1.5GiB")


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": "3000000", "job/step/memory.max": "max", "cpu.max": "50000 100000"}),
        (
            "5:memory:/job\n3:cpu,cpuacct:/",
            {
                "memory/job/memory.limit_in_bytes": "3000000",
                "cpu/cpu.cfs_quota_us": "90",
                "cpu/cpu.cfs_period_us": "100",
            },
        ),
    ],
)
def test_a_cgroups_limits_are_respected(monkeypatch, tmp_path, membership, files):
    for name, text in {
        "proc/self/cgroup": membership,
        **{f"sys/fs/cgroup/{name}": files[name] for name in files},
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    assert (machine.usable_memory(), machine.usable_threads()) == (3_000_000, 1)


@given(st.sets(st.integers(0, 60)), st.integers(1, 9))
def test_slabs_cover_exactly_what_is_wanted(wanted, most):
    slabs = runs(sorted(wanted), most)
    assert [index for run in slabs for index in run] == sorted(wanted)
    assert all(0 < len(run) <= most for run in slabs)


def test_scans_of_one_name_are_named_after_their_folders(run):
    for folder, scale in (("monday", 1), ("tuesday", 2)):
        Path(folder).mkdir()
        write_exchange(f"{folder}/scan.h5", *counts(scale * stack(2), 2), theta=HALF_TURN)
    Path("bad.h5").write_text("no scan")
    outcome = run("reconstruct monday/scan.h5 bad.h5 tuesday/scan.h5 --tau 10 -o out/", status=1)
    assert outcome.stdout.split() == ["out/monday_scan.tif", "out/tuesday_scan.tif"]
    assert distance(tifffile.imread("out/tuesday_scan.tif"), 2 * tifffile.imread("out/monday_scan.tif")) < 1e-3


def test_the_shell_can_complete_options(run, monkeypatch):
    monkeypatch.setenv("_MAIN_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "main reconstruct --method k")
    monkeypatch.setenv("COMP_CWORD", "3")
    assert run("").stdout == "plain,kernel\n"
