import numpy as np
import pytest
from clean_scans import clean_scan
from cones import cone, cone_scan, noisy, rod, spheres
from helpers import FULL_TURN, HALF_TURN, distance, scan_of, sinogram, truth
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import loadmat
from simulated_physics import cupping, graded, hardened

from ctridge import load_scan, reconstruct
from ctridge.calibration.view_sums import evenest
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import project_ellipsoids
from ctridge.simulate.phantoms import head

DISC = [Ellipse(0.02, 0, 0, 56, 56)]
INSERTS = [Ellipse(0.03, -25, 0, 7, 7), Ellipse(0.03, 22, 10, 6, 6)]


def lines(ellipses, angles=HALF_TURN, source=None, center=None, columns=128):
    return sinogram(angles, columns, center, ellipses, source)


def found(scan, **options):
    return reconstruct(scan, "fbp", beam_hardening="auto", **options)


def test_a_stated_value_is_the_formula():
    y = lines(DISC)
    result = reconstruct(scan_of(y), "fbp", beam_hardening=0.25)
    assert result.corrections == {"beam_hardening": 0.25}
    assert distance(result.image, reconstruct(scan_of(y + 0.25 * y**2), "fbp").image) < 1e-5


@settings(max_examples=12)
@given(st.floats(0.02, 0.4), st.floats(0.5, 1), st.sampled_from([1e-3, 1.0, 1e4]), st.sampled_from([None, 300]))
def test_an_exact_quadratic_is_found_in_any_unit(value, roundness, unit, source):
    straight = lines(
        [Ellipse(0.02, 2, 1, 55, 55 * roundness, 20)], angles := FULL_TURN if source else HALF_TURN, source
    )
    bent = (np.sqrt(1 + 4 * value * straight) - 1) / (2 * value)
    made = found(scan_of(bent * unit, angles, source), no_check=True).corrections
    assert made["beam_hardening"] * unit == pytest.approx(value, rel=0.05, abs=0.002)


@pytest.mark.parametrize(
    ("angles", "heavy", "geometry"),
    [
        (HALF_TURN, [], {}),
        (HALF_TURN, INSERTS, {}),
        (np.arange(0, 180, 4.5), [], {}),
        (FULL_TURN, [], {"source": 300}),
        (FULL_TURN, [], {"center": 20, "columns": 84}),
    ],
)
def test_a_tubes_spectrum_is_evened_out(caplog, angles, heavy, geometry):
    caplog.set_level("INFO", "ctridge")
    y = noisy(hardened(lines(DISC, angles, **geometry), lines(heavy, angles, **geometry)), 20_000)
    scan = scan_of(y, angles, geometry.get("source"), center=geometry.get("center", 63.5))
    before, after = reconstruct(scan, "fbp", size=128), found(scan, size=128)
    material = (truth(128, DISC) > 0.01) & (truth(128, heavy) == 0)
    assert cupping(before.image, material) > 0.03 > 0.01 > abs(cupping(after.image, material))
    assert caplog.text.count("--beam-hardening auto evens it out") == 1
    assert not before.warnings + after.warnings


def test_a_cone_is_judged_near_its_source():
    beam = cone(64, 90)
    straight = project_ellipsoids([rod(64), *spheres(64, count=3)], beam) * 2
    bent = (np.sqrt(1 + 0.8 * straight) - 1) / 0.4
    assert found(cone_scan(bent, beam), slices=9).corrections["beam_hardening"] == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize(
    "ellipses",
    [
        head(128),
        graded(56, 56, lambda share: 0.02 + 0.005 * share**2),
        graded(56, 40, lambda share: 0.02 + 0.005 * share**4),
        graded(56, 46, lambda share: 0.02 + 0.008 * np.exp(8 * share - 8)),
    ],
)
def test_a_dense_skin_or_a_graded_material_is_not_hardening(ellipses, caplog):
    with caplog.at_level("INFO"):
        assert found(scan_of(lines(ellipses))).corrections["beam_hardening"] == 0
    assert "with C = 0: the data show none clearly" in caplog.text


@pytest.mark.parametrize("seed", range(16))
def test_clean_scans_are_left_alone(seed):
    assert found(clean_scan(seed, 200)[0], slices=0, no_check=True).corrections["beam_hardening"] == 0


@pytest.mark.parametrize(
    ("views", "columns", "reason"), [(60, 128, "missing wedge"), (90, 90, "leaves the detector"), (9, 128, "too small")]
)
def test_it_says_why_it_cannot_tell(views, columns, reason, caplog):
    scan = scan_of(hardened(lines(DISC, HALF_TURN[:views], columns=columns)), HALF_TURN[:views])
    with caplog.at_level("INFO"):
        assert found(scan, no_check=True).corrections["beam_hardening"] == 0
    assert reason in caplog.text


@pytest.mark.parametrize("name", ["ta", "tb"])
def test_the_helsinki_discs_are_flat(data, name):
    scan = load_scan(data / f"htc2022/htc2022_{name}_full.mat")
    acrylic = loadmat(data / f"htc2022/htc2022_{name}_full_recon_fbp_seg.mat")["reconFullFbpSeg"] > 0
    assert abs(cupping(found(scan, size=512, no_check=True).image, acrylic)) < 0.03


def test_the_monochromatic_tooth_is_left_alone(data):
    assert found(load_scan(data / "tooth/tooth.h5"), slices=0, bin=4).corrections["beam_hardening"] == 0


@pytest.mark.parametrize("source", [None, 200])
@pytest.mark.parametrize(("hardening", "fade"), [(0.15, 0), (0, 0.1), (0, -0.1)])
def test_the_sums_of_the_views_show_hardening_and_not_drift(source, hardening, fade):
    angles = np.arange(120) * (3.0 if source else 1.5)
    true = sinogram(angles, 96, ellipses=head(80), source=source)
    seen = (np.sqrt(1 + 4 * hardening * true) - 1) / (2 * hardening) if hardening else true
    seen = seen + fade * np.sin(np.deg2rad(angles[:, None])) + np.random.default_rng(0).normal(0, 0.01, true.shape)
    assert evenest(seen, angles, 47.5, source) == pytest.approx(hardening, rel=0.15)
