"""Judging a fit without the truth: fit most views, and predict the others."""

import math
from collections.abc import Sequence

import numpy as np

from ctridge.arrays import Array
from ctridge.geometry import Beam
from ctridge.geometry.angles import direction_ranks
from ctridge.solvers.slice import Slice

_ONE_VIEW_IN = 8
_MOST_HELD_OUT = 64  # In one fold.
_FEWEST_HELD_OUT = 12, 3  # In all folds together: of a slice, and of a cone, whose views each say more.
_FOLD_ORDER = (4, 0, 2, 6, 1, 5, 3, 7)


class Fold:
    """The views to fit, and those held out from them. Of a stack, only the shown row is scored."""

    def __init__(self, whole: Slice, held: np.ndarray) -> None:
        self.fitted, self._held = whole.select(np.flatnonzero(~held)), whole.alone().select(np.flatnonzero(held))
        self._pixels = ... if whole.shown is None else whole.projector.layers[whole.shown].pixels
        self.share = float(np.mean(~held))
        """Fewer views weigh less against the penalty, so τ is scaled by this."""
        frequencies = np.fft.rfftfreq(whole.beam.columns)
        self._weights = np.maximum(frequencies, 0.5 / whole.beam.size) / np.sinc(frequencies) ** 4

    def energy(self, image: Array | None) -> float:
        """``Σ |f|·|R(f)|² / sinc⁴ f`` of the held-out residual R that `image`, or an empty one, leaves.

        By Parseval's theorem the |f| makes this the error in the image, and the sinc⁴ undoes the blur of the
        pixel's footprint.
        """
        measured = self._held.sinogram.astype(np.float64)
        residual = measured if image is None else measured - self._held.projector.forward(image[self._pixels])
        if image is not None and self._held.weights is not None:
            residual *= self._held.weights > 0  # A repaired ray is no measurement.
        return float(np.sum((np.abs(np.fft.rfft(residual)) ** 2).sum(axis=0) @ self._weights))


def held_views(beam: Beam) -> list[np.ndarray]:
    """A mask for each fold, and none for one direction. A repeated or opposite view goes with its twin."""
    ranks = direction_ranks(beam.angles, beam.period)
    directions = int(ranks.max()) + 1
    if directions < 2:
        return []
    every = directions if directions < 2 * _ONE_VIEW_IN else max(_ONE_VIEW_IN, directions // _MOST_HELD_OUT)
    places = list(dict.fromkeys(eighths * every // 8 for eighths in _FOLD_ORDER))
    count = math.ceil(_FEWEST_HELD_OUT[len(beam.image_shape) > 2 and not beam.planes] * every / directions)
    return [ranks % every == place for place in places[:count]]


def held_out_error(folds: Sequence[Fold], images: Sequence[Array]) -> float:
    """Of an image fitted to each fold. Empty images have error 1."""
    left = sum(fold.energy(image) for fold, image in zip(folds, images, strict=True))
    return math.sqrt(left / (sum(fold.energy(None) for fold in folds) or 1))
