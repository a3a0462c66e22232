"""What NXtomo, the APS and the Core Imaging Library state beside the readings."""

import h5py
import numpy as np
import pytest
import tifffile
from helpers import FULL_TURN, HALF_TURN, OBJECT, counts, distance, image_of, sinogram, stored, truth, write_exchange

from ctridge import CtridgeError, load_scan, reconstruct

DENSITY = np.array([0.5, 1, 1.5])[:, None]
DETECTOR = "instrument/detector"


def write_nxtomo(fields, attributes=(), flip=(), source=None):
    """`fields` are values, or pairs of a value and its attributes."""
    angles = FULL_TURN if source else HALF_TURN
    data, flats, darks = counts(sinogram(angles, center=33, source=source)[:, None] * DENSITY, rows=3)
    with h5py.File("a.nx", "w") as file:
        entry = file.create_group("entry")
        entry.attrs.update(attributes)
        entry[f"{DETECTOR}/data"] = np.flip(np.concatenate([darks, flats, data]), flip)
        entry[f"{DETECTOR}/image_key"] = [2] * 3 + [1] * 3 + [0] * len(data)
        entry["sample/rotation_angle"] = np.r_[[0] * 6, angles]
        for name, value in fields.items():
            entry[name], stated = value if isinstance(value, tuple) else (value, {})
            entry[name].attrs.update(stated)
    return "a.nx"


def turn(axis, angle=180, unit="deg"):
    stated = {"transformation_type": "rotation", "vector": np.eye(3)["xyz".index(axis)], "units": unit}
    return {f"{DETECTOR}/transformations/r{axis}": (angle, stated)}


def lengths(**millimetres):
    places = {"pitch": f"{DETECTOR}/x_pixel_size", "behind": f"{DETECTOR}/distance", "sample": "sample/x_pixel_size"}
    places |= {"source": "instrument/source/distance", "magnified": f"{DETECTOR}/x_magnified_pixel_size"}
    return {places[name]: (value, {"units": "mm"}) for name, value in millimetres.items()}


@pytest.mark.parametrize("source", [None, 120])
@pytest.mark.parametrize(
    ("fields", "version", "flip"),
    [
        ({f"{DETECTOR}/x_flipped": True, f"{DETECTOR}/y_flipped": False}, 1.2, (2,)),
        ({f"{DETECTOR}/y_flipped": True}, 1.2, (1,)),
        (turn("z") | turn("y", 0), 1.4, (2,)),
        (turn("y"), 1.4, (1,)),
        (turn("y") | turn("x", 0), 2.0, (2,)),
        (turn("x", -np.pi, "rad"), 2.0, (1,)),
        (turn("z"), 2.0, (1, 2)),
        (turn("y") | turn("z"), 2.0, (1,)),
    ],
)
def test_flips_are_undone_in_views_flats_and_darks(fields, version, flip, source):
    fan = lengths(pitch=1, source=-source, behind=0) if source else {}
    image = image_of(write_nxtomo(fields | fan, {"version": version}, flip, source), slices=slice(0, 3))
    assert distance(image, truth() * DENSITY[..., None]) < 0.07


def test_flips_as_the_nxtomo_package_writes_them():
    nxtomo, pint = pytest.importorskip("nxtomo"), pytest.importorskip("pint")
    scan, frames = nxtomo.NXtomo(), counts(sinogram()[:, None] * DENSITY, rows=3)
    scan.sample.rotation_angle = np.r_[HALF_TURN, [0] * 6] * pint.get_application_registry().degree
    scan.control.data, detector = np.r_[np.linspace(2, 1, 90), [2] * 6], scan.instrument.detector
    detector.image_key_control = [0] * 90 + [1] * 3 + [2] * 3
    for axis in (1, 2):
        detector.data = np.flip(np.concatenate(frames), axis)
        detector.set_transformation_from_ud_flipped(axis == 1)
        detector.set_transformation_from_lr_flipped(axis == 2)
        scan.save(f"{axis}.nx", "entry0000")
        found = load_scan(f"{axis}.nx")
        np.testing.assert_allclose(found.monitor, np.linspace(1, 0.5, 90))
        np.testing.assert_array_equal(stored(found), np.float32(frames[0])[..., :: -1 if axis == 2 else 1])
        np.testing.assert_allclose(found.angles, HALF_TURN + 180 * (axis == 2))


def test_a_mirrored_parallel_scan_keeps_its_columns():
    path = write_nxtomo({f"{DETECTOR}/x_flipped": True}, flip=2)
    assert reconstruct(load_scan(path), tau=10, slices=1).center == pytest.approx(63 - 33, abs=0.1)
    assert distance(image_of(path, center=63 - 33, slices=1, angle_range=(0, 180)), truth()) < 0.07


FADING = np.linspace(200, 110, 90)


@pytest.mark.parametrize("name", ["control/data", "instrument/diode/data"])
@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        (np.r_[0, 0, 0, 240, 250, 260, FADING], FADING / 250),
        (np.r_[[np.nan] * 6, FADING], FADING / 155),
        (FADING, FADING / 155),
        (np.full(96, 200), None),
        (np.r_[[200] * 6, FADING[1:], 0], None),
        (np.r_[[200] * 6, FADING[1:], np.nan], None),
        (FADING[:7], None),
    ],
)
def test_the_monitor(name, readings, expected):
    assert load_scan(write_nxtomo({name: readings})).monitor == pytest.approx(expected)


@pytest.mark.parametrize(
    ("stated", "at_axis", "cone"),
    [
        ({"pitch": 0.0065, "sample": 0.00065, "source": -145e3, "behind": 100}, 0.00065, None),
        ({"pitch": 0.0065, "magnified": 0.0013}, 0.0013, None),
        ({"pitch": 0.003, "source": -10, "behind": 990}, 0.00003, None),
        ({"pitch": 0.003, "source": -145e3, "behind": 100}, 0.003, None),
        ({"pitch": 0.2, "sample": 0.05, "source": -50, "behind": 150}, 0.05, (50, 200)),
        ({"pitch": 0.8, "sample": 0.05, "source": -50, "behind": 150}, 0.05, (50, 200)),
    ],
)
def test_the_pixel_size_at_the_sample(stated, at_axis, cone):
    scan = load_scan(write_nxtomo(lengths(**stated)))
    assert (scan.pixel_at_axis, scan.cone) == (pytest.approx(at_axis), pytest.approx(cone))


def write_aps(*arrays, **options):
    with h5py.File(write_exchange("a.h5", *arrays, **options), "r+") as file:
        file["process/acquisition/dark_fields/dark_field_value"] = [3000]
        file["process/acquisition/flat_fields/flat_field_value"] = [0]
        file["process/acquisition/rotation/start"], file["process/acquisition/rotation/step"] = [0], [2]
        file["measurement/instrument/detection_system/objective/resolution"] = [500]
    return "a.h5"


@pytest.mark.parametrize("darks", [None, np.zeros((1, 2, 64))])
@pytest.mark.parametrize("theta", [HALF_TURN, None])
def test_aps_settings_stand_for_missing_arrays(darks, theta):
    data, flats, _ = counts(sinogram(), rows=2, dark=3000)
    assert distance(image_of(write_aps(data, flats, darks, theta=theta), slices=0), truth() / 0.5) < 0.07


def test_a_stated_dark_yields_to_measured_darks_and_to_normalised_data():
    assert load_scan(write_aps(*counts(sinogram(), rows=2))).darks.read([0]).max() == 100
    assert load_scan(write_aps(np.exp(-sinogram())[:, None])).darks is None


def write_cil(source, across, pivot=(0, 0), origin="bottom-left", start=0, labels=("angle", "horizontal"), **more):
    """Traces the file's own rays through the object, which turns counter-clockwise and has y down its rows."""
    source, across, pivot = (np.array(one, float) for one in (source, across, pivot))
    cone, turns = source @ source > 1, np.exp(-1j * np.deg2rad(FULL_TURN + start))[:, None]
    detector = -source / 2 if cone else np.zeros(2)
    pitch = 1.5 if cone else 1.0
    pixels = detector + pitch * np.outer((np.arange(256) - 127.5) / 4, across) * (-1 if "right" in origin else 1)
    ends, starts = (
        np.conj(((one - pivot) @ [1, 1j]) * turns) for one in (pixels, source[None] if cone else pixels - source)
    )
    lines = 0
    for one in OBJECT:
        a, b = ((point - one.x - 1j * one.y) * np.exp(-1j * np.deg2rad(one.degrees)) for point in (starts, ends))
        p, d = (point.real / one.half_width + 1j * point.imag / one.half_height for point in (a, b - a))
        lines += one.value * 2 * abs(b - a) / abs(d) * np.sqrt(np.maximum(1 - ((p / d).imag * abs(d)) ** 2, 0))
    lines = lines.reshape(-1, 64, 4).mean(axis=2)
    if len(labels) == 3:
        lines = (lines[:, None] * DENSITY).transpose([{"angle": 0, "horizontal": 2}.get(name, 1) for name in labels])
    solid = [0] * ("vertical" in labels)
    vectors = {"detector/position": detector, "detector/direction_x": across, "rotation_axis/position": pivot}
    vectors["source/position" if cone else "ray/direction"] = source
    with h5py.File("a.nxs", "w") as file:
        config = file.create_group("entry1/tomo_entry/config")
        config.update({name: np.r_[vector, solid] for name, vector in vectors.items()}, angles=FULL_TURN)
        if solid:
            config.update({"detector/direction_y": [0, 0, 1], "rotation_axis/direction": more.pop("axis", [0, 0, 1])})
        config["angles"].attrs.update(angle_unit="degree", initial_angle=start)
        values = np.uint16(lines * more["scale"] + more["offset"]) if "scale" in more else lines
        stated = file.create_dataset("entry1/tomo_entry/data/data", data=values).attrs
        stated.update({f"dim{axis}": label for axis, label in enumerate(labels)}, **more)
        stated.update(geometry="cone" if cone else "parallel", pixel_size_h=pitch, panel_origin=origin)
    return "a.nxs"


@pytest.mark.parametrize("source", [(0, -120), (0, 120), (0, 1)])
@pytest.mark.parametrize(
    "stated",
    [{}, {"origin": "top-right"}, {"pivot": (2, 0), "start": 40}, {"scale": 30_000.0, "offset": 500.0}],
)
def test_the_geometry_of_the_core_imaging_library(source, stated):
    assert distance(image_of(write_cil(source, (1, 0), **stated)), truth()) < 0.08


def test_a_beam_along_x():
    assert distance(image_of(write_cil((-120, 0), (0, -1))), truth()) < 0.08


def test_channels_are_separate_rows_and_no_cone():
    path = write_cil((0, -120), (1, 0), labels=("channel", "angle", "horizontal"))
    assert load_scan(path).separate_rows
    assert distance(image_of(path), truth() * DENSITY[..., None]) < 0.08


@pytest.mark.parametrize(("origin", "step"), [("bottom-left", 1), ("top-left", -1)])
def test_slices_run_up_the_axis(origin, step):
    path = write_cil((0, 1), (1, 0), origin=origin, labels=("angle", "vertical", "horizontal"))
    assert not load_scan(path).separate_rows
    assert distance(image_of(path), truth() * DENSITY[::step, :, None]) < 0.08


@pytest.mark.parametrize("source", [(0, 1), (0, -120)])
def test_laminography_is_refused(source):
    with pytest.raises(CtridgeError, match=r"30° .*laminography"):
        load_scan(write_cil(source, (1, 0), labels=("angle", "vertical", "horizontal"), axis=[0, 1, 3**0.5]))


@pytest.mark.parametrize("origin", ["bottom-left", "top-right"])
def test_a_cone_has_its_center_row_and_its_lean(origin):
    path = write_cil((0, -120), (1, 0), origin=origin, labels=("angle", "vertical", "horizontal"))
    with h5py.File(path, "r+") as file:
        config = file["entry1/tomo_entry/config"]
        config["detector/position"][2], config["rotation_axis/position"][2] = -0.75, 30
    scan = load_scan(path)
    assert (scan.cone, scan.center_row, scan.center) == ((120, 180), 1.5, None)
    with h5py.File(path, "r+") as file:
        config = file["entry1/tomo_entry/config"]
        del config["rotation_axis/direction"]
        config["rotation_axis/direction"], config["rotation_axis/position"][2] = [0.1, 0, 1], 0
    # Rows count upwards and columns against x, however they are stored.
    assert load_scan(path).center == pytest.approx((31.65, 31.45))


def test_an_nxtomo_cone_has_its_center_row_and_is_no_helix():
    near = lengths(pitch=1, source=-120, behind=0)
    stated = {f"{DETECTOR}/beam_center_y": (0.5, {"units": "pixel"}), f"{DETECTOR}/y_flipped": True}
    assert load_scan(write_nxtomo(near | stated)).center_row == 1.5
    with pytest.raises(CtridgeError, match="helical"):
        load_scan(write_nxtomo(near | {"sample/y_translation": (np.arange(96.0), {"units": "mm"})}))


def test_the_gel_needs_no_option(report, data):
    record = report("info", data / "cil_gel/data_72.nxs")
    assert (record["rows"], record["pixel_size"]) == (17, 0.4)
    assert record["fan"] == pytest.approx([100, 300], rel=1e-4)
    image = tifffile.imread(report("reconstruct", data / "cil_gel/data_72.nxs", "--method fbp")["output"])
    values = stored(load_scan(data / "cil_gel/data_72.nxs"))[:, 8]
    by_hand = load_scan(values, angle_range=(0, 360), fan=(100, 300), pixel_size=0.4)
    assert distance(image[8], reconstruct(by_hand, "fbp").image) < 0.1
