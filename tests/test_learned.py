"""The learned prior: its data step, its runtime, and the images that it gives."""

from importlib.resources import files

import numpy as np
import pytest
from cones import cone, cone_scan, noisy, psnr, rod, spheres
from helpers import OBJECT, distance, make_beam, scan_of, sinogram, truth
from hypothesis import given, settings
from hypothesis import strategies as st

from ctridge import CtridgeError, Projector, load_scan, reconstruct
from ctridge.networks import runtime
from ctridge.simulate.ellipses import Ellipse, draw_ellipses, project_ellipses
from ctridge.simulate.ellipsoids import draw_ellipsoids, project_ellipsoids
from ctridge.solvers.data_step import DataStep
from ctridge.workflows.steps import posed

FEW = np.arange(0, 180, 7.5)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(6, 14), st.integers(3, 12), st.sampled_from([None, 40.0]), st.floats(1, 100), st.integers(0, 99))
def test_the_data_step_is_the_posterior_mean_by_dense_algebra(size, views, source, noise, seed):
    random = np.random.default_rng(seed)
    projector = Projector(make_beam(size, random.uniform(0, 360, views), size + 3, None, source))
    variances, residual = noise * random.uniform(0.5, 4, (views, size + 3)), random.normal(size=(views, size + 3))
    X = projector.matrix().toarray().astype(float)
    expected = X.T @ np.linalg.solve(X @ X.T + np.diag(variances.ravel()), residual.ravel())
    step = DataStep(projector, variances.astype("f4"))
    assert distance(step(residual.astype("f4"), 80).ravel(), expected) < 2e-3
    assert not step(np.zeros_like(residual, "f4")).any()


@pytest.mark.parametrize("shape", [(150, 203), (1, 9)])
def test_tiles_join_without_a_seam_on_any_number_of_threads(monkeypatch, shape):
    planes = [*np.random.default_rng(0).normal(size=(8, *shape)).astype("f4"), 0.5]
    whole = runtime.infer("prior", [planes], 1)
    monkeypatch.setattr(runtime, "_TILE", 64)
    assert distance(runtime.infer("prior", [planes], 2), whole) < 1e-5


def test_the_weights_are_small():
    assert sum(len(one.read_bytes()) for one in files("ctridge.networks").iterdir() if one.is_file()) < 5e6


@pytest.mark.parametrize("source", [None, 120.0])
def test_it_beats_tv_on_few_noisy_views(source):
    angles = FEW * (2 if source else 1)
    scan = scan_of(noisy(sinogram(angles, source=source), 5000), angles, source)
    tv, learned = (psnr(reconstruct(scan, method).image, truth()) for method in ("tv", "learned"))
    assert learned > tv + 1.5


def test_it_beats_tv_on_a_cone():
    beam, parts = cone(40, 16), [rod(40), *spheres(40)]
    scan, true = cone_scan(noisy(project_ellipsoids(parts, beam), 5000), beam), draw_ellipsoids(parts, 40, 40)
    seen = beam.covered()
    tv, learned = (psnr(reconstruct(scan, method).image[seen], true[seen]) for method in ("tv", "learned"))
    assert learned > tv + 1


def test_neighbouring_slices_help_and_pieces_join():
    scan = scan_of(noisy(np.stack([sinogram(FEW)] * 14, axis=1), 1000), FEW)
    whole, apart = (reconstruct(scan, "learned", per_slice=per_slice) for per_slice in (False, True))
    true = np.stack([truth()] * 14)
    assert psnr(whole.image, true) > psnr(apart.image, true) + 2
    assert distance(reconstruct(scan, "learned", slices=7).image, whole.image[7]) < 0.01
    alone = reconstruct(scan_of(scan.frames.read([7])[:, 0], FEW), "learned", tau=apart.tau)
    assert distance(alone.image, apart.image[7]) < 1e-4


@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_the_scale_of_the_data_does_not_matter(scale):
    values = noisy(sinogram(FEW), 5000)
    usual = reconstruct(scan_of(values, FEW), "learned", weights="none")
    scaled = reconstruct(scan_of(values * scale, FEW), "learned", tau=usual.tau * scale, weights="none")
    assert distance(scaled.image / scale, usual.image) < 1e-3


@pytest.mark.parametrize("tau", [0, 1e12])
def test_any_tau_gives_an_image(tau):
    image = reconstruct(scan_of(sinogram(FEW), FEW), "learned", tau=tau).image
    assert image.sum() == pytest.approx(truth().sum(), rel=0.3)


def test_a_faint_lesion_is_kept_as_well_as_by_tv_and_none_is_drawn_where_there_is_none():
    beam, lesion = make_beam(64, FEW, 64), Ellipse(0.002, -8, 6, 3.5, 3.5)
    disc, noise = draw_ellipses([lesion], 64), np.random.default_rng(0).normal(0, 0.005, beam.sinogram_shape)
    scans = [scan_of(project_ellipses(parts, beam) + noise, FEW) for parts in (OBJECT, [*OBJECT, lesion])]
    found = {method: [reconstruct(scan, method).image - truth() for scan in scans] for method in ("tv", "learned")}
    shares = {method: [np.vdot(one, disc) / np.vdot(disc, disc) for one in pair] for method, pair in found.items()}
    assert shares["learned"][1] > 0.9 * shares["tv"][1] > 0.3
    assert abs(shares["learned"][0]) < 0.15


def test_it_has_no_tolerance():
    with pytest.raises(CtridgeError, match=r"`tol` does not apply to `method=.learned"):
        reconstruct(scan_of(sinogram()), "learned", tol=0.1)


def test_from_an_eighth_of_the_tooths_views_it_predicts_the_others_better_than_tv(data):
    scan, options = load_scan(data / "tooth/tooth.h5"), {"slices": 0, "bin": 2, "angles": 23}
    problem, whole = posed(scan, 1, **options)
    others = whole.select(np.setdiff1d(range(scan.views), problem.views))
    images = (reconstruct(scan, method, **options).image * problem.region.pixel_width for method in ("tv", "learned"))
    tv, learned = (distance(others.projector.forward(image), others.sinogram) for image in images)
    assert learned < 0.95 * tv


def test_errors_that_are_coarser_than_the_noise_raise_tau():
    values, flicker = noisy(sinogram(FEW), 5000), np.random.default_rng(0).normal(0, 0.03, (FEW.size, 1))
    clean, flawed = (
        reconstruct(scan_of(one, FEW), "learned", no_correct="all", no_check=True).tau
        for one in (values, values + flicker)
    )
    assert 1.5 * clean < flawed < 2.3 * clean
