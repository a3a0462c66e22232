import errno
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from cones import cone, cone_scan, noisy, psnr, rod, spheres
from helpers import distance, radius, read_rows
from scipy.ndimage import center_of_mass
from scipy.optimize import minimize
from scipy.sparse import load_npz

from ctridge import ConeBeam, CtridgeError, Projector, load_scan, reconstruct, sweep, uncertainty
from ctridge.calibration.calibrate import calibrate
from ctridge.methods.auto import Auto
from ctridge.outputs.volume_file import VolumeFile
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import Ellipsoid, draw_ellipsoids, project_ellipsoids, sphere
from ctridge.solvers.edges import total_variation
from ctridge.solvers.fbp import FilteredBackProjection
from ctridge.solvers.kernel import KernelRidge
from ctridge.solvers.slice import Slice
from ctridge.solvers.tv import Descent, TotalVariation
from ctridge.volume import solid_budget
from ctridge.volume.problem import Problem
from ctridge.volume.region import Region

SETTINGS = {"fbp": {}, "tv": {"tau": 0.1}, "ridge": {"tau": 10}, "kernel": {"tau": 60, "length_scale": 1.5}}
SIMULATE = "simulate --size 32 --angles 30 --cone 100 150 --photons 1e4 -o scan.h5"


@pytest.fixture(scope="module")
def tall():
    """A narrow scan of many rows, whose object leaves the detector at both ends."""
    beam = ConeBeam(24, np.arange(0, 360, 18), 24, 72, 140, 12.1, 50.3)
    parts = [rod(24), *spheres(24, count=40, height=1.6)]
    return cone_scan(noisy(project_ellipsoids(parts, beam), 1e4), beam), draw_ellipsoids(parts, 24, 72)


@pytest.fixture
def thin_slabs(monkeypatch):
    for name, value in (("_FEWEST_SLICES", 8), ("_QUICK", 0), ("_FEWEST_ROWS", 5), ("_ROWS_OVER_SLAB", 0)):
        monkeypatch.setattr(solid_budget, name, value)


@pytest.fixture(scope="module")
def tiny():
    beam = cone(6, 7, 15, columns=9)
    X = Projector(beam).matrix().toarray().astype(float)
    return beam, X, noisy(project_ellipsoids(spheres(6, count=3), beam) * 20, 1e4)


def test_ridge_and_kernel_ridge_equal_dense_algebra(tiny):
    beam, X, y = tiny
    places = np.indices(beam.image_shape).reshape(3, -1).T
    matern = np.exp(-np.linalg.norm(places[:, None] - places, axis=2) / 2)
    for kernel, C in (("identity", np.eye(len(places))), ("matern", matern)):
        expected = C @ X.T @ np.linalg.solve(X @ C @ X.T + 3 * np.eye(len(X)), y.ravel())
        assert (
            distance(
                KernelRidge(Projector(beam), kernel, 2)
                .solve(Slice(Projector(beam), y), 3, 1e-6, 999)[0]
                .values.ravel(),
                expected,
            )
            < 1e-3
        )


def test_tv_minimises_its_objective_in_three_directions(tiny):
    beam, X, y = tiny
    index = np.arange(X.shape[1]).reshape(beam.image_shape)
    shifted = [np.take(index, np.clip(np.arange(6) + way, 0, 5), axis).ravel() for axis in range(3) for way in (1, -1)]
    D = np.eye(index.size)[shifted] - np.eye(index.size)

    def objective(beta, softening=0.0):
        residual, steps = X @ beta - y.ravel(), D @ beta
        lengths = np.sqrt((steps**2).sum(axis=0) / 2 + softening**2) + 1e-30
        return residual @ residual + 0.05 * lengths.sum(), 2 * X.T @ residual + 0.025 * np.tensordot(steps / lengths, D)

    best = minimize(objective, np.zeros(index.size), (1e-5,), "L-BFGS-B", True, bounds=[(0, None)] * index.size).x
    found = Descent(TotalVariation(Projector(beam)), y).run(0.05, 1e-5, 2000).values
    assert objective(found.ravel())[0] <= 1.002 * objective(best)[0]
    assert total_variation(found) == pytest.approx(np.sqrt(((D @ found.ravel()) ** 2).sum(axis=0) / 2).sum(), rel=1e-4)


def test_automatic_tv_is_far_above_the_best_fdk():
    beam, parts = cone(48, 40), spheres(48, seed=3)
    values, truth = noisy(project_ellipsoids(parts, beam), 3000), draw_ellipsoids(parts, 48, 48)
    fdk, result = FilteredBackProjection(Projector(beam)), reconstruct(cone_scan(values, beam))
    best = max(psnr(fdk(values, *pair), truth) for pair in product(("ramp", "cosine", "hann"), (0.4, 0.6, 0.8, 1)))
    assert (result.method, psnr(result.image, truth) > best + 7) == ("tv", True)


@pytest.mark.parametrize("method", SETTINGS)
def test_slabs_and_pieces_equal_the_whole(tall, method, request):
    scan, limit = tall[0], 1e-5 if method == "fbp" else 0.02
    whole = reconstruct(scan, method, **SETTINGS[method]).image
    for rows in (slice(0, 2), slice(25, 28), slice(70, 72)):
        assert distance(reconstruct(scan, method, slices=rows, **SETTINGS[method]).image, whole[rows]) < limit
    request.getfixturevalue("thin_slabs")
    if method in ("fbp", "tv"):
        in_slabs = reconstruct(scan, method, **SETTINGS[method]).image
        assert max(map(distance, in_slabs, whole, strict=True)) < limit


def test_a_taller_object_does_not_pile_up_in_the_last_slices(tall):
    (scan, truth), inside = tall, radius(24) < 8
    volume = reconstruct(scan, "tv", tau=0.1).image
    assert volume[:, inside].mean(axis=1) == pytest.approx(truth[:, inside].mean(axis=1), rel=0.06)


@pytest.mark.parametrize("factor", [2, 3])
def test_binning_keeps_the_heights_and_the_unit(factor):
    beam, parts = cone(60, 90, center_row=22.0, center=31.0), [sphere(0.02, 6, -4, -9, 13), sphere(0.03, -9, 8, 10, 9)]
    truth = draw_ellipsoids(parts, 60, 60)
    result = reconstruct(cone_scan(project_ellipsoids(parts, beam), beam, reference=truth), "tv", tau=0.01, bin=factor)
    binned = truth.reshape([60 // factor, factor] * 3).mean(axis=(1, 3, 5))
    assert center_of_mass(result.image) == pytest.approx(center_of_mass(binned), abs=0.03)
    assert result.image.sum() == pytest.approx(binned.sum(), rel=0.01)
    assert result.rmse == pytest.approx(np.sqrt(np.mean((result.image - binned) ** 2)), rel=1e-3)


@pytest.mark.parametrize("dead", [[17], [0, 1, 20, 21, 22, 31]])
def test_dead_rows_are_filled_in_from_their_neighbours(dead, thin_slabs):
    beam = cone(32, 60)
    counts = 1e4 * np.exp(-project_ellipsoids([rod(32, 0.35), sphere(0.02, 3, 2, 0, 9)], beam))
    clean = reconstruct(cone_scan(counts, beam, signal="intensity", flats=1e4), "fbp")
    counts[:, dead] = 0
    mended = reconstruct(cone_scan(counts, beam, signal="intensity", flats=1e4), "fbp")
    assert (mended.corrections["dead_rows"], clean.corrections) == (len(dead), {})
    left = reconstruct(cone_scan(counts, beam, signal="intensity", flats=1e4), "fbp", no_correct="pixels")
    assert distance(mended.image, clean.image) < min(0.03, distance(left.image, clean.image) / 5)


@pytest.mark.parametrize(
    "wrong", [{"cone": 8}, {"cone": (8,)}, {"cone": ("a", "b")}, {"cone": (np.inf,) * 2}, {"center_row": 999}]
)
def test_python_gets_a_clear_error_too(wrong):
    with pytest.raises(CtridgeError):
        cone_scan(np.zeros((9, 8, 8)), cone(8, 9), **wrong)
    assert cone_scan(np.zeros((9, 8, 8)), cone(8, 9), cone=np.array([8, 32])).cone == (8, 32)


@pytest.mark.parametrize("beam", ["", "--cone 200 300 --rows 8"])
def test_a_scan_without_noise_is_not_called_saturated(run, report, beam):
    run(f"simulate --size 64 --angles 210 {beam} -o scan.h5")
    assert report("reconstruct scan.h5")["warnings"] == []


def test_a_wide_plate_between_the_sampled_rows_widens_the_grid_of_every_slab():
    beam, plate = cone(48, 40, 3), Ellipsoid(Ellipse(0.008, 4, 0, 30, 22), 21.5, 1.2)
    scan = cone_scan(project_ellipsoids([sphere(0.05, 2, 1, -3, 15), plate], beam), beam)
    known = calibrate(scan)
    assert max(known.rows) < 40 and Problem.of(known, Region.of(scan)).solid.size >= 60


def test_a_smaller_size_only_crops_fdk():
    beam = cone(40, 60)
    scan = cone_scan(project_ellipsoids([rod(40, 0.7), *spheres(40, count=5)], beam), beam)
    assert distance(reconstruct(scan, "fbp", size=16).image, reconstruct(scan, "fbp").image[:, 12:28, 12:28]) < 1e-3


def test_one_slice_commands_solve_only_a_slab(tall, monkeypatch):
    (scan, _), thickest, slab = tall, [], Problem.slab
    monkeypatch.setattr(Problem, "slab", lambda *given: thickest.append(len(given[1].slices)) or slab(*given))
    swept = sweep(scan, [0.1, 1], method="tv", slices=50)
    assert distance(swept.panels[0].result.image, reconstruct(scan, "tv", 0.1, slices=50).image) < 0.005
    assert sweep(scan, [0.1], method="tv", centers=[10, 12, 14], slices=50).winner.result.center == 12
    assert [one.result.views for one in sweep(scan, method="fbp", angles=[10, 20], slices=50).panels] == [10, 20]
    assert max(thickest) < 24


def test_a_simulated_cone_scores_itself_in_every_command(run, report):
    run(SIMULATE)
    with h5py.File("scan.h5") as file:
        truth, version = file["ctridge/reference"][()], file["ctridge"].attrs["format_version"]
    record, stated = report("reconstruct scan.h5"), report("info scan.h5 -o overview.png")
    assert (version, stated["geometry"], stated["cone"], record["center_row"]) == (2, "cone", [100, 150], 15.5)
    assert record["psnr"] == pytest.approx(psnr(tifffile.imread("scan.tif"), truth), abs=0.01) and record["psnr"] > 26
    assert report("compare scan.h5")["method"] == "learned"
    rows, panels = read_rows(Path("scan_compare/results.csv")), tifffile.imread("scan_compare/panels.tif")
    assert [float(row["rmse"]) for row in rows] == pytest.approx(
        np.sqrt(((panels - truth[16]) ** 2).mean(axis=(1, 2))), 1e-3
    )


def test_an_image_is_simulated_as_a_long_rod(run, report):
    np.save("disc.npy", 0.02 * (radius(24) < 9))
    run("simulate disc.npy --cone 60 90 --angles 60 -o rod.h5")
    volume = tifffile.imread(report("reconstruct rod.h5 --method fbp")["output"])
    assert volume[:, radius(24) < 6].mean(axis=1) == pytest.approx([0.02] * 24, rel=0.02)


def test_uncertainty_agrees_with_repeated_scans():
    beam, parts = cone(16, 24), [rod(16), *spheres(16, count=4)]
    exact, truth, generator = project_ellipsoids(parts, beam), draw_ellipsoids(parts, 16, 16), np.random.default_rng(0)
    plain = {"tau": 20, "slices": 5, "no_correct": "all", "no_check": True, "threads": 1}
    found = uncertainty(cone_scan(exact, beam, reference=truth), noise=0.01, **plain)
    errors = [
        reconstruct(cone_scan(generator.normal(exact, 0.01), beam), **plain).image - found.result.image
        for _ in range(8)
    ]
    assert found.rms_std == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=0.1)
    assert distance(found.bias, found.result.image - truth[5]) < 0.3


def test_a_stopped_volume_is_resumed(run, thin_slabs, monkeypatch):
    run(SIMULATE)
    run("reconstruct scan.h5 --method fbp -o whole.npy")
    written, write = [], VolumeFile.write

    def failing(volume, first, slices):
        written.append(first)
        if len(written) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(volume, first, slices)

    monkeypatch.setattr(VolumeFile, "write", failing)
    run("reconstruct scan.h5 --method fbp -o parts.npy", status=1)
    assert "Resuming: 16 of 32" in run("reconstruct scan.h5 --method fbp -o parts.npy --resume").output
    assert distance(np.load("parts.npy"), np.load("whole.npy")) < 1e-5


def test_the_matrix_of_a_cone_is_saved(run):
    run("matrix --size 6 --angles 4 --cone 20 30 --rows 3 --tau 4 -o X.npz")
    expected = Projector(ConeBeam(6, [0, 90, 180, 270], 9, 3, 30)).matrix().toarray()
    np.testing.assert_array_equal(load_npz("X.npz").toarray(), np.vstack([expected, 2 * np.eye(108)]))


def test_a_huge_volume_is_left_to_fdk_and_refused_to_tv(monkeypatch, tall):
    assert [Auto().choice(cone(size, 100))[0].name for size in (512, 1024)] == ["tv", "fbp"]
    monkeypatch.setattr("ctridge.volume.budget.usable_memory", lambda: 10**8)
    with pytest.raises(CtridgeError, match=r"`bin`.*`method=.fbp"):
        reconstruct(tall[0], "tv")


@pytest.mark.parametrize(
    ("words", "status", "named"),
    [
        ("scan.h5 --method omp --nonzeros 9", 1, "--method tv"),
        ("scan.h5 --cone 100 150", 1, "--pixel-size"),
        ("scan.h5 --cone 150 100 --pixel-size 1", 1, "--cone SOURCE_AXIS"),
        ("scan.h5 --cone 1 2 --pixel-size 1", 1, "inside"),
        ("scan.h5 --cone 9 9 --fan 9 9", 2, "not both"),
        ("--center-row 3", 1, "only to cone"),
        ("scan.h5 --reference two.npy", 1, "32 rows"),
    ],
)
def test_what_cannot_be_done_is_named(run, words, status, named):
    run(SIMULATE)
    np.save("two.npy", np.ones((2, 32, 32)))
    assert named in run("reconstruct", words, status=status).output


def test_a_cone_of_one_row_is_a_fan():
    beam = cone(32, 40)
    values = project_ellipsoids([rod(32, 0.3)], beam)[:, 16:17]
    scan = load_scan(values, theta=beam.angles, cone=(90, 90), pixel_size=1, axes="view,row,column", center=15.5)
    assert (scan.fan, reconstruct(scan, "fbp").center_row) == ((90, 90), None)
