"""Saying what calibration and the corrections found: each thing once, in a line, with its size."""

import logging
from collections.abc import Mapping

from ctridge.arrays import runs
from ctridge.corrections.paganin import decay_length, propagation_distance
from ctridge.errors import percent
from ctridge.facts import Calibration

_COUNTS = {
    "repaired": ("Repaired %s that had no usable reading.", "ray"),
    "zingers": ("Removed %s.", "zinger"),
    "pixels": ("Filled in %s.", "stuck, dead or saturated detector pixel"),
    "rings": ("Removed %s.", "ring"),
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
        bad = int(known.sizes.get("views", 0))
        kinds = (len(known.dropped) - bad, "view"), (bad, "blank, shuttered, empty or frozen view")
        _log.info("Left out %s: %s.", " and ".join(_some(*kind) for kind in kinds if kind[0]), listed)
    if drift := known.sizes.get("drift"):
        of = "its level" if known.signal == "intensity" else "the data's range"
        _log.info("Evened out the beam, which drifted by %s of %s.", percent(drift), of)
    if faint := known.sizes.get("faint_rings"):
        _log.info("Removed faint rings: every column was off by about %s of the data's range.", percent(faint))
    if known.dead_rows:
        _log.info("Filled in %s.", _some(len(known.dead_rows), "dead detector row"))
    if known.shifts is not None:
        along, across = (known.shifts[known.order] ** 2).mean(axis=0) ** 0.5
        _log.info(
            "Aligned the views, which were shifted by %.2f pixels rms across the axis and %.2f along it.", across, along
        )
    elif known.asked.get("align") and known.center:
        _log.info("The views show no shifts to undo.")
    if known.tilt:
        _log.info("Turned the projections by %.3g°, since the axis leans.", known.tilt)
    _say_physics(known)
    say_warnings(known)


def _say_physics(known: Calibration) -> None:
    if ratio := known.sizes.get("paganin"):
        beam = known.scan.energy, propagation_distance(known.scan), decay_length(known.scan, ratio)
        _log.info(
            "Retrieved the phase with δ/β = %g at %g keV and %g mm: the filter's length is %.3g pixels.", ratio, *beam
        )
    if known.hardening:
        _log.info("Corrected beam hardening by y + %g·y².", known.hardening)


def say_warnings(known: Calibration) -> None:
    for warning in known.warnings:
        _log.warning("Warning: %s", warning)


def say_counts(mended: Mapping[str, int]) -> None:
    for name, (message, noun) in _COUNTS.items():
        if mended.get(name):
            _log.info(message, _some(mended[name], noun))


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count > 1)}"


def corrections_made(known: Calibration, mended: Mapping[str, int]) -> dict[str, float]:
    made = {**known.sizes, "views": len(known.dropped), **mended}
    return {name: size for name, size in made.items() if size or name in known.asked}
