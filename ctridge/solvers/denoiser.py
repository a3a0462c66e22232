"""The learned filter: a network that sees a slice and its neighbours, and tells the noise from the object."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ctridge.arrays import Array
from ctridge.networks.runtime import infer
from ctridge.regression.solution import binary_scale
from ctridge.solvers.image_noise import Noise, plateaus

OFFSETS = -2, -1, 1, 2
"""Of the neighbours that the network sees."""
ALONE = (None,) * len(OFFSETS)
_WIDE = 13
_MOST_UNEVEN, _QUIET = 4, 40
"""Noise is taken to be at most so many times that percentile of itself. The rest is texture."""
_SHARES = 0.5, 1.0, 1.0, 0.5
"""Of each neighbour in the mean across slices, where the slice's own is 1."""
_ALIKE = 0.03
"""Where a slice's structure differs from that mean by this share of the noise's variance, the mean counts half."""


def learned_filter(image: Array, neighbours: Sequence[Array | None], threads: int) -> tuple[Array, Noise]:
    """The image without its noise, and that noise. `neighbours` has the slice at each of `OFFSETS`, or None."""
    measured = ~plateaus(image)
    if not measured.any():
        return image, Noise()
    unit = np.float32(binary_scale(image))
    middle = np.float32((image / unit).mean(dtype=np.float64))  # A large offset would use up the precision.
    own, *others = (None if one is None else one / unit - middle for one in (image, *neighbours))
    assert own is not None
    excess, spread = _estimate(own, others, measured, threads)
    noise = Noise.of(excess, spread, measured, float(unit))
    if any(other is not None for other in others):
        excess = _averaged(own, others, excess, float(np.median(spread[measured])), measured, threads)
    # Only detail is taken, so that the means of regions stay.
    return image - _detail(excess) * measured * unit, noise


def planes_of(image: Array, neighbours: Sequence[Array | None]) -> list[Array | float]:
    """The network's input. It holds only detail, so no offset matters, and a missing neighbour is one with no news."""
    finest = image - ndimage.uniform_filter(image, 3)
    news: list[Array | float] = [
        0.0 if other is None else _detail((other - image) * np.float32(0.5)) for other in neighbours
    ]
    return [_detail(image), finest, *news]


def _estimate(
    image: Array, neighbours: Sequence[Array | None], measured: NDArray[np.bool_], threads: int
) -> tuple[Array, Array]:
    """The noise, and its local standard deviation."""
    excess, spread = infer("denoiser", [planes_of(image, neighbours)], threads)[0]
    spread = np.maximum(ndimage.uniform_filter(spread, _WIDE), np.float32(1e-12))
    most = np.float32(_MOST_UNEVEN * np.percentile(spread[measured], _QUIET))
    return excess * np.minimum(most / spread, 1) ** 2 * measured, np.minimum(spread, most)


def _averaged(
    image: Array,
    neighbours: Sequence[Array | None],
    excess: Array,
    level: float,
    measured: NDArray[np.bool_],
    threads: int,
) -> Array:
    """A better estimate of the noise than `excess`, wherever the slices are alike.

    The network alone takes little from its neighbours. So their mean, which has less noise, and the slice's
    difference from it, which has little else, are each filtered as an image.
    """
    present = [(share, other) for share, other in zip(_SHARES, neighbours, strict=True) if other is not None]
    own = np.add.reduce([share * (image - other) for share, other in present]) / (1 + sum(one for one, _ in present))
    in_mean, in_own = (_estimate(part, ALONE, measured, threads)[0] for part in (image - own, own))
    unlike = _smooth((own - in_own) ** 2, 5)
    alike = np.float32(_ALIKE * level**2)
    return np.asarray(excess + alike / (alike + np.maximum(unlike, 0)) * (in_mean + in_own - excess))


def _smooth(values: Array, width: int) -> Array:
    return np.asarray(ndimage.uniform_filter(ndimage.uniform_filter(values, width), width))


def _detail(values: Array) -> Array:
    return values - _smooth(values, _WIDE)
