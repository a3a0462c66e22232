"""The Python functions as a notebook uses them."""

import inspect
import io
import pickle
import pydoc
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import HALF_TURN, counts, sinogram, stack, write_exchange
from matplotlib.figure import Figure
from PIL import Image

import ctridge
from ctridge import CtridgeError, compare, denoise, load_scan, progress, reconstruct, sweep, uncertainty
from ctridge.api.spelling import in_keywords
from ctridge.cli import main
from ctridge.outputs.formats import format_of
from ctridge.readers.finished import open_finished
from ctridge.workflows import load

FOR_SAVING = {"output", "overwrite", "format", "dtype", "window", "figure_format"}
OF_THE_SHELL = {"source", "scans", "images", "quiet", "json", "resume", "scheduler"}


@pytest.fixture
def scan():
    write_exchange("scan.h5", *counts(stack(3), 3))
    return "scan.h5"


def test_a_path_or_an_array_stands_for_its_scan(scan):
    expected = reconstruct(load_scan(scan), "fbp").image
    for source in (scan, Path(scan)):
        np.testing.assert_array_equal(reconstruct(source, "fbp").image, expected)
    expected = reconstruct(load_scan(sinogram(), theta=HALF_TURN), tau=3).image
    for source in (sinogram(), sinogram().tolist()):
        np.testing.assert_allclose(reconstruct(source, tau=3, angle_range=(0, 180)).image, expected, atol=1e-6)
    assert sweep(scan, np.array([1, 10]), []).winner.result.image.shape == (64, 64)
    piece = reconstruct(scan, "fbp", slices=1)
    assert reconstruct(scan, "fbp", slices=piece.rows, reference=piece).rmse == 0
    assert denoise(reconstruct(scan, "fbp"), sigma=1).shape == (3, 64, 64)


@pytest.mark.parametrize("name", ["reconstruct", "sweep", "compare", "uncertainty", "denoise"])
def test_every_option_is_a_named_and_described_keyword(name):
    function = getattr(ctridge, name)
    parameters = inspect.signature(function).parameters
    assert {one.name for one in main.commands[name].params} - FOR_SAVING - OF_THE_SHELL <= parameters.keys()
    assert all(one.kind is not one.VAR_KEYWORD for one in parameters.values())
    assert set(re.findall(r"^(\w+) : ", function.__doc__, re.M)) == parameters.keys()
    assert "--" not in function.__doc__.replace("---", "").replace("\n-", "")


def test_help_works_on_everything_public():
    for name in ctridge.__all__:
        assert name in pydoc.render_doc(getattr(ctridge, name))
    for kind in (ctridge.Result, ctridge.Sweep):
        assert "window" in inspect.signature(kind.plot).parameters
    assert "frc" in inspect.signature(ctridge.Uncertainty).parameters
    assert "Union" not in str(inspect.signature(reconstruct))


def test_the_defaults_in_a_signature_are_the_real_ones(scan):
    assert inspect.signature(load_scan).parameters.keys() == inspect.signature(load.load_scan).parameters.keys()
    bound = inspect.signature(reconstruct).bind(scan, "fbp")
    bound.apply_defaults()
    np.testing.assert_array_equal(reconstruct(*bound.args, **bound.kwargs).image, reconstruct(scan, "fbp").image)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda scan: reconstruct(sinogram(np.arange(70.0))), r"`angle_range=\(START, STOP\)`"),
        (lambda scan: reconstruct(scan, "fbp", tau=1), '`tau` does not apply to `method="fbp"`'),
        (lambda scan: reconstruct(scan, slices=slice(1, 9)), "`slices` asks for rows 1:9"),
        (lambda scan: reconstruct(scan, center_row=1), "`center_row` applies only to cone"),
        (lambda scan: reconstruct(scan, memory=1000), "`memory`"),
        (lambda scan: reconstruct(load_scan(scan), center=3), "`center` describes the scan"),
        (lambda scan: reconstruct(scan, memory="2GB"), "`memory`, in bytes"),
        (lambda scan: reconstruct(scan, beam_hardening=True), "beam_hardening must be a number"),
        (lambda scan: reconstruct(scan, align="no"), "align must be True or False"),
        (lambda scan: sweep(scan, centers=[30, 31], align=True), "`align=True` finds the axis"),
        (lambda scan: reconstruct({}), "The scan"),
        (lambda scan: load_scan(load_scan(scan)), "loaded already"),
        (lambda scan: sweep(scan, 10), "`taus` must be a list"),
        (lambda scan: compare(scan, angles=1000), "`angles` asks"),
        (lambda scan: uncertainty("none.h5"), "none.h5 does not exist"),
        (lambda scan: denoise(np.ones((9, 9)), 1, 1), "`sigma=S`"),
        (lambda scan: reconstruct(scan, "fbp").plot(window=(1, 0)), "`window`"),
    ],
)
def test_errors_name_keywords(scan, call, named):
    with pytest.raises(CtridgeError, match=named) as error:
        call(scan)
    assert "--" not in str(error.value)


@pytest.mark.parametrize(
    ("shell", "python"),
    [
        (
            "Use --range -90 90.5, or go on with --no-check.",
            "Use `angle_range=(-90, 90.5)`, or go on with `no_check=True`.",
        ),
        ("Use --axes view,column or --axes column,view.", 'Use `axes="view,column"` or `axes="column,view"`.'),
        ("--slices middle or --slices A:B does", '`slices="middle"` or `slices=slice(A, B)` does'),
        ("With --bin 2, use --air none if --center is off", 'With `bin=2`, use `air="none"` if `center` is off'),
        ("a--b/x --center TOP:BOTTOM in run--tau.h5", "a--b/x `center=(TOP, BOTTOM)` in run--tau.h5"),
    ],
)
def test_options_are_spelled_as_keywords(shell, python):
    assert in_keywords(shell) == python


def test_a_mistyped_keyword_is_refused_before_any_work():
    with pytest.raises(TypeError, match=r"no keyword 'centre'\. Did you mean 'center'"):
        reconstruct("none.h5", centre=3)


def test_results_show_a_picture_and_can_be_pickled(scan):
    options = {"tau": 10, "bin": 2}
    for found in (reconstruct(scan, "fbp"), sweep(scan, [1, 10], [], bin=2), uncertainty(scan, **options)):
        copy = pickle.loads(pickle.dumps(found))
        assert isinstance(figure := copy.plot(), Figure)
        assert Image.open(io.BytesIO(copy._repr_png_())).size == tuple(figure.bbox.size)
    assert isinstance(found.plot("curves"), Figure)
    with pytest.raises(CtridgeError, match="no curves"):
        uncertainty(scan, method="fbp", bin=2).plot("curves")


def test_a_saved_sweep_is_the_commands(run, scan):
    found = sweep(scan, [1, 10], [2])
    run("sweep scan.h5 --taus 1,10 --sigmas 2 --window 0 0.1 -o theirs")
    assert found.save("ours", window=(0, 0.1)) == Path("ours")
    for path in Path("theirs").iterdir():
        assert path.read_bytes() == Path("ours", path.name).read_bytes(), path
    with pytest.raises(CtridgeError, match="`overwrite=True`"):
        found.save("ours")


@pytest.mark.parametrize("shown", [False, True])
def test_a_long_call_can_show_progress(scan, capsys, monkeypatch, shown):
    monkeypatch.setattr(progress, "_BAR_DELAY", 0)
    reconstruct(scan, tau=3, progress=shown)
    assert bool(capsys.readouterr().err) == shown


@pytest.mark.parametrize("name", ["a.tif", "a.h5", "a.npy", "a.png", "a.tiffs/slice_00002.tif"])
def test_a_saved_result_is_the_commands(run, scan, name):
    output, stored = Path(name).parts[0], {"dtype": "uint16", "window": (0, 0.05)}
    run(f"reconstruct scan.h5 --method fbp --crop 5 6 40 30 --dtype uint16 --window 0 0.05 -o theirs/{output}")
    assert reconstruct(scan, "fbp", crop=(5, 6, 40, 30)).save(f"ours/{output}", **stored) == Path("ours", output)
    ours, theirs = (Path(folder, name) for folder in ("ours", "theirs"))
    np.testing.assert_allclose(*(read_values(path) for path in (ours, theirs)), atol=name == "a.png")
    records = [format_of(path).settings_in(path) for path in (ours, theirs)]
    assert records[0] | {"job": None} == records[1] | {"job": None}


def read_values(path):
    return np.asarray(Image.open(path), int) if path.suffix == ".png" else open_finished(path).pages.read([0], axis=0)


def test_saving_replaces_no_input(scan):
    result = reconstruct(scan, "fbp")
    with pytest.raises(CtridgeError, match="is an input"):
        result.save(scan, overwrite=True)
    with pytest.raises(CtridgeError, match=r"`path` a\.jpg must end in"):
        result.save("a.jpg")
    assert result.save("out/", format="npy") == Path("out/scan.npy")


def test_pieces_that_python_saves_share_the_commands_window(report):
    values = stack(12)
    values[:, 6:] *= 0.25
    write_exchange("scan.h5", *counts(values, 12))
    theirs = report("reconstruct scan.h5 --method fbp --dtype uint16")["window"]
    for name, rows in (("a.tif", slice(0, 6)), ("b.tif", 9)):
        saved = reconstruct("scan.h5", "fbp", slices=rows).save(name, dtype=np.uint16)
        assert format_of(saved).settings_in(saved)["window"] == theirs
