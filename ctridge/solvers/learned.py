"""A quick TV image, refined by the trained prior."""

from functools import cache
from importlib.resources import files

import numpy as np

from ctridge.arrays import Array
from ctridge.networks.runtime import infer
from ctridge.progress import Tick
from ctridge.regression.solution import Solution
from ctridge.solvers.rounds import FIRST_STEPS, Rounds, first_image
from ctridge.solvers.slice import Slice
from ctridge.solvers.tv import Descent, TotalVariation

_LEAST, _MOST = 0.02, 50  # τ over the typical one. Beyond these, the network is too far from what it has seen.
_TV_SHARE = 0.25  # The two err differently. This costs about 0.1 dB on average, and halves the worst losses.


@cache
def _schedule() -> Array:
    with files("ctridge.networks").joinpath("prior_schedule.npy").open("rb") as file:
        return np.asarray(np.load(file))


def learned(solver: TotalVariation, one: Slice, tau: float, tick: Tick) -> Solution:
    """`tau` states how noisy the data are: it is the least that TV would take."""
    descent = Descent.of(solver, one)
    tau = min(max(tau, _LEAST * descent.typical_tau), _MOST * descent.typical_tau)
    rounds, start = Rounds(one, tau, descent.contrast), first_image(descent, tau, tick)
    del descent
    start = start.reshape(-1, *start.shape[-2:]) / np.float32(rounds.unit)

    def network(planes: list[Array]) -> Array:
        tick()
        return infer("prior", list(zip(*planes, strict=True)), one.projector.threads)

    schedule = (_schedule() @ rounds.terms).tolist()
    image = rounds.refined(start, schedule, rounds.correction, network)
    image += np.float32(_TV_SHARE) * (start - image)
    image *= np.float32(rounds.unit) * start.any(axis=(1, 2), keepdims=True)  # An empty slice stays empty.
    return Solution(image.reshape(one.beam.image_shape), FIRST_STEPS + len(schedule))
