"""What the workflows return."""

from ctridge.result.image import Result
from ctridge.result.sweep import Panel, Sweep
from ctridge.result.uncertainty import Uncertainty

__all__ = ["Panel", "Result", "Sweep", "Uncertainty"]
