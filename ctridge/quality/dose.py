"""What fewer views lose, judged without the truth. docs/automatic.md explains the rules.

An image is judged by views that it was not fitted to, less their noise. Any image made from those views, the pilot
too, shares their noise and the method's faults with the panels that use them, and so would flatter those.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from ctridge.arrays import Array, Indices
from ctridge.geometry import Beam
from ctridge.geometry.angles import choose_views, direction_ranks
from ctridge.geometry.spacing import lacks_wedge
from ctridge.quality.loss import Loss, decibels
from ctridge.quality.noise_model import NoiseModel
from ctridge.solvers.slice import Slice

_LEAST_UNUSED = 0.25  # Of the directions. Fewer lie in the widest gaps of an image's own, where it is at its worst.
_NOISE_DOUBT, _NOISE_RAYS = 0.2, 200_000  # The doubt is of its variance.
_DOUBT = 2.0  # Measured: aliasing adds to the residual, and detail finer than the detector's is missing from it.


class Verdict(NamedTuple):
    error: float | None
    """The estimated RMSE within the detector's reach. None where the noise hides it."""
    loss: Loss


def judge_counts(
    whole: Slice, counts: Sequence[int], image: Callable[[int], Array], shown: int, noise: NoiseModel, linear: bool
) -> list[Verdict]:
    """For each of the ascending `counts` of views, whose `image` is asked for. Empty if the scan has one direction.

    `shown` is the slice that matters in a slab. `linear` says that the images are linear in the data.
    """
    beam = whole.beam
    ranks = direction_ranks(beam.angles, beam.period)
    if ranks.max() < 1:
        return []
    judged, unused = _leaving_views(beam, ranks, counts)
    if not judged:
        judged, unused = _leaving_views(beam, ranks, [(int(ranks.max()) + 1) // 2])
    held, covered = whole.select(unused), _slice_of(beam.covered(), shown)
    energy, generator, noise = _energy(held, shown), np.random.default_rng(0), noise.select(unused)
    noisiness = float(np.mean([energy(noise.draw(generator)) for _ in range(_NOISE_RAYS // held.sinogram.size + 1)]))
    errors = {count: energy(held.sinogram - held.projector.forward(image(count))) - noisiness for count in judged}

    def apart(one: int, other: int) -> float:
        return float(np.sum(np.square(_slice_of(image(one) - image(other), shown)[covered], dtype=np.float64)))

    # More views leave too few to judge by. But what an estimate gains from more data is the square of its change,
    # if it makes the best of them. The last judged step shows what share of the change this method does gain.
    last, share = judged[-1], 1.0
    if not linear and len(judged) > 1 and (change := apart(judged[-2], last)) > 0:
        share = min(max((errors[judged[-2]] - errors[last]) / change, 0), 1)
    for count in set(counts) - set(judged):
        errors[count] = errors[last] - share * (apart(last, beam.views) - apart(count, beam.views))
    doubt = noisiness * math.hypot(_NOISE_DOUBT, 2 / math.sqrt(held.sinogram.shape[0] * beam.columns))
    # No view shows the error in a missing wedge.
    wedge = lacks_wedge(beam.angles, 720 / beam.views)
    best = min(counts[::-1], key=errors.__getitem__)
    pairs = [(errors[count] - errors[best], apart(min(count, best), best)) for count in counts]
    # A linear method's streaks and noise lie along its own views, where the unused ones see too little of them.
    excesses = [(max(pair) if linear else pair[0], min(pair), max(pair)) for pair in pairs]
    # For that reason its error may also be as large as the noise that its change from fewer views implies.
    own = apart(last, best) * last / (best - last) if linear and best > last else 0.0
    ceiling = math.inf if wedge else (max(errors[best], own, 0) + doubt) * _DOUBT
    return _verdicts(excesses, errors[best], doubt, ceiling, int(covered.sum()))


def _leaving_views(beam: Beam, ranks: Indices, counts: Sequence[int]) -> tuple[list[int], Indices]:
    """The first few `counts` that together leave enough directions unused, and the views in those."""
    judged, unused = list[int](), np.ones(ranks.max() + 1, bool)
    for count in counts:
        fewer = unused.copy()
        fewer[ranks[choose_views(beam.angles, count, beam.period)]] = False
        if fewer.mean() < _LEAST_UNUSED:
            break
        judged, unused = [*judged, count], fewer
    return judged, np.flatnonzero(unused[ranks])


def _slice_of(values: np.ndarray, shown: int) -> np.ndarray:
    return np.asarray(values[shown] if values.ndim == 3 else values)


def _energy(held: Slice, shown: int) -> Callable[[Array], float]:
    """From an image's projections to the sum of its squares: by Parseval's theorem, ``π·mean ∫ |f|·|R(f)|² df``."""
    beam, rows = held.beam, np.ones(1)
    if len(beam.image_shape) == 3:  # Each row counts as much as it sees of the slice.
        lit = np.zeros(beam.image_shape, np.float32)
        lit[shown] = _slice_of(beam.covered(), shown)
        rows = held.projector.forward(lit).sum(axis=(0, 2), dtype=np.float64)
    ramp = 2 * np.pi / beam.columns * np.maximum(fft.rfftfreq(beam.columns), 0.5 / beam.size)
    measured, rows = held.weights is None or held.weights > 0, rows / (rows.sum() or 1)  # Some rays were repaired.
    return lambda rays: float(np.sum((np.abs(fft.rfft(rays * measured)) ** 2 @ ramp).mean(axis=0) * rows))


def _verdicts(
    excesses: Sequence[tuple[float, float, float]], floor: float, doubt: float, ceiling: float, pixels: int
) -> list[Verdict]:
    """From the best image's squared error, the `floor`, and each one's likely, least and most excess over it.

    The noise cancels in those, but leaves the floor in `doubt`. It is no more than the `ceiling`.
    """
    floors = max(floor, doubt / 4), ceiling, (floor - doubt) / _DOUBT
    return [
        Verdict(
            math.sqrt((floor + excess[0]) / pixels) if floor + excess[0] > doubt and ceiling < math.inf else None,
            Loss(*map(decibels, excess, floors, strict=True)),
        )
        for excess in excesses
    ]
