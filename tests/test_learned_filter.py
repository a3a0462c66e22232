"""`denoise` with no option, and with `auto`."""

from functools import cache

import h5py
import numpy as np
import pytest
import tifffile
from helpers import distance
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as pictures
from skimage.transform import iradon, radon

from ctridge import denoise, load_scan, reconstruct
from ctridge.figures.window import shows_soft_tissue
from ctridge.simulate.ellipses import draw_ellipses
from ctridge.simulate.phantoms import head

SIZE = 128
ANGLES = np.arange(180.0)
CLEAN = draw_ellipses(head(SIZE), SIZE) * SIZE / 3.2  # The brain is 1.


@cache
def fbp_noise(window="ramp", seed=0):
    """Of unit variance, by scikit-image's FBP."""
    rays = np.random.default_rng(seed).standard_normal((184, ANGLES.size))
    noise = iradon(rays, ANGLES, SIZE, window, circle=False)
    return noise / noise.std()


def rms(values):
    return np.sqrt(np.mean(np.square(values, dtype=np.float64)))


def pores(seed, depth=7, size=64):
    """A block with round pores, and the same with noise."""
    random, places = np.random.default_rng(seed), np.indices((depth, size, size)).T
    middles = random.uniform((-5, 0, 0), (depth + 5, size, size), (25, 3))
    gaps = [np.linalg.norm(places - middle, axis=-1) - random.uniform(3, 8) for middle in middles]
    solid = np.clip(np.min(gaps, axis=0).T + 0.5, 0, 1)
    return solid, random.normal(solid, 0.2)


@pytest.mark.parametrize("window", ["ramp", "hann"])
def test_it_measures_coloured_noise_and_beats_the_best_tv(report, window):
    noise = 0.15 * fbp_noise(window)
    noisy = reconstructed(window) + noise
    np.save("in.npy", noisy)
    record = report("denoise in.npy -o out.h5")
    assert record["noise"] == pytest.approx(0.15, rel=0.15)
    assert record["noise_correlation"] == pytest.approx(np.mean(noise[1:] * noise[:-1]) / noise.var(), abs=0.1)
    with h5py.File("out.h5") as file:
        assert [file["image"].attrs[f"denoise_{name}"] for name in ("filter", "noise")] == ["learned", record["noise"]]
        smooth = file["image"][()]
    best = min(rms(denoise(noisy, tv=weight) - CLEAN) for weight in (0.04, 0.06, 0.09, 0.13, 0.2))
    assert rms(smooth - CLEAN) < 0.87 * best
    assert smooth.mean() == pytest.approx(noisy.mean(), rel=0.003)


@cache
def reconstructed(window):
    return iradon(radon(CLEAN, ANGLES, circle=False), ANGLES, SIZE, window, circle=False)


def test_uneven_noise_is_reported_and_removed_everywhere(report):
    spread = np.linspace(0.04, 0.12, SIZE)
    np.save("in.npy", CLEAN + spread * fbp_noise())
    record = report("denoise in.npy -o out.npy")
    assert [record["noise_low"], record["noise_high"]] == pytest.approx([0.044, 0.116], rel=0.25)
    left = (np.load("out.npy") - CLEAN) / spread
    assert max(rms(left[:, :40]), rms(left[:, -40:])) < 0.6


@pytest.mark.parametrize("name", ["phantom", "fbp", "camera", "brick", "gravel"])
def test_a_clean_image_stays(name):
    image = CLEAN if name == "phantom" else reconstructed("ramp") if name == "fbp" else getattr(pictures, name)()
    assert distance(denoise(image), image.astype(float)) < 0.01


@settings(max_examples=10)
@given(st.integers(-30, 30), st.floats(-300, 300))
def test_it_follows_the_unit_and_the_offset(power, offset):
    noisy = (CLEAN + 0.1 * fbp_noise())[40:90, 20:81]
    moved = denoise((noisy + offset) * 10.0**power).astype(float) / 10.0**power - offset
    assert rms(moved - denoise(noisy)) < 2e-4


@settings(max_examples=25)
@given(st.tuples(st.integers(1, 3), st.integers(1, 20), st.integers(1, 20)), st.sampled_from([{}, {"sigma": "auto"}]))
def test_any_shape_works(shape, options):
    noisy = np.random.default_rng(0).normal(5, 1, shape)
    smooth = denoise(noisy, **options, threads=1)
    assert smooth.shape == shape
    assert rms(smooth - 5) <= 1.1 * rms(noisy - 5)


@pytest.mark.parametrize("options", [{}, {"tv": "auto"}, {"sigma": "auto"}])
def test_blank_slices_and_masks_stay(options):
    np.testing.assert_array_equal(denoise(np.full((3, 9, 9), -7.5), **options), -7.5)
    if not options:
        inside = np.hypot(*np.indices(CLEAN.shape) - 63.5) < 58
        smooth = denoise((CLEAN + 0.1 * fbp_noise()) * inside)
        assert np.count_nonzero(smooth[~inside]) < 0.01 * np.sum(~inside)
        assert rms((smooth - CLEAN)[inside]) < 0.06


@pytest.mark.parametrize(("name", "tried"), [("tv", [0.04, 0.06, 0.09, 0.13]), ("sigma", [0.4, 0.5, 0.6, 0.8])])
def test_auto_is_near_the_best_setting_and_can_be_typed_again(report, name, tried):
    np.save("in.npy", noisy := CLEAN + 0.15 * fbp_noise("cosine"))
    record = report(f"denoise in.npy --{name} auto -o out.npy")
    assert rms(np.load("out.npy") - CLEAN) < 1.03 * min(rms(denoise(noisy, **{name: one}) - CLEAN) for one in tried)
    np.testing.assert_array_equal(np.load("out.npy"), denoise(noisy, **{name: record[name]}))
    assert distance(denoise(CLEAN, **{name: "auto"}), CLEAN) < 0.01


def test_neighbouring_slices_help_unless_they_are_turned_off(run):
    solid = np.array([CLEAN] * 5)
    noisy = solid + 0.2 * np.array([fbp_noise(seed=seed) for seed in range(5)])
    alone = denoise(noisy, per_slice=True)
    np.testing.assert_array_equal(alone, [denoise(page) for page in noisy])
    assert rms(denoise(noisy) - solid) < 0.85 * rms(alone - solid)
    tifffile.imwrite("in.tif", noisy.astype("f4"), imagej=True, metadata={"axes": "TYX"})
    assert "time steps" in run("denoise in.tif -o out.npy").stderr
    np.testing.assert_array_equal(np.load("out.npy"), alone)


def test_pages_that_share_only_their_outline_are_no_worse_than_alone():
    solid = np.array([np.pad(pores(seed, 1)[0][0], 16) for seed in range(3)])
    noisy = np.random.default_rng(0).normal(solid, 0.2)
    assert rms(denoise(noisy) - solid) < 1.03 * rms(denoise(noisy, per_slice=True) - solid)


def test_unrelated_pages_do_not_bleed():
    first, second = pores(1, 1)[1][0], pores(2, 1)[1][0]
    pages = np.array([first, second, 0 * first, first, 100 * first, first.T])
    np.testing.assert_array_equal(denoise(pages), denoise(pages, per_slice=True))


def test_a_detail_of_one_slice_stays_there():
    spot = np.hypot(*np.indices(CLEAN.shape) - np.array([45, 40])[:, None, None]) < 4
    noisy = np.array([CLEAN + 0.1 * fbp_noise(seed=seed) for seed in range(5)])
    marked = noisy.copy()
    marked[2, spot] += 0.3
    change = (denoise(marked) - denoise(noisy))[:, spot].mean(axis=1) / 0.3
    assert change[2] > 0.8
    assert np.abs(np.delete(change, 2)).max() < 0.1


def test_streaming_gives_what_memory_gives(report):
    noisy = pores(3, 20, 32)[1].astype(np.float32)
    tifffile.imwrite("in.tif", noisy, compression="zlib")
    record = report("denoise in.tif --threads 3 -o out.tif")  # In slabs of one slice.
    with tifffile.TiffFile("out.tif") as file:
        np.testing.assert_array_equal(file.asarray(), denoise(noisy, threads=1))
        assert file.shaped_metadata[0]["denoise_noise"] == record["noise"] == pytest.approx(0.2, rel=0.15)


def test_hounsfield_units_are_known_by_their_air():
    noisy = CLEAN + 0.02 * fbp_noise()
    assert shows_soft_tissue(1000 * (noisy - 1), False)
    for other in (noisy, 200 * noisy, 2e4 * noisy, 1500 * fbp_noise()):
        assert not shows_soft_tissue(other, False)
    assert not shows_soft_tissue(2e4 * noisy, True)


def test_half_of_a_real_scan_comes_closer_to_the_other_half(data):
    scan = load_scan(next((data / "tooth").glob("*.h5")))
    even, odd = (
        reconstruct(scan, "fbp", slices=0, drop_views=list(range(first, 181, 2)), no_correct="all", no_check=True).image
        for first in (1, 0)
    )
    middle = np.s_[160:480, 160:480]
    # A perfect filter would leave √½, the other half's own noise.
    assert rms((denoise(even) - odd)[middle]) < 0.78 * rms((even - odd)[middle])
