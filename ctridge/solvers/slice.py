"""What a method is given, and what it makes of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from ctridge.arrays import Array, Indices
from ctridge.geometry import Beam
from ctridge.geometry.box import Box
from ctridge.progress import Tick
from ctridge.projection.projector import Projector
from ctridge.regression.solution import Solution


@dataclass(frozen=True, eq=False)
class Slice:
    """One slice's line integrals as (view, column), with a projector whose grid holds its object.

    Where rays cross slices, it is a slab: (view, row, column), with a grid that holds all the slices that those cross.
    So it is where only the prior does, and the beam is then a `Stack`.
    """

    projector: Projector
    sinogram: Array
    weights: Array | None = None
    """Of each ray, from 0 for one that was not measured to 1, until a method weighs them by their noise too.

    None if all are 1.
    """
    mended: Mapping[str, int] = field(default_factory=dict)
    """What the corrections counted in its rows."""
    size: int | None = None
    """If only the middle of the grid is wanted, how much. A method may give just that."""
    links: Array | None = None
    """Of a slab, how firmly a prior may tie each slice to the next, from 0 to 1. None if all are 1."""
    shown: int | None = None
    """Of a stack, the row by which it is judged."""
    box: Box | None = None
    """For a method that `crops`, the only part that is wanted, of that `size` or else of the grid."""

    @property
    def beam(self) -> Beam:
        return self.projector.geometry

    def alone(self) -> Slice:
        """The `shown` row of a stack without the others. Anything else is alone already."""
        if self.shown is None:
            return self
        projector = Projector(self.beam.planes[self.shown], self.projector.threads)
        weights = None if self.weights is None else self.weights[:, self.shown].copy()
        return Slice(projector, self.sinogram[:, self.shown].copy(), weights, self.mended)

    def select(self, views: Indices) -> Self:
        weights = None if self.weights is None else self.weights[views]
        return replace(self, projector=self.projector.select(views), sinogram=self.sinogram[views], weights=weights)


Solve = Callable[[Slice, Tick], Solution]
"""For the slices of one geometry. Threads may share it."""
