"""Scores against a reference."""

import math
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from ctridge.arrays import Array

Scores = dict[str, float | None]
_SSIM_WINDOW = 7
_SSIM_ROWS = 64  # At a time, to stay in cache.


def reference_scores(image: Array, reference: Array | None, peak: float | None = None) -> Scores:
    """RMSE, PSNR and SSIM over the whole image. The `peak` defaults to the reference's range.

    A score that is undefined or infinite is None.
    """
    if reference is None:
        return {}
    rmse, ssim = math.sqrt(np.mean((image - reference.astype(np.float64)) ** 2)), math.nan
    peak = float(np.ptp(reference)) if peak is None else peak
    if peak and min(reference.shape) >= _SSIM_WINDOW:
        ssim = _structural_similarity(reference / peak, image / peak)
    return pooled_scores([rmse], [ssim], peak)


def _structural_similarity(one: Array, other: Array) -> float:
    """SSIM (Wang et al., 2004) for a range of 1, as scikit-image defines it. Loading that would slow small jobs."""

    def mean(values: Array) -> Array:
        for _ in range(2):
            length = len(values) - _SSIM_WINDOW + 1
            values = reduce(np.add, (values[shift : shift + length] for shift in range(_SSIM_WINDOW))).T
        return values / np.float32(_SSIM_WINDOW**2)

    total, rows, sample = 0.0, len(one) - _SSIM_WINDOW + 1, _SSIM_WINDOW**2 / (_SSIM_WINDOW**2 - 1)
    for top in range(0, rows, _SSIM_ROWS):
        x, y = (image[top : top + _SSIM_ROWS + _SSIM_WINDOW - 1] for image in (one, other))
        mean_x, mean_y = mean(x), mean(y)
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        covariance, variances = sample * (mean(x * y) - product), sample * (mean(x * x + y * y) - squares)
        local = (2 * product + 0.01**2) * (2 * covariance + 0.03**2) / ((squares + 0.01**2) * (variances + 0.03**2))
        total += float(local.mean(axis=1, dtype=np.float64).sum())
    return total / rows


def pooled_scores(rmses: ArrayLike, ssims: ArrayLike, peak: float | None) -> Scores:
    """Those of a volume, from its slices'. With no reference there is no `peak`."""
    if peak is None:
        return {}
    rmse, ssim = math.sqrt(np.mean(np.square(rmses))), float(np.mean(np.asarray(ssims)))
    psnr = 20 * math.log10(peak / rmse) if peak and rmse else None
    return {"rmse": rmse, "psnr": psnr, "ssim": None if math.isnan(ssim) else ssim}
