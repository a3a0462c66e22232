"""The learned prior's network, and its first lesson: to take Gaussian noise from patches."""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from training.materials import material, specimen
from training.network import UNet, train

_STEPS, _BATCH, _PATCH = 12_000, 12, 48
_PLANES, _KNOWN = 9, 5  # All of `rounds.refined`, and the first ones, which a patch has too.


class PriorNetwork(UNet):
    """Its first plane is the image, and its second the level of that image's errors."""

    def __init__(self) -> None:
        super().__init__(_PLANES + 1, 2)
        self.inputs = _PLANES

    def forward(self, planes: Tensor) -> Tensor:
        """Large values would drown small details, so the U-Net gets the details, and where the image is near air."""
        image, level = planes[:, :1], planes[:, 1:2]
        details = image - 0.85 * functional.avg_pool2d(image, 5, 1, 2, count_include_pad=False)
        return super().forward(torch.cat([details, torch.minimum(image, 3 * level), planes[:, 1:]], 1))


def pretrained() -> PriorNetwork:
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), PriorNetwork()
    objects = [_object(random, 1, 96) for _ in range(3500)] + [_object(random, 3, 80) for _ in range(1500)]
    waves = torch.hypot(torch.fft.fftfreq(_PATCH)[:, None], torch.fft.rfftfreq(_PATCH)) + 0.02

    def loss() -> Tensor:
        patches = [_patch(random, objects[index]) for index in random.integers(len(objects), size=_BATCH)]
        solid = torch.tensor([float(len(patch) > 1) for patch in patches]).view(-1, 1, 1, 1)
        clean = torch.stack([patch.expand(3, -1, -1) for patch in patches])
        clean = clean / _each(math.log(0.012), math.log(0.35)).exp()
        colour = waves ** (_each(-0.25, 0.5) * (_each(0, 1) < 0.6))
        noise = torch.fft.irfft2(torch.fft.rfft2(torch.randn_like(clean)) * colour)
        noisy = clean + noise / noise.std((1, 2, 3), keepdim=True)
        image, one = noisy[:, 1:2], torch.ones(_BATCH, 1, _PATCH, _PATCH)
        unknown = torch.zeros(_BATCH, _PLANES - _KNOWN, _PATCH, _PATCH)
        found = network(torch.cat([image, one, (noisy[:, ::2] - image) * solid, one * solid, unknown], 1))
        return torch.log((image[:, 0] + found[:, 0] - clean[:, 1]).square().mean((1, 2)) + 0.02).mean()

    train(network, loss, _STEPS, 4e-3)
    network.head.weight.data[:, _KNOWN + 1 :] *= 0.05
    return network


def _object(random: Generator, depth: int, size: int) -> np.ndarray:
    shape = 2 * depth if depth > 1 else 1, 2 * size, 2 * size
    fine = material(random, shape) if random.random() < 0.5 else specimen(random, shape, False)
    values = fine.reshape(depth, -1, size, 2, size, 2).mean(axis=(1, 3, 5))
    return values / values.max() if values.std() > 0.02 else _object(random, depth, size)


def _patch(random: Generator, values: np.ndarray) -> Tensor:
    top, left = random.integers(values.shape[1] - _PATCH + 1, size=2)
    patch = np.rot90(values[:, top : top + _PATCH, left : left + _PATCH], int(random.integers(4)), (1, 2))
    return torch.from_numpy(np.flip(patch, int(random.integers(3))).copy())


def _each(low: float, high: float) -> Tensor:
    return torch.empty(_BATCH, 1, 1, 1).uniform_(low, high)
