import numpy as np
import pytest
from helpers import HALF_TURN, distance, scan_of, sinogram, truth

from ctridge import CtridgeError, load_scan, reconstruct, sweep, uncertainty
from ctridge.quality.ray_noise import ray_deviations
from ctridge.quality.search import least_at
from ctridge.readers.finished import read_image
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.scans import simulate_scan

AROUND = np.geomspace(1 / 4, 4, 9)
NOISY = sinogram() + np.random.default_rng(0).normal(0, 0.03, (90, 64)).astype(np.float32)


def loss(scan, method):
    if method == "gaussian":
        automatic = reconstruct(scan, sigma="auto")
        tried = sweep(scan, [0], automatic.sigma * AROUND)
    else:
        automatic = reconstruct(scan, method)
        tried = sweep(scan, automatic.tau * AROUND, [], method=method)
    return tried.winner.result.psnr - automatic.psnr


@pytest.mark.parametrize(("method", "allowed"), [("ridge", 0.25), ("gaussian", 0.25), ("kernel", 0.25), ("tv", 0.5)])
def test_auto_is_near_the_best_on_the_sample(method, allowed):
    assert loss(load_scan(), method) <= allowed


@pytest.mark.parametrize(("method", "mean", "worst"), [("ridge", 0.25, 1), ("kernel", 0.25, 1), ("tv", 0.5, 1.5)])
def test_auto_is_near_the_best_on_a_clinical_head(data, method, mean, worst):
    picture, pixel_size = read_image(data / "head_ct/693_UNCR.dcm")
    losses = [
        loss(simulate_scan(170, views, picture=picture, pixel_size=pixel_size, photons=photons), method)
        for views, photons in ((40, 5e3), (50, 5e4), (150, 1e3))
    ]
    assert np.mean(losses) <= mean
    assert max(losses) <= worst


@pytest.mark.parametrize("method", ["ridge", "kernel", "tv"])
def test_more_noise_gets_a_larger_tau(method):
    taus = [reconstruct(simulate_scan(96, 90, photons=photons), method).tau for photons in (1e5, 1e3, 1e2)]
    assert taus[0] < taus[1] < taus[2]


@pytest.mark.parametrize("scale", [1e-12, 3e4, 1e20])
@pytest.mark.parametrize(
    "options", [{}, {"sigma": "auto"}, {"method": "kernel"}, {"method": "tv"}, {"method": "fbp", "cutoff": "auto"}]
)
def test_the_choice_does_not_depend_on_the_scale_of_the_data(options, scale):
    plain, scaled = (reconstruct(scan_of(NOISY * factor), **options) for factor in (1, scale))
    assert distance(scaled.image / scale, plain.image) < 5e-3


@pytest.mark.parametrize("method", ["ridge", "kernel", "tv"])
@pytest.mark.parametrize("angles", [[0], [0, 180], [0, 90], [0, 50, 110]])
def test_auto_copes_with_very_few_directions(method, angles):
    image = reconstruct(scan_of(sinogram(angles), angles), method).image
    assert image.sum() == pytest.approx(sinogram([0]).sum(), rel=0.15)


@pytest.mark.parametrize("best", [1e-5, 0.9, 3e6])
def test_the_search_walks_until_the_least_is_inside(best):
    assert least_at(lambda value: np.log(value / best) ** 2, 1, 2, 1e-9, 1e9) == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize("poisson", [True, False])
def test_each_rays_noise_is_estimated(poisson):
    exact, generator = 2 * sinogram(np.arange(180.0), 128), np.random.default_rng(1)
    true = np.sqrt(np.exp(exact) / 3000) if poisson else np.full_like(exact, 0.03)
    noisy = -np.log(generator.poisson(3000 * np.exp(-exact)) / 3000) if poisson else generator.normal(exact, true)
    np.testing.assert_allclose(ray_deviations(np.float32(noisy)), true, rtol=0.15)


@pytest.mark.parametrize(("views", "tau"), [(30, 20), (90, 100), (180, 500)])
def test_the_reported_loss_of_contrast_is_what_a_spot_loses(views, tau):
    angles, offsets = np.arange(views) * 180 / views, np.arange(97) - 48
    lands = 12 * np.cos(np.deg2rad(angles)) + 7 * np.sin(np.deg2rad(angles))
    spot = np.exp(-np.log(16) * ((offsets - lands[:, None]) / 4) ** 2)
    weak, strong = (reconstruct(scan_of(spot, angles), tau=one, size=69) for one in (0.1, tau))
    assert 1 - strong.image.max() / weak.image.max() == pytest.approx(strong.contrast_loss, abs=0.03)


def test_the_choice_and_its_cost_are_reported(run):
    np.save("scan.npy", NOISY)
    said = run(f"reconstruct scan.npy --range 0 {HALF_TURN[-1] + 2} --tau auto --sigma auto").stderr
    assert all(words in said for words in ("Chose tau", "Chose sigma", "% of the contrast"))


def test_small_beads_are_not_taken_for_noise():
    generator, angles = np.random.default_rng(0), np.arange(24) * 7.5
    beads = [Ellipse(0.3, *generator.uniform(-32, 32, 2), 1, 1) for _ in range(14)]
    scan = scan_of(generator.normal(sinogram(angles, 96, ellipses=beads), 0.01), angles, reference=truth(96, beads))
    assert distance(reconstruct(scan, "tv").image, scan.reference) < 0.2
    assert loss(scan, "ridge") < 0.25
    assert uncertainty(scan).noise[1] < 0.03


def test_a_difference_of_scans_gets_its_settings_and_no_tv():
    discs = [Ellipse(0.02, -14, 3, 10, 10), Ellipse(-0.02, 12, -5, 10, 10)]
    scan = scan_of(np.random.default_rng(0).normal(sinogram(ellipses=discs), 0.02), reference=truth(64, discs))
    assert max(loss(scan, method) for method in ("ridge", "kernel", "gaussian")) < 1
    with pytest.raises(CtridgeError, match="never negative"):
        reconstruct(scan, "tv", 1)
