"""Pairing a scan's readings with its angles: which axis holds the views, and in what unit the angles are."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.calibration.layout import follows_radians, only_one_turns, stack_view_axis, turning, view_axis
from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.scan import Scan

Order = tuple[int, ...]
AXES = ("view", "row", "column")

_VIEWS_LAST = (2, 0, 1), (2, 1, 0)
_FEWEST_UNCOUNTED = 8  # With no angles to count, a shorter last axis is not tried as the views.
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
    orders: list[Order] = [(0, 1, 2), (2, 1, 0) if single else (1, 0, 2)]
    fitting = [index for index in (0, 1) if scan.angles is None or shape[orders[index][0]] == scan.angles.size]
    if scan.axes_known:
        return scan
    cuts = cache(lambda: _cuts(scan.frames))
    last = scan.angles.size == shape[2] if scan.angles is not None else shape[2] >= _FEWEST_UNCOUNTED
    if last and min(shape) > 1:
        before_reading(_reordered(scan, orders[fitting[0]] if fitting else _VIEWS_LAST[shape[0] > shape[1]]))
        if order := _with_views_last(scan, cuts(), [orders[index] for index in fitting]):
            _log.info("Read %s as (%s).", scan.name, ", ".join(AXES[order.index(axis)] for axis in range(3)))
            return _reordered(scan, order).stating("data", axes_known=True)
    if not fitting or fitting == [0] or shape[orders[1][0]] == 1:
        return scan
    before_reading(_reordered(scan, orders[fitting[0]]))
    if fitting == [1]:
        # In a sinogram the count may fit the columns by chance. Then let the count check report it.
        chosen = 0 if single and _sinogram_axis(scan.frames) == 0 else 1
    elif (by_data := _sinogram_axis(scan.frames) if single else stack_view_axis(*cuts())) is not None:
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
    """Flats and darks may be one number, or stored as the views are. Those of a sinogram may have a line per frame."""

    def matched(field: Frames | None) -> Frames | None:
        if field is None or field.shape[1:] == scan.frames.shape[1:]:
            return field
        if field.shape == (1, 1, 1):
            return Frames.constant(field.read([0]).item(), scan.rows, scan.columns)
        if scan.rows > 1 or field.stored_shape[0] > 1:
            return _stored_like(scan.frames, field)
        return replace(field, order=(1, 0, 2) if field.stored_shape[2] == scan.columns else (2, 0, 1))

    return replace(scan, flats=matched(scan.flats), darks=matched(scan.darks))


def upright(scan: Scan) -> Scan:
    """Undo the flips that the file states, in the views, the flats, the darks and the file's center."""
    down, mirrored = scan.flips
    if not down and not mirrored:
        return scan
    scan, notes = replace(scan, flips=(False, False)), []
    if down:
        level = None if scan.center_row is None else scan.rows - 1 - scan.center_row
        scan = replace(_flipped(scan, 1), center=scan.center and scan.center[::-1], center_row=level)
        notes.append("upside down, so its rows count from the last")
    if mirrored and scan.source.distance is None:
        # A mirrored parallel view is the opposite view, so the columns can stay as a viewer shows them.
        scan = replace(scan, angles=None if scan.angles is None else scan.angles + 180)
        notes.append("mirrored, so 180° is added to its angles")
    elif mirrored:
        center = scan.center and (scan.columns - 1 - scan.center[0], scan.columns - 1 - scan.center[1])
        scan = replace(_flipped(scan, 2), center=center)
        notes.append("mirrored, so its columns count from the last")
    _log.info("%s is stored %s.", scan.name, ", and ".join(notes))
    return scan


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


def _sinogram_axis(frames: Frames) -> int | None:
    return view_axis(_finite(frames.take(1, [0])[:, 0]))


def _cuts(frames: Frames) -> tuple[Array, Array]:
    """Along the first stored axis and along the second, each as (index, cut, last axis)."""
    cuts = [frames.take(axis, np.unique(np.arange(1, 4) * frames.stored_shape[axis] // 4).tolist()) for axis in (1, 0)]
    return _finite(cuts[0]), _finite(cuts[1]).transpose(1, 0, 2)


def _with_views_last(scan: Scan, cuts: tuple[Array, Array], rivals: list[Order]) -> Order | None:
    """The order with the views last whose sinograms are clearly the best, also against the `rivals`."""
    scores = {order: turning(cuts[order[2]].transpose(1, 2, 0)) for order in _VIEWS_LAST}
    best = max(scores, key=scores.__getitem__)
    others = [turning(cuts[order[0]].transpose(1, 0, 2)) for order in rivals]
    if scores[best] > 2 * min(scores.values()) and (not rivals or only_one_turns(scores[best], max(others))):
        return best
    if rivals:
        return None
    raise CtridgeError(
        f"The views are the last axis of {scan.name}, but its data do not show which holds the columns.\n"
        "Use --axes row,column,view or --axes column,row,view."
    )


def _finite(values: np.ndarray) -> Array:
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    usable = np.isfinite(values)
    return np.where(usable, values, np.median(values[usable]) if usable.any() else 0)


def _flipped(scan: Scan, axis: int) -> Scan:
    stacks: dict[str, Any] = {name: stack.flipped(axis) for name, stack in scan.stacks.items()}
    return replace(scan, **stacks)


def _reordered(scan: Scan, order: Order) -> Scan:
    """Flats and darks that were stored like the projections turn with them."""
    frames = replace(scan.frames, order=order)
    flats, darks = (field and _stored_like(frames, field) for field in (scan.flats, scan.darks))
    return replace(scan, frames=frames, flats=flats, darks=darks)


def _stored_like(frames: Frames, field: Frames) -> Frames:
    """`field` in the order of `frames`, or as pages that have their rows and columns in that order, if either fits."""
    orders = frames.order, (0, 1, 2) if frames.order[1] < frames.order[2] else (0, 2, 1)
    turned = (replace(field, order=order) for order in orders)
    return next((one for one in turned if one.shape[1:] == frames.shape[1:]), field)
