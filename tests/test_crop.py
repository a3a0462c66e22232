import numpy as np
import pytest
from cones import cone, cone_scan, noisy, spheres
from helpers import FULL_TURN, distance, scan_of, sinogram, stack, truth
from hypothesis import given, settings
from hypothesis import strategies as st

from ctridge import CtridgeError, denoise, load_scan, reconstruct, sweep, uncertainty
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import project_ellipsoids, sphere

PLAIN = {"no_check": True, "no_correct": "all"}
CONE = cone(32, 40)
SCANS = {
    "parallel": scan_of(stack(2)),
    "fan": scan_of(sinogram(FULL_TURN, source=100), FULL_TURN, 100),
    "cone": cone_scan(project_ellipsoids(spheres(32), CONE), CONE),
}
PLACES = st.integers(0, 31)


def part(images, crop):
    return images[..., crop[1] : crop[1] + crop[3], crop[0] : crop[0] + crop[2]]


@settings(max_examples=15)
@given(st.sampled_from(sorted(SCANS)), PLACES, PLACES, PLACES, PLACES, st.sampled_from([None, 0.7]))
def test_a_crop_is_that_part_of_the_whole(beam, x0, x1, y0, y1, sigma):
    crop = min(x0, x1), min(y0, y1), abs(x1 - x0) + 1, abs(y1 - y0) + 1
    whole, cropped = (reconstruct(SCANS[beam], "fbp", sigma=sigma, size=32, crop=one, **PLAIN) for one in (None, crop))
    np.testing.assert_allclose(cropped.image, part(whole.image, crop), atol=1e-5 * whole.image.max())
    assert (cropped.size, cropped.shape, cropped.settings()["crop"]) == (32, cropped.image.shape, list(crop))


@pytest.mark.parametrize(
    ("views", "photons", "extra", "rows"),
    [
        (32, 0, Ellipse(0.02, 42, -30, 1, 1), 1),
        (32, 5e3, Ellipse(0.001, 42, -30, 5, 5), 2),
        (200, 5e3, Ellipse(0.0004, 42, -30, 4, 4), 16),
        (90, 1e4, Ellipse(0.0003, 5, 0, 40, 40), 16),
    ],
)
def test_auto_is_tight_and_keeps_a_small_or_faint_part_in_other_rows(views, photons, extra, rows):
    angles, body = np.arange(views) * 180 / views, [Ellipse(0.02, -5, 4, 22, 16, 25), Ellipse(0.2, 0, 3, 2, 2)]
    values = sinogram(angles, 128, ellipses=body)[:, None].repeat(16, axis=1)
    for ellipses in body, [*body, extra]:
        values[:, 16 - rows :] = sinogram(angles, 128, ellipses=ellipses)[:, None]
        scan, held = scan_of(noisy(values, photons) if photons else values, angles), truth(128, ellipses) > 0
        crop = reconstruct(scan, "fbp", crop="auto", slices=0, **PLAIN).crop
        assert part(held, crop).sum() == held.sum()
        assert crop.width <= held.any(axis=0).sum() + 25 or ellipses is not body
        assert crop.width < 120


def test_auto_on_a_noisy_cone_whatever_the_slices_and_views():
    beam = cone(64, 60, 15)
    scan = cone_scan(
        noisy(project_ellipsoids([sphere(0.03, -5, 4, -8, 9), sphere(0.01, 17, -12, 14, 2)], beam), 1e4), beam
    )
    crops = {
        reconstruct(scan, "fbp", crop="auto", **one, **PLAIN).crop
        for one in ({"slices": 3}, {"slices": 30, "angles": 9})
    }
    ((left, top, width, height),) = crops
    assert 8 <= left <= 17 and left + width >= 51
    assert 9 <= top <= 18 and top + height >= 46


def test_sweep_and_uncertainty_show_and_score_the_crop():
    scan, crop = (
        scan_of(sinogram() + np.random.default_rng(0).normal(0, 0.01, (90, 64)), reference=truth()),
        (9, 20, 44, 25),
    )
    (panel,) = (found := sweep(scan, [10], [], crop=crop, **PLAIN)).panels
    assert distance(panel.result.image, part(reconstruct(scan, tau=10, **PLAIN).image, crop)) < 1e-3
    assert panel.result.rmse == pytest.approx(np.sqrt(np.mean((panel.result.image - part(truth(), crop)) ** 2)))
    maps = uncertainty(scan, method="fbp", crop=crop, **PLAIN)
    assert found.reference.shape == maps.std.shape == maps.bias.shape == (25, 44)
    assert maps.resolution >= 2


def test_denoise_crops_grey_levels_and_counts_from_the_uncropped_slice(run, report):
    volume = np.random.default_rng(0).normal(100, 3, (3, 60, 80)).astype("f4")
    volume[:, 20:30, 30:50] += 50
    volume[2, 40:43, 60:63] += 30
    np.testing.assert_array_equal(denoise(volume, 1, crop=(3, 4, 20, 9)), part(denoise(volume, 1), (3, 4, 20, 9)))
    np.save("in.npy", volume)
    left, top, width, height = report("denoise in.npy --sigma 1 --crop auto -o once.npy")["crop"]
    assert 18 <= left <= 30 and 63 <= left + width <= 75 and 8 <= top <= 20 and 43 <= top + height <= 55
    assert report("denoise --crop=1 2 5 6 once.npy --sigma 1 -o twice.npy")["crop"] == [left + 1, top + 2, 5, 6]


@pytest.mark.parametrize(
    ("words", "status", "named"),
    [
        ("--crop 1 2 3", 2, "LEFT TOP WIDTH HEIGHT"),
        ("--crop 1 2 0 4", 2, "above 0"),
        ("--crop -1 2 3 4", 2, "--crop"),
        ("--crop 100 0 100 10", 1, "195 pixels wide"),
        ("--window 2 1", 2, "LOW below HIGH"),
        ("--format dcm", 2, "Only denoise"),
        ("--format tiffs -o slices", 2, "end in .tiffs"),
    ],
)
def test_bad_options(run, words, status, named):
    assert named in run("reconstruct", words, status=status).stderr


@pytest.mark.parametrize("crop", ["all", (1, 2, 3), (1.5, 2, 3, 4), 7])
def test_a_bad_keyword(crop):
    with pytest.raises(CtridgeError, match="crop"):
        reconstruct(SCANS["parallel"], crop=crop)


def test_real_beads(data):
    scan, options = load_scan(data / "neutron_beads"), {"sigma": 2, "bin": 2, "no_check": True}
    held = (reconstruct(scan, "fbp", **options).image > 0.001).any(axis=0)  # A third of the beads' value.
    crop = reconstruct(scan, "fbp", slices=0, crop="auto", **options).crop
    assert part(held, crop).sum() == held.sum()
    assert crop.width * crop.height < 1.35 * held.any(axis=0).sum() * held.any(axis=1).sum()
