"""Working out what a scan does not state, once, from a few rows spread over the whole detector."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ctridge.errors import CtridgeError
from ctridge.geometry import Array, Doubles, Indices
from ctridge.prepare.air import air_edges, find_air, guess_signal, rows_with_object
from ctridge.prepare.center import agreed_center, parallel_center
from ctridge.prepare.normalise import average_frames, correct, repair, to_attenuation
from ctridge.scan import Frames, Scan

_ROWS_SURVEYED = 7
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Survey:
    """A scan whose signal, air level and center are settled. Views here are in angle order."""

    scan: Scan
    angles: Doubles
    rows: list[int]
    """The surveyed rows that hold the object, the one nearest the middle first."""
    samples: Array
    """Their line integrals, as (view, row, column)."""
    repaired: list[int]
    """How many of their rays were repaired."""

    def center(self, row: float) -> float:
        assert self.scan.center is not None
        top, bottom = self.scan.center
        return top + (bottom - top) * row / max(self.scan.rows - 1, 1)

    def sinograms(self, rows: Sequence[int]) -> tuple[Array, int]:
        """Line integrals as (view, row, column), and the number of rays that were repaired."""
        if len(rows) == 1 and rows[0] in self.rows:
            index = self.rows.index(rows[0])
            return self.samples[:, index, None], self.repaired[index]
        sinograms, repaired = _line_integrals(self.scan, _corrected(self.scan, rows))
        return sinograms, sum(repaired)


def survey(scan: Scan) -> Survey:
    spread = (2 * np.arange(_ROWS_SURVEYED) + 1) * scan.rows // (2 * _ROWS_SURVEYED)
    rows: list[int] = np.unique(spread).tolist()
    scan = _with_usable_fields(scan, rows)
    values = _corrected(scan, rows)
    scan = _with_air(_with_signal(scan, values), values)
    samples, repaired = _line_integrals(scan, values)
    if min(repaired) > scan.views * scan.columns / 2:
        raise CtridgeError(
            f"More than half of the rays in {scan.name} have no usable reading"
            + (": they are not above the dark, or the flat is not." if scan.flats else ".")
            + ("\nIf −log has been taken already, use --signal attenuation." if scan.signal == "intensity" else "")
        )
    holding = sorted(rows_with_object(samples), key=lambda index: abs(rows[index] - scan.rows // 2))
    rows, samples = [rows[index] for index in holding], samples[:, holding]
    assert scan.angles is not None
    angles = scan.angles[_angle_order(scan)]
    if scan.center is None:
        scan = _with_center(scan, rows, samples, angles)
    return Survey(scan, angles, rows, samples, [repaired[index] for index in holding])


def _angle_order(scan: Scan) -> Indices:
    assert scan.angles is not None
    return np.argsort(scan.angles, kind="stable")


def _corrected(scan: Scan, rows: Sequence[int]) -> Array:
    flat, dark = (average_frames(field.read(rows)) if field else None for field in (scan.flats, scan.darks))
    return correct(scan.frames.read(rows)[_angle_order(scan)], flat, dark)


def _line_integrals(scan: Scan, values: Array) -> tuple[Array, list[int]]:
    assert scan.signal is not None
    sinograms = to_attenuation(values, scan.signal, None if isinstance(scan.air, str) else scan.air)
    return sinograms, repair(sinograms)


def _with_usable_fields(scan: Scan, rows: list[int]) -> Scan:
    """Drop flats and darks that do not apply, or that are all-zero placeholders."""

    def usable(name: str, field: Frames | None) -> Frames | None:
        if field is None or scan.signal == "attenuation":
            return None
        if field.shape[1:] != scan.frames.shape[1:]:
            raise CtridgeError(
                f"The {name} of {scan.name} have {field.shape[1]} × {field.shape[2]} pixels, "
                f"but its projections have {scan.rows} × {scan.columns}."
            )
        return field if field.read(rows).any() else None

    flats = usable("flats", scan.flats)
    if scan.flats and not flats and scan.signal != "attenuation":
        _log.info("The flats are all zero, so they are left out.")
    return replace(scan, flats=flats, darks=usable("darks", scan.darks))


def _with_signal(scan: Scan, values: Array) -> Scan:
    if scan.signal is not None:
        return scan
    if scan.flats or scan.darks:
        return replace(scan, signal="intensity")
    readings = to_attenuation(values, "attenuation", None)
    repair(readings)
    signal = guess_signal(readings)
    if signal is None:
        raise CtridgeError(
            f"The data in {scan.name} do not show whether −log has been taken: no edge looks like air.\n"
            "Use --signal attenuation, or --signal intensity with --air VALUE."
        )
    _log.info("The values are %s.", "intensities, so −log is taken" if signal == "intensity" else "attenuation")
    return scan.stating("data", signal=signal)


def _with_air(scan: Scan, values: Array) -> Scan:
    intensity = scan.signal == "intensity"
    if not isinstance(scan.air, str) and intensity and scan.air <= 0:
        raise CtridgeError(f"--air must be above 0 for intensities, not {scan.air:g}.")
    if scan.air != "auto":
        return scan
    level = find_air(_line_integrals(scan, values)[0])
    if level is None and intensity and not scan.flats:
        raise CtridgeError(
            f"{scan.name} holds intensities, but has no flat, and no edge of the detector sees air.\n"
            "Give the reading of a ray through air with --air VALUE (1 for transmission)."
        )
    if not level:
        return scan.stating("data", air="none")
    air = float(np.exp(-level)) if intensity else level
    _log.info("Air reads %.4g.", air)
    return scan.stating("data", air=air)


def _with_center(scan: Scan, rows: list[int], samples: Array, angles: Doubles) -> Scan:
    if not samples.any():
        return scan.stating("data", center=((scan.columns - 1) / 2,) * 2)
    cut_off = [not sides.all() for sides in air_edges(samples)]
    estimates = {row: parallel_center(samples[:, index], angles, cut_off[index]) for index, row in enumerate(rows)}
    center = agreed_center(estimates, angles, (scan.rows, scan.columns))
    if center is None:
        raise CtridgeError(
            f"The {scan.views} views of {scan.name}, over {np.ptp(angles):.4g}°, do not fix the rotation axis.\n"
            f"Give its column with --center; the detector's middle is {(scan.columns - 1) / 2:g}."
        )
    _log.info("Found the center at column %s.", " to ".join(f"{column:g}" for column in dict.fromkeys(center)))
    return scan.stating("data", center=center)
