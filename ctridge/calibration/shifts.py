"""The stages of calibration that `--align` adds."""

from dataclasses import replace

import numpy as np

from ctridge.arrays import Doubles
from ctridge.block import Block
from ctridge.calibration import rotation
from ctridge.calibration.held_views import can_correct, corrected_rows
from ctridge.calibration.motion import FEWEST_COLUMNS, Search, waves
from ctridge.calibration.reprojection import Pose
from ctridge.corrections.align import LOBES, moved, taps
from ctridge.corrections.pipeline import Pipeline, sampled
from ctridge.errors import CtridgeError
from ctridge.facts import Calibration
from ctridge.geometry.angles import even_angles
from ctridge.readers.shifts import aligned

_FEWEST_VIEWS = 6
_BY_CHANCE = 3.0  # Times the shifts' rms: the most by which their mean may have moved a stated axis.
_LEAST_ARC = 90.0  # On less, a move of the axis is much like one of the object.


def angles(known: Calibration) -> Calibration:
    """Jitter hides the seam that proves a turn. So the views are first aligned for the turn that fits them best."""
    if known.angles is not None or not _can_align(known):
        return known
    search, scan, (first, last) = Search(known), known.scan, known.order[[0, -1]]
    turns = (360, -360) if scan.source.distance else (180, 360)
    choices = [
        even_angles(last + 1 - first, 0, turn, end)[known.order - first] for turn in turns for end in (False, True)
    ]
    pose = search.pose(search.likeliest(choices))
    return known.found(angles=rotation.angles(_with(known, pose.shifts)).angles)


def shifts(known: Calibration) -> Calibration:
    if not _can_align(known):
        return known
    if known.stored is not None:  # Unfinished work has none if the scan is steady.
        found = np.array(known.stored.get("shifts", np.zeros((known.scan.views, 2))))[known.order]
        return _with(replace(known, fitted_center=tuple(known.stored["center"])), found)
    search, degrees = Search(known), known.ascending
    # Which way a scan turns is settled later, once its opposite rays can match.
    pose = search.pose(search.likeliest([degrees, -degrees]) if known.scan.either_way else degrees)
    if np.ptp(degrees) >= _LEAST_ARC:
        known = replace(known, fitted_center=(round(float(pose.center), 2),) * 2)
    return _with(known, _about_stated_center(pose, known) if known.center else pose.shifts)


def _can_align(known: Calibration) -> bool:
    views, columns = known.order.size, known.scan.columns - sum(known.unlit)
    if known.asked.get("align") and (views < _FEWEST_VIEWS or columns < FEWEST_COLUMNS):
        raise CtridgeError(
            f"--align needs {_FEWEST_VIEWS} views of {FEWEST_COLUMNS} columns, and {known.scan.name} has {views} of "
            f"{columns}.\nLeave it out."
        )
    return bool(known.asked.get("align") and known.span)


def _about_stated_center(pose: Pose, known: Calibration) -> Doubles:
    """The shifts' own mean moves the axis a little, and is undone too. A center far off is left to the check."""
    off, moves = pose.center - known.center_at(pose.pivot), waves(known.ascending)[:, 1:]
    if abs(off) > _BY_CHANCE * pose.shifts[:, 1].std():
        return pose.shifts
    across = pose.shifts[:, 1] + off
    return np.column_stack([pose.shifts[:, 0], across - moves @ np.linalg.lstsq(moves, across)[0]])


def _with(known: Calibration, found: Doubles) -> Calibration:
    """`found` is of the views that are kept, by ascending angle."""
    if not found.any():
        return known
    found, centered = found.round(4), replace(known, center=known.center or known.fitted_center)
    steady = _steady_rows(centered, found) if found[:, 0].any() else None
    size = float(np.sqrt(np.square(found).sum(axis=1).mean()))
    return known.mending("align", size, shifts=_in_file(known, found), steady=steady)


def _steady_rows(known: Calibration, found: Doubles) -> Block:
    """The sampled rows, aligned. All the rows that they draw on might not fit in memory at once."""
    scan, own, (tops, shares) = known.scan, sampled(known), taps(found[:, 0], LOBES[0])
    sources = (np.array(known.rows)[:, None, None] + tops[:, None] + np.arange(shares.shape[1])).clip(0, scan.rows - 1)
    needed, values = np.unique(sources).tolist(), np.zeros_like(own.values)
    if can_correct(known, len(needed)) or scan.frames.order != (0, 1, 2) or scan.frames.chunk_shape[0] > 1:
        for row, sinogram in corrected_rows(known, needed):
            weights = (shares * (sources == row)).sum(axis=2)
            for index in np.flatnonzero(weights.any(axis=1)):
                values[:, index] += weights[index, :, None] * sinogram
    else:  # Moving the readings instead takes one pass over the views.
        level = aligned(replace(scan, shifts=_in_file(known, found * [-1, 0])))
        values = Pipeline(replace(known, scan=level, sample=None))(known.rows).values
    return replace(own, values=moved(values, found * [0, 1], range(len(known.rows))))


def _in_file(known: Calibration, found: Doubles) -> Doubles:
    shifts = np.zeros((known.scan.views, 2))
    shifts[known.order] = found
    return shifts
