"""What was read from a scan, and what was worked out."""

import math
from dataclasses import replace
from typing import Any

from ctridge.calibration.arrange import AXES
from ctridge.errors import CtridgeError
from ctridge.limits import MAX_BIN
from ctridge.methods.solver import Solver
from ctridge.progress import no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.recipe import Recipe
from ctridge.result import Fact, Findings, Result
from ctridge.scan import Scan
from ctridge.workflows.plan import Plan, Request
from ctridge.workflows.reconstruct import one_slice
from ctridge.workflows.survey import Survey

_PREVIEW_COLUMNS = 400
_PREVIEW_VIEWS = 400


def inspect(scan: Scan, picture: bool, **request: Any) -> Findings:
    """Survey `scan` as far as its data allow. With `picture`, add a sinogram and, if all is settled, a quick slice."""
    wanted, problem = Request(**request), None
    with single_blas_thread():
        survey = Survey(scan)
        try:
            survey.settle()
        except CtridgeError as error:
            problem = str(error)
        findings = Findings(scan.name, _facts(survey, scan), problem)
        if not picture:
            return findings
        row, preview = survey.rows[0] if problem is None else scan.rows // 2, None
        if problem is None:
            preview = _preview(survey, replace(wanted, slices=row) if wanted.slices is None else wanted)
            row = row if wanted.slices is None else preview.rows[0]
        angles = None if survey.scan.angles is None else survey.angles
        center = survey.center(row) if survey.scan.center else None
        return replace(
            findings, row=row, sinogram=survey.sinograms([row])[0][:, 0], angles=angles, center=center, preview=preview
        )


def _preview(survey: Survey, wanted: Request) -> Result:
    scan = survey.scan
    if wanted.bin == 1 and wanted.size is None:
        wanted = replace(wanted, bin=min(math.ceil(scan.columns / _PREVIEW_COLUMNS), MAX_BIN))
    plan = Plan(scan, replace(wanted, angles=wanted.angles or min(scan.views, _PREVIEW_VIEWS)), survey=survey)
    if len(plan.rows) > 1:
        raise CtridgeError(f"The preview shows one slice, but --slices asks for {len(plan.rows)}.")
    return one_slice(plan, Recipe.of("ridge"), Solver(tol=1e-4), no_progress)


def _facts(survey: Survey, stated: Scan) -> tuple[Fact, ...]:
    scan = survey.scan

    def fact(label: str, field: str, text: str | None, **values: object) -> Fact:
        return Fact(label, text or "not settled", scan.origins.get(field, "file") if text else "", values)

    start, stop = (None, None) if scan.angles is None else (float(scan.angles[0]) + 0, float(scan.angles[-1]))
    center = survey.center(scan.rows // 2) if scan.center else None
    tilt = (
        ""
        if not scan.center or len(set(scan.center)) == 1
        else " ({:g} in the first row, {:g} in the last)".format(*scan.center)
    )
    air = None if scan.air == "auto" else float(scan.signal == "intensity") if scan.air == "none" else float(scan.air)
    flats, darks = (field.shape[0] if field else 0 for field in (stated.flats, stated.darks))
    unit = "mm" if scan.pixel_size else "pixels"
    beam = f"fan, source to axis {scan.fan[0]:g} and to detector {scan.fan[1]:g} {unit}" if scan.fan else "parallel"
    shape = ", ".join(f"{count} {axis}{'s' * (count > 1)}" for count, axis in zip(scan.frames.shape, AXES, strict=True))
    facts = (
        fact("shape", "axes_known", shape, views=scan.views, rows=scan.rows, columns=scan.columns),
        fact("flats", "flats", str(flats), flats=flats),
        fact("darks", "darks", str(darks), darks=darks),
        fact(
            "angles",
            "angles",
            None if start is None else f"{start:.6g} to {stop:.6g} degrees",
            angle_start=start,
            angle_stop=stop,
        ),
        fact("signal", "signal", scan.signal, signal=scan.signal),
        fact("air", "air", None if air is None else f"{air:.4g}", air=air),
        fact("center", "center", None if center is None else f"{center:g}{tilt}", center=center),
        fact("geometry", "source", beam, geometry=scan.source.kind, fan=scan.fan),
        fact(
            "pixel size",
            "pixel_size",
            f"{scan.pixel_size:.6g} mm" if scan.pixel_size else "none",
            pixel_size=scan.pixel_size,
        ),
    )
    assumed = {"geometry": not scan.fan, "pixel size": not scan.pixel_size}
    return tuple(replace(one, origin="default") if assumed.get(one.label) else one for one in facts)
