"""What a settings file states, in the same terms for all makers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ctridge.arrays import Doubles
from ctridge.errors import CtridgeError
from ctridge.geometry.sources import Distances
from ctridge.readers.reading import not_one_circle
from ctridge.readers.scanners.settings import WITHOUT_SETTINGS

Angles = Callable[[int], Doubles | None]
"""From the length of a series of files to their angles in degrees, if the settings tell them."""


@dataclass(frozen=True)
class Stated:
    """Lengths are in mm. Angles have the likeliest sign."""

    path: Path
    distances: Distances
    pitch: float
    shape: tuple[int, int]
    """The rows and the columns of the images as the scanner saved them, or zeros."""
    prefixes: tuple[str, ...]
    """What may stand before the number in a projection's name, the likeliest first."""
    numbers: range
    """Those that the projections should have. It is empty if their count is not stated."""
    angles: Angles
    subfolder: str = ""
    digits: int = 9
    """The most that a projection's number has."""
    row_pitch: float = 0
    voxel: float = 0
    """Where it is stated apart from the pitch."""
    center_row: float | None = None
    counts_rows_down: bool = False
    """Whether real scans confirm the end from which `center_row` counts."""
    corrected: bool = True
    """The scanner has applied its flats and darks."""
    white: float = 0
    fields: tuple[str, str] | None = None
    """The prefixes of the flats and of the darks."""
    unsupported: str = ""
    """The kind of scan, and the key that shows it, unless it is one circle."""

    @property
    def folder(self) -> Path:
        return self.path.parent / self.subfolder

    @property
    def magnification(self) -> float:
        return self.distances[1] / self.distances[0]

    @property
    def summary(self) -> str:
        views = f"{len(self.numbers)} views, " * bool(self.numbers)
        return (
            f"It states {views}a voxel size of {self.pitch / self.magnification:.6g} mm, a pixel size of "
            f"{self.pitch:.6g} mm, and a source {self.distances[0]:g} mm from the axis and {self.distances[1]:g} mm "
            "from the detector."
        )

    def check(self) -> None:
        if "stitched" in self.unsupported:
            refusal = not_one_circle(self.path, self.unsupported)
            raise CtridgeError(f"{refusal} For one part alone, {WITHOUT_SETTINGS}.\n{self.summary}")
        if self.unsupported:
            raise not_one_circle(self.path, self.unsupported, f"\n{self.summary}")
        if self.magnification < 1:
            raise CtridgeError(
                f"{self.path} has the detector before the axis.\n{self.summary}\nMend it, or {WITHOUT_SETTINGS}."
            )


def stepped(start: float, step: float, count: int) -> Angles:
    """A stated step holds whatever the count, unless the files may be every other one or fewer, numbered anew."""

    def angles(length: int) -> Doubles | None:
        thinned = length <= count // 2 + 1 and abs(step) * (length + 0.5) < 360
        return None if thinned or not step else start + step * np.arange(length, dtype=np.float64)

    return angles
