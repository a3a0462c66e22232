"""Scores against a reference."""

import math

import numpy as np

from ctridge.geometry import Array

_SSIM_WINDOW = 7


def reference_scores(image: Array, reference: Array | None) -> dict[str, float | None]:
    """RMSE, PSNR and SSIM over the whole image, with the reference's range as the peak.

    A volume is compared slice by slice. A score that is undefined or infinite is None.
    """
    if reference is None:
        return {}
    from skimage.metrics import structural_similarity

    truth = reference.astype(np.float64)
    slices, peak = image.reshape(-1, *truth.shape), float(np.ptp(truth))
    rmse = math.sqrt(np.mean([np.mean((one - truth) ** 2) for one in slices]))
    psnr = 20 * math.log10(peak / rmse) if peak and rmse else None
    ssim = None
    if peak and len(truth) >= _SSIM_WINDOW:
        # SSIM holds some fifteen copies of an image, so keep to float32, at a scale where squares are safe.
        scale = np.float32(peak)
        ssim = float(np.mean([structural_similarity(reference / scale, one / scale, data_range=1) for one in slices]))
    return {"rmse": rmse, "psnr": psnr, "ssim": ssim}
