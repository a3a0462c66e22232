"""Where the image, the views and the detector lie. docs/conventions.md has the picture."""

from ctridge.geometry.beam import Beam
from ctridge.geometry.cone import ConeBeam, ConeSource
from ctridge.geometry.fan import FanBeam, FanSource
from ctridge.geometry.parallel import ParallelBeam, Source, default_columns
from ctridge.geometry.sources import source_at

Solid = ConeBeam
"""A beam whose rays cross slices, so that its image is a slab of them. `Source.solid` gives it."""

__all__ = [
    "Beam",
    "ConeBeam",
    "ConeSource",
    "FanBeam",
    "FanSource",
    "ParallelBeam",
    "Solid",
    "Source",
    "default_columns",
    "source_at",
]
