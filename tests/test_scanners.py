"""Scans as laboratory scanners lay them out."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import distance, stored
from scanners import (
    BONE,
    CENTER,
    COLUMNS,
    FOLDER,
    GAIN,
    PITCH,
    ROWS,
    STEP,
    TO_AXIS,
    TO_DETECTOR,
    VIEWS,
    VOXEL,
    bruker,
    edit,
    nikon,
    save,
    tescan,
    tescan_summary,
    transmission,
    true_volume,
    waygate,
    zeiss,
)

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.calibration.calibrate import stages
from ctridge.corrections.table import Control
from ctridge.frames import Frames
from ctridge.outputs.names import Place
from ctridge.readers.shifts import aligned
from ctridge.scan import Scan
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import Ellipsoid

LIKELIEST = {nikon: -1, bruker: -1, waygate: 1, tescan: 1, tescan_summary: 1, zeiss: -1}
WIDE = Ellipsoid(Ellipse(0.01, 0, 0, 40, 36), 0, 500)
BOARD = Ellipsoid(Ellipse(0.01, 0, 0, 40, 12), 0, 500)
HOLDER = Ellipsoid(Ellipse(0.003, 0, 0, 70, 70), 0, 500)


def known_once(scan, settled, **options):
    """Calibrated no further than needed."""
    return next(known for known in stages(scan, Control.taken(options)) if settled(known))


def air_of(path):
    return known_once(load_scan(path), lambda known: known.air != "auto").air


@pytest.mark.parametrize("way", ["likeliest", "other"])
@pytest.mark.parametrize("maker", LIKELIEST)
def test_a_folder_reconstructs_with_no_option(maker, way):
    maker(transmission(LIKELIEST[maker] * (1 if way == "likeliest" else -1)))
    result = reconstruct(load_scan(FOLDER), "fbp")
    assert result.center == pytest.approx(CENTER, abs=0.25)
    assert distance(result.image[4:12], true_volume()[4:12]) < 0.17


@pytest.mark.parametrize("maker", LIKELIEST)
def test_the_file_and_the_folder_state_the_same(maker):
    path = maker(transmission())
    (FOLDER / "run.log").write_text("Another program's.")
    (FOLDER / "empty.log").touch()
    for scan in (load_scan(path), load_scan(FOLDER)):
        assert scan.frames.shape == (VIEWS + 1, ROWS, COLUMNS)
        assert (*scan.cone, scan.pixel_at_axis, scan.level_row) == pytest.approx((TO_AXIS, TO_DETECTOR, VOXEL, 7.5))
        assert (scan.signal, scan.either_way, scan.center) == ("intensity", True, None)
        assert bool(scan.flats) == (maker in (tescan, tescan_summary, zeiss))
        if maker is not tescan_summary:
            np.testing.assert_allclose(scan.angles, LIKELIEST[maker] * STEP * np.arange(VIEWS + 1))
    assert Place.stems([str(path)]) == ["bone"]


def test_the_repeated_view_is_left_out_but_counts_in_options():
    path = waygate(transmission())
    known = known_once(load_scan(path), lambda known: known.center, drop_views=[3])
    assert known.dropped == (3, VIEWS)
    for angles in ({"angle_range": (0, 360), "endpoint": True}, {"theta": STEP * np.arange(VIEWS + 1)}):
        scan = load_scan(path, **angles)
        assert (scan.angles[-1], scan.either_way, scan.may_repeat) == (360, False, False)


def test_options_win():
    tescan(transmission())
    assert load_scan(FOLDER, pixel_size=1).pixel_at_axis == pytest.approx(2 * VOXEL)
    assert load_scan(FOLDER, cone=(30, 60), center_row=3).cone == (30, 60)
    fan = load_scan(FOLDER, fan=(30, 60), flats=FOLDER / "io000001.tif", darks=0)
    assert (fan.fan, fan.center_row, fan.flats.shape[0], fan.darks.read([0]).max()) == ((30, 60), None, 1, 0)
    assert load_scan(FOLDER / "scan_*.tif").cone is None


@pytest.mark.parametrize("maker", [nikon, bruker, waygate, tescan])
def test_missing_files_move_no_angle(maker, caplog):
    files = load_scan(maker(transmission())).series["view"]
    for index in (0, 7):
        files[index].unlink()
    expected = np.delete(LIKELIEST[maker] * STEP * np.arange(VIEWS + 1), [0, 7])
    np.testing.assert_allclose(load_scan(FOLDER).angles, expected)
    assert f"but there are {VIEWS - 1}" in caplog.text
    with pytest.raises(CtridgeError, match="is missing between"):
        load_scan(FOLDER, angle_range=(0, 360))


@pytest.mark.parametrize("maker", [nikon, bruker, waygate, tescan])
def test_a_series_that_ends_early_is_not_spread_over_the_turn(maker):
    scan = load_scan(maker(transmission()[:50]))
    if maker in (nikon, bruker):
        assert scan.angles[-1] == -49 * STEP
    else:
        with pytest.raises(CtridgeError, match="--range"):
            known_once(scan, lambda known: known.angles is not None)


@pytest.mark.parametrize("maker", [nikon, tescan])
def test_every_other_view_numbered_anew_is_left_to_the_data(maker):
    known = known_once(load_scan(maker(transmission()[::2])), lambda known: known.dropped)
    np.testing.assert_allclose(known.angles, 2 * STEP * np.arange(VIEWS // 2 + 1))


def test_nikons_measured_angles():
    path = nikon(transmission()[:-1])
    edit(path, "InitialAngle=0", "InitialAngle=10")
    measured = STEP * np.arange(VIEWS + 1) + np.arange(VIEWS + 1) % 2
    path.with_suffix(".ang").write_text(
        "Proj\tAngle(deg)\n" + "".join(f"{n}: {a}\n" for n, a in enumerate(measured, 1))
    )
    np.testing.assert_allclose(load_scan(path).angles, -10 - measured[:-1])


@pytest.mark.parametrize("maker", [nikon, bruker, waygate])
def test_images_that_were_binned_or_cropped_since(maker, caplog):
    binned = load_scan(maker(transmission()[:, ::2, ::2]))
    assert (binned.pixel_size, binned.level_row, binned.cone) == (pytest.approx(2 * PITCH), 3.5, (TO_AXIS, TO_DETECTOR))
    cropped = load_scan(maker(transmission()[:, 2:, 5:]))
    assert (cropped.pixel_size, cropped.center_row) == (pytest.approx(PITCH), None)
    assert "--center-row" in caplog.text


def test_a_pitch_that_was_edited_for_binning_is_not_doubled():
    edit(path := nikon(transmission()[:, ::2, ::2]), f"={PITCH}", f"={2 * PITCH}")
    assert load_scan(path).pixel_size == 2 * PITCH


@pytest.mark.parametrize("level", [3.5, 11.5])
@pytest.mark.parametrize(
    ("maker", "old", "new"), [(bruker, "(line)=  7.5", "(line)=  11.5"), (nikon, "Units=mm", "DetectorOffsetY=2")]
)
def test_the_data_decide_from_which_end_a_center_row_counts(maker, old, new, level):
    edit(path := maker(transmission(LIKELIEST[maker], level=level)), old, new)
    assert known_once(load_scan(path), lambda known: known.center).scan.center_row == level
    assert known_once(load_scan(path, center_row=4), lambda known: known.center).scan.center_row == 4


@pytest.mark.parametrize("level", [-9, 7.5])
def test_a_center_row_off_the_detector_stands_unless_the_middle_fits_better(level):
    edit(path := waygate(transmission(level=level)), "cy=7.5", "cy=-9")
    assert known_once(load_scan(path), lambda known: known.center).scan.center_row == level


def test_one_dim_view_does_not_move_the_level_of_air():
    views = transmission(-1) * np.where(np.arange(len(transmission())) == 20, 0.6, 1)[:, None, None]
    clean = reconstruct(load_scan(nikon(transmission(-1))), "fbp").image
    assert distance(reconstruct(load_scan(nikon(0.8 * views)), "fbp").image, clean) < 0.02


def test_the_wall_of_a_wide_tube_is_not_taken_for_air_unsaid():
    tube = Ellipsoid(Ellipse(0.03, 0, 0, 34, 34), 0, 500), Ellipsoid(Ellipse(-0.03, 0, 0, 31, 31), 0, 500), *BONE
    assert (
        "--air 60000" in known_once(load_scan(nikon(transmission(-1, tube))), lambda known: known.warnings).warnings[0]
    )


def test_noise_may_hide_that_the_last_view_repeats_the_first(monkeypatch):
    monkeypatch.setattr("ctridge.calibration.repeat._ALIKE", 0)
    known = known_once(load_scan(tescan_summary(transmission())), lambda known: known.angles is not None)
    assert known.angles[[0, -1]].tolist() == [0, 360]


def test_oblong_pixels_are_named(caplog):
    edit(path := nikon(transmission()), "SizeY=0.5", "SizeY=0.6")
    load_scan(path)
    assert "1.2 voxel widths apart" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_as_windows_writes_it(encoding):
    path = nikon(transmission(), "Zähne (2)")
    text = path.read_text("utf-8").replace("SizeX=0.5", "sizex = 0,5").replace("\nUnits", "\n  Units")
    path.unlink()
    (FOLDER / "COPY.XTEKCT").write_text(text, encoding)
    for image in FOLDER.glob("*.tif"):
        image.rename(image.with_suffix(".TIF"))
    save("Zähne (2)_2.tif", [GAIN])  # An earlier result.
    scan = load_scan(FOLDER)
    assert (scan.views, scan.pixel_size) == (VIEWS + 1, PITCH)


def test_several_scans_in_a_folder():
    for name in ("bone", "bone1"):
        waygate(transmission(), name)
    with pytest.raises(CtridgeError, match=r"(?s)several scans.*bone\.pca.*bone1\.pca"):
        load_scan(FOLDER)
    assert load_scan(FOLDER / "bone.pca").views == VIEWS + 1


def test_one_part_of_a_tall_scan_is_a_circle():
    part = bruker(transmission(), "bone~00")
    edit(part, "ROUND", "ROUND\nNumber of connected scans=3")
    (FOLDER / "bone.log").write_bytes(part.read_bytes())
    assert load_scan(FOLDER).views == load_scan(part).views
    with pytest.raises(CtridgeError, match=r"stitched from 3 parts.*bone~00\.log"):
        load_scan(FOLDER / "bone.log")


def test_renamed_projections_are_a_plain_folder(caplog):
    waygate(transmission()).rename(FOLDER / "other.pca")
    assert load_scan(FOLDER, angle_range=(0, 360), flats=0, darks=0).cone is None
    assert "other.pca has no projections" in caplog.text


@pytest.mark.parametrize(
    ("maker", "old", "new", "message"),
    [
        (nikon, "[XTekCT]", "[XTekHelixCT]", "helical"),
        (nikon, "Units=mm", "ObjectTilt=-30", "laminographic"),
        (bruker, "ROUND", "SPIRAL", "helical"),
        (bruker, "ROUND", "ROUND\nCamera Offset=ON", "stitched"),
        (waygate, "[Helixscan]\r\nActive=0", "[Helixscan]\nActive=1", "helical"),
        (waygate, "[Multiscan]\r\nActive=0", "[Multiscan]\nActive=1", "stitched"),
        (waygate, "Tilt=0.0", "Tilt=45", "laminographic"),
        (tescan, "Cone beam", "Helical", "helical"),
        (tescan, "sections = 1", "sections = 4", "stitched"),
        (nikon, "SrcToObject=20.0", "", r"lacks SrcToObject in \[XTekCT\]"),
        (nikon, "SrcToObject=20.0", "SrcToObject=0", "a length above 0"),
        (nikon, "SrcToObject=20.0", "SrcToObject=80", "detector before the axis"),
        (nikon, "Units=mm", "Units=ell", "a unit"),
        (waygate, "FOD=20.0", "FOD=nan", "'nan' for FOD"),
        (waygate, "NumberImages=60", "NumberImages=6.5", "a whole number"),
        (waygate, "[CT]", "\0", "not UTF-8"),
    ],
)
def test_refusals(maker, old, new, message):
    edit(path := maker(transmission()[:3]), old, new)
    with pytest.raises(CtridgeError, match=message):
        load_scan(path)


def test_a_folder_that_the_options_describe_needs_no_settings():
    edit(path := tescan(transmission()), "sections = 1", "sections = 4")
    assert load_scan(FOLDER, angle_range=(0, 360), cone=(20, 50), pixel_size=1).views == VIEWS + 1
    edit(path, "Cone beam", "Helical")
    with pytest.raises(CtridgeError, match="helical"):
        load_scan(FOLDER, angle_range=(0, 360), cone=(20, 50), pixel_size=1)


@pytest.mark.parametrize("stated", [9000, 3000, 9900, 30_000, -5])
@pytest.mark.parametrize("parts", [BONE, (BOARD, *BONE)], ids=["inside", "wider in some views"])
def test_air_in_view_wins_over_the_white_level(parts, stated):
    noisy = np.random.default_rng(0).poisson(9000 * transmission(1, parts)) / 9000
    edit(path := waygate(noisy), "FreeRay=9000", f"FreeRay={stated}")
    assert air_of(path) == pytest.approx(9000, rel=0.01)


@pytest.mark.parametrize("wide", [WIDE, HOLDER])
def test_the_white_level_serves_where_no_air_is_in_view(wide):
    path = waygate(transmission(1, (wide, *BONE)))
    assert air_of(path) == pytest.approx(9000)


def test_a_white_level_that_the_views_contradict():
    edit(path := waygate(transmission(1, (WIDE, *BONE))), "FreeRay=9000", "FreeRay=3000")
    with pytest.raises(CtridgeError, match=r"(?s)air reads 3000.*--air"):
        air_of(path)


@pytest.mark.parametrize("references", [0, 1, 3])
def test_zeiss_shifts_the_shadow_and_not_the_detectors_pattern(references):
    scan = load_scan(zeiss(transmission(), references), flats=None if references else 20_000 * GAIN)
    assert scan.flats.shape[0] == max(references, 1)
    np.testing.assert_allclose(stored(scan) / scan.flats.read(range(ROWS))[0], transmission(), atol=1e-3)


def test_shifts_by_parts_of_a_pixel():
    ramp = np.add.outer(100 * np.arange(5.0), np.arange(6.0))[None]
    frames = aligned(Scan("a", Frames.of(ramp), shifts=np.array([[0.25, -1.5]]))).frames
    np.testing.assert_allclose(frames.read([2])[0, 0, :4], 175 + 1.5 + np.arange(4))


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({"YPosition": 100.0 * np.arange(VIEWS + 1)}, "helical"),
        ({"MosiacRows": 3}, "stitched"),
        ({"AcquisitionMode": 2}, "not the views"),
        ({"DataType": 3}, "DataType"),
        ({"Angles": [0.0]}, "cut short"),
        ({"ImageWidth": 64}, "cut short"),
        ({"PixelSize": 0.0}, "lacks its pixel size"),
    ],
)
def test_zeiss_refusals(info, message):
    with pytest.raises(CtridgeError, match=message):
        stored(load_scan(zeiss(transmission(), **info)))


def test_a_zeiss_file_that_was_stopped_or_cut():
    path = zeiss(transmission(), ImagesTaken=40)
    assert load_scan(path).views == 40
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(CtridgeError, match=r"bone\.txrm"):
        load_scan(path)


def test_real_settings_files_give_their_voxel_sizes(data):
    paths = [path for path in (data / "scanner_files").glob("*/*") if path.suffix in (".xtekct", ".log", ".pca")]
    assert len(paths) == 11
    for path in paths:
        key, value = re.search(r"(VoxelSizeX|Image Pixel Size \(um\))=(.*)", path.read_text("utf-8")).groups()
        with pytest.raises(CtridgeError, match=r"no projections|stitched") as refusal:
            load_scan(path)
        voxel = float(re.search(r"voxel size of (\S+) mm", str(refusal.value))[1])
        assert voxel == pytest.approx(float(value) / (1000 if "um" in key else 1), rel=1e-5)


def test_the_pepper_needs_no_option(report, data):
    record = report("reconstruct", data / "pepper", "--method fbp --slices 95")
    scan, image = load_scan(data / "pepper"), tifffile.imread(record["output"])
    assert (record["center"], scan.center_row) == pytest.approx((119.2, 95.4), abs=0.1)
    assert (scan.pixel_size, Path(record["output"]).stem) == (0.5984, "pepper")
    assert np.median(image[image > 0.015]) == pytest.approx(0.023, rel=0.1)


def test_the_molar_needs_only_its_geometry(data):
    scan = load_scan(data / "molar", angle_range=(0, 240), cone=(476, 476), pixel_size=1)
    assert known_once(scan, lambda known: known.center).center_at(75) == pytest.approx(75.15, abs=0.3)


def test_the_zeiss_chip_is_parallel_counts(data):
    scan = load_scan(data / "zeiss_chip")
    assert (scan.frames.shape, scan.signal, scan.distances) == ((7, 256, 256), "intensity", None)
    assert (*scan.angles[[0, -1]], scan.pixel_size) == pytest.approx((-45, 45, 1.558e-4), rel=1e-3)
    assert 50 < np.median(stored(scan)) < 200
