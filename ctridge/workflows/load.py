"""From a path and what the user states to a `Scan`."""

import glob
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ctridge.calibration.arrange import in_degrees, settle_axes, upright, with_axes, with_matching_fields
from ctridge.calibration.signed import with_true_counts
from ctridge.errors import CtridgeError, check_choice, check_number
from ctridge.frames import Frames
from ctridge.geometry import source_at
from ctridge.geometry.angles import even_angles
from ctridge.inputs import Inputs
from ctridge.limits import ANGLE_UNITS
from ctridge.readers.container import angles_in, find_entry
from ctridge.readers.fields import named_field, read_field
from ctridge.readers.formats import entries_of, file_and_array, has_entries, read_scan
from ctridge.readers.reading import check_detector, check_numbers
from ctridge.readers.shifts import aligned
from ctridge.scan import Scan
from ctridge.simulate.scans import sample_scan
from ctridge.volume.budget import PROGRAM, check_memory
from ctridge.workflows.stated import (
    Source,
    with_beam,
    with_center_row,
    with_geometry,
    with_reference,
    with_settings,
    with_tilt,
)

Field = Source | np.ndarray | float

_PER_RAY, _UNCOUNTED = 40, 100_000_000  # Bytes to find the axes and units, and those that are free before numba loads.
_log = logging.getLogger(__name__)


def load_scan(
    source: Source | np.ndarray | None = None,
    *,
    dataset: str | None = None,
    axes: Sequence[str] | None = None,
    theta: Source | ArrayLike | None = None,
    angle_range: tuple[float, float] | None = None,
    endpoint: bool = False,
    theta_unit: str | None = None,
    clockwise: bool = False,
    flats: Field | None = None,
    darks: Field | None = None,
    signal: str | None = None,
    air: float | str | None = None,
    center: float | tuple[float, float] | str | None = None,
    tilt: float | str | None = None,
    pixel_size: float | None = None,
    fan: tuple[float, float] | None = None,
    cone: tuple[float, float] | None = None,
    center_row: float | None = None,
    energy: float | None = None,
    distance: float | None = None,
    footprint: str | None = None,
    reference: Source | np.ndarray | None = None,
    memory: int | None = None,
) -> Scan:
    """What the user states wins over the file. `api/keywords.py` describes the arguments."""
    arguments = {name: value for name, value in locals().items() if name != "memory"}
    if theta is not None and angle_range is not None:
        raise CtridgeError("Give the angles by --theta or by --range, not both.")
    if signal == "attenuation" and (flats is not None or darks is not None):
        raise CtridgeError("--flats and --darks correct intensities, so they do not go with --signal attenuation.")
    source_at(fan, cone=cone)  # Refuses what is not one pair of distances.
    fan, cone = (None if pair is None else (pair[0], pair[1]) for pair in (fan, cone))
    with Inputs().watching() as inputs:
        given = {role: one for role, one in (("flat", flats), ("dark", darks)) if one is not None}
        fields = {role: _field(role, one, source) for role, one in given.items()}
        files = {role: paths for role, (_, paths) in fields.items()}
        scan = _read(source, dataset, files, described=bool(fan or cone))
        if theta is not None:
            scan = _with_theta(scan, theta)
        elif angle_range is not None:
            scan = replace(scan, angles=None)
        if theta is not None or angle_range is not None:  # They are taken as they stand.
            scan = replace(scan, either_way=False, may_repeat=False)
        admit = partial(_admit, memory=memory)
        scan = with_axes(scan, axes.split(",") if isinstance(axes, str) else axes) if axes else settle_axes(scan, admit)
        admit(scan)
        scan = _with_fields(scan, fields, signal)
        if isinstance(source, str | PathLike) and (signal or scan.signal) != "attenuation" and not scan.corrected:
            from ctridge.calibration.fields import with_named_fields

            # A stated reading of air is in the unit that the scan has without what lies nearby.
            scan = with_named_fields(scan, files, look_around=air is None or isinstance(air, str))
        if angle_range is not None:
            angles = even_angles(scan.views, *angle_range, endpoint)
            scan = replace(scan.stating("option", angles=angles), angle_unit=None, angle_source="--range")
        scan = _with_degrees(aligned(scan), theta_unit, clockwise, listed=angle_range is None)
        scan = with_settings(upright(with_geometry(scan, pixel_size, fan, cone)), center, signal, air, footprint)
        scan = with_reference(with_center_row(with_tilt(scan, tilt), center_row), reference)
        scan = with_beam(scan, energy, distance)
    watched: dict[str, Any] = {name: stack.watched(inputs) for name, stack in scan.stacks.items()}
    stated = {name: _recorded(name, one) for name, one in arguments.items() if one is not None and one is not False}
    return replace(scan, inputs=inputs, loaded_with=stated, **watched)


def _recorded(name: str, value: Any) -> Any:
    if name not in ("source", "theta", "flats", "darks", "reference"):
        return np.asarray(value).tolist()
    if not isinstance(value, str | PathLike):
        return "ARRAY" if np.ndim(value) else float(value)
    is_file = file_and_array(path := Path(value))[0].exists() or glob.has_magic(str(path))
    return path.absolute() if is_file else str(value)


def _admit(scan: Scan, memory: int | None) -> None:
    """Refuse a scan, before any of it is read, that is past the limits or too large to examine in `memory`."""
    try:
        check_detector(scan.name, *scan.frames.shape)
    except CtridgeError as error:
        raise CtridgeError(
            f"{error}" + "\nIf its axes are in another order, use --axes." * (not scan.axes_known)
        ) from None
    needed = scan.frames.resident + scan.frames.decoding_bytes + _PER_RAY * max(scan.views, scan.rows) * scan.columns
    if needed > _UNCOUNTED:  # The job's own check then follows, and knows the whole need.
        check_memory(f"Examining {scan.name}", PROGRAM + needed, memory)


def _read(
    source: Source | np.ndarray | None, dataset: str | None, given: dict[str, list[Path]], described: bool
) -> Scan:
    if isinstance(source, str | PathLike):
        return read_scan(Path(source), dataset, given, described)
    if dataset is not None:
        raise CtridgeError("--dataset chooses an array of a file, but no file is given.")
    if source is None:
        return sample_scan()
    array = np.asarray(source)
    check_numbers("The scan", array.shape, array.dtype, (2, 3))
    return Scan("the array", Frames.of(array))


def _field(role: str, source: Field, scan: Source | np.ndarray | None) -> tuple[Frames, list[Path]]:
    if isinstance(source, str | PathLike):
        if file_and_array(path := Path(source))[0].exists() or glob.has_magic(str(path)):
            return read_field(path, role)
        with suppress(ValueError):
            source = float(str(path))
    if isinstance(source, str | PathLike):
        if isinstance(scan, str | PathLike) and has_entries(Path(scan)):
            return named_field(Path(scan), str(source)), []
        raise CtridgeError(f"{source} does not exist.")
    array = np.asarray(source)
    check_numbers(f"{role}s", array.shape, array.dtype, (0, 1, 2, 3))
    if not array.ndim:
        check_number(f"--{role}s", array.item(), -1e30, 1e30)
    return Frames.of(np.array(array, ndmin=3, copy=None)), []


def _with_fields(scan: Scan, given: dict[str, tuple[Frames, list[Path]]], signal: str | None) -> Scan:
    for role, (frames, files) in given.items():
        scan = replace(scan.stating("option", **{f"{role}s": frames}), signal=None, files=(*scan.files, *files))
    if "flat" in given and scan.monitor is not None:  # Its level in these flats is not known.
        scan = replace(scan, monitor=scan.monitor / np.median(scan.monitor))
    return with_true_counts(with_matching_fields(scan), intensities=(signal or scan.signal) != "attenuation")


def _with_theta(scan: Scan, theta: Source | ArrayLike) -> Scan:
    if not isinstance(theta, str | PathLike):
        angles, unit, source = np.array(theta, np.float64).ravel(), None, "theta"
    elif not file_and_array(Path(theta))[0].exists() and scan.files and (entries := entries_of(scan.files[0])):
        name = find_entry(scan.files[0], entries, str(theta))
        (angles, unit), source = angles_in(scan.files[0], entries, name), f"{name} in {scan.name}"
    else:
        from ctridge.readers.angles import read_angle_file

        (angles, unit), source = read_angle_file(Path(theta)), str(theta)
        scan = replace(scan, files=(*scan.files, file_and_array(Path(theta))[0]))
    return replace(scan.stating("option", angles=angles), angle_unit=unit, angle_source=source)


def _with_degrees(scan: Scan, unit: str | None, clockwise: bool, listed: bool) -> Scan:
    if scan.missing:
        if not listed or scan.angles is None or scan.angles.size != scan.views:
            raise CtridgeError(
                f"{scan.missing} in {scan.name}.\n"
                f"Restore it, or use --theta FILE with one angle for each of the {scan.views} files that are there."
            )
        _log.info("%s; the angles are taken to be those of the files that are there.", scan.missing)
    if unit is not None:
        check_choice("theta_unit", unit, ANGLE_UNITS)
    if scan.angles is not None:
        scan = in_degrees(scan.stating("option", angle_unit=unit))
    elif scan.angle_unit:  # The format has a file for them, and its scans do not start at 0°.
        raise CtridgeError(f"{scan.name} needs its angles in {scan.angle_source}.\nAdd it, or use --theta or --range.")
    if clockwise:
        scan = replace(scan, clockwise=True, either_way=False, angles=None if scan.angles is None else -scan.angles)
    return scan
