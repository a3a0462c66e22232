"""The flaws of real scans, each at a size that shows in the image."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import scipy

from ctridge.arrays import Array
from ctridge.frames import Frames
from ctridge.scan import Scan
from ctridge.simulate.noise import count_photons

_OFF_CENTER, _TILT, _JITTER = 0.03, 2.0, 2.0  # Of the columns; in degrees; and in pixels, as a root mean square.
_SPECTRUM = np.array([0.5, 1.5])  # The attenuation of two equally bright energies, over their mean.
_FADE, _SHUTTER, _SHUTTERED = 0.2, 0.001, 0.03  # Of the beam, and the share of the views.
_GAIN, _STRIPED, _STUCK, _STRUCK = 0.1, 0.05, 0.01, 3e-4  # A stripe's depth; and the shares of pixels and of rays.
_DARK, _FLATS = 0.02, 8  # The dark's share of the beam, and the number of flats.


def flawed(scan: Scan, integrals: Array, flaws: Collection[str], photons: float | None, seed: int) -> Scan:
    """`scan` as an instrument with these `flaws` would save it: with a dark, noisy flats, and no word of its center.

    `integrals` are its true ones. Each flaw draws its own random numbers, so it is the same whichever others there are.
    """

    def chance(flaw: str) -> np.random.RandomState:
        return np.random.RandomState([seed, *flaw.encode()])

    (views, rows, columns), beam = integrals.shape, photons or 1
    shifts = chance("jitter").normal(0, _JITTER * ("jitter" in flaws), (views, 2))
    shifts += [0, _OFF_CENTER * columns * ("center" in flaws)] - shifts.mean(axis=0)
    integrals = _moved(integrals, shifts, _TILT * ("tilt" in flaws and rows > 1))
    if "hardening" in flaws:
        integrals = -np.log(sum(np.exp(-np.float32(factor) * integrals) for factor in _SPECTRUM) / len(_SPECTRUM))
    level = np.linspace(1, 1 - _FADE * ("drift" in flaws), views)
    if "views" in flaws:
        level[_some(chance("views"), views, _SHUTTERED)] *= _SHUTTER
    gains = np.ones(columns)
    if "rings" in flaws:  # They changed after the flats were taken.
        striped = _some(random := chance("rings"), columns, _STRIPED)
        gains[striped] += _GAIN * random.choice([-1, 1], striped.size)
    counts = count_photons(integrals - np.log(level[:, None, None] * gains, dtype=np.float32), photons, seed)
    flats = count_photons(np.zeros((_FLATS, rows, columns), np.float32), photons, (seed + 1) % 2**32)
    if "zingers" in flaws:
        struck = _some(random := chance("zingers"), counts.size, _STRUCK)
        counts.reshape(-1)[struck] += beam * random.uniform(1, 2, struck.size)
    if "pixels" in flaws:
        counts[..., _some(chance("pixels"), columns, _STUCK)] = beam / 2
    dark = np.full((1, rows, columns), _DARK * beam, np.float32)
    stacks = {"frames": Frames.of(counts + dark), "flats": Frames.of(flats + dark), "darks": Frames.of(dark)}
    return replace(scan, center=None, air="auto", **stacks)  # type: ignore[arg-type]


def _some(random: np.random.RandomState, count: int, share: float) -> np.ndarray:
    """At least one of `count` places."""
    return np.unique(random.randint(count, size=max(1, round(share * count))))


def _moved(integrals: Array, shifts: np.ndarray, degrees: float) -> Array:
    """Each view turned about its middle, then shifted by its rows and columns."""
    if not degrees and not shifts.any():
        return integrals
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    back, middle = np.array([[cos, sin], [-sin, cos]]), np.subtract(integrals.shape[1:], 1) / 2
    moved = np.empty_like(integrals)
    for view, shift, output in zip(integrals, shifts, moved, strict=True):
        scipy.ndimage.affine_transform(view, back, middle - back @ (middle + shift), output=output, mode="nearest")
    return moved
