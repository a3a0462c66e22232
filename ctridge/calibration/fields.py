"""Flats and darks that are known only by their files' names, held against the views."""

import logging
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ctridge.arrays import Doubles
from ctridge.calibration.signed import as_counts
from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.inputs import Inputs
from ctridge.readers.fields import field_in
from ctridge.readers.folder import described
from ctridge.readers.nearby import Nearby, nearby
from ctridge.scan import Scan

_CELLS, _BAND, _VIEWS = 16, 16, (6, 16, 64)
_BRIGHTEST = 0.03, 1.5  # What the brightest ray of raw counts may transmit of their own flat.
_EVEN, _LEAST = 0.02, 0.002  # Differences of the logarithm: over an even frame, and the least that counts.
_CORRECTED, _BRIGHTER = "the views have been normalised already", "the views are brighter in places"
_A_VIEW = "it shows the sample"
_log = logging.getLogger(__name__)


class _Look(NamedTuple):
    """What is kept of a frame."""

    cells: Doubles
    """Geometric means over a coarse grid."""
    grain: Doubles
    """Relative steps from pixel to pixel in the middle rows. The detector's fixed pattern shows in them."""

    @staticmethod
    def of(frames: Frames, index: int = 0) -> _Look:
        frame = np.nan_to_num(frames.read([index], axis=0)[0], copy=False, posinf=0, neginf=0)
        band = frame[max(0, len(frame) - _BAND) // 2 :][:_BAND].astype(np.float64)
        logs = np.log(np.maximum(frame, max(1e-3 * frame.mean(dtype=np.float64), 1e-30), out=frame), out=frame)
        strips = np.array_split(logs, min(_CELLS, len(frame)))
        cells = [cell.mean() for strip in strips for cell in np.array_split(strip, min(_CELLS, strip.shape[1]), 1)]
        steps = np.diff(band) / (abs(band[:, 1:]) + abs(band[:, :-1]) + 1e-30)
        return _Look(np.exp(cells, dtype=np.float64), steps.ravel())


class _Views:
    """Views spread over the scan. They are read only as far as there is something to judge."""

    def __init__(self, scan: Scan) -> None:
        self.scan, self._look = scan, cache(partial(_Look.of, scan.frames))

    def looks(self, count: int = _VIEWS[0]) -> _Look:
        # Golden steps, so that each count takes in the views of a smaller one.
        indices = np.unique((np.arange(count) * 0.618034 % 1 * self.scan.views).astype(int)).tolist()
        return _Look(*map(np.array, zip(*map(self._look, indices), strict=True)))

    def include(self, frames: Frames) -> bool:
        """Is its first frame one more view? It must seem so beside a few views, and then beside more."""
        if frames.shape[1:] != self.scan.frames.shape[1:] or self.scan.views < _VIEWS[0]:
            return False
        cells = _Look.of(frames).cells
        return all(_is_one_of(np.vstack([cells, self.looks(count).cells]), count == _VIEWS[-1]) for count in _VIEWS)

    def objection(self, frames: Frames, role: str) -> str | None:
        """Why these cannot be the scan's flats or darks."""
        if frames.shape[1:] != self.scan.frames.shape[1:]:
            return f"it has {frames.shape[1]} × {frames.shape[2]} pixels"
        if self.include(frames):
            return _A_VIEW
        views, first, last = self.looks(), _Look.of(frames), _Look.of(frames, frames.shape[0] - 1)
        if role == "dark":
            below = np.mean(first.cells > 1.1 * views.cells.min(axis=0)) < 0.1
            return None if below and first.cells.mean() < 0.9 * views.cells.mean() else "the views are as dark"
        brightest = np.quantile(views.cells / first.cells, 0.98)
        if brightest < _BRIGHTEST[0] or _lack_its_marks(views, first, last if frames.shape[0] > 1 else None):
            return _CORRECTED
        return _BRIGHTER if brightest > _BRIGHTEST[1] else None


def with_named_fields(scan: Scan, given: Mapping[str, list[Path]], look_around: bool) -> Scan:
    """Leave out the folder's flats and darks that are views. Take what is then lacking from nearby, if it fits.

    `given` holds the user's files by role. Without `look_around`, what lies nearby is only named.
    """
    views, in_use = _Views(scan), [path for paths in given.values() for path in paths]
    for role in (role for role in ("flat", "dark") if role not in given):
        name, paths = f"{role}s", scan.series.get(role, [])
        if (kept := _without_views(paths, role, views)) != paths:
            scan = _with(scan, name, as_counts(field_in(kept, role)) if kept else None)
        if name not in scan.stacks and scan.size is None:
            with Inputs().watching():  # What is only looked at is no input.
                paths, look_around = _chosen(nearby(scan, role, in_use), role, views, look_around)
            if paths := _without_views(paths, role, views):
                _log.info("Took the %ss from %s.", role, described(paths))
                in_use += paths
                scan = _with(scan, name, as_counts(field_in(paths, role)))
    return scan


def _with(scan: Scan, name: str, field: Frames | None) -> Scan:
    return replace(scan, **{name: field})  # type: ignore[arg-type]


def _without_views(paths: list[Path], role: str, views: _Views) -> list[Path]:
    """A series is read whole only if one of its ends is a view."""

    def is_view(path: Path) -> bool:
        return views.include(as_counts(field_in([path], role)))

    groups = [list(group) for _, group in groupby(paths, lambda path: path.stem.rstrip("0123456789"))]
    wrong = [path for group in groups if any(map(is_view, {group[0], group[-1]})) for path in filter(is_view, group)]
    if wrong:
        _log.warning("Left out %s: it is named like a %s, but %s.", described(wrong), role, _A_VIEW)
    return [path for path in paths if path not in wrong]


def _chosen(candidates: list[Nearby], role: str, views: _Views, allowed: bool) -> tuple[list[Path], bool]:
    """The files of the closest that fit; and False if the views turn out not to be raw counts."""
    fitting: list[tuple[Nearby, Frames]] = []
    reasons = []
    for one in sorted(candidates, key=lambda one: (one.closeness, not one.foreign), reverse=True):
        try:
            if fitting and one[1:] != fitting[0][0][1:]:
                reason = f"{fitting[0][0].pattern} is closer"
            elif one.foreign and one.closeness[0]:
                reason = "its name does not go with the scan's"
            elif not allowed:
                reason = "it does not go with the options or the views"
            else:
                frames = as_counts(field_in(one.paths, role))
                long = (one.foreign or all(one.closeness)) and 2 * frames.shape[0] > views.scan.views
                reason = views.objection(frames, role) or "it looks like another scan" * long
        except CtridgeError as error:
            reason = str(error).partition("\n")[0].rstrip(".:")
        if reason:
            reasons.append((one, reason))
        else:
            fitting.append((one, frames))
    doubtful = [one for one, reason in reasons if reason == _BRIGHTER and not one.foreign and not fitting]
    if len(fitting) > 1:
        logs = np.log([_Look.of(frames).cells for _, frames in fitting])
        named = any(one.foreign or one.closeness[1] for one, _ in fitting)
        doubtful = [one for one, _ in fitting] * bool(named and (logs - logs[0]).std(axis=1).max() > _EVEN)
    if doubtful:
        options = " or ".join(f"--{role}s {shlex.quote(one.pattern)}" for one in doubtful[:5])
        why = "they differ from each other" if fitting else _BRIGHTER
        raise CtridgeError(
            f"There are {role}s beside {views.scan.name} that may not be its own: {why}.\n"
            f"Use {options}; or --{role}s 0 to do without."
        )
    for one, reason in reasons:
        level = logging.INFO if one.foreign or fitting else logging.WARNING
        _log.log(level, "Did not use %s as --%ss: %s.", one.pattern, role, reason)
    raw = bool(fitting) or all(reason != _CORRECTED for _, reason in reasons)
    return [path for one, _ in fitting for path in one.paths], allowed and raw


def _is_one_of(cells: Doubles, dense: bool) -> bool:
    """Is the first frame as bright as the others, as deeply shadowed and, if they are `dense`, as near to one?"""
    level = (logs := np.log(cells)).mean(axis=1)
    logs -= level[:, None]
    others = [np.delete(logs, [0, index], 0) - one for index, one in enumerate(logs)]
    nearest, shadow = np.array([(one.std(axis=1).min(), one.max(axis=0).std()) for one in others]).T
    spacing = max(nearest[1 + others[0].std(axis=1).argmin()], np.median(nearest[1:]))
    return bool(
        logs[0].std() > _EVEN
        and abs(level[0] - np.median(level[1:])) <= 1.5 * np.ptp(level[1:]) + _LEAST
        and (not dense or nearest[0] <= 2.5 * spacing + _LEAST)
        and shadow[0] >= shadow[1:].min() / 2
    )


def _lack_its_marks(views: _Look, flat: _Look, other: _Look | None) -> bool:
    """Raw views have the flat's uneven beam in their air, and the fixed pattern that it shares with an `other` flat."""
    light = np.log(views.cells.max(axis=0))
    air = abs(light - np.quantile(light, 0.9)) < _EVEN / 4
    if air.mean() > 0.25 and np.log(flat.cells[air]).std() > _EVEN:
        return True
    if other is None or not flat.grain.size:
        return False
    shared = _bounds(flat.grain * other.grain)[0]
    return shared > 0 and _bounds(views.grain.mean(axis=0) * other.grain)[1] < 0.3 * shared


def _bounds(values: Doubles) -> tuple[float, float]:
    """Of the mean, by four standard errors."""
    error = 4 * values.std() / values.size**0.5
    return float(values.mean() - error), float(values.mean() + error)
