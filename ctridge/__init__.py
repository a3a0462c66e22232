"""CT reconstruction and denoising from few views, on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ctridge.api.functions import compare, denoise, load_scan, reconstruct, sweep, uncertainty
    from ctridge.errors import CtridgeError
    from ctridge.geometry import ConeBeam, FanBeam, ParallelBeam
    from ctridge.projection.projector import Projector, construct_X
    from ctridge.regression.kernel import kernel_ridge
    from ctridge.regression.omp import omp_regression
    from ctridge.result import Panel, Result, Sweep, Uncertainty
    from ctridge.scan import Scan

__version__ = "0.2.0"
__all__ = [
    "ConeBeam",
    "CtridgeError",
    "FanBeam",
    "Panel",
    "ParallelBeam",
    "Projector",
    "Result",
    "Scan",
    "Sweep",
    "Uncertainty",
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
    **dict.fromkeys(("compare", "denoise", "load_scan", "reconstruct", "sweep", "uncertainty"), "api.functions"),
    **dict.fromkeys(("ConeBeam", "FanBeam", "ParallelBeam"), "geometry"),
    **dict.fromkeys(("Panel", "Result", "Sweep", "Uncertainty"), "result"),
    **dict.fromkeys(("Projector", "construct_X"), "projection.projector"),
    "CtridgeError": "errors",
    "Scan": "scan",
    "kernel_ridge": "regression.kernel",
    "omp_regression": "regression.omp",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ctridge' has no attribute {name!r}")
    return getattr(import_module(f"ctridge.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
