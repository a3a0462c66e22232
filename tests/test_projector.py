import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import distance
from hypothesis import given
from hypothesis import strategies as st

from ctridge import CtridgeError, FanBeam, ParallelBeam, Projector
from ctridge.machine import usable_threads
from ctridge.simulate.ellipses import Ellipse, draw_ellipses, project_ellipses

ANGLES = st.lists(st.floats(-720, 720) | st.sampled_from([0, 45, 90, 135, 180, 270, -45]), min_size=1, max_size=20)
GEOMETRIES = st.builds(
    ParallelBeam,
    st.integers(1, 100),
    ANGLES,
    st.integers(1, 150),
    st.none() | st.floats(-20, 170),
    st.sampled_from(["joseph", "linear"]),
) | st.builds(
    FanBeam, st.integers(1, 100), ANGLES, st.integers(1, 150), st.floats(51, 1e4), st.none() | st.floats(-20, 170)
)


def random_pair(geometry):
    generator = np.random.default_rng(0)
    return generator.standard_normal(geometry.image_shape), generator.standard_normal(geometry.sinogram_shape)


@given(GEOMETRIES)
def test_equals_the_stored_matrix(geometry):
    projector, (image, sinogram) = Projector(geometry), random_pair(geometry)
    X = projector.matrix()
    for found, expected in (
        (projector.forward(image), X @ image.ravel()),
        (projector.adjoint(sinogram), X.T @ sinogram.ravel()),
    ):
        np.testing.assert_allclose(found.ravel(), expected, rtol=0, atol=1e-5 * max(1, abs(expected).max()))


@given(GEOMETRIES)
def test_dot(geometry):
    projector, (image, sinogram) = Projector(geometry), random_pair(geometry)
    projected = projector.forward(image)
    scale = 1 + np.linalg.norm(projected) * np.linalg.norm(sinogram)
    assert abs(np.vdot(projected, sinogram) - np.vdot(image, projector.adjoint(sinogram))) < 1e-6 * scale


def test_a_large_image_loses_no_precision():
    geometry = ParallelBeam(1201, [3, 44.9, 45.1, 117], 1400, 650.3)
    image = np.random.default_rng(0).random(geometry.image_shape)
    projector = Projector(geometry)
    assert distance(projector.forward(image).ravel(), projector.matrix() @ image.ravel()) < 1e-6


@pytest.mark.parametrize(("angle", "column"), [(0, 13), (90, 14), (180, 7), (270, 6)])
def test_a_pixel_lands_on_the_column_computed_by_hand(angle, column):
    image = np.zeros((11, 11))
    image[1, 8] = 1  # 3 right of the middle, and 4 above it.
    np.testing.assert_allclose(
        Projector(ParallelBeam(11, [angle], 20, 10)).forward(image)[0], np.eye(20)[column], atol=1e-6
    )


@pytest.mark.parametrize(("size", "center"), [(200, None), (201, 117.25)])
def test_matches_exact_ellipse_projections(size, center):
    ellipses = [Ellipse(1, 10, -15, 70, 45, 30), Ellipse(2, -20, 5, 12, 20)]
    geometry = ParallelBeam(size, np.arange(0, 360, 7.5), 250, center)
    found, exact = Projector(geometry).forward(draw_ellipses(ellipses, size)), project_ellipses(ellipses, geometry)
    assert max(map(distance, found, exact, strict=True)) < 0.01


@pytest.mark.parametrize(
    ("angle", "column"), [(0, 40 + 100 * 12 / 120), (90, 40 + 100 * 20 / 88), (180, 40 - 100 * 12 / 80)]
)
def test_a_pixel_in_a_fan_lands_on_the_column_computed_by_hand(angle, column):
    disc, geometry = [Ellipse(1, 12, 20, 4, 4)], FanBeam(61, [angle], 80, 100, 40)
    for view in (Projector(geometry).forward(draw_ellipses(disc, 61))[0], project_ellipses(disc, geometry)[0]):
        assert np.average(np.arange(80), weights=view) == pytest.approx(column, abs=0.05)


@pytest.mark.parametrize("source", [180, 1000])
def test_a_fan_matches_exact_projections_with_no_ripple_on_the_diagonals(source):
    ellipses, geometry = [Ellipse(1, 5, -8, 85, 70, 30)], FanBeam(200, np.arange(0, 360, 7.5), 260, source, 125.3)
    found, exact = Projector(geometry).forward(draw_ellipses(ellipses, 200)), project_ellipses(ellipses, geometry)
    thick = exact > 0.6 * exact.max()
    assert max(map(distance, found, exact, strict=True)) < 0.01
    assert abs(found[thick] / exact[thick] - 1).max() < 0.005


def test_a_distant_source_is_parallel_beam():
    angles = [0, 30, 45, 100, 250]
    fan, parallel = Projector(FanBeam(20, angles, 25, 1e9, 11.3)), Projector(ParallelBeam(20, angles, 25, 11.3))
    np.testing.assert_allclose(fan.matrix(4).toarray(), parallel.matrix(4).toarray(), atol=1e-5)


def test_a_source_inside_the_image_is_refused():
    with pytest.raises(CtridgeError, match="source_distance"):
        FanBeam(100, [0], 100, 30)


@pytest.mark.parametrize(
    "geometry", [ParallelBeam(300, np.linspace(-20, 130, 97), 320), FanBeam(300, np.linspace(-20, 130, 97), 320, 400)]
)
def test_any_thread_count_gives_the_same_bits(geometry):
    image, sinogram = random_pair(geometry)
    for threads in (2, 3, 8):
        np.testing.assert_array_equal(
            Projector(geometry, threads).forward(image), Projector(geometry, 1).forward(image)
        )
        np.testing.assert_array_equal(
            Projector(geometry, threads).adjoint(sinogram), Projector(geometry, 1).adjoint(sinogram)
        )


def test_one_projector_serves_several_threads():
    projector = Projector(ParallelBeam(200, np.arange(90.0), 200))
    images = np.random.default_rng(0).random((12, 200, 200))
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(projector.forward, images)), list(map(projector.forward, images)))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_works_after_pickling_and_forking():
    projector, image = Projector(ParallelBeam(256, np.arange(90.0), 256), 2), np.ones((256, 256))
    expected = projector.forward(image)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(pickle.loads(pickle.dumps(projector)).forward, [image]).get(timeout=60)
    np.testing.assert_array_equal(found, expected)


def test_takes_any_number_type_and_layout():
    projector, image = Projector(ParallelBeam(9, [0, 50], 13)), np.arange(81).reshape(9, 9)
    for same in (image.astype(">f4"), np.asfortranarray(image), image.astype(np.uint8), image.tolist()):
        np.testing.assert_array_equal(projector.forward(same), projector.forward(image))


def test_refuses_a_wrong_shape():
    with pytest.raises(CtridgeError, match=r"\(2, 13\), not \(13, 2\)"):
        Projector(ParallelBeam(9, [0, 50], 13)).adjoint(np.zeros((13, 2)))


def test_respects_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert usable_threads() == 1
