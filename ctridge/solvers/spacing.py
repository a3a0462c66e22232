"""How much of the turn each view, and each ray, stands for."""

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.geometry import Beam, FanBeam, direction_ranks

_NEIGHBOURS = 3
_GAP_OVER_NEIGHBOURS, _NARROWEST_GAP = 4, 8.0  # A missing wedge is this much wider than the steps around it.
_FADE_DEGREES = 20.0
_LOPSIDED = 0.05  # The axis is this share of the detector from its middle.


def view_spacing(angles: Doubles, period: float) -> Doubles:
    """Radians for each view: halfway to its neighbours, but not into a missing wedge. Repeated views share."""
    ranks, _, before, after, _ = _steps(angles, period)
    return np.asarray(np.deg2rad((before + after) / 2 / np.bincount(ranks))[ranks])


def ray_weights(geometry: Beam, columns: Doubles) -> Array:
    """Radians for each view and each of `columns`, such that a line counts once however often it was measured.

    A line seen from both sides is shared by weights that fade towards the ends of an arc and of the
    detector (Noo et al., 2002). That covers full turns, short scans and an axis near the detector's edge.
    """
    angles, offsets = geometry.angles, columns - geometry.center
    lopsided = abs(2 * geometry.center + 1 - geometry.columns) > 2 * _LOPSIDED * geometry.columns
    if not isinstance(geometry, FanBeam) and not (lopsided and np.ptp(angles) > 270):
        return view_spacing(angles, 180)[:, None].astype(np.float32)

    fan = np.rad2deg(np.arctan(offsets / geometry.source_distance)) if isinstance(geometry, FanBeam) else 0 * offsets
    overlap = max(min(geometry.center, geometry.columns - 1 - geometry.center), 1.0)

    def on_detector(at: Doubles) -> Doubles:
        inside = np.minimum(at + 0.5, geometry.columns - 0.5 - at)
        return _fade(inside / min(2 * overlap, geometry.columns / 8)) + 1e-9

    own = _on_arc(angles, angles[:, None]) * on_detector(columns)
    opposite = _on_arc(angles, angles[:, None] + 180 - 2 * fan) * on_detector(geometry.center - offsets)
    return np.asarray(view_spacing(angles, 360)[:, None] * own / (own + opposite), np.float32)


def detector_gain(geometry: Beam, frequencies: Doubles) -> Array:
    """Roughly what XXᵀ does to a wave of so many cycles per column, for each view, leaving out the pixels' blur.

    A slow wave is seen by neighbouring views too, and a fast one only by its own.
    """
    spacing = view_spacing(geometry.angles, 180)
    spacing = np.maximum(spacing, spacing.mean() / 2)
    slowest = np.maximum(frequencies, 0.5 / geometry.size)
    return np.asarray(np.maximum(1 / np.outer(spacing, slowest), geometry.size), np.float32)


def _steps(angles: Doubles, period: float) -> tuple[np.ndarray, Doubles, Doubles, Doubles, np.ndarray]:
    """Each view's direction; and each direction's angle, steps before and after, and whether a gap follows."""
    ranks = direction_ranks(angles, period)
    directions = (angles[np.unique(ranks, return_index=True)[1]] - angles.min() + 1e-3) % period - 1e-3 + angles.min()
    steps = np.diff(directions, append=directions[0] + period)
    near = np.arange(1, min(_NEIGHBOURS, steps.size - 1) + 1)
    if not near.size:
        return ranks, directions, steps, steps, np.zeros(1, bool)
    # Medians, so that a second wedge nearby does not hide this one.
    earlier, later = (np.median([np.roll(steps, side * k) for k in near], axis=0) for side in (1, -1))
    gaps = steps > np.maximum(_GAP_OVER_NEIGHBOURS * np.maximum(earlier, later), _NARROWEST_GAP)
    return ranks, directions, np.roll(np.where(gaps, later, steps), 1), np.where(gaps, earlier, steps), gaps


def _on_arc(angles: Doubles, asked: Doubles) -> Doubles:
    """1 well inside the arcs that the views cover, fading to 0 at their ends."""
    _, directions, before, after, gaps = _steps(angles, 360)
    if not gaps.any():
        return np.ones((len(asked), 1))
    starts, stops = (directions - before / 2)[np.roll(gaps, 1)], (directions + after / 2)[gaps]
    since = np.minimum.reduce([(asked - start) % 360 for start in starts])
    until = np.minimum.reduce([(stop - asked) % 360 for stop in stops])
    inside = since < np.minimum.reduce([(asked - stop) % 360 for stop in stops])
    return np.asarray(_fade(np.minimum(since, until) / _FADE_DEGREES) * inside)


def _fade(share: Doubles) -> Doubles:
    return np.asarray(np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2)
