"""Where the image, the views and the detector lie. docs/conventions.md has the picture."""

from ctridge.geometry.beam import Beam
from ctridge.geometry.cone import ConeBeam, ConeSource
from ctridge.geometry.fan import FanBeam, FanSource
from ctridge.geometry.parallel import ParallelBeam, Source, default_columns
from ctridge.geometry.sources import source_at
from ctridge.geometry.stack import Stack

Solid = ConeBeam
"""A beam whose rays cross slices, so that its image is a slab of them. `Source.solid` gives it."""
Layered = Solid | Stack
"""A beam that is solved in slabs, since either its rays or a prior cross slices."""

__all__ = [
    "Beam",
    "ConeBeam",
    "ConeSource",
    "FanBeam",
    "FanSource",
    "Layered",
    "ParallelBeam",
    "Solid",
    "Source",
    "Stack",
    "default_columns",
    "source_at",
]
