"""Trains the network of `ctridge denoise`, on one thread: python -m training.denoiser"""

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from ctridge.solvers.denoiser import OFFSETS
from training.denoiser_samples import DEPTH, sample
from training.denoiser_scans import pictured, scanned
from training.network import UNet, export, train

STEPS, BATCH, SOURCES = 8000, 10, 60
_UNSEEN = 0.003  # Of a patch's contrast. A smaller error earns little.


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    solid = [scanned(random, DEPTH, 128) for _ in range(5 * SOURCES)]
    solid += [pictured(random, DEPTH, 128) for _ in range(SOURCES)]
    flat = [scanned(random, 1, int(random.choice([160, 224, 320]))) for _ in range(14 * SOURCES)]
    flat += [pictured(random, 1, 128) for _ in range(7 * SOURCES)]
    network = UNet(2 + len(OFFSETS), 2)

    def loss() -> Tensor:
        """The first output is what to take from the slice, and the second is the noise's standard deviation."""
        batch = [sample(random, flat, solid) for _ in range(BATCH)]
        planes, excess, spread = (torch.from_numpy(np.array(parts)) for parts in zip(*batch, strict=True))
        found = network(planes)
        errors = (found[:, 0] - excess).square() + 0.2 * (found[:, 1] - spread).square()
        return torch.log(errors.mean((1, 2)) + _UNSEEN**2).mean()

    train(network, loss, STEPS)
    export(network, "denoiser")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
