"""The network that both jobs use, how it is trained, and its export."""

import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

WEIGHTS = Path(__file__).parents[1] / "ctridge" / "networks"


def _convolution(inputs: int, outputs: int, gain: float = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    layer.weight.data *= gain
    return layer


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(channels, channels, 2), _convolution(channels, channels, 0.3)

    def forward(self, planes: Tensor) -> Tensor:
        return torch.add(planes, self.second(functional.relu(self.first(planes))))


class UNet(nn.Module):
    """From (batch, `inputs`, y, x) to (batch, `outputs`, y, x), where y and x are multiples of 8.

    It has no biases, so twice the input gives twice the output (Mohan et al., 2020). It works at a half, a quarter
    and an eighth of the resolution, with these `channels`.
    """

    def __init__(self, inputs: int, outputs: int, channels: tuple[int, int, int] = (32, 64, 96)) -> None:
        super().__init__()
        self.inputs, (half, quarter, eighth) = inputs, channels
        self.head = nn.Conv2d(inputs, half, 4, stride=2, padding=1, bias=False)
        self.tail = _convolution(half, 4 * outputs, 0.05)
        self.falling = nn.ModuleList([_Residual(half), _Residual(quarter)])
        self.bottom = _Residual(eighth)
        self.rising = nn.ModuleList([_Residual(quarter), nn.Sequential(_Residual(half), _Residual(half))])
        self.down = nn.ModuleList(nn.Conv2d(a, b, 2, 2, bias=False) for a, b in ((half, quarter), (quarter, eighth)))
        self.up = nn.ModuleList(nn.Conv2d(a, b, 1, bias=False) for a, b in ((eighth, quarter), (quarter, half)))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, planes: Tensor) -> Tensor:
        """It computes in bfloat16 while it learns."""
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.is_grad_enabled()):
            features, skipped = self.head(planes.contiguous(memory_format=torch.channels_last)), []
            for block, down in zip(self.falling, self.down, strict=True):
                skipped.append(block(features))
                features = down(skipped[-1])
            features = self.bottom(features)
            for block, up in zip(self.rising, self.up, strict=True):
                features = block(functional.interpolate(up(features), scale_factor=2.0) + skipped.pop())
            return functional.pixel_shuffle(self.tail(features), 2).float()


def train(model: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float = 2e-3) -> None:
    """`loss` draws a batch, and is a natural logarithm of squared errors, so that it can be shown in decibels.

    Convolutions learn by Muon (Jordan et al., 2024), which needs far fewer steps than Adam. It takes only matrices,
    so it is given flat views of their weights.
    """
    kernels = [one for name, one in model.named_parameters() if one.ndim == 4 and "tail" not in name]
    others = [one for one in model.parameters() if all(one is not kernel for kernel in kernels)]
    flat = [nn.Parameter(one.data.permute(0, 2, 3, 1).view(len(one), -1)) for one in kernels]
    optimisers = (
        torch.optim.Muon(flat, rate, weight_decay=0.03, momentum=0.92, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(others, rate, betas=(0.9, 0.99)),
    )
    total, every = 0.0, max(steps // 40, 50)
    for step in range(steps):
        model.zero_grad()
        (value := loss()).backward()
        if torch.isfinite(nn.utils.clip_grad_norm_(model.parameters(), 1)):
            for matrix, kernel in zip(flat, kernels, strict=True):
                assert kernel.grad is not None
                matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 50, 1.01 - step / steps)
                optimiser.step()
            total += value.item()
        if (step + 1) % every == 0:
            print(
                f"Step {step + 1}: {-total / every * 10 / math.log(10):.2f} dB, {time.process_time():.0f} s", flush=True
            )
            total = 0


def export(network: UNet, name: str) -> None:
    """As ctridge/networks/`name`.onnx."""
    example = torch.zeros(1, network.inputs, 16, 16)
    axes = {name: {0: "batch", 2: "y", 3: "x"} for name in ("planes", "result")}
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (example,),
            WEIGHTS / f"{name}.onnx",
            input_names=["planes"],
            output_names=["result"],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
