import pickle

import numpy as np
import pytest
from cones import cone, rod, spheres
from helpers import distance, radius
from hypothesis import given
from hypothesis import strategies as st

from ctridge import ConeBeam, CtridgeError, Projector
from ctridge.simulate.ellipses import Ellipse, project_ellipses
from ctridge.simulate.ellipsoids import Ellipsoid, draw_ellipsoids, project_ellipsoids, sphere
from ctridge.solvers.fbp import FilteredBackProjection


@st.composite
def beams(draw):
    """From a source just outside the image to a nearly parallel one, with any offsets and any slab."""
    size, first = draw(st.integers(1, 20)), draw(st.integers(-20, 20))
    return ConeBeam(
        size,
        draw(st.lists(st.floats(-400, 400) | st.sampled_from([0, 45, 90, 135]), min_size=1, max_size=3)),
        draw(st.integers(1, 36)),
        draw(st.integers(1, 50)),
        size * draw(st.sampled_from([0.55, 0.8, 1.2, 2, 5, 1e6])),
        draw(st.none() | st.floats(-3, 30)),
        draw(st.none() | st.floats(-20, 60)),
        draw(st.none() | st.integers(1, 50).map(lambda count: range(first, first + count))),
    )


def drawn(beam):
    generator = np.random.default_rng(0)
    return (generator.standard_normal(shape, np.float32) for shape in (beam.image_shape, beam.sinogram_shape))


def fdk(beam, values):
    return FilteredBackProjection(Projector(beam))(values, "ramp", 1)


@given(beams())
def test_the_projector_equals_its_matrix(beam):
    projector, (volume, values) = Projector(beam), drawn(beam)
    X = projector.matrix()
    for found, expected in (
        (projector.forward(volume), X @ volume.ravel()),
        (projector.adjoint(values), X.T @ values.ravel()),
    ):
        assert np.abs(found.ravel() - expected).max() <= 1e-5 * max(np.abs(expected).max(), 1)


def test_a_larger_one_passes_the_dot_test_on_any_threads():
    beam = cone(70, 45, 15, columns=90, center=47.3, center_row=20.6)
    (volume, values), one, three = drawn(beam), Projector(beam, 1), pickle.loads(pickle.dumps(Projector(beam, 3)))
    forward, back = one.forward(volume), one.adjoint(values)
    difference = np.vdot(forward.astype(float), values) - np.vdot(back.astype(float), volume)
    assert abs(difference) < 1e-7 * np.linalg.norm(forward) * np.linalg.norm(values)
    np.testing.assert_array_equal(three.forward(volume), forward)
    np.testing.assert_array_equal(three.adjoint(values), back)
    np.testing.assert_array_equal(three.forward(volume), forward)  # The adjoint leaves nothing in the scratch arrays.


def test_the_simulation_gives_the_chords_of_the_documented_rays():
    beam, (x, y, z) = ConeBeam(40, [25.0], 50, 41, 80, 27.2, 14.5), (5, -7, 6)
    cos, sin = np.cos(np.deg2rad(25)), np.sin(np.deg2rad(25))
    down, across = np.indices((41, 50)) - np.array([14.5, 27.2])[:, None, None]
    source = 80 * np.array([sin, -cos, 0])
    rays = np.stack([across * cos, across * sin, down], axis=2) - source
    missed = np.linalg.norm(np.cross(rays, [x, y, 20 + z - 14.5] - source), axis=2) / np.linalg.norm(rays, axis=2)
    chords = 2 * np.sqrt(np.maximum(81 - missed**2, 0))
    assert distance(project_ellipsoids([sphere(1, x, y, z, 9)], beam, 1)[0], chords) < 1e-6


def test_a_long_ellipsoid_has_its_ellipses_shadow():
    beam, waist = ConeBeam(48, np.arange(0, 360, 50), 64, 5, 90), Ellipse(1, 3, -4, 17, 8, 30)
    shadow = project_ellipsoids([Ellipsoid(waist, 0, 1e5)], beam, 9)
    assert distance(shadow[:, 2], project_ellipses([waist], beam.plane)) < 3e-3


def test_it_is_within_one_percent_of_exact_chords_at_a_half_cone_of_15_degrees():
    beam = cone(128, 11, 15, center=65.2, center_row=60.7)
    parts = [sphere(1, 5, -8, 20, 32), sphere(1, -22, 12, -32, 24), sphere(0.5, 25, 20, -10, 20)]
    assert distance(Projector(beam).forward(draw_ellipsoids(parts, 128, 128)), project_ellipsoids(parts, beam)) < 0.01


@given(beams(), st.integers(0, 50), st.integers(1, 9))
def test_a_beam_knows_which_rows_and_slices_meet(beam, first, count):
    if beam.distance < beam.size:
        return
    meets = Projector(beam).matrix().tocoo()
    rows, slices = meets.row // beam.columns % beam.rows, meets.col // beam.size**2 + beam.slices.start
    some = range(first, first + count)
    assert set(rows[np.isin(slices, some)]) <= set(beam.detector_rows(some))
    assert set(slices[np.isin(rows, some)]) <= set(beam.crossed(some))


@pytest.mark.parametrize("half_cone", [3, 20, 34])
def test_fdks_middle_slice_is_the_fans(half_cone):
    beam = cone(41, 60, half_cone, center=22.4, center_row=17)
    values = project_ellipsoids([rod(41, 0.3), *spheres(41, count=8)], beam, 1)
    assert distance(fdk(beam, values)[17], fdk(beam.plane, values[:, 17])) < 1e-5


@pytest.mark.parametrize(
    ("scan", "width", "error"),
    [({}, 0.42, 0.005), ({"arc": 215}, 0.42, 0.005), ({"center": 50.0}, 0.6, 0.01), ({}, 0.7, 0.05)],
    ids=["full turn", "short scan", "half acquisition", "wider than the detector"],
)
def test_fdk_gives_a_rod_that_is_taller_than_the_detector_its_value_in_every_slice(scan, width, error):
    beam = cone(64, 150, 15, **scan)
    volume = fdk(beam, project_ellipsoids([rod(64, width)], beam))
    assert volume[:, radius(64) < 22].mean(axis=1) * 64 == pytest.approx(np.ones(64), rel=error)


def test_fdk_and_the_projector_agree_with_rtk():
    pytest.importorskip("itk")
    import rtk_peer

    beam, parts = cone(64, 90, 15), spheres(64, height=0.2)
    values, truth, inside = (
        project_ellipsoids(parts, beam),
        draw_ellipsoids(parts, 64, 64),
        np.s_[12:-12, radius(64) < 30],
    )
    assert distance(fdk(beam, values)[inside], rtk_peer.fdk(beam, values)()[inside]) < 1e-4
    assert distance(Projector(beam).forward(truth), rtk_peer.forward(beam, truth)()) < 0.02


@pytest.mark.parametrize(
    "wrong", [{"rows": 0}, {"center_row": np.nan}, {"source_distance": 3}, {"slices": range(0, 9, 2)}, {"slices": 4}]
)
def test_a_wrong_geometry_is_refused(wrong):
    with pytest.raises(CtridgeError):
        ConeBeam(**{"size": 8, "angles": [0], "columns": 8, "rows": 8, "source_distance": 30} | wrong)
