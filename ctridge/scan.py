"""A scan as the instrument saved it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array, Doubles
from ctridge.errors import check_number
from ctridge.frames import Frames
from ctridge.geometry import Source
from ctridge.inputs import Inputs
from ctridge.names import name_of


@dataclass(frozen=True, eq=False)
class Scan:
    """Detector readings, and what the file or the user states about them. None means "not stated".

    `load_scan` returns one with its axes settled and any angles in degrees.
    """

    name: str
    frames: Frames = field(repr=False)
    axes_known: bool = False
    angles: Doubles | None = field(default=None, repr=False)
    angle_unit: str | None = None
    angle_source: str = ""
    """Where the angles are from, or where the format keeps them, for messages."""
    is_view: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Where flats and darks are stored among the views, which frames are views. Angles may be given for all."""
    clockwise: bool = False
    """The user states that the scanner turns the other way. `angles` allow for it already."""
    either_way: bool = False
    """The format does not say which way the scanner turns, so the data decide whether `angles` are to be negated."""
    may_repeat: bool = False
    """The format may end a full turn with the first view again, which calibration then leaves out."""
    missing: str = ""
    """Describes a gap in a numbered series of files."""
    flats: Frames | None = field(default=None, repr=False)
    darks: Frames | None = field(default=None, repr=False)
    corrected: bool = False
    """The scanner has applied its flats and darks, so air reads the same everywhere."""
    white: float | None = None
    """What the scanner says that air reads. Calibration holds it against the views."""
    shifts: Doubles | None = field(default=None, repr=False)
    """The rows and the columns by which each view is to be moved. `load_scan` does so."""
    monitor: Doubles | None = field(default=None, repr=False)
    """The beam's level in each view, in stored order, relative to its level in the flats or else to its median."""
    flips: tuple[bool, bool] = (False, False)
    """The frames are stored upside down, and mirrored left to right. `load_scan` undoes both."""
    separate_rows: bool = False
    """The rows are time steps or channels of one slice, and not neighbouring heights."""
    signal: str | None = None
    air: float | str = "auto"
    """What a ray through air reads after flat correction: a number, "none" or "auto"."""
    center: tuple[float, float] | None = None
    """The column of the rotation axis in the first row and in the last."""
    center_row: float | None = None
    """Of a cone, the row that is level with the source."""
    center_row_either_way: bool = False
    """The format does not say from which end it counts that row, so the data decide."""
    size: int | None = None
    """The width of an image that is known to hold the whole object."""
    footprint: str = "joseph"
    tilt: float | str | None = None
    """The degrees by which the axis leans, or "auto"."""
    pixel_size: float | None = None
    """The detector pitch in mm."""
    energy: float | None = None
    """The beam's, in keV."""
    distance: float | None = None
    """From the object to the detector, in mm."""
    source: Source = field(default_factory=Source)
    reference: Array | None = field(default=None, repr=False)
    """The true image, in the unit of the results."""
    true_volume: Frames | None = field(default=None, repr=False)
    """The same of an object that changes from row to row, as (slice, y, x)."""
    default_views: int | None = None
    """How many views to use unless told. Default: all."""
    flawless: bool = False
    """True only of the built-in sample, which so needs no check unless it is described otherwise."""
    files: tuple[Path, ...] = field(default=(), repr=False)
    """The files that make up the scan, the one that names it first."""
    series: Mapping[str, list[Path]] = field(default_factory=dict, repr=False)
    """Of a folder, the files of each "view", and those whose names say "flat" or "dark"."""
    inputs: Inputs = field(default_factory=Inputs, repr=False)
    origins: Mapping[str, str] = field(default_factory=dict, repr=False)
    """For each field that does not come from the file: "option" or "data"."""
    loaded_with: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The arguments that `load_scan` was given. A file is an absolute `Path`, and an array the word ARRAY."""

    def stating(self, origin: str, **values: Any) -> Scan:
        """A copy with those of `values` that are not None, noted as coming from `origin`."""
        given = {name: value for name, value in values.items() if value is not None}
        return replace(self, **given, origins={**self.origins, **dict.fromkeys(given, origin)})

    @property
    def title(self) -> str:
        """What figures call it. Messages use `name`, which is its path."""
        source = self.loaded_with.get("source")
        return name_of(source) if isinstance(source, Path) else self.name

    @property
    def views(self) -> int:
        return self.frames.shape[0]

    @property
    def rows(self) -> int:
        return self.frames.shape[1]

    @property
    def columns(self) -> int:
        return self.frames.shape[2]

    @property
    def stacks(self) -> dict[str, Frames]:
        """The projections, and any flats and darks, by their names here."""
        return {name: stack for name in ("frames", "flats", "darks") if (stack := getattr(self, name))}

    @property
    def distances(self) -> tuple[float, float] | None:
        """The source's, as the user would give them: in mm or, without a pixel size, in pixels."""
        return self.source.distances(self.pixel_size or 1)

    @property
    def fan(self) -> tuple[float, float] | None:
        return None if self.source.is_solid else self.distances

    @property
    def cone(self) -> tuple[float, float] | None:
        return self.distances if self.source.is_solid else None

    @property
    def level_row(self) -> float:
        """The stated `center_row`, or else the middle."""
        return (self.rows - 1) / 2 if self.center_row is None else self.center_row

    @property
    def pixel_at_axis(self) -> float:
        """An unbinned image pixel's width in the unit of the results: mm, or else 1."""
        return self.pixel_size / self.source.magnification if self.pixel_size else 1.0

    def check_column(self, center: object) -> None:
        check_number(f"The center of {self.name}", center, 0, self.columns - 1)
