"""Filtering finished images."""

import numpy as np
from numpy.typing import ArrayLike

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.limits import MAX_SIGMA, MAX_SIZE, MAX_TV_WEIGHT
from ctridge.machine import usable_threads
from ctridge.progress import Progress, no_progress
from ctridge.projection.threads import run_all, single_blas_thread
from ctridge.solvers.filters import gaussian, tv_filter


def denoise(
    image: ArrayLike,
    sigma: float | None = None,
    tv: float | None = None,
    *,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> Array:
    """An image, or each slice of a stack, as float32 in its own unit.

    Give `sigma` for a Gaussian filter of that many pixels, or `tv` to minimise ½‖β − image‖² + tv·TV(β). That
    weight is in the image's unit, and about the noise's standard deviation is a good start.
    """
    if (sigma is None) == (tv is None):
        raise CtridgeError("Give either --sigma S for a Gaussian filter, or --tv WEIGHT.")
    check_number("sigma", sigma or 0, 0, MAX_SIGMA)
    check_number("tv", tv or 0, 0, MAX_TV_WEIGHT)
    with np.errstate(over="ignore"):
        values = np.array(image, np.float32)
    if values.ndim not in (2, 3) or not values.size:
        raise CtridgeError(f"An image has two axes and a stack three, but this has the shape {values.shape}.")
    check_count("The width of the image", max(values.shape[-2:]), MAX_SIZE)
    pages, threads = values.reshape(-1, *values.shape[-2:]), threads or usable_threads()
    if bad := sum(np.count_nonzero(~np.isfinite(page)) for page in pages):
        raise CtridgeError(f"The image has {bad} pixels that are not finite numbers.")
    each = max(1, threads // len(pages))
    with single_blas_thread(), progress("Slices", len(pages)) as tick:

        def filter_page(index: int) -> None:
            pages[index] = gaussian(pages[index], sigma or 0) if tv is None else tv_filter(pages[index], tv, each)
            tick()

        run_all(filter_page, range(len(pages)), threads)
    return values
