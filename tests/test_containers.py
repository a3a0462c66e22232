from pathlib import Path

import h5py
import mrcfile
import numpy as np
import pytest
from helpers import FULL_TURN, HALF_TURN, counts, distance, image_of, sinogram, stored, truth
from scipy.io import savemat

from ctridge import CtridgeError, load_scan

DATA, FLATS, DARKS = (np.float32(part) for part in counts(sinogram(), rows=3))


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def save_mat_7_3(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = np.atleast_2d(array).T
    with Path(path).open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


SAVERS = {
    "a.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "a.h5": save_hdf5,
    "a.mat": savemat,
    "b.mat": save_mat_7_3,
}


@pytest.mark.parametrize("name", SAVERS)
def test_the_scan_its_angles_flats_and_darks_are_found_by_name(name):
    SAVERS[name](
        name, {"proj": DATA, "flats": FLATS, "darkField": DARKS[0], "anglesRad": np.deg2rad(HALF_TURN), "kV": 80.0}
    )
    assert distance(image_of(name, slices=2), truth()) < 0.07


@pytest.mark.parametrize("name", SAVERS)
def test_several_arrays_are_listed_with_their_shapes(name):
    SAVERS[name](name, {"measured": sinogram().T, "phantom": truth(), "steps": HALF_TURN})
    with pytest.raises(CtridgeError, match=r"(?s)measured  \(64, 90\).*phantom  \(64, 64\).*`dataset="):
        load_scan(name)
    with pytest.raises(CtridgeError, match=r"(?s)no array sino.*measured"):
        load_scan(name, dataset="sino")
    np.testing.assert_array_equal(stored(load_scan(name, dataset="measured", theta="steps"))[:, 0], sinogram())


@pytest.mark.parametrize("name", [*SAVERS, "a.npy"])
@pytest.mark.parametrize("axes", [(1, 2, 0), (2, 1, 0)])
def test_views_on_the_last_axis(name, axes):
    stack, flats = (np.asfortranarray(part.transpose(axes)) for part in (DATA, FLATS))
    arrays = {"stack": stack, "flats": flats, "dark": DARKS.transpose(axes)[..., 0]}
    np.save(name, stack) if name == "a.npy" else SAVERS[name](name, arrays)
    for stated in ({}, {"axes": [("view", "row", "column")[axis] for axis in axes]}):
        scan = load_scan(name, theta=HALF_TURN, **stated)
        np.testing.assert_array_equal(scan.frames.read([0, 2]), DATA[:, [0, 2]])
        if name != "a.npy":
            np.testing.assert_array_equal(scan.flats.read([0, 2]), FLATS[:, [0, 2]])
            np.testing.assert_array_equal(scan.darks.read([0, 2]), DARKS[:1, [0, 2]])


@pytest.mark.parametrize("name", SAVERS)
def test_a_container_that_is_cut_short(run, name):
    SAVERS[name](name, {"proj": DATA})
    Path(name).write_bytes(Path(name).read_bytes()[:2000])
    assert name in run(f"reconstruct {name} --range 0 180", status=1).stderr


def test_objects_in_an_archive_are_not_loaded():
    np.savez("a.npz", sinogram=sinogram(), theta=HALF_TURN, notes=np.array([{"a": 1}]))
    assert load_scan("a.npz").views == 90
    with pytest.raises(CtridgeError, match="no array notes"):
        load_scan("a.npz", dataset="notes")


def test_a_ct_data_struct_states_its_fan():
    parameters = {"distanceSourceOrigin": 4, "distanceSourceDetector": 6, "distanceUnit": "cm", "angles": FULL_TURN}
    parameters |= {"pixelSize": 0.0125, "pixelSizePost": 0.05}
    savemat(
        "a.mat", {"CtDataFull": {"type": "2d", "sinogram": sinogram(FULL_TURN, source=120), "parameters": parameters}}
    )
    assert distance(image_of("a.mat"), truth() / (0.5 * 40 / 60)) < 0.07


def test_a_ct_data_struct_with_rows_is_a_cone():
    parameters = {"distanceSourceOrigin": 40, "distanceSourceDetector": 60, "angles": HALF_TURN, "pixelSizePost": 0.5}
    savemat("a.mat", {"CtData": {"type": "3D", "sinogram": DATA.transpose(2, 0, 1), "parameters": parameters}})
    scan = load_scan("a.mat")
    assert (scan.cone, scan.signal) == ((40, 60), "attenuation")
    np.testing.assert_array_equal(stored(scan), DATA)


def write_nexus(file, entry, unit="units"):
    frames = np.concatenate([DARKS, FLATS, DATA[:40], 0 * DATA[:1], FLATS, DATA[40:], DATA[:1]])
    control = np.r_[[2] * 3, [1] * 3, [0] * 40, 3, [1] * 3, [0] * 50, -1]
    detector = file.create_group(f"{entry}/instrument/detector")
    detector.update(data=frames, image_key=np.maximum(control, 0), image_key_control=control)
    file[f"{entry}/sample/rotation_angle"] = np.deg2rad(np.r_[[0] * 6, HALF_TURN[:40], [7] * 4, HALF_TURN[40:], 0])
    file[f"{entry}/sample/rotation_angle"].attrs[unit] = "radian"
    file[f"{entry}/data/data"] = h5py.SoftLink(f"/{entry}/instrument/detector/data")
    file[f"{entry}/data/image_key"] = h5py.SoftLink(f"/{entry}/instrument/detector/image_key")
    file[f"{entry}/lost"] = h5py.ExternalLink("lost.h5", "/")
    file[f"{entry}/sample/loop"] = h5py.SoftLink(f"/{entry}")


@pytest.mark.parametrize("unit", ["unit", "units"])
def test_nexus_sorts_its_frames_by_key(unit):
    with h5py.File("a.nxs", "w") as file:
        write_nexus(file, "any name", unit)
    scan = load_scan("a.nxs")
    np.testing.assert_array_equal(stored(scan), DATA)
    np.testing.assert_allclose(scan.angles, HALF_TURN)
    assert (scan.flats.shape[0], scan.darks.shape[0]) == (6, 3)
    np.testing.assert_allclose(load_scan("a.nxs", theta="any name/sample/rotation_angle").angles, HALF_TURN)


def test_nexus_with_two_entries_lists_them():
    with h5py.File("a.nx", "w") as file:
        write_nexus(file, "one")
        write_nexus(file, "two")
    with pytest.raises(CtridgeError, match=r"(?s)one/instrument/detector/data.*two/instrument.*`dataset="):
        load_scan("a.nx")
    assert load_scan("a.nx", dataset="/two/instrument/detector/data").views == 90


@pytest.mark.parametrize(("source", "cone"), [(-0.1, (100, 150)), (-145, None)])
def test_nexus_is_cone_beam_if_its_source_is_near(source, cone):
    with h5py.File("a.nx", "w") as file:
        write_nexus(file, "entry")
        for name, metres in {
            "source/distance": source,
            "detector/distance": 0.05,
            "detector/x_pixel_size": 2e-4,
        }.items():
            file[f"entry/instrument/{name}"] = metres
            file[f"entry/instrument/{name}"].attrs["units"] = "m"
    assert load_scan("a.nx").cone == pytest.approx(cone)


def test_nexus_whose_frames_are_in_a_missing_file():
    with h5py.File("a.nx", "w") as file:
        write_nexus(file, "entry")
        del file["entry/instrument/detector/data"]
        file["entry/instrument/detector/data"] = h5py.ExternalLink("frames.h5", "/data")
    with pytest.raises(CtridgeError, match=r"frames\.h5"):
        load_scan("a.nx")


def test_mrc_with_its_tilt_file():
    mrcfile.write("series.mrc", DATA, voxel_size=2.5)
    with pytest.raises(CtridgeError, match=r"series\.tlt"):
        load_scan("series.mrc")
    np.savetxt("series.tlt", HALF_TURN - 90, "%8.2f")
    scan = load_scan("series.mrc")
    np.testing.assert_array_equal(stored(scan), DATA)
    np.testing.assert_array_equal(scan.angles, HALF_TURN - 90)
    assert scan.pixel_size == pytest.approx(2.5e-7)


def test_flats_and_darks_in_groups_of_their_own():
    save_hdf5("a.h5", {"tomo/data": DATA, "flat/data": FLATS, "dark/data": DARKS, "tomo/theta": HALF_TURN})
    assert distance(image_of("a.h5", slices=0), truth()) < 0.07
