"""Saying what calibration and the corrections found: each thing once, in a line, with its size."""

import logging
from collections.abc import Mapping

from ctridge.arrays import runs
from ctridge.errors import percent
from ctridge.facts import Calibration

_COUNTS = {
    "repaired": "Repaired %d rays that had no usable reading.",
    "zingers": "Removed %d zingers.",
    "pixels": "Filled in %d stuck, dead or saturated detector pixels.",
    "rings": "Removed the rings of %d stripes.",
}
_RUNS_NAMED = 8
_log = logging.getLogger(__name__)


def say_findings(known: Calibration) -> None:
    if known.center and known.origins.get("center") == "data":
        _log.info(
            "Found the center at column %s.", " to ".join(f"{column:g}" for column in dict.fromkeys(known.center))
        )
    if known.dropped:
        named = [f"{run.start}" + f":{run.stop}" * (len(run) > 1) for run in runs(known.dropped, known.scan.views)]
        listed = ",".join(named[:_RUNS_NAMED]) + " and more" * (len(named) > _RUNS_NAMED)
        bad = f", of which {count} are blank, shuttered, empty or frozen" if (count := known.sizes.get("views")) else ""
        _log.info("Left out %d views%s: %s.", len(known.dropped), bad, listed)
    if drift := known.sizes.get("drift"):
        of = "its level" if known.signal == "intensity" else "the data's range"
        _log.info("Evened out the beam, which drifted by %s of %s.", percent(drift), of)
    if faint := known.sizes.get("faint_rings"):
        _log.info("Removed faint rings: every column was off by about %s of the data's range.", percent(faint))
    if known.tilt:
        _log.info("Turned the projections by %.3g°, since the axis leans.", known.tilt)
    say_warnings(known)


def say_warnings(known: Calibration) -> None:
    for warning in known.warnings:
        _log.warning("Warning: %s", warning)


def say_counts(mended: Mapping[str, int]) -> None:
    for name, message in _COUNTS.items():
        if mended.get(name):
            _log.info(message, mended[name])


def corrections_made(known: Calibration, mended: Mapping[str, int]) -> dict[str, float]:
    made = {**known.sizes, "views": len(known.dropped), **mended}
    return {name: size for name, size in made.items() if size}
