"""Projection matching at one resolution: the image and the views' shifts that together explain the data best.

It minimises ‖Xβ − y(shifts)‖² + τ·TV(β) over β ≥ 0, with the residual weighted by a ramp filter. For each image the
best shifts have a closed form, so accelerated gradient steps (FISTA) on the image move both. Solving for each in turn
is slow for a drift, most of which an image can take up as a blur.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.calibration.grid import covering_size
from ctridge.calibration.held_views import BLUR, HeldViews
from ctridge.calibration.shift_steps import Steps
from ctridge.calibration.signal import MORE_THAN_UNEVEN_AIR, negative_share
from ctridge.corrections.air import air_edges, noise_level
from ctridge.geometry import Beam, Source, Stack
from ctridge.geometry.spacing import fade
from ctridge.limits import MAX_TILT
from ctridge.projection.projector import Projector
from ctridge.solvers.fbp import FilteredBackProjection

_STEPS = 8  # In a round, which samples the views once.
_SCORING_ROUNDS = 2
_FLATTENING = 0.01  # τ, as a share of the image's contrast.
_SETTLED = 0.015  # Detector pixels in a round, if none are binned.
_OVER_MEDIAN = 1.5  # Rays through the object are noisier than the typical one.
_MOST_LEAN = math.radians(MAX_TILT)


class Pose(NamedTuple):
    """Where the object lies in each view, in detector pixels."""

    shifts: Doubles
    """As (view, 2): along the axis and across it."""
    center: float
    """The axis's column, in the row `pivot`."""
    pivot: float
    lean: float
    """In radians."""


class Level(NamedTuple):
    """The rays that are matched: columns that lie `pitch` apart, in rows of some `thickness` at these `heights`."""

    pitch: int
    heights: Doubles
    thickness: float
    solid: bool
    """Whether the rows are those of one cone. Else each is a slice of its own."""
    rises: bool
    """Whether to look for shifts along the axis."""
    leans: bool
    """Whether to look for the lean."""


class Matched(NamedTuple):
    pose: Pose
    errors: Doubles
    """The standard deviation that the residual gives a typical view's two shifts."""
    left: float
    """The residual's power."""
    cost: float
    """That and the image's TV. With few views an image can explain any shifts, but only by streaks."""


class Reprojection:
    def __init__(self, held: HeldViews, level: Level, source: Source, angles: Doubles, pose: Pose) -> None:
        from ctridge.solvers.misfit import DATA_SHARE, Ramp  # Imports numba.

        self._held, self._level = held.binned(level.thickness / BLUR / 2, level.pitch / 2), level
        self._upright, self._lean, self._weight, self._center = self._held, 0.0, 0.0, pose.center
        values = self._views(pose)[0]
        self._places = self._held.left + level.pitch * np.arange(values.shape[2], dtype=np.float64)
        self._projector = Projector(self._beam(values, source.scaled(level.pitch), angles, pose), 1)
        self._ramp = Ramp(self._projector.layers[0].projector)
        self._response = self._ramp.response.reshape(angles.size, 1, -1) / np.float32(DATA_SHARE)
        self._floor = np.float32(-math.inf if negative_share(values) > MORE_THAN_UNEVEN_AIR else 0)
        averaged = level.pitch / held.width * max(2 * math.sqrt(math.pi) * level.thickness / held.height, 1)
        self._noise = _OVER_MEDIAN * noise_level(held.values[:, :: len(held.heights) // 8 + 1]) / math.sqrt(averaged)
        # What lies outside the grid can add anything smooth to a view.
        cut_off = not air_edges(held.values[:, :: len(held.heights) // 8 + 1], 1).any()
        smooth = np.linalg.qr(np.vander(np.linspace(-1, 1, self._places.size), 3))[0]
        self._smooth = smooth.astype(np.float32) if cut_off else None

    def _beam(self, values: Array, source: Source, angles: Doubles, pose: Pose) -> Beam:
        level, (_, rows, columns) = self._level, values.shape
        plane = source.beam(1, angles, columns, (pose.center - self._held.left) / level.pitch)
        plane = replace(plane, size=max(min(columns, int(2 * plane.within_source(columns))), 1))
        plane = replace(plane, size=covering_size(values, plane, 1))
        if level.solid and (cone := source.solid(plane, rows, (pose.pivot - level.heights[0]) / level.pitch)):
            return cone.part(range(rows), cone.crossed(range(rows), cone.size / 2))
        return Stack.of([plane] * rows)

    def matched(self, pose: Pose, rounds: int, moving: bool = True) -> Matched:
        """From this `pose` on, until it settles or for so many `rounds`. Unless it is `moving`, it is only scored."""
        projector, level, steps = self._projector, self._level, self._steps(pose, moving)
        # From an empty image, the first steps would move the views of an object that leaves the detector far off.
        image = ahead = np.maximum(FilteredBackProjection(projector)(steps.values, "hann", 1), self._floor)
        self._weight = self._weight or _FLATTENING * float(np.vdot(image, image)) / (float(np.abs(image).sum()) or 1)
        dual = np.zeros((2, *image.shape), np.float32)
        for turn in range(rounds):
            steps = self._steps(pose, moving) if turn and moving else steps
            for done in range(turn * _STEPS, (turn + 1) * _STEPS):
                ahead = ahead - projector.adjoint(steps.pull(projector.forward(ahead)))
                last, image = image, _flattened(ahead, dual, self._weight, self._floor)
                ahead = image + np.float32(done / (done + 3)) * (image - last)
            before, pose = pose, self._stepped(pose, steps)
            if turn > 1 and (pose.shifts - before.shifts).std(axis=0).max() < _SETTLED * math.sqrt(level.pitch):
                break
        left, edges = steps.left(), np.hypot(np.diff(image, axis=1)[..., :-1], np.diff(image, axis=2)[:, :-1])
        return Matched(
            pose,
            steps.errors(self._noise, level.pitch),
            left,
            left + 2 * self._weight * float(edges.sum(dtype=np.float64)),
        )

    def scored(self, pose: Pose) -> Matched:
        return self.matched(pose, _SCORING_ROUNDS, moving=False)

    def _stepped(self, pose: Pose, steps: Steps) -> Pose:
        """The views are linear in a step only as far as they are blurred."""
        level = self._level
        most, most_turn = np.array([level.thickness / BLUR, level.pitch]), level.thickness / np.ptp(self._places)
        step = steps.step - [steps.step[:, 0].mean(), 0]  # Rising all together, they would seek out plainer rows.
        turn = np.clip(steps.turn, -most_turn, most_turn) * (abs(steps.turn) > most_turn / 4)  # Turning is costly.
        lean = float(np.clip(pose.lean + turn, -_MOST_LEAN, _MOST_LEAN))
        return pose._replace(shifts=pose.shifts + np.clip(step, -most, most), lean=lean)

    def _views(self, pose: Pose) -> Array:
        if pose.lean != self._lean:
            self._upright, self._lean = self._held.upright(pose.lean, pose.pivot, pose.center), pose.lean
        shifts = pose.shifts + np.array([0, pose.center - self._center])  # The beam keeps the first center.
        return self._upright.sampled(shifts, self._level.heights, self._level.thickness, self._level.pitch)

    def _steps(self, pose: Pose, moving: bool) -> Steps:
        level, held, views = self._level, self._held, self._views(pose)
        heights, along = (level.heights - pose.pivot).astype("f4")[:, None], (self._places - self._center).astype("f4")
        shifts = pose.shifts.astype("f4")[..., None, None]
        across, down = along + shifts[:, 1] + heights * pose.lean, heights + shifts[:, 0] - along * pose.lean
        weights = fade(_inside(across, held.places - pose.center) / (3 * level.pitch)).astype(np.float32)
        if level.rises:
            weights *= fade(_inside(down, held.heights - pose.pivot) / level.thickness - 0.5)
        views[1] *= level.rises
        twist = heights * views[2] - along * views[1] if level.leans and moving else None
        return Steps(views[0], views[1:], twist, lambda rays: self._weighted(rays, weights), moving)

    def _weighted(self, rays: Array, weights: Array) -> Array:
        """This weighting is symmetric, and with it XᵀX is at most the identity."""

        def rough(values: Array) -> Array:
            return values if self._smooth is None else values - values @ self._smooth @ self._smooth.T

        return rough(self._ramp.filtered(rough(rays * weights), self._response)[..., : self._places.size]) * weights


def _inside(places: Array, held: Doubles) -> np.ndarray:
    """How far these places are from the nearer end of those that are `held`."""
    return np.asarray(np.minimum(places - float(held[0]), float(held[-1]) - places))


def _flattened(image: Array, dual: Array, weight: float, floor: np.float32) -> Array:
    """A step towards the proximal map of each slice's TV, which goes on from the last `dual`."""

    def primal() -> Array:
        result = image + dual[0] + dual[1]
        result[:, 1:] -= dual[0, :, :-1]
        result[:, :, 1:] -= dual[1, :, :, :-1]
        return np.asarray(np.maximum(result, floor, out=result))

    flat = primal() * np.float32(1 / 8)
    dual[0, :, :-1] += flat[:, 1:] - flat[:, :-1]
    dual[1, :, :, :-1] += flat[:, :, 1:] - flat[:, :, :-1]
    dual *= weight / np.maximum(np.sqrt(dual[0] ** 2 + dual[1] ** 2), np.float32(weight + 1e-20))
    return primal()
