"""Where the image, the views and the detector lie. docs/conventions.md has the picture."""

from ctridge.geometry.beam import Beam
from ctridge.geometry.fan import FanBeam, FanSource, source_at
from ctridge.geometry.parallel import ParallelBeam, Source, default_columns

__all__ = ["Beam", "FanBeam", "FanSource", "ParallelBeam", "Source", "default_columns", "source_at"]
