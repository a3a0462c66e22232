"""Projection matching at one resolution: the image and the views' shifts that together explain the data best.

It minimises ‖Xβ − y(shifts)‖² + τ·TV(β) over β ≥ 0, with the residual weighted by a ramp filter. For each image the
best shifts have a closed form, so accelerated gradient steps (FISTA) on the image move both. Solving for each in turn
would take hundreds of rounds for a slow drift, most of which an image can take up as a blur.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.calibration.grid import covering_size
from ctridge.calibration.held_views import BLUR, HeldViews
from ctridge.calibration.signal import MORE_THAN_UNEVEN_AIR, negative_share
from ctridge.corrections.air import air_edges
from ctridge.geometry import Beam, Source, Stack
from ctridge.geometry.spacing import fade
from ctridge.limits import MAX_TILT
from ctridge.projection.projector import Projector
from ctridge.solvers.fbp import FilteredBackProjection
from ctridge.solvers.misfit import DATA_SHARE, Ramp

import os
_STEPS = 8  # Between two samplings of the views.
_FLATTENING = float(os.environ.get("TV", 0.01))  # τ, as a share of the image's contrast.
_SETTLED = float(os.environ.get("SET", 0.01))  # Detector pixels in a round.
_MOST_LEAN = math.radians(MAX_TILT)
_PATCH = 8  # Columns. Errors are taken to be independent only from patch to patch.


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
    """The rays that are matched."""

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
    """The share of the data's power that is unexplained."""


class Reprojection:
    def __init__(self, held: HeldViews, level: Level, source: Source, angles: Doubles, pose: Pose) -> None:
        self._held, self._level = held.binned(level.thickness / BLUR / 2, level.pitch / 2), level
        self._upright = self._held.upright(pose.lean, pose.pivot, pose.center), pose.lean
        values = self._upright[0].sampled(pose.shifts, level.heights, level.thickness, level.pitch)[0]
        self._places = self._held.left + level.pitch * np.arange(values.shape[2], dtype=np.float64)
        self._projector = Projector(self._beam(values, source.scaled(level.pitch), angles, pose), 1)
        self._ramp = Ramp(self._projector.layers[0].projector)
        self._floor = -math.inf if negative_share(values) > MORE_THAN_UNEVEN_AIR else 0
        self._start = np.maximum(FilteredBackProjection(self._projector)(values, "hann", 1), np.float32(self._floor))
        # What lies outside the grid can add anything smooth to a view.
        cut_off, count = not air_edges(held.values[:, :: len(held.heights) // 8 + 1], 1).any(), self._places.size
        self._smooth = np.linalg.qr(np.vander(np.linspace(-1, 1, count), 3))[0][:, : 3 * cut_off].astype(np.float32)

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
        projector, level = self._projector, self._level
        image = ahead = self._start
        dual, weight, done = np.zeros((2, *image.shape), np.float32), _FLATTENING * float(np.vdot(image, image)) / (float(np.abs(image).sum()) or 1), 0
        for turn in range(rounds):
            rays = _Rays(self, pose, moving)
            for _ in range(_STEPS):
                pull = rays.pull(projector.forward(ahead))
                ahead = ahead - projector.adjoint(pull)
                last, image, done = image, _flattened(ahead, dual, weight, self._floor), done + 1
                ahead = image + np.float32((done - 1) / (done + 2)) * (image - last)
            # The views are linear in a step only as far as they are blurred. All rising together would find plainer rows.
            most = np.array([level.thickness / BLUR, level.pitch])
            step = np.clip(rays.step - [rays.step[:, 0].mean(), 0], -most, most)
            lean = pose.lean + np.clip(rays.turn, *np.array([-1, 1]) * level.thickness / np.ptp(self._places))
            pose = pose._replace(shifts=pose.shifts + step, lean=float(np.clip(lean, -_MOST_LEAN, _MOST_LEAN)))
            if turn > 2 and step.std(axis=0).max() < _SETTLED * math.sqrt(level.pitch):
                break
        if os.environ.get("V"): print("  level", level.pitch, image.shape, turn, rays.errors().round(3), rays.left(), np.rad2deg(pose.lean), pose.shifts.std(axis=0), self._smooth.shape[1])
        return Matched(pose, rays.errors(), rays.left())

    def sampled(self, pose: Pose) -> tuple[Array, Array]:
        """The views and their slopes in this `pose`, and each ray's weight, which fades out at the detector's edges."""
        level, held, along = self._level, self._held, self._places - pose.center
        if pose.lean != self._upright[1]:
            self._upright = held.upright(pose.lean, pose.pivot, pose.center), pose.lean
        views = self._upright[0].sampled(pose.shifts, level.heights, level.thickness, level.pitch)
        across = self._places + pose.shifts[:, 1:, None] + (level.heights[:, None] - pose.pivot) * pose.lean
        weights = fade(np.minimum(across - held.left, held.places[-1] - across) / (3 * level.pitch))
        if level.rises:
            down = (level.heights + pose.shifts[:, :1])[..., None] - along * pose.lean
            weights = weights * fade(np.minimum(down - held.top, held.heights[-1] - down) / level.thickness - 0.5)
        return views, weights.astype(np.float32)

    def filtered(self, rays: Array, weights: Array) -> Array:
        """The residual's weighting. It is symmetric, and makes XᵀX at most the identity."""

        def rough(values: Array) -> Array:
            return values - values @ self._smooth @ self._smooth.T if self._smooth.size else values

        response = self._ramp.response.reshape(len(rays), 1, -1) / np.float32(DATA_SHARE)
        return rough(self._ramp.filtered(rough(rays * weights), response)[..., : self._places.size]) * weights


class _Rays:
    """The views in one pose, as linear functions of a further `step` of each, and a further `turn` of all."""

    def __init__(self, fit: Reprojection, pose: Pose, moving: bool) -> None:
        level, self._fit = fit._level, fit
        views, self._weights = fit.sampled(pose)
        self._values, self._slopes = views[0], views[1:]
        self._slopes[0] *= level.rises
        heights, along = np.float32(level.heights - pose.pivot)[:, None], np.float32(fit._places - pose.center)
        twist = (heights * self._slopes[1] - along * self._slopes[0]) * np.float32(level.leans and moving)
        self._pulls = np.array([fit.filtered(one, self._weights) for one in self._slopes])
        stiffness = np.einsum("kvrc,lvrc->vkl", self._pulls, self._slopes).astype(np.float64)
        # Damping keeps a view that has left the detector, or an object that is even along the axis, where it is.
        damping = (np.array([1e-3, 1e-4]) * np.trace(stiffness.mean(axis=0)) + 1e-30) * np.eye(2)
        self._inverse = np.linalg.inv(stiffness + damping) * moving
        self._by_turn = self._solved(twist)
        self._twist = twist - _combined(self._by_turn, self._slopes)
        self._twist_pull = fit.filtered(self._twist, self._weights)
        self._twist_stiffness = float(np.vdot(self._twist, self._twist_pull)) + damping[0, 0] * len(twist)

    def _solved(self, rays: Array) -> Doubles:
        return np.asarray(np.einsum("vkl,vl->vk", self._inverse, np.einsum("kvrc,vrc->vk", self._pulls, rays)))

    def pull(self, predicted: Array) -> Array:
        """The weighted residual that is left after the best `step` and `turn`."""
        residual = predicted - self._values
        self.turn, step = float(np.vdot(self._twist_pull, residual)) / self._twist_stiffness, self._solved(residual)
        residual -= _combined(step, self._slopes) + np.float32(self.turn) * self._twist
        self.step, self._residual = step - self.turn * self._by_turn, residual
        return self._fit.filtered(residual, self._weights)

    def left(self) -> float:
        left, whole = (np.vdot(one, self._fit.filtered(one, self._weights)) for one in (self._residual, self._values))
        return float(left) / (float(whole) or 1)

    def errors(self) -> Doubles:
        """Noise has slopes too, so only those count that a view shares with the next."""
        shared = np.median(np.einsum("kvrc,kvrc->kv", self._pulls[:, 1:], self._slopes[:, :-1]), axis=1)
        patches = np.add.reduceat(self._pulls * self._residual, np.arange(0, self._values.shape[2], _PATCH), axis=3)
        scatter = np.sqrt(np.square(patches, dtype=np.float64).sum(axis=(2, 3)).mean(axis=1))
        return np.divide(scatter, shared, out=np.full(2, np.inf), where=shared > 0)


def _combined(steps: Doubles, slopes: Array) -> Array:
    return np.asarray(np.einsum("vk,kvrc->vrc", steps.astype(np.float32), slopes))


def _flattened(image: Array, dual: Array, weight: float, floor: float) -> Array:
    """A step towards the proximal map of each slice's TV, which goes on from the last `dual`."""

    def primal() -> Array:
        result = image + dual[0] + dual[1]
        result[:, 1:] -= dual[0, :, :-1]
        result[:, :, 1:] -= dual[1, :, :, :-1]
        return np.maximum(result, np.float32(floor), out=result)

    flat = primal() * np.float32(1 / 8)
    dual[0, :, :-1] += flat[:, 1:] - flat[:, :-1]
    dual[1, :, :, :-1] += flat[:, :, 1:] - flat[:, :, :-1]
    dual *= weight / np.maximum(np.sqrt(dual[0] ** 2 + dual[1] ** 2), np.float32(weight + 1e-20))
    return primal()
