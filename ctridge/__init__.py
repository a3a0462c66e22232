"""CT reconstruction and denoising from few views, on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ctridge.errors import CtridgeError
    from ctridge.geometry import ConeBeam, FanBeam, ParallelBeam
    from ctridge.projection.projector import Projector, construct_X
    from ctridge.regression.kernel import kernel_ridge
    from ctridge.regression.omp import omp_regression
    from ctridge.workflows.compare import compare
    from ctridge.workflows.denoise import denoise
    from ctridge.workflows.load import load_scan
    from ctridge.workflows.reconstruct import reconstruct
    from ctridge.workflows.sweep import sweep
    from ctridge.workflows.uncertainty import uncertainty

__version__ = "0.2.0"
__all__ = [
    "ConeBeam",
    "CtridgeError",
    "FanBeam",
    "ParallelBeam",
    "Projector",
    "compare",
    "construct_X",
    "denoise",
    "kernel_ridge",
    "load_scan",
    "omp_regression",
    "reconstruct",
    "sweep",
    "uncertainty",
]

# Loaded on first use, so that `ctridge --help` does not wait for NumPy.
_HOMES = {
    "ConeBeam": "geometry",
    "CtridgeError": "errors",
    "FanBeam": "geometry",
    "ParallelBeam": "geometry",
    "Projector": "projection.projector",
    "compare": "workflows.compare",
    "construct_X": "projection.projector",
    "denoise": "workflows.denoise",
    "kernel_ridge": "regression.kernel",
    "load_scan": "workflows.load",
    "omp_regression": "regression.omp",
    "reconstruct": "workflows.reconstruct",
    "sweep": "workflows.sweep",
    "uncertainty": "workflows.uncertainty",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ctridge' has no attribute {name!r}")
    return getattr(import_module(f"ctridge.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
