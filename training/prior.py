"""Trains the prior of `--method learned`, with the data steps in the loop: python -m training.prior"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn import functional

from ctridge.projection.projector import Projector
from ctridge.quality.judge import least_tau
from ctridge.solvers.rounds import Rounds, first_image
from ctridge.solvers.slice import Slice
from ctridge.solvers.tv import Descent, TotalVariation
from training.network import WEIGHTS, export, train
from training.prior_network import PriorNetwork, pretrained
from training.scans import simulated

_SCANS, _STEPS, _BATCH, _ROUNDS = 4000, 7500, 2, 5
_PACE = 3  # The schedule learns so many times as fast as the network.
_ENOUGH = 0.03  # Of TV's squared error. Less earns little.


class _Example:
    """A scan with its truth and its TV image, in the unit of its rounds."""

    def __init__(self, seed: int) -> None:
        one, noise, truth = simulated(np.random.default_rng([1, seed]))
        descent = Descent.of(TotalVariation(one.projector), one)
        tau = least_tau(one, noise, descent.typical_tau)
        start = first_image(descent, tau).reshape(truth.shape)
        self._posed, self._judged = (_lean(one), tau, descent.contrast), one.beam.covered()
        self._start, self._truth = torch.from_numpy(start), torch.from_numpy(truth)

    def loss(self, model: _Model) -> Tensor:
        """Against TV's: the error of pixels, and that of the means of small regions."""
        one, tau, contrast = self._posed
        rounds = Rounds(one := _lean(one), tau, contrast)

        def correction(image: Tensor, variance: Tensor) -> Any:
            return _Correction.apply(image, variance, rounds, one.projector)

        schedule = _PACE * model.schedule @ torch.from_numpy(rounds.terms)
        image = rounds.unit * rounds.refined(self._start / rounds.unit, schedule, correction, model)
        errors = (torch.stack([image, self._start]) - self._truth) * torch.from_numpy(self._judged)
        squares = (functional.avg_pool2d(errors, width).square().mean((1, 2, 3)) for width in (1, 4))
        fine, coarse = (torch.log(ours / tv + _ENOUGH) for ours, tv in squares)
        return 0.85 * fine + 0.15 * coarse


def _lean(one: Slice) -> Slice:
    """With a new projector, so that no example keeps scratch memory."""
    return replace(one, projector=Projector(one.beam, 1))


class _Correction(torch.autograd.Function):
    """`Rounds.correction`, with the derivatives that it would have if it were solved exactly."""

    @staticmethod
    def forward(context: Any, image: Tensor, variance: Tensor, rounds: Rounds, projector: Projector) -> Tensor:
        step = torch.from_numpy(rounds.correction(image.detach().numpy(), variance.item()))
        context.solver, context.projector = rounds.data_step(variance.item()), projector
        context.save_for_backward(variance, step)
        return step

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (variance, step), projector = context.saved_tensors, context.projector
        rays = projector.forward(slope.numpy().reshape(projector.geometry.image_shape))
        back = -torch.from_numpy(context.solver(rays, 3)).view(slope.shape)
        return back, ((slope + back) * step).sum() / variance, None, None


class _Model(nn.Module):
    def __init__(self, network: PriorNetwork) -> None:
        super().__init__()
        first = [[0.1, 0.6], [1.3, 1.2], [0.3, 0], [0, 0]]
        self.network = network
        self.schedule = nn.Parameter(functional.pad(torch.tensor([first] * _ROUNDS), (0, 4)) / _PACE)

    def forward(self, planes: list[Tensor]) -> Any:
        return self.network(torch.stack(torch.broadcast_tensors(*planes), 1))


def trained(network: PriorNetwork) -> None:
    model, random, examples = _Model(network), np.random.default_rng(0), list(map(_Example, range(_SCANS)))
    order = iter(np.concatenate([random.permutation(_SCANS) for _ in range(math.ceil(_STEPS * _BATCH / _SCANS))]))
    train(model, lambda: torch.stack([examples[next(order)].loss(model) for _ in range(_BATCH)]).mean(), _STEPS, 1.1e-3)
    export(network, "prior")
    np.save(WEIGHTS / "prior_schedule.npy", _PACE * model.schedule.detach().numpy())


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        trained(pretrained())
