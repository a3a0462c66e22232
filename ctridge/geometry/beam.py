"""What every beam can say about itself, so that nothing above needs to ask which one it is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ctridge.arrays import Array, Doubles, Indices
from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.geometry.spacing import fade, on_arc, view_spacing
from ctridge.limits import MAX_COLUMNS, MAX_RAYS, MAX_SIZE, MAX_VIEWS


@dataclass(frozen=True, eq=False, init=False)
class Beam(ABC):
    """A `size` × `size` image seen by `columns` detector columns at `angles` degrees, turning about column `center`.

    Pixel positions are `u` right of and `v` above the image's middle.
    """

    size: int
    angles: Doubles
    columns: int
    center: float
    footprint: str = field(default="joseph", init=False)

    period: ClassVar[float]
    """The turn, in degrees, after which a view repeats."""
    lanczos_steps: ClassVar[int]
    """Enough to find the largest eigenvalue of XᵀX with a ramp filter between the two."""

    def __init__(self, size: int, angles: ArrayLike, columns: int, center: float | None) -> None:
        degrees = np.array(angles, dtype=np.float64, ndmin=1)
        degrees.flags.writeable = False
        check_count("The image size", size, MAX_SIZE)
        check_count("The number of columns", columns, MAX_COLUMNS)
        check_count("The number of views", degrees.size, MAX_VIEWS)
        check_count("Views times columns", degrees.size * columns, MAX_RAYS)
        if degrees.ndim != 1 or not np.isfinite(degrees).all():
            raise CtridgeError("The angles must be a flat list of finite numbers, in degrees.")
        center = (columns - 1) / 2 if center is None else float(center)
        check_number("The center", center, -2 * MAX_COLUMNS, 2 * MAX_COLUMNS)
        vars(self).update(size=int(size), angles=degrees, columns=int(columns), center=center)

    @property
    def views(self) -> int:
        return self.angles.size

    @property
    def image_shape(self) -> tuple[int, ...]:
        return self.size, self.size

    @property
    def sinogram_shape(self) -> tuple[int, ...]:
        return self.views, self.columns

    @property
    def plane(self) -> Beam:
        """The beam of the one slice that is level with the source."""
        return self

    @property
    def planes(self) -> list[Beam]:
        """Of a stack, the beam of each row. Any other has none."""
        return []

    @property
    def is_half_acquisition(self) -> bool:
        """Whether the axis is far from the detector's middle, and a full turn shows both sides of it."""
        return bool(abs(2 * self.center + 1 - self.columns) > 0.1 * self.columns and np.ptp(self.angles) > 270)

    def select(self, views: Indices) -> Self:
        """The same scanner with only some of its views."""
        return replace(self, angles=self.angles[views])

    def finer(self, factor: int) -> Self:
        """The same scanner with pixels and columns that are `factor` times narrower."""
        center = (self.center + 0.5) * factor - 0.5
        return replace(self, size=self.size * factor, columns=self.columns * factor, center=center)

    def directions(self) -> tuple[Doubles, Doubles]:
        """cos α and sin α of every view."""
        radians = np.deg2rad(self.angles % 360)
        return np.cos(radians), np.sin(radians)

    def lines(self, columns: ArrayLike) -> tuple[Doubles, Doubles, Doubles]:
        """The rays that reach `columns`, as ``u·cos θ + v·sin θ = s``: cos θ, sin θ and s, to broadcast by view."""
        cos, sin = self.directions()
        return cos[:, None], sin[:, None], np.asarray(columns, np.float64) - self.center

    def shadow(self, radius: float) -> float:
        """How many columns from the center the shadow of a centred disc reaches."""
        return radius

    def within_source(self, radius: float) -> float:
        """`radius`, or less if the corners of an image that wide would pass the source."""
        return radius

    def covered(self) -> NDArray[np.bool_]:
        """The pixels within the detector's reach. What lies beyond is guesswork in any image."""
        return np.asarray(self._radii() <= self.reach)

    @property
    def reach(self) -> float:
        """How far from the axis the outermost ray passes."""
        return float(np.abs(self.lines([-1, self.columns])[2]).max())

    def _radii(self) -> Array:
        offsets = np.arange(self.size, dtype=np.float32) - (self.size - 1) / 2
        return np.asarray(np.hypot(offsets[:, None], offsets))

    def obliquity(self) -> Array:
        """For each row and column, how many times longer its ray is than that of the source's plane."""
        return np.ones((1, 1), np.float32)

    def gain(self, frequencies: Doubles) -> Array:
        """Roughly what XXᵀ does to each view at these spatial frequencies, in cycles per column, without pixel blur.

        A slow wave is seen by neighbouring views too, and a fast one only by its own.
        """
        spacing = view_spacing(self.angles, 180)
        spacing = np.maximum(spacing, spacing.mean() / 2)
        slowest = np.maximum(frequencies, 0.5 / self.size)
        return np.asarray(np.maximum(1 / np.outer(spacing, slowest), self.size), np.float32)

    @property
    @abstractmethod
    def matrix_entries(self) -> int:
        """How many entries X can have."""

    @abstractmethod
    def fbp_weights(self, columns: Doubles) -> Array:
        """For each view and each of `columns`, the factor before the ramp filter that makes every line count once."""

    def _parker_weights(self, columns: Doubles, fan: Doubles) -> Array:
        """Radians for rays that lie `fan` degrees from the central one, in the general form of Noo et al. (2002).

        A line seen from both sides is shared by weights that fade towards the ends of an arc and of the detector.
        That covers full turns, short scans and half acquisition.
        """
        angles, overlap = self.angles, max(min(self.center, self.columns - 1 - self.center), 1.0)

        def on_detector(at: Doubles) -> Doubles:
            inside = np.minimum(at + 0.5, self.columns - 0.5 - at)
            return fade(inside / min(2 * overlap, self.columns / 8)) + 1e-9

        own = on_arc(angles, angles[:, None]) * on_detector(columns)
        opposite = on_arc(angles, angles[:, None] + 180 - 2 * fan) * on_detector(2 * self.center - columns)
        return np.asarray(view_spacing(angles, 360)[:, None] * own / (own + opposite), np.float32)
