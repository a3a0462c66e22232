"""What was read from a scan, and what was worked out."""

import math
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from ctridge.calibration.arrange import AXES
from ctridge.calibration.calibrate import stages
from ctridge.calibration.fit import Fit, can_check, fit_of
from ctridge.corrections.paganin import propagation_distance
from ctridge.corrections.pipeline import Pipeline, sampled
from ctridge.corrections.table import Control
from ctridge.errors import CtridgeError, percent
from ctridge.facts import Calibration
from ctridge.limits import MAX_BIN
from ctridge.methods.table import method_named
from ctridge.outputs.destination import Destination, stored_settings
from ctridge.outputs.formats import SUFFIXES
from ctridge.outputs.png import write_png
from ctridge.progress import no_progress, unsaid
from ctridge.projection.threads import single_blas_thread
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.volume.driver import Running
from ctridge.volume.executors import Executor
from ctridge.volume.jobs import job_of
from ctridge.volume.problem import Problem
from ctridge.volume.surveys import framed
from ctridge.workflows.findings import corrections_made, say_findings
from ctridge.workflows.reconstruct import in_memory
from ctridge.workflows.steps import one_row, settled

_PREVIEW_COLUMNS = _PREVIEW_VIEWS = 400


class Fact(NamedTuple):
    """One line of `info`, and its `values` for programs."""

    label: str
    text: str
    origin: str
    values: dict[str, object]


def record_in(path: Path) -> dict[str, Any]:
    """How the result at `path` was made. Empty if it is no result, and so may be a scan."""
    stored = stored_settings(path) if path.suffix.lower()[1:] in SUFFIXES else None
    if not stored or not {"method", "command", "denoise_filter"} & stored.keys():
        return {}
    return {name: value for name, value in stored.items() if name not in ("job", "lead", "files", "pixels")}


def inspect(scan: Scan, picture: Destination | None, **options: Any) -> tuple[list[Fact], str | None, str | None]:
    """Calibrate `scan` as far as its data allow. Returns the facts, why it got no further, and the picture's path."""
    if picture:
        picture.check()
    given = {name: value for name, value in options.items() if value is not None}
    with single_blas_thread():
        reached, problem = deque([next(calibrating := stages(scan, Control.taken(dict(given))))], 1), None
        try:
            reached += calibrating
        except CtridgeError as error:
            problem = str(error)
        say_findings(known := reached[-1])
        settles = known.center and known.angles is not None and known.air != "auto"
        fit = fit_of(known) if settles and can_check(known) else None
        facts = _facts(known, scan) + _findings(known, fit)
        if not picture:
            return facts, problem, None
        with unsaid():  # The table has the corrections, and the preview's counts would contradict it.
            preview = problem if problem and not settles else _preview(known, {"slices": known.rows[0]} | given)
        row = scan.rows // 2 if isinstance(preview, str) else preview.rows[0] if "slices" in given else known.rows[0]
    from ctridge.figures.canvas import render
    from ctridge.figures.overview import draw_overview

    sinogram = Pipeline(known)([row]).values[:, 0]
    pixels = render(draw_overview(known, facts[0].text, row, sinogram, fit, preview))
    return facts, problem, str(picture.write([lambda path: write_png(path, pixels)])[0])


def _preview(known: Calibration, options: dict[str, Any]) -> Result:
    scan = known.scan
    if options.get("bin", 1) == 1 and not {"size", "crop"} & options.keys():
        options["bin"] = min(math.ceil(scan.columns / _PREVIEW_COLUMNS), MAX_BIN)
    region = one_row(scan, 1, **{"angles": min(scan.views, _PREVIEW_VIEWS)} | options)
    problem = framed(Problem.of(known, region), Running(Executor()))
    method = settled(problem, method_named("fbp", cutoff="auto"), no_progress)
    return in_memory(job_of(problem, method), Running(Executor()))


def _findings(known: Calibration, fit: Fit | None) -> list[Fact]:
    """Counts are of the sampled rows."""
    mended = sampled(known).totals
    made, misfit = corrections_made(known, mended), fit and round(fit.misfit, 4)
    listed = ", ".join(f"{name.replace('_', ' ')} {size:g}" for name, size in made.items())
    return [
        Fact(
            "corrections",
            listed
            + f"; counts are of {len(known.rows)} rows" * (any(mended.values()) and len(known.rows) < known.scan.rows)
            or "none",
            "data",
            {"corrections": made},
        ),
        Fact("misfit", percent(fit.misfit) if fit else "not settled", "data" * bool(fit), {"misfit": misfit}),
    ]


def _facts(known: Calibration, scan: Scan) -> list[Fact]:
    def fact(label: str, field: str, form: str, **values: object) -> Fact:
        """`form` shows the values. It is not settled if the first is None."""
        if next(iter(values.values())) is None:
            return Fact(label, "not settled", "", values)
        return Fact(label, form.format(*values.values()), known.origins.get(field, "file"), values)

    start, stop = (None, None) if known.angles is None else (float(known.angles[0]) + 0, float(known.angles[-1]))
    center, (top, bottom) = known.center_at(scan.rows // 2) if known.center else None, known.center or (0, 0)
    tilt = f" ({top:g} in the first row, {bottom:g} in the last)" * (top != bottom)
    usual = None if known.air == "auto" else float(known.signal == "intensity")
    air = usual if isinstance(known.air, str) else float(known.air)
    flats, darks = (field.shape[0] if field else 0 for field in (scan.flats, scan.darks))
    distances = ", source to axis {1[0]:g} and to detector {1[1]:g} " + ("mm" if scan.pixel_size else "pixels")
    stated = {"cone": scan.cone} if scan.cone else {"fan": scan.fan}
    geometry = fact("geometry", "source", "{0}" + distances * bool(scan.distances), geometry=scan.source.kind, **stated)
    level = fact("center row", "center_row", "{:g}", center_row=known.scan.level_row)
    voxel = fact("voxel size", "source", "{:.6g} mm", voxel_size=scan.pixel_at_axis)
    pitch = fact("pixel size", "pixel_size", "{:.6g} mm", pixel_size=scan.pixel_size)
    behind = propagation_distance(scan)
    shape = ", ".join(f"{count} {axis}{'s' * (count > 1)}" for count, axis in zip(scan.frames.shape, AXES, strict=True))
    return [
        fact("shape", "axes_known", shape, views=scan.views, rows=scan.rows, columns=scan.columns),
        fact("flats", "flats", "{}", flats=flats),
        fact("darks", "darks", "{}", darks=darks),
        fact("angles", "angles", "{:.6g} to {:.6g} degrees", angle_start=start, angle_stop=stop),
        fact("signal", "signal", "{}", signal=known.signal),
        fact("air", "air", "{:.4g}", air=air),
        fact("center", "center", "{:g}" + tilt, center=center),
        *[level._replace(origin="default") if scan.center_row is None else level] * bool(scan.cone),
        geometry if scan.distances else geometry._replace(origin="default"),
        pitch if scan.pixel_size else pitch._replace(text="none", origin="default"),
        *[voxel] * bool(scan.cone and scan.pixel_size),
        *[fact("energy", "energy", "{:.6g} keV", energy=scan.energy)] * bool(scan.energy),
        *[fact("distance", "distance", "{:.6g} mm to the detector", distance=behind)] * bool(scan.distance and behind),
    ]
