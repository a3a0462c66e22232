"""Working out what a scan does not state, once, from a few rows spread over the whole detector."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ctridge.arrays import Array, Doubles, Indices
from ctridge.calibration.center import agreed_center
from ctridge.calibration.opposites import find_center
from ctridge.calibration.signal import blind_columns, guess_signal, rows_to_survey, rows_with_object
from ctridge.calibration.turn import Turn
from ctridge.corrections.air import air_edges, find_air, value_range
from ctridge.corrections.steps import line_integrals
from ctridge.errors import CtridgeError
from ctridge.scan import Frames, Scan

Readings = tuple[Array, Array | None, Array | None]  # Some rows of the projections, the flats and the darks.

_ROWS_SURVEYED, _MOST_SURVEYED = (3, 7), 25_000_000  # Fewer rows, if they would hold more values than that.
_VALUES_AT_ONCE = 500_000
_DIMMEST_AIR = 0.5  # After flat correction. Edges that transmit less may well be material.
_log = logging.getLogger(__name__)


class Survey:
    """Settles a scan's signal, air level, angles and center. Views here are in angle order.

    If `settle` fails, `scan` holds what was settled before that.
    """

    def __init__(self, scan: Scan) -> None:
        self.scan = _with_usable_fields(scan)
        self._surveyed = _rows_to_survey(self.scan)
        self._blind = 0, 0
        self._air_by_row = False
        self.span = 0.0
        """The range of the line integrals."""
        self._readings = self._read(self._surveyed)
        self.rows = self._surveyed
        """The surveyed rows that hold the object, the one nearest the middle first."""

    def settle(self) -> "Survey":
        self._settle_signal()
        self._settle_air()
        self._find_rows()
        self._settle_angles()
        if self.scan.center is None:
            self.scan = self.scan.stating("data", center=self.find_center())
        return self

    @property
    def angles(self) -> Doubles:
        assert self.scan.angles is not None
        return self.scan.angles[self._order()]

    def center(self, row: float, ends: tuple[float, float] | None = None) -> float:
        """The axis's column in `row`, from its `ends` in the first and last row: by default the scan's."""
        ends = ends or self.scan.center
        assert ends is not None
        top, bottom = ends
        return top + (bottom - top) * row / max(self.scan.rows - 1, 1)

    def read_from(self, **frames: Frames) -> None:
        """Once settled: drop the surveyed rows, and take the scan's `frames`, `flats` or `darks` from elsewhere."""
        self.scan, self._surveyed = self.scan.stating("file", **frames), []
        self._readings = np.empty(0, np.float32), None, None

    def read(self, rows: Sequence[int]) -> Readings:
        if not set(rows) <= set(self._surveyed):
            return self._read(rows)
        return _rows_of(self._readings, [self._surveyed.index(row) for row in rows])

    def sinograms(self, rows: Sequence[int], readings: Readings | None = None) -> tuple[Array, list[int]]:
        """Line integrals as (view, row, column), as far as the scan is settled, and the rays repaired in each row."""
        scan, order, repaired = self.scan, self._order(), list[int]()
        if readings is None and not set(rows) <= set(self._surveyed):
            readings = self._read(rows)
        places = list(range(len(rows))) if readings else [self._surveyed.index(row) for row in rows]
        air, signal = None if isinstance(scan.air, str) else scan.air, scan.signal or "attenuation"
        in_order = bool((np.diff(order) > 0).all())
        sinograms = np.empty((scan.views, len(rows), scan.columns), np.float32)
        step = max(1, _VALUES_AT_ONCE // (scan.views * scan.columns))
        for first in range(0, len(rows), step):
            data, flats, darks = _rows_of(readings or self._readings, places[first : first + step])
            sinograms[:, first : first + step], counts = line_integrals(
                data if in_order else data[order], flats, darks, signal, air, self._blind
            )
            repaired += counts
        for index in range(len(rows) if self._air_by_row else 0):
            sinograms[:, index] -= find_air(sinograms[:, index, None], self.span) or 0
        return sinograms, repaired

    def find_center(self) -> tuple[float, float]:
        scan, samples, angles = self.scan, self.sinograms(self.rows)[0], self.angles
        if not samples.any():
            return ((scan.columns - 1) / 2,) * 2
        estimates = {
            row: find_center(samples[:, index], angles, scan.source.distance, cut_off=not sides.all())
            for index, (row, sides) in enumerate(zip(self.rows, air_edges(samples), strict=True))
        }
        center = agreed_center(estimates, angles, (scan.rows, scan.columns))
        if center is None:
            raise CtridgeError(
                f"The {scan.views} views of {scan.name}, over {np.ptp(angles):.4g}°, do not fix the rotation axis.\n"
                f"Give its column with --center; the detector's middle is {(scan.columns - 1) / 2:g}."
            )
        _log.info("Found the center at column %s.", " to ".join(f"{column:g}" for column in dict.fromkeys(center)))
        return center

    def _read(self, rows: Sequence[int]) -> Readings:
        flats, darks = (field.read(rows) if field else None for field in (self.scan.flats, self.scan.darks))
        return self.scan.frames.read(rows), flats, darks

    def _order(self) -> Indices:
        return np.arange(self.scan.views) if self.scan.angles is None else np.argsort(self.scan.angles, kind="stable")

    def _settle_signal(self) -> None:
        scan = self.scan
        if not scan.flats and scan.signal != "attenuation":
            self._blind = blind_columns(line_integrals(self._readings[0], None, None, "attenuation", None, (0, 0))[0])
            if any(self._blind):
                _log.info("The beam does not reach the first %d and the last %d columns.", *self._blind)
        if scan.signal is not None:
            return
        flats = self._readings[1]
        corrected = bool(scan.darks) if flats is None else not (flats == 1).all()
        signal = None if corrected else guess_signal(self.sinograms(self.rows)[0])
        # Flats of all ones correct nothing, and are also written beside finished line integrals.
        if corrected or (scan.flats and signal != "attenuation"):
            self.scan = scan.stating(scan.origins.get("flats" if scan.flats else "darks", "file"), signal="intensity")
            return
        if signal is None:
            raise CtridgeError(
                f"The data in {scan.name} do not show whether −log has been taken: no edge looks like air.\n"
                "Use --signal attenuation, or --signal intensity with --air VALUE."
            )
        _log.info("The values are %s.", "intensities, so −log is taken" if signal == "intensity" else "attenuation")
        self.scan = scan.stating("data", signal=signal)

    def _settle_air(self) -> None:
        scan, intensity = self.scan, self.scan.signal == "intensity"
        if not isinstance(scan.air, str) and intensity and scan.air <= 0:
            raise CtridgeError(f"--air must be above 0 for intensities, not {scan.air:g}.")
        if scan.air != "auto":
            return
        samples = self.sinograms(self.rows)[0]
        level, self.span = find_air(samples), float(np.ptp(value_range(samples)))
        if level is None and intensity and not scan.flats:
            raise CtridgeError(
                f"{scan.name} holds intensities, but has no flat, and no edge of the detector sees air.\n"
                "Use --flats, or give the reading of a ray through air with --air VALUE (1 for transmission)."
            )
        if level and intensity and scan.flats and np.exp(-level) < _DIMMEST_AIR:
            raise CtridgeError(
                f"The edges of {scan.name} transmit only {np.exp(-level):.3g} of the flat's beam.\n"
                f"Use --air {np.exp(-level):.3g} if they see air, or --air none if they see material."
            )
        self._air_by_row = intensity and not scan.flats and scan.rows > 1  # Nothing else evens out the beam's height.
        air = (float(np.exp(-level)) if intensity else level) if level else "none"
        if level:
            _log.info("Air reads %.4g.", air)
        self.scan = scan.stating("data", air=air)

    def _find_rows(self) -> None:
        scan, (samples, repaired) = self.scan, self.sinograms(self.rows)
        if min(repaired) > scan.views * scan.columns / 2:
            raise CtridgeError(
                f"More than half of the rays in {scan.name} have no usable reading"
                + (": they are not above the dark, or the flat is not." if scan.flats else ".")
                + ("\nIf −log has been taken already, use --signal attenuation." if scan.signal == "intensity" else "")
            )
        self.span = float(np.ptp(value_range(samples)))
        holding = [self.rows[index] for index in rows_with_object(samples)]
        self.rows = sorted(holding, key=lambda row: abs(row - scan.rows // 2))

    def _settle_angles(self) -> None:
        scan, distance = self.scan, self.scan.source.distance
        if scan.angles is not None and not distance and (scan.center or np.ptp(scan.angles) < 270):
            return
        sample = self.sinograms(self.rows[:1])[0]
        turn = Turn(sample[:, 0], self.center(self.rows[0]) if scan.center else None, not air_edges(sample).all())
        if scan.angles is None:
            self._recognise_angles(turn)
        elif distance and not scan.clockwise and turn.goes_the_other_way(self.angles, distance):
            raise CtridgeError(f"Opposite rays of {scan.name} match only if it turns the other way.\nUse --clockwise.")
        if not distance and not scan.center and turn.looks_like_a_fan(self.angles):
            raise CtridgeError(
                f"Opposite rays of {scan.name} match as a fan beam, and not as a parallel one.\n"
                "Use --fan SOURCE_AXIS SOURCE_DETECTOR with --pixel-size, or --center to keep parallel beam."
            )

    def _recognise_angles(self, turn: Turn) -> None:
        scan, distance = self.scan, self.scan.source.distance
        angles = turn.recognise_angles(distance)
        if angles is None:
            missing = f", there is no {scan.angle_source}," if scan.angle_source else ","
            raise CtridgeError(
                f"{scan.name} states no angles{missing} and its data prove neither a full nor a half turn.\n"
                "Use --range START STOP or --theta FILE." + ("" if distance else " For fan beam, add --fan.")
            )
        if scan.clockwise:
            angles = -angles
        elif distance and turn.goes_the_other_way(angles, distance):
            angles = angles[::-1]
        _log.info("The data show %d even views from %.6g° to %.6g°.", scan.views, angles[0] + 0, angles[-1])
        self.scan = scan.stating("data", angles=angles)


def _rows_of(readings: Readings, places: list[int]) -> Readings:
    data, flats, darks = readings
    where = slice(places[0], places[0] + 1) if len(places) == 1 else places  # A view, where a copy would be large.
    flats, darks = (None if part is None else part[:, where] for part in (flats, darks))
    return data[:, where], flats, darks


def _rows_to_survey(scan: Scan) -> list[int]:
    """Two whole projections show which rows hold the object."""
    count = int(np.clip(_MOST_SURVEYED // (scan.views * scan.columns), *_ROWS_SURVEYED))
    if scan.rows <= count:
        return list(range(scan.rows))
    flat, dark = (field.read([0], axis=0) if field else None for field in (scan.flats, scan.darks))
    views = scan.frames.read(sorted({0, scan.views // 3}), axis=0)
    signal = "intensity" if scan.flats else "attenuation"
    return rows_to_survey(line_integrals(views, flat, dark, signal, None, (0, 0))[0], count)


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
