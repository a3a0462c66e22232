"""Working out what a scan does not state, once, from a few rows spread over the whole detector."""

import logging
from collections import deque
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ctridge.calibration import levels
from ctridge.calibration.signal import rows_to_sample
from ctridge.calibration.survey import is_surveyed, survey_bytes
from ctridge.corrections.pipeline import Pipeline
from ctridge.corrections.table import CORRECTIONS, Control
from ctridge.errors import CtridgeError
from ctridge.facts import Calibration
from ctridge.frames import Frames
from ctridge.scan import Scan

_STAGES = (
    "levels:unlit",
    "levels:signal",
    "flaws:span",
    "views:bad_views",
    "drift:drift",
    "flaws:zingers",
    "levels:air",
    "levels:object_rows",
    "repeat:closed_turn",
    "shifts:angles",
    "rotation:angles",
    "repeat:repeated_view",
    "check:placed",
    "flaws:missing_views",
    "shifts:shifts",
    "cone:opposite_rays",
    "check:center",
    "flaws:faint_stripes",
    "rotation:tilt",
    "flaws:saturation",
    "physics:phase",
    "physics:hardening",
    "check:check",
    "physics:cupped",
    "flaws:dead_rows",
)
_MISLED_BY_JITTER = ("rotation:angles", "check:center", "check:check")
_ROWS_SAMPLED, _MOST_SAMPLED = (3, 7), 25_000_000  # Fewer rows, if they would hold more values than that.
# Measured: the most copies that calibration holds of its sampled rows, of one sinogram besides, and of a projection;
# and of the sampled rows while it surveys a cone or aligns the views.
_COPIES = 4, 8, 14, 3
_USUAL = Control()
_log = logging.getLogger(__name__)


def calibrate(scan: Scan, control: Control = _USUAL, stored: Mapping[str, Any] | None = None) -> Calibration:
    return deque(stages(scan, control, stored), 1).pop()


def stages(scan: Scan, control: Control = _USUAL, stored: Mapping[str, Any] | None = None) -> Iterator[Calibration]:
    """What is stated, and then what is known after each stage, until one cannot be settled."""
    scan = _with_usable_fields(scan)
    fitted = any(one.fact and one.runs(control.asked) for one in CORRECTIONS)
    if settled := scan.flawless and not scan.origins and not control.dropped and not fitted:
        control = Control.taken({"no_correct": "all"})._replace(asked=control.asked)
    if control.dropped and (control.dropped[-1] >= scan.views or len(control.dropped) == scan.views):
        raise CtridgeError(f"--drop-views must name some of the views 0:{scan.views} of {scan.name}, and leave some.")
    stated = scan.signal, scan.air, scan.angles, scan.center, scan.origins
    known = Calibration(scan, control.corrections, *stated, dropped=control.dropped, checked=control.check)
    known, rows = replace(known, asked=control.asked, stored=stored), _rows_to_sample(scan)
    yield (known := replace(known, rows=rows, sample=Pipeline(known).read(rows)))
    for stage in ["levels:object_rows"] if settled else _STAGES:
        try:
            known = _named(stage)(known)
        except CtridgeError as error:
            if stage in _MISLED_BY_JITTER and (seen := _named("shaking:shaking")(known, whole=True)):
                raise CtridgeError(f"{error}\n{seen}") from None
            raise
        yield known


def calibration_bytes(scan: Scan, asked: Container[str] = ()) -> int:
    rows, frames = min(_sample_count(scan) + 1, scan.rows), sum(part.shape[0] for part in scan.stacks.values())
    sinogram, sample = 4 * scan.views * scan.columns, 4 * frames * rows * scan.columns
    surveying = _COPIES[3] * sample + survey_bytes(scan) if is_surveyed(scan) else 0
    aligning = _COPIES[3] * sample + _named("motion:search_bytes")(scan) if "align" in asked else 0
    usual = max(_COPIES[0] * sample + _COPIES[1] * sinogram, _COPIES[2] * 4 * scan.rows * scan.columns)
    return max(usual, surveying, aligning)


def _named(function: str) -> Any:
    """Its module loads only now, since some import numba."""
    return resolve_name(f"{__package__}.{function}")


def _sample_count(scan: Scan) -> int:
    return int(np.clip(_MOST_SAMPLED // (scan.views * scan.columns), *_ROWS_SAMPLED))


def _rows_to_sample(scan: Scan) -> list[int]:
    """Two whole projections show which rows hold the object."""
    if scan.rows <= _sample_count(scan):
        return list(range(scan.rows))
    views = levels.some_views(scan, [0, scan.views // 3])
    integrals = levels.plainly(scan, views, "intensity" if scan.flats else "attenuation")
    return rows_to_sample(integrals, _sample_count(scan), levels.main_row(scan))


def _with_usable_fields(scan: Scan) -> Scan:
    """Drop flats and darks that do not apply, or that are all-zero placeholders."""

    def usable(name: str, field: Frames | None) -> Frames | None:
        if field is None or scan.signal == "attenuation":
            return None
        if field.shape[1:] != scan.frames.shape[1:]:
            raise CtridgeError(
                f"The {name} of {scan.name} have {field.shape[1]} × {field.shape[2]} pixels, "
                f"but its projections have {scan.rows} × {scan.columns}."
            )
        return field if field.read(sorted({0, scan.rows // 2})).any() else None

    flats = usable("flats", scan.flats)
    if scan.flats and not flats and scan.signal != "attenuation":
        _log.info("The flats are all zero, so they are left out.")
    return replace(scan, flats=flats, darks=usable("darks", scan.darks))
