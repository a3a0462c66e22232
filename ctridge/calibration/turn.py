"""How a scan turns: a full or half turn where it states no angles, and which way round a fan goes."""

from dataclasses import dataclass

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles
from ctridge.calibration.opposites import find_center, mismatch
from ctridge.geometry.angles import even_angles

_FEWEST_VIEWS = 24
_OPPOSITES_MATCH = 0.15
_FINE_STEP = 0.5  # Degrees. With finer steps it hardly matters whether the last view repeats the first.
_NEAR_THE_SEAM = 8  # Views on each side that show how smooth the sinogram is there.


@dataclass(frozen=True, eq=False)
class Turn:
    """Tests candidate angles on a (view, column) sinogram, by its opposite rays and by its first and last views.

    `center` is the stated one, if any. The sinogram is `truncated` if the object leaves the detector.
    """

    sinogram: Array
    center: float | None
    truncated: bool

    def goes_the_other_way(self, angles: Doubles, distance: float) -> bool:
        """Do a fan's opposite rays clearly match better with the ascending `angles` negated?"""
        stated, other = self._mismatch(angles, distance), self._mismatch(angles, -distance)
        return other < 0.5 and 1.4 * other + 1e-3 < stated < np.inf

    def recognise_angles(self, distance: float | None) -> Doubles | None:
        """Even angles over a full or half turn, with or without the last view, if the data prove them."""
        views = len(self.sinogram)
        if views < _FEWEST_VIEWS:
            return None
        full = even_angles(views, 0, 360)
        score, way = self._better_way(full, distance)
        if score < _OPPOSITES_MATCH:
            # Smoothing first keeps interpolation, which averages noise, from favouring either answer.
            smooth, center = scipy.ndimage.gaussian_filter1d(self.sinogram, 1.5, axis=0), self._center(full, way)
            scores = [mismatch(smooth, even_angles(views, 0, 360, end), center, way) for end in (False, True)]
            return self._closing(360, int(np.argmin(scores)) if max(scores) > 1.05 * min(scores) else None)
        if distance or self._mismatch(even_angles(views, 0, 540), None) < _OPPOSITES_MATCH:
            return None  # A turn and a half has the seam of a half turn.
        return self._closing(180)

    def is_closed(self, distance: float | None) -> bool:
        """Do opposite rays match if the last view ends a full turn, and better than over a slightly different arc?"""
        views, slack = len(self.sinogram), max(720 / len(self.sinogram), 3.6)
        full = even_angles(views, 0, 360, True)
        score, way = self._better_way(full, distance)
        smooth, center = scipy.ndimage.gaussian_filter1d(self.sinogram, 1.5, axis=0), self._center(full, way)
        scores = [mismatch(smooth, full * (1 + more / 360), center, way) for more in (0, -slack, slack)]
        return bool(views >= _FEWEST_VIEWS and score < _OPPOSITES_MATCH and np.argmin(scores) == 0)

    def _better_way(self, angles: Doubles, distance: float | None) -> tuple[float, float | None]:
        """The lesser mismatch of a fan's two directions, and the signed distance that gives it."""
        return min((self._mismatch(angles, way), way) for way in ([distance, -distance] if distance else [None]))

    def _center(self, angles: Doubles, distance: float | None) -> float:
        if self.center is not None:
            return self.center
        return find_center(self.sinogram, angles, distance, self.truncated).center

    def _mismatch(self, angles: Doubles, distance: float | None) -> float:
        return mismatch(self.sinogram, angles, self._center(angles, distance), distance)

    def _closing(self, turn: float, endpoint: int | None = None) -> Doubles | None:
        """The angles over `turn` with which the last views run on into the first, mirrored after a half turn.

        `endpoint` is whether the last view repeats the first, if that is known already.
        """
        views, columns = self.sinogram.shape
        stride = max(1, round(2 * _FINE_STEP * views / turn))
        near, across = np.arange(_NEAR_THE_SEAM) * stride, np.arange(columns)
        blur = max(1.0, columns / views * turn / 180, columns / 200)
        ends = scipy.ndimage.gaussian_filter1d(
            self.sinogram[np.r_[views - 1 - near[::-1], near]].astype(np.float64), blur, axis=1
        )
        last, first = np.split(ends, 2)
        choices, seams = [even_angles(views, 0, turn, end) for end in (False, True)], []
        for angles, gap in zip(choices, (1 / stride, 0), strict=True):
            if turn == 360:
                seams.append(_Seam.between(last, first, gap))
                continue
            center = self._center(angles, None)
            seen = across[np.abs(across - center) <= min(center, columns - 1 - center)]
            if seen.size < columns / 2:
                return None
            mirrored = np.array([np.interp(2 * center - seen, across, view) for view in first])
            seams.append(_Seam.between(last[:, seen], mirrored, gap))
        if endpoint is not None or turn / views <= _FINE_STEP:
            repeats = int(seams[1].jump < 0.5 * seams[0].jump) if endpoint is None else endpoint
            return choices[repeats] if seams[repeats].is_clean(1.5, 1.0 if stride > 1 else 0.3) else None
        best = int(seams[1].jump < seams[0].jump)
        decided = seams[1 - best].jump >= max(2.5 * seams[best].jump, seams[best].jump + 0.5)
        return choices[best] if decided and seams[best].is_clean(2.5, 0.1) else None


@dataclass(frozen=True)
class _Seam:
    """Mean squares, in units of one ordinary step between views."""

    jump: float
    """How far the first view is from where the last ones lead."""
    usual_jump: float
    kink: float
    """The change of direction across the seam, over the usual one."""
    travel: float
    """How much the views change near the seam. If they hardly do, a clean seam proves nothing."""

    @staticmethod
    def between(last: Doubles, first: Doubles, gap: float) -> _Seam:
        def power(*parts: Doubles) -> float:
            return float(np.mean([part.var(axis=-1).mean() for part in parts])) + 1e-10 * float(last.var()) + 1e-300

        steps = before, after = np.diff(last, axis=0), np.diff(first, axis=0)
        step = power(*steps)
        return _Seam(
            jump=power(first[0] - last[-1] - gap * (before[-1] + after[0]) / 2) / step,
            usual_jump=power(*(np.diff(side, 2, axis=0) / 2 for side in steps)) / step,
            kink=power(after[0] - before[-1]) / power(*(side[2:] - side[:-2] for side in steps)),
            travel=power(last[-1] - last[0], first[-1] - first[0]) / step,
        )

    def is_clean(self, times_usual: float, steps: float) -> bool:
        return self.jump <= times_usual * self.usual_jump + steps and self.kink < 2.5 and self.travel > 4
