"""The formats, as other programs read them; and integers."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
import zarr
from helpers import HALF_TURN, contents, counts, distance, scan_of, sinogram, stack, write_exchange
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage.measure import block_reduce

from ctridge import CtridgeError, denoise, reconstruct
from ctridge.outputs import ome_zarr
from ctridge.outputs.formats import format_of
from ctridge.outputs.tiff import TiffFile
from ctridge.readers.levels import Levels
from ctridge.readers.slices import open_slices
from ctridge.simulate.ellipses import Ellipse
from ctridge.volume.unfinished import Unfinished
from ctridge.workflows.export import save_result

KINDS = ["tif", "npy", "h5", "tiffs", "zarr"]
IMAGEJ = Path("/usr/share/java/ij.jar")
FBP = "reconstruct scan.h5 --method fbp --no-check --no-correct all --center 31.5"


@pytest.fixture
def scan():
    """Row 7 alone has a small inclusion, ten times as dense as the rest."""
    values = stack(12, noise=0.003)
    values[:, 7] += sinogram(ellipses=[Ellipse(0.4, 3, -2, 1.5, 1.5)])
    write_exchange("scan.h5", *counts(values, 12))


def load(path):
    """The stored values and the settings, without ctridge."""
    path = Path(path)
    if path.suffix == ".tiffs":
        pages = [load(one) for one in sorted(path.glob("*.tif"))]
        return np.stack([values for values, _ in pages]), pages[-1][1]
    if path.suffix == ".tif":
        with tifffile.TiffFile(path) as file:
            return file.asarray(), json.loads(file.pages[0].description)
    if path.suffix == ".zarr":
        return (group := zarr.open_group(path, mode="r"))["0"][...], group.attrs["ctridge"]
    if path.suffix == ".npy":
        return np.load(path), json.loads(path.read_bytes().rpartition(b"\nctridge ")[2])
    with h5py.File(path) as file:
        return file["image"][()], json.loads(file.attrs["ctridge"])


@pytest.mark.parametrize(("kind", "dtype"), [*((kind, "uint16") for kind in KINDS), ("tif", "uint8")])
def test_integers_are_the_floats_through_the_stated_mapping(run, report, scan, kind, dtype):
    run(f"{FBP} -o floats.npy")
    record = report(f"{FBP} --dtype {dtype} --pixel-size 1 -o out.{kind}")
    (levels, stated), floats = load(f"out.{kind}"), np.load("floats.npy")
    assert (levels.dtype, stated["window"], stated["clipped"], record["warnings"]) == (dtype, record["window"], 0, [])
    assert (
        np.abs(stated["value_offset"] + stated["value_scale"] * levels - floats).max() <= 0.51 * stated["value_scale"]
    )
    assert np.ptp(levels) > 0.85 * np.iinfo(dtype).max
    run(f"denoise out.{kind} --sigma 0 -o back.h5")
    values, passed_on = load("back.h5")
    assert np.abs(values - floats).max() <= 0.52 * stated["value_scale"]
    assert (passed_on["pixel_size"], "value_scale" in passed_on) == (1, False)


@pytest.mark.parametrize("method", ["", "--method tv --tau 0.05 --per-slice"])
def test_pieces_share_a_window_that_holds_an_inclusion_and_their_files_join(run, report, scan, method):
    command = f"{FBP} {method} --dtype uint16 --crop 20 22 30 20"
    records = [
        report(f"{command} --slices {rows} -o {name}.tiffs") for name, rows in (("a", ":6"), ("b", 6), ("c", "7:9"))
    ]
    assert len({(*one["window"], one["clipped"]) for one in records}) == 1
    assert (records[0]["clipped"], records[0]["window"][1] > 0.35) == (0, True)
    for name in "bc":
        shutil.copytree(f"{name}.tiffs", "a.tiffs", dirs_exist_ok=True)
    assert sorted(path.name for path in Path("a.tiffs").iterdir()) == [f"slice_{row:05}.tif" for row in range(9)]
    assert denoise("a.tiffs", sigma=0).max(axis=(1, 2)).argmax() == 7
    before = contents()
    assert "slice_00006.tif" in run(f"{command} --slices :6 -o a.tiffs --overwrite", status=1).stderr
    assert contents() == before


def test_a_given_window_clips_and_says_how_much(run, report, scan):
    run(f"{FBP} -o floats.npy")
    record, floats = report(f"{FBP} --dtype uint8 --window -1 0.275 -o out.npy"), np.load("floats.npy")
    assert record["clipped"] == np.count_nonzero(floats > 0.2775) > 0
    assert "clipped" in record["warnings"][0]
    run(f"{FBP} --slices 7 --window 0 0.051 -o shown.png")
    assert np.abs(iio.imread("shown.png") - np.clip(floats[7] / 0.0002, 0, 255)).max() < 0.51
    run(f"{FBP} --slices 2 --dtype uint16 -o deep.png")
    assert np.abs(denoise("deep.png", sigma=0) - floats[2]).max() < 1e-5


@pytest.mark.parametrize("kind", ["zarr", "tiffs"])
def test_an_integer_volume_serves_as_a_reference(run, report, scan, kind):
    run(f"{FBP} --dtype uint16 -o truth.{kind}")
    assert report(f"{FBP} --reference truth.{kind} -o out.npy")["psnr"] > 90


TEXTS = st.text(st.characters(), max_size=6) | st.sampled_from(["é" * 70_000, "\udcff\0", "images=9\n"])


@settings(max_examples=30)
@given(
    st.sampled_from(KINDS),
    st.lists(st.integers(1, 5), min_size=2, max_size=3).map(tuple),
    st.sampled_from(["float32", "uint16", "uint8"]),
    st.recursive(
        TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=2), max_leaves=3
    ),
)
def test_any_shape_and_any_settings_come_back(kind, shape, dtype, extra):
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    path, values, levels = Path(f"out/x.{kind}"), np.random.default_rng(0).random(shape, "f4"), Levels(dtype, (0, 1))
    file = format_of(path).create(path, shape, 0.5, levels.settings())
    file.write(0, values)
    file.complete()
    file.amend(final := {"extra": extra, "pixel_size": 0.5} | levels.settings())
    assert final.items() <= format_of(path).settings_in(path).items()
    assert final.items() <= load(path)[1].items()
    found = open_slices(path)
    back = found.pages.read(range(found.pages.shape[0]), axis=0)
    assert (found.pixel_size, back.shape[1:]) == (0.5, shape[-2:])
    assert np.abs(back.reshape(shape) - values).max() <= {"float32": 0, "uint16": 1e-5, "uint8": 2e-3}[dtype]


def test_a_stack_past_4_gb_lists_every_page():
    stated = {"first_row": 0, "iterations": 0}
    volume = TiffFile.create(Path("huge.tif"), (1100, 1000, 1000), 0.02, stated)  # Sparse on the disk.
    volume.write(1099, np.full((1, 1000, 1000), 7, np.float32))
    volume.amend(stated | {"iterations": 12, "command": "x" * 9000})
    with tifffile.TiffFile("huge.tif") as file:
        assert (file.is_bigtiff, len(file.pages), file.pages[1099].asarray().min()) == (True, 1100, 7)
    assert TiffFile.settings_in(Path("huge.tif"))["iterations"] == 12


@pytest.mark.skipif(not (IMAGEJ.exists() and shutil.which("javac") and shutil.which("xvfb-run")), reason="needs ImageJ")
def test_imagej_reads_the_voxel_size_and_the_values(run, scan):
    sized = f"{FBP} --pixel-size 0.02 --bin 2 --crop 12 14 9 7"
    for words in (f"{sized} -o f.tif", f"{sized} --dtype uint16 -o u.tif", f"{sized} --dtype uint8 -o u.tiffs"):
        run(words)
    run(f"{FBP} --dtype uint16 -o unsized.tif")
    save_result(reconstruct(replace(scan_of(stack(3), pixel_size=0.1), separate_rows=True), "fbp"), "time.tif")
    names = ["f.tif", "u.tif", "u.tiffs", "unsized.tif", "time.tif"]
    command = ["xvfb-run", "-a", "java", "-cp", IMAGEJ, Path(__file__).with_name("Describe.java"), *names]
    said = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    *stacks, unsized, time = map(json.loads, said.splitlines())
    for one, tolerance in zip(stacks, (1e-6, 1e-3, 0.05), strict=True):
        assert (one["shape"], one["units"]) == ([1, 6, 7, 9], ["cm", "cm"])
        assert one["voxel"] == pytest.approx([0.004] * 3)
        assert one["value"] == pytest.approx(tifffile.imread("f.tif")[-1, 2, 3], abs=tolerance)
    assert (stacks[1]["left"], stacks[1]["value_unit"]) == (pytest.approx(12 * 0.004), "per mm")
    assert (unsized["voxel"], unsized["units"][1].strip() in ("", "pixel")) == ([1, 1, 1], True)
    assert (time["shape"], time["units"][0]) == ([3, 1, 64, 64], "slice")


def test_the_zarr_pyramid_is_valid_and_lies_where_the_crop_does(run, scan, monkeypatch):
    monkeypatch.setattr(ome_zarr, "_COARSEST", 8)
    monkeypatch.setattr(ome_zarr, "_TILE", 16)
    run(f"{FBP} --pixel-size 0.5 --slices 3:10 --crop 10 20 31 18 -o out.zarr")
    group = zarr.open_group("out.zarr", mode="r")
    (image,) = group.attrs["multiscales"]
    assert [(axis["name"], axis["unit"]) for axis in image["axes"]] == [(name, "millimeter") for name in "zyx"]
    assert [group[one["path"]].shape for one in image["datasets"]] == [(7, 18, 31), (4, 9, 16), (2, 5, 8)]
    scale, translation = image["datasets"][1]["coordinateTransformations"]
    assert (scale["scale"], translation["translation"]) == ([1, 1, 1], [1.75, 10.25, 5.25])
    np.testing.assert_allclose(group["1"], block_reduce(group["0"][...], 2, np.nanmean, np.nan), atol=1e-6)
    models = pytest.importorskip("ome_zarr_models.v04")
    save_result(reconstruct(replace(scan_of(stack(3)), separate_rows=True), "fbp"), "time.zarr")
    run(f"{FBP} --slices 3 -o slice.zarr")
    found = [models.Image.from_zarr(zarr.open_group(f"{name}.zarr", mode="r")) for name in ("out", "time", "slice")]
    axes = [[(axis.name, axis.unit) for axis in one.attributes.multiscales[0].axes] for one in found[1:]]
    assert axes == [[(name, None) for name in names] for names in ("tyx", "yx")]
    assert zarr.open_group("time.zarr", mode="r")["1"].shape == (3, 32, 32)


@pytest.mark.parametrize(
    ("kind", "stop"), [("tiffs", "store"), ("h5", "store"), ("zarr", "store"), ("zarr", "pyramid")]
)
def test_stopped_work_resumes_with_its_crop_and_window(run, report, scan, monkeypatch, kind, stop):
    command, calls = f"{FBP} --crop auto --dtype uint16 --threads 1 -o", []
    run(f"{command} whole.{kind}")
    holder, name = (Unfinished, "store") if stop == "store" else (ome_zarr, "_means")

    going = getattr(holder, name)

    def stopping(*arguments):
        if len(calls) == 3:
            raise KeyboardInterrupt
        calls.append(going(*arguments))
        return calls[-1]

    with monkeypatch.context() as patch:
        patch.setattr(holder, name, stopping)
        run(f"{command} out.{kind}", status=130)
    assert not Path(f"out.{kind}").exists()
    for change in ("--crop 1 1 9 9", "--dtype uint8", "--window 0 1"):
        assert change.split()[0] in run(f"{command} out.{kind} {change} --resume", status=1).stderr
    said = run(f"{command} out.{kind} --resume").stderr
    assert ("Resuming" in said, "Chose" in said) == (True, False)
    whole, out = (
        {key.replace(one, ""): data for key, data in contents().items() if one in key} for one in ("whole", "out")
    )
    assert whole == out
    assert report(f"{command} out.{kind} --resume")["skipped"]
    assert "other settings" in run(f"{command} out.{kind} --dtype uint8 --resume", status=1).stderr


@pytest.mark.parametrize("kind", ["tiffs", "zarr"])
def test_overwriting_a_folder_takes_its_own_files_and_no_others(run, scan, kind):
    run(f"{FBP} -o out.{kind}")
    Path(f"out.{kind}/labels").mkdir()
    mine = {f"out.{kind}/notes.txt": b"mine", f"out.{kind}/labels/slice_00011.tif": b"mine too"}
    for name, data in mine.items():
        Path(name).write_bytes(data)
    assert "--overwrite" in run(f"{FBP} --slices 2:5 -o out.{kind}/", status=1).stderr
    for name in ("out", "fresh"):
        run(f"{FBP} --slices 2:5 -o {name}.{kind} --overwrite")
    fresh = {name.replace("fresh", "out"): data for name, data in contents(f"fresh.{kind}").items()}
    assert contents(f"out.{kind}") == fresh | mine
    Path(f"users.{kind}").mkdir()
    Path(f"users.{kind}/thesis.txt").write_text("mine")
    before = contents()
    assert "thesis.txt" in run(f"{FBP} -o users.{kind} --overwrite", status=1).stderr
    for source in [f"out.{kind}", *["out.tiffs/*.tif"] * (kind == "tiffs")]:
        assert "is an input" in run(f"denoise {source} --sigma 1 -o out.{kind} --overwrite", status=1).stderr
    assert contents() == before
    assert sorted(path.name for path in Path().iterdir()) == [
        f"fresh.{kind}",
        f"out.{kind}",
        "scan.h5",
        f"users.{kind}",
    ]


def test_saving_a_result_equals_the_command(run, scan):
    result = reconstruct("scan.h5", "fbp", no_check=True, no_correct="all", center=31.5, crop=(5, 6, 40, 30))
    run(f"{FBP} --crop 5 6 40 30 --dtype uint16 --format zarr -o command/")
    assert save_result(result, "python/", format="zarr", dtype=np.uint16) == Path("python/scan.zarr")
    (ours, stated), (theirs, expected) = (load(f"{name}/scan.zarr") for name in ("python", "command"))
    np.testing.assert_array_equal(ours, theirs)
    assert stated | {"job": expected["job"]} == expected
    assert "--crop 5 6 40 30 " in stated["command"] and "--dtype uint16 --window " in stated["command"]
    assert distance(*(iio.imread(f"{name}/scan.png") for name in ("python", "command"))) < 1e-3
    for path, options, named in [
        ("python/scan.zarr", {}, "--overwrite"),
        ("scan.h5", {"overwrite": True}, "is an input"),
        ("x.tif", {"dtype": "int32"}, "--dtype"),
        ("x.tif", {"window": (1, 1)}, "--window"),
        ("x.dcm", {}, "Only denoise"),
    ]:
        with pytest.raises(CtridgeError, match=named):
            save_result(result, path, **options)


@pytest.mark.parametrize(("dpi", "pixel_size"), [(72, None), (96, None), (254, pytest.approx(0.1))])
def test_a_screens_resolution_is_no_pixel_size(run, dpi, pixel_size):
    Image.fromarray(np.float32(sinogram(HALF_TURN))).save("in.tif", dpi=(dpi, dpi))
    run("denoise in.tif --sigma 1 -o out.tif")
    assert load("out.tif")[1]["pixel_size"] == pixel_size


def test_denoise_keeps_the_slice_spacing_that_imagej_stated_and_makes_none_up(run):
    values = np.float32(stack(3)).transpose(1, 0, 2)
    for name, stated in ("known", {"spacing": 30}), ("unknown", {}):
        tifffile.imwrite(
            f"{name}.tif", values, imagej=True, resolution=(0.1, 0.1), metadata={"unit": "um", "axes": "ZYX"} | stated
        )
        run(f"denoise {name}.tif --sigma 1 -o {name}_out.tif")
    with tifffile.TiffFile("known_out.tif") as known, tifffile.TiffFile("unknown_out.tif") as unknown:
        assert (known.imagej_metadata["spacing"], known.pages[0].resolution) == (0.003, (1000, 1000))
        assert "spacing" not in unknown.imagej_metadata
