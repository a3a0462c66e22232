import numpy as np
import pytest
from helpers import HALF_TURN, distance, image_of, stored, truth

from ctridge import ParallelBeam, Projector, load_scan


def test_the_joseph_footprint_is_astras_linear_projector():
    astra = pytest.importorskip("astra")
    angles = np.arange(1, 180, 7.0)
    scanner = astra.create_proj_geom("parallel", 1, 91, np.deg2rad(angles))
    theirs = astra.OpTomo(astra.create_projector("linear", scanner, astra.create_vol_geom(64, 64)))
    assert distance(Projector(ParallelBeam(64, angles, 91)).forward(truth()).ravel(), theirs.FP(truth()).ravel()) < 1e-4


@pytest.mark.parametrize("size", [64, 65])
def test_the_recipe_for_scikit_image(size):
    from skimage.transform import radon

    image = image_of(radon(truth(size), HALF_TURN), tau=3, theta=HALF_TURN, center=size // 2, size=size | 1)
    assert distance(image[:size, :size], truth(size)) < 0.05


@pytest.mark.parametrize("beam", ["parallel", "fanflat"])
def test_the_recipe_for_astra(beam):
    astra = pytest.importorskip("astra")
    fan = beam == "fanflat"
    angles = np.linspace(0, 2 * np.pi if fan else np.pi, 120, endpoint=False)
    pitch, to_axis, behind = (1.5, 200, 100) if fan else (1, None, None)
    scanner = astra.create_proj_geom(beam, pitch, 80, angles, *((to_axis, behind) if fan else ()))
    kind = "strip_fanflat" if fan else "strip"
    _, sinogram = astra.create_sino(truth(), astra.create_projector(kind, scanner, astra.create_vol_geom(64, 64)))
    image = image_of(
        sinogram, tau=3, theta=angles, size=64, pixel_size=pitch, fan=(to_axis, to_axis + behind) if fan else None
    )
    assert distance(image, truth()) < 0.05


def test_a_file_written_by_the_nxtomo_package():
    nxtomo, pint = pytest.importorskip("nxtomo"), pytest.importorskip("pint")
    units = pint.get_application_registry()
    frames = np.random.default_rng(0).integers(1, 1000, (2 + 3 + 90 + 1, 4, 16)).astype(np.uint16)
    scan = nxtomo.NXtomo()
    scan.instrument.detector.data = frames
    scan.instrument.detector.image_key_control = [2] * 2 + [1] * 3 + [0] * 90 + [-1]
    scan.instrument.detector.x_pixel_size = scan.instrument.detector.y_pixel_size = 6.5 * units.micrometer
    scan.sample.rotation_angle = np.r_[np.zeros(5), HALF_TURN, 90] * units.degree
    scan.save("scan.nx", "entry0000")
    found = load_scan("scan.nx")
    np.testing.assert_array_equal(stored(found), frames[5:95])
    np.testing.assert_array_equal(found.flats.read(range(4)), frames[2:5])
    np.testing.assert_array_equal(found.darks.read(range(4)), frames[:2])
    np.testing.assert_allclose(found.angles, HALF_TURN)
    assert found.pixel_size == pytest.approx(0.0065)
