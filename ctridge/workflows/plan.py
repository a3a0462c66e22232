"""The problem that a scan poses: which rows and views, on what grid, and how a solution becomes a result."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ctridge.errors import CtridgeError, check_count
from ctridge.geometry import Array, Indices, ParallelBeam
from ctridge.limits import MAX_SIZE, MAX_VALUES_HELD
from ctridge.prepare.grid import covering_size, fit_to
from ctridge.prepare.views import choose_views
from ctridge.projection.projector import Projector
from ctridge.quality.metrics import reference_scores
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.workflows.survey import Survey, survey

Slices = int | slice | str | None

_VALUES_PER_READ = 50_000_000
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Plan:
    survey: Survey
    rows: range
    views: Indices
    geometry: ParallelBeam
    """The chosen views, on a grid that covers the object."""
    size: int
    """The width of the output."""
    reference: Array | None
    threads: int | None

    def projector(self, center: float) -> Projector:
        return Projector(replace(self.geometry, center=center), self.threads)

    def typical(self) -> tuple[Projector, Array]:
        """The slice on which settings are chosen. It is the same whichever rows are asked for."""
        return self.projector(self.geometry.center), self.survey.samples[self.views, 0]

    def sinograms(self) -> Iterator[tuple[int, Array]]:
        """Each row with its (view, column) line integrals."""
        scan, repaired = self.survey.scan, 0
        step = max(1, _VALUES_PER_READ // (scan.views * scan.columns))
        for start in range(0, len(self.rows), step):
            rows = self.rows[start : start + step]
            sinograms, count = self.survey.sinograms(rows)
            repaired += count
            for index, row in enumerate(rows):
                yield row, sinograms[self.views, index]
        if repaired:
            _log.info("Repaired %d rays that had no usable reading.", repaired)

    def finish(self, solved: Array) -> Array:
        """A solution on the grid as the user's image: cropped, and in its unit."""
        return fit_to(solved, self.size) / np.float32(self.survey.scan.pixel_size or 1)

    def result(
        self, image: Array, method: str, tau: float, sigma: float | None, iterations: int, converged: bool
    ) -> Result:
        return Result(
            image,
            method,
            tau,
            sigma,
            views=self.views.size,
            center=self.survey.center(self.rows[len(self.rows) // 2]),
            rows=self.rows,
            pixel_size=self.survey.scan.pixel_size,
            iterations=iterations,
            converged=converged,
            **reference_scores(image, self.reference),
        )


def make_plan(
    scan: Scan, angles: int | None, slices: Slices, size: int | None, threads: int | None, copies: int = 1
) -> Plan:
    """Check the request, then survey the scan. `copies` of the output will be held in memory."""
    assert scan.angles is not None
    rows = _rows(scan, slices)
    views = choose_views(np.sort(scan.angles), scan.default_views if angles is None else angles)
    size = scan.size or scan.columns if size is None else size
    check_count("The image size", size, MAX_SIZE)
    if copies * len(rows) * size**2 > MAX_VALUES_HELD:
        raise CtridgeError(
            f"{copies * len(rows)} images of {size} × {size} pixels are more than the limit of "
            f"{MAX_VALUES_HELD * 4 // 10**9} GB.\nAsk for fewer at a time (--slices A:B), or a smaller --size."
        )
    reference = _reference(scan, size)

    found = survey(scan)
    geometry = ParallelBeam(size, found.angles, scan.columns, found.center(found.rows[0]), scan.footprint)
    grid = (
        covering_size(found.samples, geometry) if scan.size is None else max(size, scan.size + (scan.size - size) % 2)
    )
    plan = Plan(found, rows, views, replace(geometry, size=grid).select(views), size, reference, threads)
    if reference is not None and scan.origins.get("reference") == "option":
        _check_reference_unit(plan, reference)
    return plan


def _rows(scan: Scan, slices: Slices) -> range:
    everything = range(scan.rows)
    if slices is None:
        return everything
    if slices == "middle":
        slices = scan.rows // 2
    if isinstance(slices, int | np.integer):
        slices = slice(slices, slices + 1)
    if not isinstance(slices, slice) or slices.step not in (None, 1):
        raise CtridgeError(f"slices must be a row, a slice of neighbouring rows or 'middle', not {slices!r}.")
    start, stop = slices.start or 0, scan.rows if slices.stop is None else slices.stop
    if not 0 <= start < stop <= scan.rows:
        raise CtridgeError(f"--slices asks for rows {start}:{stop}, but {scan.name} has rows 0:{scan.rows}.")
    return everything[start:stop]


def _reference(scan: Scan, size: int) -> Array | None:
    reference = scan.reference
    if reference is None or reference.shape == (size, size):
        return reference
    if scan.origins.get("reference") == "option":
        height, width = reference.shape
        raise CtridgeError(
            f"The reference has {height} × {width} pixels, but the image will have {size} × {size}.\n"
            "Give a reference of that size, or set --size."
        )
    if (len(reference) - size) % 2:
        _log.info("No scores: at size %d the pixels lie between those of the scan's true image.", size)
        return None
    return fit_to(reference, size)


def _check_reference_unit(plan: Plan, reference: Array) -> None:
    """An image sums to what each of its views sums to. A picture in grey levels would make every score meaningless."""
    scan = plan.survey.scan
    measured = float(plan.typical()[1].sum(dtype=np.float64)) / plan.views.size / (scan.pixel_size or 1)
    total = float(reference.sum(dtype=np.float64))
    if scan.rows > 1 or measured <= 0 or total < 0.5 * np.abs(reference).sum(dtype=np.float64):
        return
    if total > 3 * measured or (3 * total < measured and plan.geometry.size == plan.size):
        raise CtridgeError(
            f"The reference sums to {total:.4g}, but the object in {scan.name} to {measured:.4g}.\n"
            f"Give the reference in the unit of the result: attenuation per {'mm' if scan.pixel_size else 'pixel'}."
        )
