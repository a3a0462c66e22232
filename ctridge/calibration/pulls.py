"""How the differences between a cone's opposite rays pull on its axis: one step of a weighted least-squares fit."""

from typing import NamedTuple

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles
from ctridge.calibration.bands import Axis, at_angles, edges, fan_angles, upright, windows
from ctridge.calibration.survey import Survey

_NEARBY = 11, 7  # Columns and views.
_PATCH = 8  # Columns. Errors are taken to be independent only from patch to patch.
_UNTRUSTED = 0.01  # Of an edge's power, however well it matches.
_LEAST_DEPTH = 0.3  # Keeps noise from passing for a detail's depth.


class Pulls(NamedTuple):
    """The first two are for each patch of the detector. Axes of length 2 are for the center and the slope."""

    pull: Doubles
    stiffness: Doubles
    """How the pull changes with the axis. It is from what both sides show, so noise does not add to it."""
    off_axis: Doubles
    """The whole pull if all details lay at the edge of the field of view, in each of two directions."""
    damped: Doubles
    """The whole stiffness with the noise, which is positive even far from a match."""
    mismatch: float
    """0 if opposite rays are equal, and about 1 if they are unrelated."""


def pulls_on(axis: Axis, survey: Survey) -> Pulls | None:
    """None if no detail is seen from both sides."""
    if (sides := _sides(axis, survey)) is None:
        return None
    own, opposite, measured = sides
    share = np.maximum(scipy.ndimage.uniform_filter(measured.astype(np.float32), _NEARBY, mode="constant"), 1e-3)

    def nearby(values: Array) -> Array:
        return np.asarray(scipy.ndimage.uniform_filter(values, _NEARBY, mode="constant", axes=(-2, -1)) / share)

    residual, power = opposite[0] - own[0], own[0] ** 2 + opposite[0] ** 2
    doubt = np.abs(nearby(residual**2 + _UNTRUSTED * power))
    doubt += 1e-4 * power.mean() + np.median(doubt[:, measured])
    # A detail's depth moves it over the rows. What such a move explains, place by place, says nothing of the axis.
    by_depth = (own[3] + opposite[3]) * np.float32(survey.half_fan)
    gain = by_depth / (np.abs(nearby(by_depth**2)) + _LEAST_DEPTH * doubt)
    both, apart = own[1:3] - opposite[1:3], own[1:3] + opposite[1:3]
    pull = both / doubt
    left, both, apart = (one - gain * nearby(by_depth * one) for one in (residual, both, apart))
    damped, radians = _by_patch("kbcv,lbcv->bckl", pull, both), np.deg2rad(survey.angles)
    return Pulls(
        _by_patch("kbcv,bcv->bck", pull, left),
        damped - _by_patch("kbcv,lbcv->bckl", apart / doubt, apart),
        np.einsum("kbcv,bcv->kv", pull, by_depth) @ np.c_[np.cos(radians), np.sin(radians)],
        damped.sum(axis=0),
        float((residual**2 / doubt).sum() / (power / doubt).sum()),
    )


def _by_patch(product: str, first: Array, second: Array) -> Doubles:
    """Sums of a `product` by band and column. Each pair of rays is there twice, and both go into one patch."""
    sums = np.einsum(product, first, second).astype(np.float64)
    half = sums.shape[1] // 2
    patches = np.add.reduceat((sums + sums[:, ::-1])[:, :half], np.arange(0, half, _PATCH), axis=1)
    return np.asarray(patches.reshape(-1, *sums.shape[2:]))


def _sides(axis: Axis, survey: Survey) -> tuple[Array, Array, np.ndarray] | None:
    """The edges of rays and of their opposites as (4, band, column, view), and which (column, view) have both.

    The four are the edges themselves, and how they change with the center, with the slope and with magnification.
    """
    heights = survey.heights
    ends = axis.center + axis.slope * heights[[0, -1]]
    if (reach := int(np.minimum(ends - survey.first, survey.last - ends).max() / survey.width + 0.5)) < 3:
        return None
    offsets, weights = survey.width * np.arange(-reach, reach + 1.0), windows(survey)
    rise = np.gradient(np.eye(heights.size), heights, axis=0) if heights.size > 1 else np.zeros((1, 1))
    turned, seen = upright(survey, axis, offsets)
    kinds = np.array([weights, weights * heights, weights @ rise, weights * heights @ rise], np.float32)
    bands, moments, rises, stretches = np.tensordot(kinds, turned, 1)
    by_center, by_slope = np.gradient([bands, moments], survey.width, axis=2)
    own = np.array([bands, by_center, by_slope - offsets[:, None].astype(np.float32) * rises, stretches])
    opposite, measured = at_angles(
        own[:, :, ::-1], survey.angles, survey.angles + 180 - 2 * fan_angles(survey, offsets)
    )
    seen, measured = (weights @ (seen & seen[:, ::-1]) > 0.9)[..., None] & measured, measured[1:] & measured[:-1]
    own, opposite = (edges(side, seen) * measured for side in (own, opposite))
    return (own, opposite, measured) if own[0].any() else None
