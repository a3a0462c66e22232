import numpy as np
import pytest
from helpers import HALF_TURN, OBJECT, counts, distance, image_of, radius, sinogram, truth, write_exchange

from ctridge import CtridgeError, load_scan, reconstruct
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.scans import simulate_scan

WIDE = [Ellipse(0.01, 0, 0, 46, 46), Ellipse(0.01, 9, 5, 6, 6)]


@pytest.fixture(scope="module")
def clean():
    return image_of(sinogram(), theta=HALF_TURN)


def test_flat_and_dark_correction(clean):
    assert distance(image_of(write_exchange("scan.h5", *counts(sinogram()))), clean) < 1e-3


def test_bad_rays_are_repaired_and_counted(run, clean):
    data, flats, darks = counts(sinogram())
    data[3, 0, 30], data[20, 0, 25], data[40, 0, 35], data[60, 0, 28] = 0, 50, np.nan, np.inf
    data[70] = 0  # A dropped frame.
    flats[:, 0, 40] = darks[:, 0, 40]
    flats[1, 0, 20], darks[2, 0, 33], flats[0, 0, 22] = 65_000, 9_000, np.nan
    write_exchange("scan.h5", data, flats, darks)
    said = run("reconstruct scan.h5 --tau 10 -o out.npy").stderr
    assert f"Repaired {4 + 89} rays" in said
    assert "frozen view: 70." in said
    assert distance(np.load("out.npy"), clean) < 0.03


def test_counts_below_the_dark_do_not_wrap_around(clean):
    data, flats, darks = (np.rint(values).astype(np.uint16) for values in counts(sinogram()))
    data[10, 0, 30] = 7
    assert distance(image_of(write_exchange("scan.h5", data, flats, darks)), clean) < 2e-3


def test_an_outlier_in_the_only_flat_makes_no_ring(clean):
    data, flats, darks = counts(sinogram())
    flats[0, 0, 24] *= 3
    assert distance(image_of(write_exchange("scan.h5", data, flats[:1], darks[:1])), clean) < 0.03


def test_a_bead_on_the_axis_is_left_alone():
    data = sinogram(columns=65, ellipses=[*OBJECT, Ellipse(1.5, 0, 0, 0.5, 0.5)])
    assert distance(image_of(write_exchange("scan.h5", *counts(data))), image_of(data, theta=HALF_TURN)) < 1e-3


@pytest.mark.parametrize("level", [1, 0.76, 40_000])
def test_intensity_with_no_flat(clean, level):
    assert distance(image_of(level * np.exp(-sinogram()), theta=HALF_TURN), clean) < 1e-3


def test_flats_that_are_all_zero_are_placeholders(clean):
    zeros = np.zeros((1, 1, 64))
    assert distance(image_of(write_exchange("scan.h5", 900 * np.exp(-sinogram()[:, None]), zeros, zeros)), clean) < 1e-3


def test_an_air_level_that_is_not_zero(clean):
    assert distance(image_of(sinogram() + 0.39, theta=HALF_TURN), clean) < 1e-3
    assert distance(image_of(write_exchange("scan.h5", *counts(sinogram() + 0.39))), clean) < 1e-3


def test_what_the_user_states_wins():
    data = sinogram() + 0.1
    kept = image_of(data, theta=HALF_TURN, air="none")
    assert kept.sum() > 1.1 * truth().sum()
    assert distance(image_of(np.exp(-data), theta=HALF_TURN, signal="intensity", air=1), kept) < 1e-3


def test_intensity_with_no_air_in_view_names_the_option():
    data = 5000 * np.exp(-sinogram(ellipses=WIDE))
    with pytest.raises(CtridgeError, match="`air="):
        image_of(data, theta=HALF_TURN)
    assert (
        distance(image_of(data, theta=HALF_TURN, air=5000), image_of(sinogram(ellipses=WIDE), theta=HALF_TURN)) < 1e-3
    )


def test_a_flat_that_equals_the_dark_everywhere_is_refused():
    data, _, darks = counts(sinogram())
    with pytest.raises(CtridgeError, match="no usable reading"):
        image_of(write_exchange("scan.h5", data, darks, darks))


@pytest.mark.parametrize(("reach", "allowed"), [(36, 1), (46, 1.1), (64, 1.3)])  # On the bare grid, 2 and more.
def test_an_object_wider_than_the_detector_has_no_rim(reach, allowed):
    data = sinogram(ellipses=[Ellipse(0.01, 0, 0, reach, reach), WIDE[1]])
    image, rings = image_of(data, theta=HALF_TURN), radius(64)
    middle, rim = image[(rings > 18) & (rings < 22)].mean(), image[(rings > 28) & (rings < 32)].mean()
    assert middle == pytest.approx(0.01, rel=0.2)
    assert rim < allowed * middle


def test_a_small_size_crops_and_leaves_no_rim(clean):
    assert distance(image_of(sinogram(), size=24, theta=HALF_TURN), clean[20:44, 20:44]) < 0.02


@pytest.mark.parametrize("size", [20, 21, 60])
def test_a_simulated_scan_at_another_size(size):
    scan = simulate_scan(48, 90)
    result = reconstruct(scan, tau=5, size=size)
    assert result.image.shape == (size, size)
    assert result.image[size // 2 - 3 : size // 2 + 3].max() < 1.2 * scan.reference.max()
    assert result.rmse < 0.25 * scan.reference.mean()


@pytest.mark.parametrize("views", [30, 180])
@pytest.mark.parametrize("binning", [1, 2])
@pytest.mark.parametrize(("pixel_size", "expected"), [(0.5, 0.02), (None, 0.01)])
def test_a_disc_has_its_attenuation_in_the_stated_unit(views, binning, pixel_size, expected):
    data = sinogram(np.arange(views) * 180 / views, ellipses=[Ellipse(0.01, 0, 0, 24, 24)])
    image = image_of(data, tau=1, angle_range=(0, 180), pixel_size=pixel_size, bin=binning)
    assert image[radius(64 // binning) < 18 / binning].mean() == pytest.approx(expected, rel=0.02)


def test_binning_averages_rows_and_pieces_join():
    scan = load_scan(np.stack([sinogram(center=33.4) * row for row in (1, 3, 5, 7, 9)], axis=1), theta=HALF_TURN)
    whole = reconstruct(scan, tau=15, bin=2)
    coarse = truth().reshape(32, 2, 32, 2).mean(axis=(1, 3))
    assert max(distance(image, mean * coarse) for image, mean in zip(whole.image, (2, 6, 9), strict=True)) < 0.08
    pieces = [reconstruct(scan, tau=15, bin=2, slices=rows).image for rows in (slice(0, 3), slice(3, 5))]
    np.testing.assert_array_equal([*pieces[0], pieces[1]], whole.image)


@pytest.mark.parametrize("size", [64, 65])
def test_a_binned_simulated_scan_is_scored_against_its_binned_truth(size):
    assert reconstruct(simulate_scan(size, 90), tau=5, bin=2).psnr > 22


def test_a_missing_wedge_does_not_brighten_the_views_at_its_edge():
    angles = np.arange(0, 140, 1.0)
    image = image_of(sinogram(angles, ellipses=[Ellipse(0.02, 0, 0, 20, 20)]), theta=angles, center=31.5)
    assert image.max() < 0.02 * 1.15


def test_ring_removal_takes_out_stripes_and_spares_good_columns(clean):
    striped = sinogram()
    striped[:, [20, 38]] += [0.3, -0.2]
    before, after = (
        distance(image_of(striped, theta=HALF_TURN, remove_rings=on, no_correct="all"), clean) for on in (False, True)
    )
    assert after < before / 3
    assert (
        distance(image_of(sinogram(), theta=HALF_TURN, remove_rings=True), clean) < 0.06
    )  # Its parts are 6 pixels wide.


@pytest.mark.parametrize("center", [63.5, 63, 64.25])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_ring_removal_keeps_the_wall_of_a_centred_tube(center, noise):
    tube = np.random.default_rng(0).normal(0, noise, (90, 128))
    tube += sinogram(columns=128, center=center, ellipses=[Ellipse(0.02, 0, 0, 44, 44), Ellipse(-0.02, 0, 0, 40, 40)])
    wall = abs(radius(128) - 42) < 2
    plain, filtered = (image_of(tube, tau=5, theta=HALF_TURN, remove_rings=on)[wall].mean() for on in (False, True))
    assert filtered > 0.9 * plain


def test_an_empty_slice_among_others():
    volume = image_of(np.stack([sinogram(), 0 * sinogram(), sinogram()], axis=1), tau="auto", theta=HALF_TURN)
    assert not volume[1].any()
    assert distance(volume[2], truth()) < 0.08


def test_a_reference_of_another_size_or_unit_is_refused():
    with pytest.raises(CtridgeError, match=r"32 × 32 .* 64 × 64"):
        image_of(sinogram(), theta=HALF_TURN, reference=truth(32))
    with pytest.raises(CtridgeError, match="unit of the result"):
        image_of(sinogram(), theta=HALF_TURN, reference=truth() * 5000)


def poisson(line_integrals):
    return np.random.default_rng(0).poisson(1e5 * np.exp(-line_integrals)).astype(float)


@pytest.mark.parametrize("shadow", [0, 900])
def test_counts_with_masked_or_shadowed_borders(shadow):
    data = poisson(sinogram(columns=96))
    data[:, :3] = data[:, -6:] = shadow
    assert distance(image_of(data, theta=HALF_TURN), truth(96)) < 0.08


PORES = [Ellipse(0.003, 0, 0, 300, 300), Ellipse(-0.003, 8, 5, 10, 10)]
PIPE = [Ellipse(0.1, 0, 0, 36, 36), Ellipse(-0.1, 0, 0, 32, 32), Ellipse(0.01, 8, 5, 5, 5)]


@pytest.mark.parametrize(
    "data",
    [
        poisson(0.1 * sinogram() + 0.5 * np.linspace(-1, 1, 64) ** 2),
        sinogram(ellipses=PORES),
        poisson(sinogram(ellipses=PIPE)),
    ],
)
def test_a_signal_that_could_be_either_stops(data):
    with pytest.raises(CtridgeError, match="`signal="):
        image_of(data, theta=HALF_TURN)


@pytest.mark.parametrize("ellipses", [PORES, PIPE])
def test_edges_that_are_denser_than_the_middle_are_not_air(report, ellipses):
    write_exchange("scan.h5", *counts(sinogram(ellipses=ellipses)))
    assert report("info scan.h5")["air"] == 1


def test_dim_edges_that_could_be_air_or_material_stop():
    with pytest.raises(CtridgeError, match=r"`air=.none"):
        image_of(write_exchange("scan.h5", *counts(sinogram() + 1.5)))


@pytest.mark.parametrize("data", [sinogram(), np.exp(-sinogram())])
def test_flats_of_all_ones_do_not_decide_the_signal(clean, data):
    ones = np.ones((1, 1, 64))
    assert distance(image_of(write_exchange("scan.h5", data[:, None], ones, 0 * ones)), clean) < 1e-3


def test_a_stuck_column_and_a_closed_shutter(clean):
    data, flats, darks = counts(sinogram())
    data[:, 0, 12] = 65_535
    data[40] = darks[0] + np.random.default_rng(0).normal(0, 3, 64)
    assert distance(image_of(write_exchange("scan.h5", data, flats, darks)), clean) < 0.04


def test_a_beam_that_fades_towards_the_top_and_bottom_with_no_flat(clean):
    data = 1e4 * np.exp(-sinogram()[:, None] - 0.7 * np.linspace(-1, 1, 32)[:, None] ** 2)
    assert distance(image_of(data, theta=HALF_TURN, slices=1), clean) < 1e-3


def test_a_row_that_is_wider_than_the_surveyed_ones_has_no_rim():
    data = np.stack([sinogram()] * 39 + [sinogram(ellipses=WIDE)], axis=1)
    assert distance(image_of(data, theta=HALF_TURN, slices=39), image_of(data[:, 39], theta=HALF_TURN)) < 0.02


def test_an_object_that_covers_each_edge_in_some_views(report):
    np.save("scan.npy", sinogram(ellipses=[Ellipse(0.01, 15, 0, 35, 35)]))
    assert report("info scan.npy --range 0 180")["signal"] == "attenuation"


def test_attenuation_that_starts_dark_at_one_end_is_no_blind_border():
    from ctridge.calibration.signal import unlit_columns

    assert unlit_columns(
        np.float32(np.tile(np.r_[np.zeros(9), np.full(55, 0.5)], (20, 1, 1)) + np.eye(20, 64, 30)[:, None])
    ) == (0, 0)
