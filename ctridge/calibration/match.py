"""The axis about which the opposite rays of a cone match best."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from ctridge.arrays import Doubles
from ctridge.calibration.bands import Axis, at_angles, edges, fan_angles, upright, windows
from ctridge.calibration.pulls import pulls_on
from ctridge.calibration.survey import Survey

_COARSE, _NARROWEST_OVERLAP = 96, 6  # Columns.
_SLOPES = np.tan(np.deg2rad([0, -1.5, 1.5, -3, 3]))
_STEPS, _SETTLED = 8, 0.02
_DEPTH_ERROR = 0.05  # Measured: the share of `Pulls.off_axis` that is left in the axis.


class Match(NamedTuple):
    axis: Axis
    mismatch: float = math.inf
    """0 if opposite rays are equal, and about 1 if they are unrelated."""
    center_error: float = math.inf
    """One standard deviation, at the height where the axis shows best."""
    slope_error: float = math.inf


def coarse_match(survey: Survey, slope: float | None = None) -> Match:
    """From no first guess, on binned columns. `slope` is the axis's, if that is not to be found."""
    while survey.columns > _COARSE:
        survey = survey.halved()
    return _descended(survey, _rough_axis(survey, _SLOPES if slope is None else [slope]), slope is None)


def fine_match(survey: Survey, start: Axis, leans: bool) -> Match:
    """From coarse columns to fine ones, each counting as much as it is sure. Unless it `leans`, the slope is kept."""
    if survey.columns <= _COARSE:
        return _descended(survey, start, leans)
    coarse = fine_match(survey.halved(), start, leans)
    fine = _descended(survey, coarse.axis if coarse.center_error < math.inf else start, leans)
    lever = np.ptp(survey.heights) / 3
    errors = [math.hypot(one.center_error, lever * one.slope_error) + 1e-9 for one in (coarse, fine)]
    surer = coarse if errors[0] < errors[1] else fine
    if max(errors) == math.inf:
        return surer
    return surer._replace(axis=Axis(*np.average([coarse.axis, fine.axis], 0, np.power(errors, -2)).tolist()))


def _rough_axis(survey: Survey, slopes: Doubles | list[float]) -> Axis:
    """Of these slopes and all centers, that at which the bands are most like their opposites, mirrored.

    Sorting a fan into parallel views hardly depends on the center, so one FFT scores them all.
    """
    middle, count, weights = (survey.first + survey.last) / 2, survey.columns - 1, windows(survey)
    offsets, lever = survey.width * (np.arange(survey.columns) - count / 2), float(survey.heights.mean())
    parallel, best = survey.angles + fan_angles(survey, offsets), (-math.inf, Axis(middle, 0))

    def mirrored_products(one: np.ndarray, other: np.ndarray) -> Doubles:
        spectra = scipy.fft.rfft(one, 2 * count, axis=-2) * scipy.fft.rfft(other, 2 * count, axis=-2)
        return np.asarray(scipy.fft.irfft(spectra.sum(axis=-1).reshape(-1, count + 1).sum(axis=0, dtype=complex))[:-1])

    for slope in slopes:
        turned, seen = upright(survey, Axis(middle - slope * lever, slope), offsets)
        bands, seen = np.tensordot(weights, turned, 1), (weights @ seen > 0.9)[..., None]
        (rays, here), (opposites, there) = (at_angles(bands, survey.angles, parallel + turn) for turn in (0, 180))
        rays, opposites = edges(rays, seen & here), edges(opposites, seen & there)
        here, there = here[1:] & here[:-1], there[1:] & there[:-1]
        power = mirrored_products((rays**2).sum(axis=0), there) + mirrored_products(here, (opposites**2).sum(axis=0))
        likeness = -2 * mirrored_products(rays, opposites) / (np.abs(power) + 1e-3 * power.max() + 1e-30)
        # A narrow overlap matches by chance more easily.
        scores = np.arctanh(np.clip(likeness, 0, 0.99)) * np.abs(mirrored_products(here, there)) ** 0.25
        scores[:_NARROWEST_OVERLAP] = scores[-_NARROWEST_OVERLAP:] = 0
        if scores.max() > best[0]:
            center = survey.first + survey.width * (scores.argmax() + 1) / 2
            best = scores.max(), Axis(float(center - slope * lever), float(slope))
    return best[1]


def _descended(survey: Survey, axis: Axis, leans: bool) -> Match:
    """By Gauss–Newton steps of at most a column. The errors are from leaving out each patch in turn."""
    free = np.diag([1.0, np.ptp(survey.heights) ** -1 if leans else 0])

    def solved(stiffness: Doubles, pull: Doubles) -> Doubles:
        return np.asarray(free @ np.linalg.pinv(free @ stiffness @ free) @ free @ pull)

    for _ in range(_STEPS):
        if (pulls := pulls_on(axis, survey)) is None:
            return Match(axis)
        stiffness, pull = pulls.stiffness.sum(axis=0), pulls.pull.sum(axis=0)
        holds = stiffness[0, 0] > 0 and (not leans or np.linalg.det(stiffness) > 0)
        step = solved(stiffness if holds else pulls.damped, pull)
        move = np.abs(step[0] + step[1] * survey.heights[[0, -1]]).max() / survey.width
        axis = Axis(*(axis + step / max(move, 1)).tolist())
        if move < _SETTLED:
            break
    assert pulls
    if not holds:
        return Match(axis, pulls.mismatch)
    without = solved(stiffness - pulls.stiffness, (pull - pulls.pull)[..., None])[..., 0] - step
    center, slope = np.c_[without.T, solved(stiffness, _DEPTH_ERROR * pulls.off_axis), step]
    height = stiffness[0, 1] / stiffness[0, 0]
    return Match(axis, pulls.mismatch, float(np.linalg.norm(center + height * slope)), float(np.linalg.norm(slope)))
