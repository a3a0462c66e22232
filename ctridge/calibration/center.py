"""Finding the rotation axis of a parallel-beam scan.

A view and its mirror image about the axis are the same object seen from opposite sides. With the right
center, the views and their mirror images join into one sinogram that is smooth in angle. How smooth
follows from the object's size: at detector frequency ω, two views Δ apart of an object within radius R
have the correlation ``jinc(2ωR·sin(Δ/2))``. That gives the data a Gaussian likelihood, whose dependence
on the center c is one term ``Re(q(ω)·exp(2iωc))`` for each frequency. So one FFT scores every center, for
any set of angles, and the spread of the likelihood says when the data do not fix it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles, Indices

_GROUP = 24  # Views of neighbouring directions that are compared with each other.
_MOST_GROUPS = 4
_MODEL_ERROR = 3e-3  # The share of the signal's power that is never trusted: drift, beam hardening, aliasing.
_MODEL_ERROR_IF_TRUNCATED = 3e-2
_STEPS_PER_COLUMN = 40
_MOST_FREQUENCIES = 600


@dataclass(frozen=True)
class Estimate:
    center: float
    uncertainty: float
    """One standard deviation, in columns."""


def enough_for_center(columns: int, views: int) -> float:
    """The uncertainty that will do. With few views, detail is coarse, and so is the center that it needs."""
    return max(1.0, columns / 500, 0.15 * columns / views)


def agreed_center(
    estimates: Mapping[int, Estimate], angles: Doubles, shape: tuple[int, int]
) -> tuple[float, float] | None:
    """The center in the first and last of `shape`'s rows, from estimates in some rows. None if they do not fix it."""
    rows, columns = shape
    enough = enough_for_center(columns, angles.size)
    trusted = [(row, one.center, one.uncertainty) for row, one in estimates.items() if one.uncertainty <= enough]
    if not trusted:
        return None
    at, centers, uncertainties = np.array(trusted).T
    slope = 0.0
    if at.size >= 3:  # Siegel's repeated median, so that a few odd rows do not tilt the axis.
        others = ~np.eye(at.size, dtype=bool)
        slopes = (centers - centers[:, None])[others] / (at - at[:, None])[others]
        slope = float(np.median(np.median(slopes.reshape(at.size, -1), axis=1)))
        apart, usual = np.abs(centers - slope * at - np.median(centers - slope * at)), float(np.median(uncertainties))
        # Where the object ends, opposite views of a leaning scan see different things, and the estimate is far off.
        agreeing = apart <= 6 * max(float(np.median(apart)), usual) if at.size > 4 else apart >= 0
        scatter = max(float(np.std((centers - slope * at)[agreeing])), usual)
        if abs(slope) * np.ptp(at) < max(0.25, 4 * scatter):
            slope = 0.0
    top = float(np.median(centers - slope * at))
    if np.median(np.abs(centers - slope * at - top)) > 2 * enough:
        return None
    middle = (columns - 1) / 2
    if slope == 0 and abs(top - middle) <= uncertainties.min():
        top = middle  # Computed sinograms have exactly this center, and the data do not speak against it.
    return round(top, 2), round(top + slope * (rows - 1), 2)


def parallel_center(sinogram: Array, angles: Doubles, truncated: bool) -> Estimate:
    """The most likely center of a (view, column) sinogram. `truncated`: the object leaves the detector."""
    columns = sinogram.shape[1]
    groups = _groups(angles)
    low, high = np.percentile(sinogram[groups], [0.1, 99.9])
    views = np.clip(sinogram[groups], 2 * low - high, 2 * high - low).astype(np.float64)  # Tames a hot pixel.
    # Slopes ignore the air level, and fall to zero beside the object.
    slopes, positions = np.diff(views), np.arange(columns - 1) + 0.5
    if columns < 8 or not slopes.any():
        return Estimate((columns - 1) / 2, np.inf)
    slopes /= np.abs(slopes).max()
    length = scipy.fft.next_fast_len(2 * columns)
    half_turns = np.deg2rad(angles[groups][:, :, None] - angles[groups][:, None, :]) / 2
    omega, weights = _likelihood(slopes, half_turns, length, truncated)

    def estimate(window: Doubles | float) -> Estimate:
        spectra = -1j * scipy.fft.rfft(slopes * window, length)[..., 1 : omega.size + 1] * np.exp(-0.5j * omega)
        terms = np.einsum("gik,kgij,gjk->k", spectra, weights, spectra)
        samples = length * _STEPS_PER_COLUMN // 2
        cost = scipy.fft.irfft(np.r_[0, terms], samples)[: (columns - 1) * _STEPS_PER_COLUMN] * samples / 8
        centers, belief = np.arange(cost.size) / _STEPS_PER_COLUMN, np.exp(cost.min() - cost)
        best = float(centers[cost.argmin()])
        return Estimate(best, float(np.sqrt(np.average((centers - best) ** 2, weights=belief))))

    found = estimate(1.0)
    # Material that only one side of the detector sees has no mirror image. Fade it out, about the center so far.
    for _ in range(6):
        reach = max(min(found.center, columns - 1 - found.center), 1.0)
        inside = np.clip((reach - np.abs(positions - found.center)) / (0.3 * reach), 0, 1)
        found, before = estimate(np.sin(np.pi / 2 * inside) ** 2), found
        if found.center == before.center:
            break
    return found


def center_of_mass(sinogram: Array, angles: Doubles) -> Estimate:
    """For scattered beads and very few views, where no view is like the next: the mass circles the axis.

    It counts only if every view holds the same mass, on a background that is clearly empty.
    """
    mass = np.where(sinogram > 0.03 * sinogram.max(), sinogram, 0).astype(np.float64)
    totals, unknown = mass.sum(axis=1), Estimate((sinogram.shape[1] - 1) / 2, np.inf)
    steady = totals.std() < 0.02 * totals.mean() and abs(sinogram.sum(dtype=np.float64) / totals.sum() - 1) < 0.02
    if angles.size < 6 or np.ptp(angles) < 120 or not steady or mass[:, [0, -1]].any():
        return unknown
    waves = np.stack([np.ones(angles.size), np.cos(np.deg2rad(angles)), np.sin(np.deg2rad(angles))], axis=1)
    fit, squares, rank, _ = np.linalg.lstsq(waves, mass @ np.arange(sinogram.shape[1]) / totals)
    if rank < 3:
        return unknown
    return Estimate(
        float(fit[0]), 2 * float(np.sqrt(squares[0] / (angles.size - 3) * np.linalg.inv(waves.T @ waves)[0, 0])) + 0.02
    )


def _groups(angles: Doubles) -> Indices:
    """Runs of neighbouring directions, around places where a view meets the mirror image of another."""
    order = np.argsort(angles % 180, kind="stable")
    mirrored = (angles % 360 >= 180)[order]
    seams = np.flatnonzero(mirrored != np.append(mirrored[1:], ~mirrored[0]))
    size = min(_GROUP, angles.size)
    count = min(seams.size, _MOST_GROUPS, angles.size // size)
    # Of several seams in one stretch of directions, the narrowest says the most.
    widths = np.diff(np.sort(angles % 180), append=(angles % 180).min() + 180)
    chosen = np.array([stretch[widths[stretch].argmin()] for stretch in np.array_split(seams, count)])
    return np.asarray(order[(chosen[:, None] + 1 - size // 2 + np.arange(size)) % angles.size])


def _likelihood(slopes: Doubles, half_turns: Doubles, length: int, truncated: bool) -> tuple[Doubles, Doubles]:
    """The frequencies that bridge the gap to a mirror image, and for each the matrix W with q = zᵀWz."""
    columns = slopes.shape[-1] + 1
    radius, model_error = (columns, _MODEL_ERROR_IF_TRUNCATED) if truncated else (columns / 2, _MODEL_ERROR)
    omega = 2 * np.pi * scipy.fft.rfftfreq(length)
    power = scipy.ndimage.uniform_filter1d((np.abs(scipy.fft.rfft(slopes, length)) ** 2).mean(axis=(0, 1)), 9)
    white = 4 * np.sin(omega / 2) ** 2  # The spectrum of the slopes of white noise.
    noise = white * np.median((power / np.maximum(white, 1e-9))[omega > 0.75 * np.pi])
    signal = np.maximum(power - noise, 0.05 * power) + 1e-12 * power.max()

    gap = 2 * np.arcsin(np.abs(np.cos(half_turns)).min())
    bridging = np.count_nonzero((omega[1:] * radius * gap < 6) & (omega[1:] < np.pi / 2))
    used = slice(1, 1 + min(int(bridging), _MOST_FREQUENCIES))
    omega, signal, noise = (values[used, None, None, None] for values in (omega, signal, noise))
    same, opposite = (_jinc(2 * omega * radius * np.abs(wave(half_turns))) for wave in (np.sin, np.cos))
    same += np.eye(half_turns.shape[-1]) * (noise / signal + model_error)
    # About the right center, real parts repeat after a half turn, and imaginary parts change sign.
    return omega.ravel(), (np.linalg.inv(same + opposite) - np.linalg.inv(same - opposite)) / signal


def _jinc(x: Doubles) -> Doubles:
    x = np.maximum(x, 1e-6)
    return np.asarray(2 * scipy.special.j1(x) / x)
