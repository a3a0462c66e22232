"""Pairing a scan's readings with its angles: which axis holds the views, and in what unit the angles are."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.calibration.layout import follows_radians, stack_view_axis, view_axis
from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.scan import Scan

AXES = ("view", "row", "column")

_RADIANS_UP_TO = 6.4
_DEGREES_FROM = 20.0
_log = logging.getLogger(__name__)


def with_axes(scan: Scan, axes: Sequence[str]) -> Scan:
    """`scan` with its stored axes named by the user."""
    names = list(axes)
    if len(names) == 2 and scan.frames.stored_shape[1] == 1:
        names.insert(1, "row")
    if sorted(names) != sorted(AXES):
        wanted = "view and column" if scan.frames.stored_shape[1] == 1 else "view, row and column"
        raise CtridgeError(f"--axes must name {wanted}, once each, for {scan.name}; it has {','.join(axes)}.")
    return _reordered(scan, tuple(names.index(axis) for axis in AXES)).stating("option", axes_known=True)


def settle_axes(scan: Scan, before_reading: Callable[[Scan], object]) -> Scan:
    """Find the axis of the views from the number of angles and, where that leaves a choice, from the data."""
    shape = scan.frames.stored_shape
    single = shape[1] == 1
    orders = [(0, 1, 2), (2, 1, 0) if single else (1, 0, 2)]
    fitting = [index for index in (0, 1) if scan.angles is None or shape[orders[index][0]] == scan.angles.size]
    if scan.axes_known or not fitting or fitting == [0] or shape[orders[1][0]] == 1:
        return scan
    before_reading(_reordered(scan, orders[fitting[0]]))
    if fitting == [1]:
        # In a sinogram the count may fit the columns by chance. Then let the count check report it.
        chosen = 0 if single and _axis_by_data(scan.frames, single) == 0 else 1
    elif (by_data := _axis_by_data(scan.frames, single)) is not None:
        chosen = by_data
    elif (scan.angles is None and not single) or not scan.frames.take(1, [shape[1] // 2]).any():
        chosen = 0
    else:
        options = "view,column or --axes column,view" if single else "view,row,column or --axes row,view,column"
        raise CtridgeError(f"The data in {scan.name} do not show which axis holds the views.\nUse --axes {options}.")
    if chosen == 0:
        return scan
    _log.info("Read %s as (%s).", scan.name, "column, view" if single else "row, view, column")
    return _reordered(scan, orders[1]).stating("data", axes_known=True)


def with_matching_fields(scan: Scan) -> Scan:
    """The flats and darks of a single sinogram may be one image, with a line for each frame."""

    def matched(field: Frames | None) -> Frames | None:
        if field is None or field.shape[1:] == scan.frames.shape[1:] or scan.rows > 1 or field.stored_shape[0] > 1:
            return field
        return replace(field, order=(1, 0, 2) if field.stored_shape[2] == scan.columns else (2, 0, 1))

    return replace(scan, flats=matched(scan.flats), darks=matched(scan.darks))


def in_degrees(scan: Scan) -> Scan:
    """Check the angles against the views, and convert them."""
    angles, source = scan.angles, scan.angle_source
    assert angles is not None
    if scan.is_view is not None and angles.size == scan.is_view.size:
        angles = angles[scan.is_view]
    if angles.size != scan.views:
        elsewhere = angles.size in scan.frames.stored_shape and not scan.axes_known and scan.rows > 1
        raise CtridgeError(
            f"{source} has {angles.size} angles, but {scan.name} has {scan.views} views.\n"
            "Give one angle per view with --theta, or use --range START STOP."
            + (f" If the views are another axis of {scan.frames.stored_shape}, use --axes." if elsewhere else "")
        )
    if not np.isfinite(angles).all():
        index = int(np.isfinite(angles).argmin())
        raise CtridgeError(f"Angle {index + 1} of {source} is {angles[index]}.")
    unit = scan.angle_unit
    if scan.origins.get("angle_unit") != "option":
        unit = angle_unit(angles, unit, source, lambda: _finite(scan.frames.read([scan.rows // 2])[:, 0]))
    return replace(scan, angles=np.rad2deg(angles) if unit == "rad" else angles, angle_unit="deg")


def angle_unit(angles: Doubles, stated: str | None, source: str, sinogram: Callable[[], Array] | None = None) -> str:
    """The unit that the angles' span allows. Where many turns in radians are possible, the `sinogram` decides."""
    span = float(np.ptp(angles))
    if angles.size == 1:
        return stated or "deg"
    if span == 0:
        raise CtridgeError(f"Every angle in {source} is {angles[0]:g}.\nUse --theta or --range START STOP.")
    if span <= _RADIANS_UP_TO or (stated != "deg" and sinogram and follows_radians(sinogram(), angles)):
        found = "rad"
    else:
        found = "deg" if span >= _DEGREES_FROM else stated or ""
    if not found or (stated and found != stated):
        raise CtridgeError(
            f"The angles in {source} span {span:.4g}, which "
            + (f"does not fit their stated unit, {stated}." if stated else "could be degrees or radians.")
            + "\nUse --theta-unit deg or --theta-unit rad."
        )
    if found == "rad" and not stated:
        _log.info("Took the angles as radians.")
    return found


def _axis_by_data(frames: Frames, single: bool) -> int | None:
    if single:
        return view_axis(_finite(frames.take(1, [0])[:, 0]))
    cuts = [frames.take(axis, np.unique(np.arange(1, 4) * frames.stored_shape[axis] // 4).tolist()) for axis in (1, 0)]
    return stack_view_axis(_finite(cuts[0]), _finite(cuts[1]).transpose(1, 0, 2))


def _finite(values: np.ndarray) -> Array:
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    usable = np.isfinite(values)
    return np.where(usable, values, np.median(values[usable]) if usable.any() else 0)


def _reordered(scan: Scan, order: tuple[int, ...]) -> Scan:
    """Flats and darks that were stored like the projections turn with them."""
    frames = replace(scan.frames, order=order)

    def matched(field: Frames | None) -> Frames | None:
        turned = field and replace(field, order=order)
        return turned if turned and turned.shape[1:] == frames.shape[1:] else field

    return replace(scan, frames=frames, flats=matched(scan.flats), darks=matched(scan.darks))
