"""Finding each view's shift, by projection matching from coarse pixels to fine ones."""

import math
from dataclasses import replace

import numpy as np
import scipy

from ctridge.arrays import Doubles
from ctridge.calibration.held_views import BLUR, MOST_HELD, HeldViews, overview, strip
from ctridge.calibration.neighbours import jitter_of, may_rise, suddenness
from ctridge.calibration.opposites import find_center
from ctridge.calibration.reprojection import Level, Matched, Pose, Reprojection
from ctridge.calibration.rotation import found_center
from ctridge.calibration.significance import LEAST_JITTER, significant
from ctridge.corrections.air import air_edges
from ctridge.corrections.robust import spread
from ctridge.facts import Calibration
from ctridge.scan import Scan

FEWEST_COLUMNS, _ALWAYS = 16, 160  # Columns that are matched.
_FINEST = 640, 320  # The same of separate rows, and of a cone.
_ROWS, _MOST_ROWS, _CONE_ROWS, _STRIP = 3, 12, 10, 16
_WORK = 30_000_000  # Voxels times views, beyond which fewer rows are matched.
_MOST_RAYS = 4_000_000
# Measured: the most copies of the held views, of the rays that are matched, and of an image as wide as the detector.
_COPIES = 4, 20, 50
_NEARLY_FULL = 300.0  # Degrees. On less, the axis must lie near the detector's middle.
_ROUNDS, _FEW_ROUNDS = 16, 8


class Search:
    def __init__(self, known: Calibration) -> None:
        self._known, self._held = known, overview(known)
        self._pitches, self._stacked = _pitches(known.scan, known.order.size), may_rise(known.scan)
        self._jitter = jitter_of(self._held, self._stacked)

    def likeliest(self, choices: list[Doubles]) -> Doubles:
        """Of these lists of angles, that which explains the views best at a coarse pitch."""
        count = 2 if self._known.scan.source.is_solid else 3
        pitches = [pitch for pitch in self._pitches[:count] if pitch >= self._held.width] or self._pitches[:1]
        poses = [self._refined(angles, pitches, _FEW_ROUNDS)[0].pose for angles in choices]
        level, source = self._level(pitches[-1], poses[0]), self._known.scan.source
        left = [
            Reprojection(self._held, level, source, angles, pose).scored(pose).left
            for angles, pose in zip(choices, poses, strict=True)
        ]
        return choices[int(np.argmin(left))]

    def pose(self, angles: Doubles) -> Pose:
        """The shifts are zero along a direction in which they are not significant."""
        known, (found, fit) = self._known, self._refined(angles, self._pitches, _ROUNDS)
        ends = known.center or (known.angles is not None and found_center(known))
        center = replace(known, center=ends).center_at(found.pose.pivot) if ends else None
        return found.pose._replace(shifts=found.pose.shifts * significant(found, fit, self._held, center))

    def _start(self, angles: Doubles) -> Pose:
        known, scan = self._known, self._known.scan
        lean = math.radians(scan.tilt) if isinstance(scan.tilt, float) else math.atan(known.slope)
        pose = Pose(self._jitter, float(self._held.places.mean()), scan.level_row, lean * (not scan.separate_rows))
        return pose._replace(center=known.center_at(pose.pivot) if known.center else self._rough_center(angles, pose))

    def _rough_center(self, angles: Doubles, pose: Pose) -> float:
        """The middle will do, unless the axis lies near an edge."""
        pitch, distance = max(self._pitches[:3][-1], self._held.width), self._known.scan.source.distance
        level, order = self._level(pitch, pose), np.argsort(angles)
        values = self._held.sampled(pose.shifts, level.heights, level.thickness, pitch)[0, order]
        if np.ptp(angles) < _NEARLY_FULL or air_edges(values).all():
            return pose.center
        rows = values.swapaxes(0, 1)[spread(level.heights.size, 5)]
        found = [find_center(row, angles[order], distance and distance / pitch, truncated=True).center for row in rows]
        return self._held.left + pitch * float(np.median(found))

    def _refined(self, angles: Doubles, pitches: list[int], rounds: int) -> tuple[Matched, Reprojection]:
        """Each pitch goes on from the last. Where it is in doubt whether that helped, it tries both ways.

        Also returns the finest fit that told anything.
        """
        pose, errors, noisy = self._start(angles), np.full(2, np.inf), False
        best, changes = None, []
        # Between few views, beads are easily taken for each other.
        doubts = [pose._replace(shifts=0 * pose.shifts)] * bool(pose.shifts.any())
        off = self._held.places.mean() - pose.center
        if self._known.center and np.ptp(angles) < _NEARLY_FULL and abs(off) > pitches[0]:  # It may be wrong.
            doubts.append(pose._replace(shifts=pose.shifts + np.array([0, off])))
        for pitch in pitches:
            if pitch < self._held.width:
                self._held = self._strip(pose)
            fit = Reprojection(self._held, self._level(pitch, pose), self._known.scan.source, angles, pose)
            columns = self._known.scan.columns / pitch
            fine, most = columns > _ALWAYS / 2, rounds if columns <= _ALWAYS else _FEW_ROUNDS
            tried = ((fit.matched(one, most), one) for one in (pose, *doubts))
            found, before = min(tried, key=lambda pair: pair[0].cost)
            # Finer pixels are noisier, and fewer rows may show less.
            sizes = np.maximum(found.pose.shifts.std(axis=0), pitch)
            surer = found.errors < np.minimum(np.maximum(errors * [2, 1.3], LEAST_JITTER), sizes / 2)
            # Where noise wins, the image fits it and seems sure. But the shifts then change more from pitch to pitch.
            changes.append(suddenness(found.pose.shifts[:, 1] - before.shifts[:, 1]))
            grows = fine and len(changes) > 2 and changes[-1] > max(1.3 * changes[-2], LEAST_JITTER)
            noisy |= errors[1] < np.inf and (grows or not surer[1])
            surer[1] &= not noisy
            if noisy and not self._stacked:
                break
            best = fit if surer.any() or not best else best
            errors = np.where(surer, found.errors, errors)
            pose = _gauged(found.pose._replace(shifts=np.where(surer, found.pose.shifts, before.shifts)), angles)
            unsure = surer[0] and errors[0] > pose.shifts[:, 0].std() / 8 and not fine
            doubts = [pose._replace(shifts=np.c_[before.shifts[:, 0], pose.shifts[:, 1]])] * bool(unsure)
            settled = (pose.shifts - before.shifts).std(axis=0).max() < LEAST_JITTER / 2
            if fine and settled and errors[1] < np.inf and (surer[0] or not self._stacked):
                break
        assert best
        return found._replace(pose=pose, errors=errors), best

    def _strip(self, pose: Pose) -> HeldViews:
        """As many rows as can be held at the finest pitch, where they show the most."""
        known, pitch = self._known, self._pitches[-1]
        count = MOST_HELD * pitch**2 // (known.order.size * known.scan.columns)
        count = min(count, _STRIP * pitch + 2 * math.ceil(np.abs(pose.shifts[:, 0]).max()), known.scan.rows)
        middle = self._richest(pose, count)
        first = int(np.clip(middle - count / 2, 0, known.scan.rows - count))
        return strip(known, range(first, first + count), min(pitch, count), pitch)

    def _detail(self, pose: Pose) -> Doubles:
        """For each held row, how well it shows shifts: the product of the slopes that views share with the next."""
        held = self._held
        some = np.arange(0, len(held.values) - 1, len(held.values) // 16 + 1)
        thickness, pitch = BLUR * held.height, held.width * max(held.values.shape[2] // 64, 1)
        one, other = (
            replace(held, values=held.values[views]).sampled(pose.shifts[views], held.heights, thickness, pitch)[1:]
            for views in (some, some + 1)
        )
        shared = np.maximum(np.einsum("kvrc,kvrc->kr", one, other), 0)
        return np.asarray((shared / (shared.max(axis=1, keepdims=True) + 1e-3 * shared.max() + 1e-30)).sum(axis=0))

    def _richest(self, pose: Pose, rows: float) -> float:
        """The middle of so many detector rows that show the most. A cone's cost more the farther from its source."""
        held, scan = self._held, self._known.scan
        detail = scipy.ndimage.uniform_filter1d(self._detail(pose), max(int(rows / held.height), 1), mode="constant")
        if scan.source.is_solid and scan.source.distance:
            detail /= rows + np.abs(held.heights - pose.pivot) * scan.columns / scan.source.distance
        return float(held.heights[detail.argmax()])

    def _level(self, pitch: int, pose: Pose) -> Level:
        known, held = self._known, self._held
        first, last = held.heights[[0, -1]]
        rises, fitting = self._stacked and last > first, int((last - first) / pitch)
        leans = rises and not known.states_a_lean and fitting >= 12
        if known.scan.source.is_solid and fitting >= 6:
            count = min(_row_count(known.scan, pitch, solid=True), fitting)
            top = self._richest(pose, count * pitch) - (count - 1) * pitch / 2
            top = np.clip(top, first + pitch / 2, last - (count - 0.5) * pitch)
            return Level(pitch, top + pitch * np.arange(count), BLUR * pitch, True, rises, leans)
        count = _row_count(known.scan, pitch, solid=False)
        thickness = BLUR * max(min(max(pitch, (last - first) / count / 4), (last - first) / 8), held.height)
        spare = min(np.abs(pose.shifts[:, 0]).mean() + 1.5 * thickness, (last - first) / 3) * rises
        inside = (held.heights >= first + spare - held.height / 2) & (held.heights <= last - spare + held.height / 2)
        detail, heights = np.where(inside, self._detail(pose) + 1e-9, 0), list[float]()
        apart = max(2 * thickness, (last - first) / count / 2)
        while len(heights) < count and detail.any():
            heights.append(held.heights[detail.argmax()])
            detail[np.abs(held.heights - heights[-1]) < apart] = 0
        return Level(pitch, np.sort(heights), thickness, False, rises, leans)


def _gauged(pose: Pose, angles: Doubles) -> Pose:
    """A move of the axis goes into the center. One of the object cannot be told, and is dropped."""
    rigid = np.linalg.lstsq(waves(angles), pose.shifts[:, 1])[0]
    shifts = pose.shifts - np.c_[np.full(angles.size, pose.shifts[:, 0].mean()), waves(angles) @ rigid]
    return pose._replace(shifts=shifts, center=pose.center + rigid[0])


def search_bytes(scan: Scan) -> int:
    """The most that a search holds."""
    held, most = min(scan.views * scan.rows * scan.columns, MOST_HELD), 0
    for pitch in _pitches(scan, scan.views):
        columns, rows = scan.columns // pitch, min(_row_count(scan, pitch, scan.source.is_solid), scan.rows)
        most = max(most, rows * columns * (_COPIES[1] * scan.views + _COPIES[2] * columns))
    return 4 * (_COPIES[0] * held + most)


def _pitches(scan: Scan, views: int) -> list[int]:
    """Coarse to fine. Few views fix no fine detail."""
    rows = _CONE_ROWS if scan.source.is_solid else min(_ROWS, scan.rows)
    finest = max(
        min(max(_ALWAYS, 2 * views), _FINEST[scan.source.is_solid], _MOST_RAYS / (views * rows)), 2 * FEWEST_COLUMNS
    )
    return [2**power for power in range(12, -1, -1) if FEWEST_COLUMNS <= scan.columns / 2**power <= finest]


def _row_count(scan: Scan, pitch: int, solid: bool) -> int:
    afforded = int(_WORK / (scan.views * (scan.columns / pitch) ** 2))
    return max(min(afforded, scan.rows // pitch), _CONE_ROWS) if solid else min(max(afforded, _ROWS), _MOST_ROWS)


def waves(angles: Doubles) -> Doubles:
    """The shifts across that a move of the axis gives, and those of two moves of the object, as columns."""
    return np.stack([np.ones(angles.size), np.cos(np.deg2rad(angles)), np.sin(np.deg2rad(angles))], axis=1)
