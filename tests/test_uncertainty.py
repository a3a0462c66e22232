from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import read_rows, scan_of, sinogram
from scipy.ndimage import gaussian_filter

from ctridge import CtridgeError, ParallelBeam, Projector, load_scan, reconstruct, uncertainty
from ctridge.figures.uncertainty import draw_maps, draw_trade_off
from ctridge.quality.judge import Judge
from ctridge.quality.noise_model import measured_noise
from ctridge.simulate.ellipses import draw_ellipses
from ctridge.simulate.phantoms import head
from ctridge.simulate.scans import simulate_scan
from ctridge.workflows.steps import posed


def small_problem(size, views):
    angles, image = np.arange(views) * 180 / views, draw_ellipses(head(size), size)
    X = Projector(ParallelBeam(size, angles, 3 * size // 2)).matrix().astype(float)
    return angles, image, X, (X @ image.ravel()).reshape(views, -1)


@pytest.mark.parametrize(("size", "views", "tau"), [(32, 24, 1), (32, 48, 30), (10, 40, 0)])
def test_the_maps_and_curves_are_the_dense_formulas(size, views, tau):
    angles, image, X, y = small_problem(size, views)
    found = uncertainty(scan_of(y, angles, reference=image), tau, 0.05, size=size, tol=None if tau else 1e-7)

    def exact(tau):
        S = (X.T @ X).toarray()
        inverse = np.linalg.inv(S + tau * np.eye(size * size))
        return inverse @ S @ image.ravel() - image.ravel(), 0.05**2 * np.diag(inverse @ S @ inverse)

    bias, variance = exact(tau)
    assert np.median(np.abs(found.std.ravel() / np.sqrt(variance) - 1)) < 0.05
    np.testing.assert_allclose(found.bias.ravel(), bias, atol=3e-3 * image.max())
    for index in (-1, -5, -8):
        bias, variance = exact(found.taus[index])
        assert found.bias_squared[index] == pytest.approx(
            np.mean(bias**2), rel=0.05, abs=1e-4 * float(np.mean(image**2))
        )
        assert found.variance[index] == pytest.approx(variance.mean(), rel=0.15)
    if tau == 0:  # Least squares: no bias, and the covariance σ²S⁻¹.
        assert np.abs(found.bias).max() < 3e-3 * image.max()
        assert found.variance[0] == pytest.approx(
            0.05**2 * np.trace(np.linalg.inv((X.T @ X).toarray())) / size**2, rel=0.15
        )


@pytest.mark.parametrize("poisson", [False, True])
def test_repeated_scans_scatter_as_predicted(poisson):
    (angles, image, _, y), generator = small_problem(64, 60), np.random.default_rng(0)

    def scan():
        noisy = -np.log(generator.poisson(1000 * np.exp(-y)) / 1000) if poisson else generator.normal(y, 0.05)
        return scan_of(noisy, angles, reference=image)

    plainly = {"size": 64, "projector": "matrix-free", "no_check": True, "no_correct": "all"}
    images = np.array([reconstruct(scan(), tau=20, **plainly).image for _ in range(150)])
    found = uncertainty(scan(), 20, None if poisson else 0.05, size=64)
    ratio = found.std / images.std(axis=0, ddof=1)
    assert np.median(np.abs(ratio - 1)) < 0.1
    assert (ratio[24:40, 24:40].mean(), ratio[:5].mean()) == pytest.approx((1, 1), abs=0.1)
    assert np.std((images.mean(axis=0) - image - found.bias) / found.std * len(images) ** 0.5) < 1.2  # 1 by chance.
    at = found.taus.tolist().index(20)
    assert found.bias_squared[at] + found.variance[at] == pytest.approx(np.mean((images - image) ** 2), rel=0.05)


def test_a_large_image_pools_few_probes_without_bias():
    scans = [simulate_scan(420, 24, photons=3e3, seed=seed) for seed in range(2)]
    one, other = (reconstruct(scan, tau=100).image for scan in scans)
    std = uncertainty(scans[0], 100).std
    assert np.std((one - other) / std) == pytest.approx(2**0.5, rel=0.1)
    assert std[180:240, 180:240].std() < 0.1 * std[180:240, 180:240].mean()


def test_the_command_writes_its_five_files_in_the_images_unit(report):
    np.save("scan.npy", np.random.default_rng(0).normal(sinogram(), 0.02))
    plain = report("uncertainty scan.npy --range 0 180 -o plain")
    scaled = report("uncertainty scan.npy --range 0 180 --pixel-size 0.5 -o mm")
    names = ["bias.tif", "bias_variance.csv", "bias_variance.png", "maps.png", "std.tif"]
    assert sorted(path.name for path in Path("plain").iterdir()) == names
    assert plain["bias_estimated"]
    assert (plain["resolution_unit"], scaled["resolution_unit"]) == ("pixels", "mm")
    assert scaled["resolution"] == pytest.approx(plain["resolution"] / 2)
    assert plain["split_half"] == pytest.approx(plain["std"], rel=0.25)
    assert plain["ray_noise"] == pytest.approx([0.02, 0.02], rel=0.15)
    for name in ("std.tif", "bias.tif"):
        np.testing.assert_array_equal(tifffile.imread(f"mm/{name}"), 2 * tifffile.imread(f"plain/{name}"))
    rows = read_rows(Path("plain/bias_variance.csv"))
    assert list(rows[0]) == ["tau", "bias_squared", "variance", "mean_squared_error"]
    assert all(np.diff([float(row["variance"]) for row in rows]) < 0)
    assert plain["tau"] / 3 < plain["best_tau"] < plain["tau"] * 3


@pytest.mark.parametrize(
    ("method", "blur", "settings"),
    [("ridge", 1, {"tau": 20}), ("tv", 1, {}), ("kernel", 0, {"tau": 300}), ("fbp", 1, {"sigma": 1})],
)
def test_every_method_scatters_as_stated_with_a_detectors_blur(method, blur, settings):
    generator, plain = np.random.default_rng(0), {"no_check": True, "no_correct": "all", "threads": 1, "size": 48}
    counts = gaussian_filter(generator.poisson(2000 * np.exp(-sinogram()[::2]), (5, 45, 64)) / 2000, (0, 0, blur))
    first, *others = (scan_of(-np.log(one), range(0, 180, 4)) for one in counts)
    found = uncertainty(first, method=method, **settings, **plain)
    images = [reconstruct(scan, method, **settings | {"tau": found.result.tau}, **plain).image for scan in others]
    assert found.rms_std == pytest.approx(np.sqrt(np.var(images, axis=0, ddof=1).mean()), rel=0.15)
    assert (found.best_tau is None) == (method != "ridge")


def test_the_noise_is_as_correlated_as_the_detector_makes_it():
    scan = simulate_scan(32, 60, cone=(100, 150), rows=12)
    clean, generator = posed(scan, 1, no_check=True, threads=1)[1], np.random.default_rng(0)
    noise = gaussian_filter(generator.normal(0, 0.2, clean.sinogram.shape).astype(np.float32), (0, 0.6, 0.9))
    model = measured_noise(Judge(replace(clean, sinogram=clean.sinogram + noise), lambda: None, False))
    drawn = model.draw(generator)
    assert drawn.std() == pytest.approx(noise.std(), rel=0.1)
    for axis in range(3):
        true, found = (np.mean(one * np.roll(one, 1, axis)) / one.var() for one in (noise, drawn))
        assert found == pytest.approx(true, abs=0.1)


def test_tv_across_slices_scatters_as_stated():
    first, *others = (simulate_scan(24, 30, rows=5, photons=2e3, seed=seed) for seed in range(4))
    plain = {"slices": 2, "no_check": True, "no_correct": "all", "threads": 1}
    found = uncertainty(first, method="tv", **plain)
    images = [reconstruct(scan, "tv", found.result.tau, **plain).image for scan in others]
    assert found.rms_std == pytest.approx(np.sqrt(np.var(images, axis=0, ddof=1).mean()), rel=0.2)


def test_fewer_photons_resolve_less():
    fine, coarse = (uncertainty(simulate_scan(64, 120, photons=photons), method="fbp") for photons in (1e6, 100))
    assert fine.resolution < 2.5 < 4 < coarse.resolution


@pytest.mark.parametrize("method", ["omp --nonzeros 5", "ridge --sigma 1 --max-iterations 5"])
def test_without_curves_three_files_are_written(run, method):
    run("simulate --size 12 --angles 12 --photons 1e4 -o scan.h5")
    said = run(f"uncertainty scan.h5 --method {method} -o out").stdout
    assert sorted(path.name for path in Path("out").iterdir()) == ["bias.tif", "maps.png", "std.tif"]
    assert ("resolution" in said, "least error" in said) == (True, False)


def test_settings_of_another_method_are_refused(run):
    assert "only to" in run("uncertainty --method fbp --tau 3", status=2).stderr
    with pytest.raises(CtridgeError, match="method"):
        uncertainty(load_scan(), method="auto")


def test_one_view_has_no_halves(check_text):
    found = uncertainty(simulate_scan(16, 1), method="fbp")
    assert (found.split_half, found.resolution) == (None, None)
    check_text(lambda: draw_maps(found))


def test_the_figures_are_legible(check_text):
    for scan, tau in (
        (simulate_scan(64, 40, photons=3e3), None),
        (scan_of(0 * sinogram()), None),
        (scan_of(1e6 * sinogram()[::9], range(0, 180, 18)), 0),
    ):
        found = uncertainty(scan, tau)
        check_text(lambda found=found: draw_maps(found))
        check_text(lambda found=found: draw_trade_off(found))


@pytest.mark.parametrize("deviation", [0, 0.01])
def test_air_without_noise_does_not_inflate_that_of_the_object(deviation):
    exact = sinogram()
    values = np.where(exact > 0, np.random.default_rng(0).normal(exact, deviation), 0)
    found = measured_noise(Judge(posed(scan_of(values), 1, no_correct="all")[1], lambda: None, False)).deviations
    assert not found[:, :2].any()
    assert np.sqrt(np.mean(found[exact > 0] ** 2)) == pytest.approx(deviation, abs=0.003)
