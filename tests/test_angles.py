from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import HALF_TURN, counts, distance, image_of, sinogram, truth, write_exchange
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.geometry.angles import choose_views
from ctridge.readers.angles import read_angle_file

GOLDEN = np.arange(90) * 111.246


@pytest.mark.parametrize(
    "content",
    [
        "-1.5\n0\n22.25\n",
        "\ufeff-1.5\r\n\r\n0\r\n22.25\r\n\r\n",
        "Scan 7 of 2026\n\nangle\n-1.5\n0\n22.25",
        "# theta\n  -1.5e0  # first\n+0\n2.225E1\n",
        "-1.5, 0, 22.25",
        "-1.5  0   22.25",
        "-1,5;0;22,25",
        '"-1,5"\n"0"\n"22,25"',
        "−1.5°\n0°\n22.25°",
        "Title,,\nangle,,\n-1.5,,\n,,\n0,,\n22.25,,\n",
        "Tilt angles of scan 7\n-1.5\n0\n22.25",
        "index,angle\n,deg\n0,-1.5\n1,0\n2,22.25",
        ",angle\n0,-1.5\n1,0\n2,22.25",
        "file;Angle (deg);time\na.tif;-1,5;3\nb.tif;0;4\nc.tif;22,25;5",
        "index\tangle\ttime\n[-]\t[-]\t[s]\n0\t-1.5\t7\n1\t0\t8\n2\t22.25\t9",
        "index  angle  time\n       deg    s\n0  -1.5  7\n1  0  8\n2  22.25  9",
        "index  position\n       deg\n0  -1.5\n1  0\n2  22.25",
        "angle index,angle,stage (°C),radius\n0,-1.5,20,3\n1,0,20,3\n2,22.25,21,3",
        "index\ttheta\n1\t-1.5\n2\t0\n3\t22.25",
    ],
)
def test_angle_files_as_people_save_them(content):
    Path("angles.csv").write_bytes(content.encode())
    assert read_angle_file(Path("angles.csv"))[0].tolist() == [-1.5, 0, 22.25]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"0\n0,5\n1\n1,5\n", "Line 2 .* decimal commas"),
        (b"1 0\n2 30\n3 60\n", "Line 1 .* several columns"),
        (b"angle,tilt\n0,1\n2,3\n", "several columns"),
        (b"angle\n0\nnan\n20\n", "Line 3 .*'nan'"),
        (b"0\n10\n2O\n", "Line 3 .*'2O'"),
        (b"angle\n(30)\n0\n", "Line 2"),
        (b"index,angle\n0,\n1,\n", "Line 2"),
        (b"# Frame no. Angle Time\n1 0 3.1\n2 2 4.1\n", "several columns"),
        (b"index\n0\n1\n2\n", "headed 'index'"),
        (b"angle index\n0\n1\n2\n", "headed 'angle index'"),
        (b"Tilt angles, today\ntime,position\n0,0\n1,30\n", "several columns"),
        (b"angles\n", "no line of numbers"),
        (b"", "empty"),
        ("0\n30\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_ambiguous_angle_files_are_refused_by_name(content, named):
    Path("angles.txt").write_bytes(content)
    with pytest.raises(CtridgeError, match=named) as refusal:
        read_angle_file(Path("angles.txt"))
    assert "angles.txt" in str(refusal.value)


@pytest.mark.parametrize(
    ("heading", "unit"), [("angle (rad)", "rad"), ("theta_deg", "deg"), ("radiograph angle", None)]
)
def test_a_heading_states_the_unit(heading, unit):
    Path("angles.txt").write_text(f"{heading}\n0\n7\n")
    assert read_angle_file(Path("angles.txt"))[1] == unit


@pytest.mark.parametrize(
    "angles", [HALF_TURN, HALF_TURN + 16742, 2 * HALF_TURN, 4 * HALF_TURN + HALF_TURN / 50, GOLDEN]
)
def test_radians_give_the_same_image_as_degrees(angles):
    data = sinogram(angles)
    assert distance(image_of(data, theta=np.deg2rad(angles)), image_of(data, theta=angles)) < 1e-3


@pytest.mark.parametrize(
    "angles",
    [
        np.arange(0, 181, 2),
        np.arange(0, 360, 4),
        np.arange(0, 361, 4),
        HALF_TURN - 200,
        HALF_TURN[::-1],
        np.random.default_rng(0).permutation(HALF_TURN),
        GOLDEN,
        np.r_[np.arange(0, 60, 0.5), np.arange(60, 180, 3), 30, 30, 30],
    ],
)
def test_any_set_and_order_of_angles_gives_the_object_and_its_center(angles):
    result = reconstruct(load_scan(sinogram(angles, center=33.25), theta=angles), tau=5)
    assert result.center == pytest.approx(33.25, abs=0.1)
    assert distance(result.image, truth()) < 0.07


def test_clockwise():
    assert distance(image_of(sinogram(-HALF_TURN), angle_range=(0, 180), clockwise=True), truth()) < 0.07


def test_endpoint():
    np.testing.assert_allclose(load_scan(sinogram(), angle_range=(0, 178), endpoint=True).angles, HALF_TURN)


@pytest.mark.parametrize("count", [10, 91, 64])
def test_a_wrong_number_of_angles_is_refused_with_both_counts(count):
    with pytest.raises(CtridgeError, match=f"{count} angles.* 90 views"):
        load_scan(sinogram(), theta=np.linspace(0, 180, count))


def test_a_span_that_could_be_either_unit_needs_the_option():
    angles = np.linspace(0, 15, 30)
    with pytest.raises(CtridgeError, match="`theta_unit="):
        load_scan(sinogram(angles), theta=angles)
    np.testing.assert_array_equal(load_scan(sinogram(angles), theta=angles, theta_unit="deg").angles, angles)


def test_a_file_that_calls_radians_degrees_is_refused():
    write_exchange("scan.h5", *counts(sinogram()), theta=np.deg2rad(HALF_TURN), unit="degrees")
    with pytest.raises(CtridgeError, match="`theta_unit="):
        load_scan("scan.h5")


def test_a_half_turn_is_thinned_by_the_stated_rule():
    assert choose_views(np.arange(179.0), 64, 180).tolist() == np.ceil(179 * np.arange(64) / 64).tolist()


@given(st.integers(2, 200), st.integers(1, 400), st.booleans())
def test_a_full_turn_repeats_no_direction_until_all_are_taken(directions, count, both_ends):
    angles = np.arange(2 * directions + both_ends) * 180 / directions
    count = min(count, angles.size)
    chosen = choose_views(angles, count, 180)
    assert np.unique(chosen).size == count
    taken = np.unique(chosen % directions)
    assert taken.size == min(count, directions)
    assert np.diff(taken, append=taken[0] + directions).max() <= np.ceil(directions / taken.size)


@pytest.mark.parametrize("arrays", [{"steps": HALF_TURN, "kV": 80}, {"index": range(90), "theta": HALF_TURN[:, None]}])
def test_angles_in_a_mat_file_of_their_own(arrays):
    savemat("angles.mat", arrays)
    np.testing.assert_array_equal(load_scan(sinogram(), theta="angles.mat").angles, HALF_TURN)


def test_one_of_several_lists_is_named_after_a_colon():
    with h5py.File("log.h5", "w") as file:
        file.update({"motors/a": np.deg2rad(HALF_TURN), "motors/b": HALF_TURN**2})
    with pytest.raises(CtridgeError, match=r"(?s)motors/a.*log\.h5:NAME"):
        load_scan(sinogram(), theta="log.h5")
    np.testing.assert_allclose(load_scan(sinogram(), theta="log.h5:motors/a").angles, HALF_TURN)
