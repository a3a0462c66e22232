"""How well a description of a scan explains one row of it: by the residual of a quick, coarse, non-negative image."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles
from ctridge.calibration.grid import covering_size
from ctridge.calibration.signal import MORE_THAN_UNEVEN_AIR, negative_share
from ctridge.corrections.air import air_edges, noise_level, value_range
from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.corrections.pipeline import sampled
from ctridge.corrections.robust import NORMAL, spread
from ctridge.facts import Calibration
from ctridge.geometry import source_at
from ctridge.projection.projector import Projector
from ctridge.regression.solution import binary_scale

_COLUMNS, _VIEWS, _STEPS = 96, 120, (15, 6, 10, 20, 30, 40, 60)
_SPARE = 6
WEAK = 0.2  # Of the τ at which TV starts to flatten details.
_HALF_TURN, _FEWEST = 170.0, 6
_WHITE = 0.282  # The share of white noise's power that the smoothing leaves.
_EXACT = 0.004  # Of the data: so coarse a grid explains no more than this.


@dataclass(frozen=True, eq=False)
class Fit:
    """A (view, column) sinogram, and a description of it. `distance` is the source's in columns, or None."""

    sinogram: Array
    angles: Doubles
    center: float
    distance: float | None
    thorough: bool = False
    """Whether to take all the steps, and not stop where the residual seems to settle."""
    leeway: float = 0.0
    """The misfit that the right description may leave, since this row of a cone is not quite a fan."""

    @cached_property
    def cut_off(self) -> bool:
        """Whether the object covers both edges. The grid is then much wider than the detector."""
        return not air_edges(self.sinogram[self.views, None]).any()

    @property
    def factor(self) -> int:
        return math.ceil(len(self.sinogram[0]) / (_COLUMNS / 1.5 if self.cut_off else _COLUMNS))

    @property
    def arc(self) -> float:
        return float(np.ptp(self.angles))

    @cached_property
    def views(self) -> np.ndarray:
        """Those that are fitted."""
        return spread(self.angles.size, _VIEWS)

    @cached_property
    def unit(self) -> float:
        return binary_scale(self.sinogram)

    @cached_property
    def data(self) -> Array:
        """Binned, and in a `unit` at which squares neither overflow nor vanish."""
        return bin_columns(self.sinogram[self.views], self.factor) / np.float32(self.unit)

    @cached_property
    def residual(self) -> Array:
        from ctridge.solvers.tv import Descent, TotalVariation  # Imports numba.

        data, distance = self.data, self.distance and self.distance / self.factor
        center, width = binned_center(self.center, self.sinogram.shape[1], self.factor), data.shape[1]
        beam = source_at((distance, distance) if distance else None).beam(1, self.angles[self.views], width, center)
        beam = replace(beam, size=min(width, int(2 * beam.within_source(width))))
        size = covering_size(data[:, None], beam, float(np.ptp(value_range(data))), generous=True)
        # About an axis near an edge, an object can pass the grid by too little to be noticed.
        projector = Projector(replace(beam, size=size + _SPARE * (size == width and beam.is_half_acquisition)), 1)
        descent = Descent(
            TotalVariation(projector), data, -math.inf if negative_share(data) > MORE_THAN_UNEVEN_AIR else 0
        )
        left, smooth = math.inf, np.linalg.qr(np.vander(np.linspace(-1, 1, width), 3))[0].astype(np.float32)
        for steps in _STEPS:  # A short arc takes many.
            residual = data - projector.forward(descent.run(WEAK * descent.typical_tau, 0, steps).values)
            if self.cut_off:  # What lies outside can add anything smooth to a view, and takes many steps to find.
                residual -= residual @ smooth @ smooth.T
            before, left = left, float(np.linalg.norm(residual))
            if 0.95 * before < left < 1.05 * before and not self.thorough:
                break
        return residual

    @cached_property
    def powers(self) -> Doubles:
        """As shares of the data's: the smoothed residual, that less each column's mean, and the noise in them."""
        smooth, whole = (
            smoothed(self.residual).astype(np.float64),
            float(smoothed(self.data).var(dtype=np.float64)) or math.inf,
        )
        noise = _WHITE * (np.median(np.abs(np.diff(self.residual, 4))) / NORMAL) ** 2 / 70
        return np.array([np.square(smooth).mean() / whole, smooth.var(axis=0).mean() / whole, noise / whole])

    @property
    def misfit(self) -> float:
        """The share of the data that the image leaves unexplained."""
        return math.sqrt(self.powers[0])

    @cached_property
    def excess(self) -> float:
        """Less all that could be noise, however uneven that is, and the leeway."""
        fine = float(np.square(np.diff(self.residual, 4), dtype=np.float64).mean()) / 70
        fine = 1.4 * _WHITE * max(fine, (noise_level(self.sinogram) / self.unit) ** 2 / self.factor)
        fine /= smoothed(self.data).var(dtype=np.float64) or math.inf
        return math.sqrt(max(self.powers[0] - fine - self.leeway**2, 0))

    @cached_property
    def changing(self) -> float:
        """The same of what changes from view to view. A round object hides a wrong turn from `misfit`."""
        data = smoothed(self.data)
        return math.sqrt(max(self.powers[1] - self.powers[2], 0) * data.var() / (data.var(axis=0).mean() or math.inf))

    @property
    def cost(self) -> float:
        return float(self.powers[0] * self.powers[1])

    @property
    def floor(self) -> float:
        """The power that is left however right the description is."""
        return (_EXACT * (3 if self.cut_off else 1)) ** 2 + self.leeway**2

    def gain_over(self, other: Fit) -> float:
        """How many times less it leaves unexplained. Stripes hide a gain unless the columns' means are left out."""
        noise = min(self.powers[2], other.powers[2])
        ratios = np.maximum(other.powers[:2] - noise, 0) / (
            np.maximum(self.powers[:2] - noise, 0) + noise / 2 + other.floor
        )
        ratios = np.maximum(ratios, (other.powers[:2] + other.floor / 4) / (self.powers[:2] + other.floor / 4))
        if self.arc < min(
            other.arc, max(_HALF_TURN, 0.75 * other.arc * other.cut_off)
        ):  # Fewer directions contradict each other less, whatever the data.
            return math.sqrt(ratios.min()) / 1.5 * min(2 * other.excess / other.misfit, 1)
        if self.powers[0] > 1.05 * other.powers[0]:
            return math.sqrt(ratios.min())
        # What is the same in every view says nothing about the angles.
        return math.sqrt(
            ratios.max() if np.array_equal(self.angles, other.angles) and self.distance == other.distance else ratios[1]
        )

    @property
    def room(self) -> float:
        """The most that any other description could gain."""
        return math.sqrt(max(self.powers[0] - self.powers[2], 0) / (self.powers[2] / 2 + self.floor))


def can_check(known: Calibration) -> bool:
    return bool(known.span) and min(known.order.size, known.scan.columns // 2) >= _FEWEST


def fit_of(known: Calibration, index: int = 0) -> Fit:
    """Of one of the sampled rows: by default the first."""
    row, scan = known.rows[index], known.scan
    center = known.corrected_center(row) if known.center else (scan.columns - 1) / 2
    return Fit(sampled(known).values[:, index], known.ascending, center, scan.source.distance)


def smoothed(values: Array) -> Array:
    return np.asarray(scipy.ndimage.gaussian_filter1d(values, 1, axis=1))
