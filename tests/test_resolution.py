import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctridge import ParallelBeam
from ctridge.quality.resolution import ring_correlation, split_views


def pair(size, limit, seed=0):
    """They share a strong signal up to the frequency `limit`, and nothing beyond it."""
    shared, *noises = np.random.default_rng(seed).standard_normal((3, size, size))
    inside = np.hypot(*np.meshgrid(*[np.fft.fftfreq(size)] * 2)) <= limit
    return [3 * np.fft.ifft2(np.fft.fft2(shared) * inside).real + noise for noise in noises]


@pytest.mark.parametrize(("size", "limit"), [(128, 0.1), (195, 0.3), (400, 0.2)])
def test_the_cutoff_is_where_the_shared_signal_ends(size, limit):
    found = ring_correlation(*pair(size, limit))
    assert found.cutoff == pytest.approx(limit, abs=0.02)
    assert found.correlations[found.frequencies < limit - 0.02].mean() == pytest.approx(9 / 10, abs=0.03)
    assert found.thresholds[-1] == pytest.approx(0.1716, abs=0.08)  # Its limit, at half a bit.


def test_images_that_share_all_or_nothing():
    assert ring_correlation(*pair(64, 1)).cutoff == 0.5
    assert ring_correlation(*pair(64, -1)).cutoff is None
    assert ring_correlation(*np.zeros((2, 64, 64))).cutoff is None
    assert ring_correlation(*pair(7, 1)) is None


@pytest.mark.parametrize(("views", "even"), [(6, [0, 2, 3, 5]), (7, [0, 2, 4, 6]), (8, [0, 2, 4, 6])])
def test_a_full_turn_splits_into_alternate_views_with_their_opposites(views, even):
    assert split_views(ParallelBeam(8, np.arange(views) * 360 / views, 8))[0].tolist() == even


@given(st.integers(8, 40), st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_order_scale_and_offset_change_nothing(size, scale, offset):
    one, other = pair(size, 0.25, size)
    changed = ring_correlation(scale * (other + offset), one)
    np.testing.assert_allclose(changed.correlations, ring_correlation(one, other).correlations, atol=1e-6)
