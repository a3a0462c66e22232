"""What was read from a scan, and what was worked out."""

import math
from dataclasses import replace
from typing import Any

from ctridge.calibration.arrange import AXES
from ctridge.calibration.calibrate import stages
from ctridge.corrections.pipeline import Pipeline
from ctridge.errors import CtridgeError
from ctridge.facts import Calibration
from ctridge.limits import MAX_BIN
from ctridge.methods.table import method_named
from ctridge.progress import no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.result import Fact, Findings, Result
from ctridge.scan import Scan
from ctridge.volume.driver import Running
from ctridge.volume.executors import Executor
from ctridge.volume.problem import Problem
from ctridge.volume.reconstruction import Reconstruction
from ctridge.workflows.reconstruct import in_memory
from ctridge.workflows.steps import one_row, settled

_PREVIEW_COLUMNS = _PREVIEW_VIEWS = 400


def inspect(scan: Scan, picture: bool, **options: Any) -> Findings:
    """Calibrate `scan` as far as its data allow. With `picture`, add a sinogram and, if all is settled, a slice."""
    with single_blas_thread():
        reached, problem = [next(calibrating := stages(scan))], None
        try:
            reached += calibrating
        except CtridgeError as error:
            problem = str(error)
        known = reached[-1]
        findings = Findings(scan.name, _facts(known, scan), problem)
        if not picture:
            return findings
        row, preview = scan.rows // 2 if problem else known.rows[0], None
        if not problem:
            preview = _preview(known, {"slices": row} | {name: one for name, one in options.items() if one is not None})
            row = row if options.get("slices") is None else preview.rows[0]
        angles, center = (
            None if known.angles is None else known.ascending,
            known.center_at(row) if known.center else None,
        )
        sinogram = Pipeline(known)([row]).values[:, 0]
        return replace(findings, row=row, sinogram=sinogram, angles=angles, center=center, preview=preview)


def _preview(known: Calibration, options: dict[str, Any]) -> Result:
    scan = known.scan
    if options.get("bin", 1) == 1 and "size" not in options:
        options["bin"] = min(math.ceil(scan.columns / _PREVIEW_COLUMNS), MAX_BIN)
    problem = Problem.of(known, one_row(scan, 1, **{"angles": min(scan.views, _PREVIEW_VIEWS)} | options))
    method = settled(problem, method_named("ridge", tol=1e-4), no_progress)
    return in_memory(Reconstruction(problem, method), Running(Executor()))


def _facts(known: Calibration, scan: Scan) -> tuple[Fact, ...]:
    def fact(label: str, field: str, text: str | None, **values: object) -> Fact:
        return Fact(label, text or "not settled", known.origins.get(field, "file") if text else "", values)

    start, stop = (None, None) if known.angles is None else (float(known.angles[0]) + 0, float(known.angles[-1]))
    center = known.center_at(scan.rows // 2) if known.center else None
    tilt = (
        ""
        if not known.center or len(set(known.center)) == 1
        else " ({:g} in the first row, {:g} in the last)".format(*known.center)
    )
    air = (
        None if known.air == "auto" else float(known.signal == "intensity") if known.air == "none" else float(known.air)
    )
    flats, darks = (field.shape[0] if field else 0 for field in (scan.flats, scan.darks))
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
        fact("signal", "signal", known.signal, signal=known.signal),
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
