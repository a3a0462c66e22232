"""Which part of a scan to reconstruct, and how finely. All of it is checked before any data are read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctridge.arrays import Array
from ctridge.calibration.grid import fit_to
from ctridge.corrections.table import Control
from ctridge.errors import CtridgeError, check_count
from ctridge.geometry import Beam
from ctridge.geometry.angles import even_angles
from ctridge.geometry.box import Box, Crop
from ctridge.limits import MAX_BIN, MAX_THREADS, MAX_VALUES_HELD
from ctridge.methods.method import Method
from ctridge.quality.reference import true_range, true_slice
from ctridge.scan import Scan
from ctridge.solvers.filters import gaussian

Rows = int | slice | range | str | None


@dataclass(frozen=True, eq=False)
class Region:
    rows: range
    """The first detector row of each slice. Its step is the binning."""
    beam: Beam
    """In binned pixels, at the output's size, with as many views as will be used. Its angles and center are made up."""
    pixel_width: float
    """Of an image pixel, in the length unit of the results."""
    reference: Array | None
    """The true image of its middle slice."""
    peak: float | None
    """The range of the truth, for scores."""
    threads: int | None
    control: Control
    sized: bool
    """Whether the user or the file states the size."""
    crop: Box | None = None
    """The part of each slice that is kept. `reference` is not cropped."""
    seeks_crop: bool = False
    """Whether that has yet to be found."""

    @staticmethod
    def of(
        scan: Scan,
        angles: int | None = None,
        slices: Rows = None,
        size: int | None = None,
        bin: int | None = None,
        threads: int | None = None,
        crop: Crop = None,
        **options: Any,
    ) -> Region:
        """From the command line's options of the same names. `options` are those of the corrections."""
        factor = 1 if bin is None else bin
        control, sized = Control.taken(options), size is not None or scan.size is not None
        if options:
            raise TypeError(f"There is no keyword {next(iter(options))!r}.")
        check_count("--bin", factor, min(MAX_BIN, scan.columns))
        check_count("The number of threads", 1 if threads is None else threads, MAX_THREADS)
        views = even_angles(scan.default_views or scan.views if angles is None else angles)
        if views.size > scan.views:
            raise CtridgeError(f"--angles asks for {views.size} views, but {scan.name} has {scan.views}.")
        if slices is None and scan.size is None and not scan.separate_rows:
            scan.source.check_rows(scan.name, scan.rows)
        size = (scan.size or scan.columns) // factor if size is None else size
        beam = scan.source.scaled(factor).beam(size, views, scan.columns // factor, footprint=scan.footprint)
        rows, width = _rows(scan, slices, factor), factor * scan.pixel_at_axis
        reference = true_slice(scan, rows[len(rows) // 2], size, factor)
        # Half acquisition may yet double the size. `Problem.of` knows.
        if (box := Box.asked(crop)) and (sized or max(box.left + box.width, box.top + box.height) > 2 * size + 2):
            box.check_within(size, size)
        return Region(
            rows,
            beam,
            width,
            reference,
            true_range(scan, reference),
            threads,
            control,
            sized or reference is not None,
            box,
            box is None and crop is not None,
        )

    @property
    def corrections(self) -> Mapping[str, Any]:
        """The options of those that are asked for."""
        return self.control.asked

    @property
    def size(self) -> int:
        return self.beam.size

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows), *self.page)[len(self.rows) == 1 :]

    @property
    def page(self) -> tuple[int, int]:
        """The shape of a finished slice."""
        return self.crop.shape if self.crop else (self.size, self.size)

    @property
    def pixels(self) -> int:
        return math.prod(self.page)

    @property
    def shown_reference(self) -> Array | None:
        return None if self.reference is None else self.cut(self.reference)

    def cut(self, images: Array) -> Array:
        """A view of what is kept of whole slices, on any grid."""
        return self.crop.cut(fit_to(images, self.size)) if self.crop else fit_to(images, self.size)

    def patch(self, method: Method) -> Box | None:
        """What this `method` has to make of a slice, if not all: the crop, and what its Gaussian filter reaches."""
        box = self.crop.widened(_reach(method.sigma)) if self.crop and method.crops else None
        return box if box and box.within(self.size, self.size) == box else None

    def made(self, method: Method) -> int:
        """The pixels that this `method` makes of each slice."""
        return math.prod(patch.shape) if (patch := self.patch(method)) else self.size**2

    def binned(self, slab: range) -> range:
        """Some of its slices, counted among all binned slices of the scan."""
        first = self.rows[0] // self.rows.step
        return range(first + slab.start, first + slab.stop)

    def check_held(self, copies: int = 1) -> None:
        if copies * len(self.rows) * self.pixels > MAX_VALUES_HELD:
            raise CtridgeError(
                f"{copies * len(self.rows)} images of {self.page[0]} × {self.page[1]} pixels are more than the limit "
                f"of {MAX_VALUES_HELD * 4 // 10**9} GB in memory.\nAsk for fewer at a time, or use --bin or --crop."
            )

    def finish(self, solved: Array, sigma: float | None = None, patch: Box | None = None) -> Array:
        """A solution on its grid, or of that `patch`, as the user's image: blurred, cropped, and in its unit."""
        image = gaussian(solved, sigma) if sigma else solved
        image = self.crop.moved(-patch.left, -patch.top).cut(image) if patch and self.crop else self.cut(image)
        return image / np.float32(self.pixel_width)


def _reach(sigma: Any) -> int:
    """SciPy's Gaussian ends there. One that is still to be chosen counts as none."""
    return 0 if sigma in (None, "auto") else int(4 * sigma + 0.5)


def _rows(scan: Scan, slices: Rows, factor: int) -> range:
    """Slices start at multiples of `factor`, so that pieces of a volume join."""
    if slices == "middle":
        slices = scan.rows // 2
    if isinstance(slices, range):
        slices = slice(slices.start, slices.stop, None if slices.step == factor else slices.step)
    single = isinstance(slices, int | np.integer)
    wanted = slice(slices, int(slices) + 1) if isinstance(slices, int | np.integer) else slices or slice(None)
    if not isinstance(wanted, slice) or wanted.step not in (None, 1):
        raise CtridgeError(f"slices must be a row, a slice of neighbouring rows or 'middle', not {slices!r}.")
    start, stop = wanted.start or 0, scan.rows if wanted.stop is None else wanted.stop
    if not 0 <= start < stop <= scan.rows:
        raise CtridgeError(f"--slices asks for rows {start}:{stop}, but {scan.name} has rows 0:{scan.rows}.")
    rows = range(start // factor * factor if single else -(-start // factor) * factor, stop, factor)
    if not rows:
        raise CtridgeError(f"With --bin {factor}, slices start at multiples of {factor}, and {start}:{stop} has none.")
    return rows
