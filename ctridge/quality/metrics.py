"""Scores against a reference."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ctridge.geometry import Array

Scores = dict[str, float | None]
_SSIM_WINDOW = 7


def reference_scores(image: Array, reference: Array | None) -> Scores:
    """RMSE, PSNR and SSIM over the whole image, with the reference's range as the peak.

    A score that is undefined or infinite is None.
    """
    if reference is None:
        return {}
    from skimage.metrics import structural_similarity

    rmse, ssim, peak = math.sqrt(np.mean((image - reference.astype(np.float64)) ** 2)), math.nan, np.ptp(reference)
    if peak and len(reference) >= _SSIM_WINDOW:
        # SSIM holds some fifteen copies of an image, so keep to float32, at a scale where squares are safe.
        ssim = structural_similarity(reference / peak, image / peak, data_range=1)
    return pooled_scores([rmse], [ssim], reference)


def pooled_scores(rmses: ArrayLike, ssims: ArrayLike, reference: Array | None) -> Scores:
    """Those of a volume, from its slices'."""
    if reference is None:
        return {}
    rmse, ssim, peak = math.sqrt(np.mean(np.square(rmses))), float(np.mean(np.asarray(ssims))), float(np.ptp(reference))
    psnr = 20 * math.log10(peak / rmse) if peak and rmse else None
    return {"rmse": rmse, "psnr": psnr, "ssim": None if math.isnan(ssim) else ssim}
