"""The problem that a scan poses: which rows and views, on what grid, and how a solution becomes a result."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ctridge.arrays import Array
from ctridge.calibration.grid import covering_size, fit_to
from ctridge.calibration.signal import negative_share
from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.corrections.steps import refine
from ctridge.errors import CtridgeError, check_count
from ctridge.geometry.angles import choose_views
from ctridge.limits import MAX_BIN, MAX_RING_WIDTH, MAX_SIZE, MAX_VALUES_HELD, MAX_VIEWS, RING_WIDTH
from ctridge.projection.projector import Projector
from ctridge.quality.metrics import Scores, reference_scores
from ctridge.recipe import Recipe
from ctridge.regression.solution import Solution
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.solvers.filters import gaussian
from ctridge.solvers.ridge import contrast_loss
from ctridge.workflows.survey import Readings, Survey

_SIGNED, _MORE_THAN_UNEVEN_AIR = 0.01, 0.12  # Shares of a sinogram's energy that lie below zero.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """Which part of a scan to use, and how finely: the command line's options of the same names."""

    angles: int | None = None
    slices: int | slice | str | None = None
    size: int | None = None
    bin: int = 1
    remove_rings: bool = False
    ring_width: int = RING_WIDTH
    threads: int | None = None

    def of_one_slice(self) -> "Request":
        """For the commands that take the middle row unless told."""
        return replace(self, slices="middle") if self.slices is None else self


@dataclass(frozen=True, eq=False)
class Slice:
    """Line integrals as (view, column), their center in unbinned columns, and the grid that holds their object."""

    sinogram: Array
    center: float
    grid: int
    repaired: int


class Plan:
    """Checks a request, then surveys the scan. `copies` of the output will be held in memory."""

    def __init__(self, scan: Scan, request: Request, copies: int = 1, survey: Survey | None = None) -> None:
        views = _check(scan, request)
        self._request, factor = request, request.bin
        self.rows = _rows(scan, request.slices, factor)
        """The first detector row of each slice."""
        self.size = (scan.size or scan.columns) // factor if request.size is None else request.size
        """The width of the output."""
        check_count("The image size", self.size, MAX_SIZE)
        if copies * len(self.rows) * self.size**2 > MAX_VALUES_HELD:
            raise CtridgeError(
                f"{copies * len(self.rows)} images of {self.size} × {self.size} pixels are more than the limit of "
                f"{MAX_VALUES_HELD * 4 // 10**9} GB in memory.\nAsk for fewer at a time, or use --bin or --size."
            )
        self.reference = _reference(scan, self.size, factor)

        self.survey = survey or Survey(scan).settle()
        self._typical_row = self.survey.rows[0] // factor * factor
        center = self._binned(self.center(self._typical_row))
        source = scan.source.scaled(factor)
        beam = source.beam(
            self.size, self.survey.angles, scan.columns // factor, center, scan.footprint
        )
        if scan.size is None:
            grid = covering_size(
                bin_columns(self.survey.sinograms(self.survey.rows)[0], factor), beam, self.survey.span
            )
        else:
            whole = -(-scan.size // factor)
            grid = max(self.size, whole + (whole - self.size) % 2)
        self.views = choose_views(beam.angles, views, beam.period)
        self._all_views = replace(beam, size=grid)
        self.geometry = self._all_views.select(self.views)
        """The chosen views, in binned pixels, on a grid that covers the object."""
        if self.reference is not None and scan.origins.get("reference") == "option" and scan.rows == 1:
            self._check_reference_unit(self.reference)

    def center(self, row: int) -> float:
        """In unbinned columns, for the slice that starts at `row`."""
        return self.survey.center((row + self._end(row) - 1) / 2)

    def projector(self, center: float, grid: int) -> Projector:
        return Projector(replace(self.geometry, center=self._binned(center), size=grid), self._request.threads)

    def typical(self) -> tuple[Projector, Array]:
        """The slice on which settings are chosen. It is the same whichever rows are asked for."""
        row = self._typical_row
        one = self._slice(row, self.survey.sinograms(range(row, self._end(row)))[0])
        return self.projector(one.center, one.grid), one.sinogram

    @cached_property
    def _negative_share(self) -> float:
        return negative_share(self.typical()[1])

    @property
    def signed(self) -> bool:
        """Whether the object has negative parts, as a difference of two scans has."""
        return self._negative_share > _SIGNED

    def check_method(self, method: str) -> None:
        if method == "tv" and self.signed:
            problem = (
                f"Many line integrals of {self.survey.scan.name} are well below zero, but a TV image is never negative."
                "\nUse --method kernel or, if the level of air is wrong, --flats or --air."
            )
            if self._negative_share > _MORE_THAN_UNEVEN_AIR:
                raise CtridgeError(problem)
            _log.warning("Warning: %s", problem)

    def detector_rows(self, rows: range) -> range:
        """All that go into the slices that start at `rows`."""
        return range(rows[0], self._end(rows[-1]))

    def read(self, rows: range) -> Readings:
        return self.survey.read(self.detector_rows(rows))

    def slices(self, rows: range, readings: Readings) -> Iterator[Slice]:
        """The slices that start at `rows`, from what `read` gave for them."""
        sinograms, repaired = self.survey.sinograms(self.detector_rows(rows), readings)
        for row in rows:
            part = slice(row - rows[0], row - rows[0] + rows.step)
            yield self._slice(row, sinograms[:, part], sum(repaired[part]))

    def only_slice(self, what: str) -> tuple[Projector, Array]:
        if len(self.rows) > 1:
            raise CtridgeError(f"{what} shows one slice, but --slices asks for {len(self.rows)}.")
        [one] = self.slices(self.rows, self.read(self.rows))
        report_repairs(one.repaired)
        return self.projector(one.center, one.grid), one.sinogram

    def finish(self, solved: Array, sigma: float | None = None) -> Array:
        """A solution on the grid as the user's image: blurred if asked, cropped, and in its unit."""
        return fit_to(gaussian(solved, sigma) if sigma else solved, self.size) / np.float32(self.pixel_width)

    def result(self, solution: Solution, recipe: Recipe) -> Result:
        """Of one slice, solved on the grid."""
        image = self.finish(solution.values, recipe.sigma)
        return self.describe(
            image, recipe, solution.iterations, solution.converged, reference_scores(image, self.reference)
        )

    def describe(self, image: Array, recipe: Recipe, iterations: int, converged: bool, scores: Scores) -> Result:
        return Result(
            image,
            recipe,
            views=self.views.size,
            center=self.center(self.rows[len(self.rows) // 2]),
            rows=self.rows,
            pixel_size=self.pixel_width if self.survey.scan.pixel_size else None,
            iterations=iterations,
            converged=converged,
            contrast_loss=contrast_loss(self.geometry, recipe.tau) if recipe.method == "ridge" and recipe.tau else None,
            **scores,
        )

    @property
    def pixel_width(self) -> float:
        """Of an image pixel, in the length unit of the results."""
        return self._request.bin * self.survey.scan.pixel_at_axis

    def _end(self, row: int) -> int:
        return min(row + self._request.bin, self.survey.scan.rows)

    def _binned(self, center: float) -> float:
        return binned_center(center, self.survey.scan.columns, self._request.bin)

    def _slice(self, row: int, sinograms: Array, repaired: int = 0) -> Slice:
        request, center, grid = self._request, self.center(row), self.geometry.size
        sinogram = refine(sinograms, center, request.ring_width if request.remove_rings else None, request.bin)
        if self.survey.scan.size is None and row not in self.survey.rows:  # It may be wider than the surveyed ones.
            grid = covering_size(sinogram[:, None], self._all_views, self.survey.span)
        return Slice(sinogram[self.views], center, grid, repaired)

    def _check_reference_unit(self, reference: Array) -> None:
        """An image sums to what each view does. A reference in grey levels would make every score meaningless."""
        scan = self.survey.scan
        measured = float(self.typical()[1].sum(dtype=np.float64)) / self.views.size / self.pixel_width
        total = float(reference.sum(dtype=np.float64))
        if measured <= 0 or total < 0.5 * np.abs(reference).sum(dtype=np.float64):
            return
        if total > 3 * measured or (3 * total < measured and self.geometry.size == self.size):
            raise CtridgeError(
                f"The reference sums to {total:.4g}, but the object in {scan.name} to {measured:.4g}.\n"
                f"Give the reference in the unit of the result: attenuation per {'mm' if scan.pixel_size else 'pixel'}."
            )


def report_repairs(count: int) -> None:
    if count:
        _log.info("Repaired %d rays that had no usable reading.", count)


def _check(scan: Scan, request: Request) -> int | None:
    """Refuse what can be refused before the scan is read. Returns the number of views to use."""
    check_count("--bin", request.bin, min(MAX_BIN, scan.columns))
    check_count("--ring-width", request.ring_width, MAX_RING_WIDTH)
    views = scan.default_views if request.angles is None else request.angles
    if views is not None:
        check_count("The number of views", views, MAX_VIEWS)
        if views > scan.views:
            raise CtridgeError(f"--angles asks for {views} views, but {scan.name} has {scan.views}.")
    if scan.fan and scan.rows > 1 and request.slices is None and scan.size is None:
        raise CtridgeError(
            f"{scan.name} is a fan scan with {scan.rows} rows, so it may be cone beam, where only the middle row is a "
            "fan.\nUse --slices middle, or --slices A:B to treat those rows as separate fans."
        )
    return views


def _rows(scan: Scan, slices: int | slice | str | None, factor: int) -> range:
    """Slices start at multiples of `factor`, so that pieces of a volume join."""
    if slices == "middle":
        slices = scan.rows // 2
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


def _reference(scan: Scan, size: int, factor: int) -> Array | None:
    reference = scan.reference
    if reference is None:
        return None
    if scan.origins.get("reference") == "option":
        if reference.shape == (size, size):
            return reference
        raise CtridgeError(
            f"The reference has {len(reference)} × {reference.shape[1]} pixels, but the image has {size} × {size}.\n"
            "Give a reference of that size, or set --size."
        )
    # In half pixels, the true image lines up with any size and binning.
    fine = reference if (len(reference) - size * factor) % 2 == 0 else reference.repeat(2, axis=0).repeat(2, axis=1)
    block = factor * len(fine) // len(reference)
    return bin_columns(bin_columns(fit_to(fine, size * block), block).T, block).T
