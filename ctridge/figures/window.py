"""Grey windows."""

import numpy as np

from ctridge.arrays import Array, Picture
from ctridge.limits import AIR

Window = tuple[float, float]
SOFT_TISSUE = -160.0, 240.0  # Hounsfield units: a level of 40 and a width of 400.
_DENSEST_BONE = 3500


def grey_window(image: Array) -> Window:
    """The values to show as black and as white. A hot pixel does not set them, and a few small beads do."""
    low, high = (float(value) for value in np.percentile(image, [0.5, 99.5]))
    # If nearly all is noise about zero, or empty, the percentile misses the object's brightest part.
    if (high <= 3 * abs(low) or np.mean(image > high / 2) < 0.008) and min(image.shape) > 1:
        pairs = np.minimum(image[1:], image[:-1])
        high = max(high, float(np.minimum(pairs[:, 1:], pairs[:, :-1]).max()))
    if -high < low < 0:  # Attenuation below zero is noise.
        low = 0.0
    if high <= low:
        high = float(image.max()) if image.max() > low else low + (abs(low) or 1.0)
    return low, high


def to_grey(image: Array, window: Window) -> Picture:
    low, high = window
    return np.asarray(np.rint(255 * np.clip((image.astype(np.float64) - low) / (high - low), 0, 1)), np.uint8)


def shows_soft_tissue(image: Array, hounsfield: bool) -> bool:
    """Unless its file says that it is in `hounsfield` units, the air in it must."""
    tissue = np.mean((image > SOFT_TISSUE[0]) & (image < SOFT_TISSUE[1]))
    air, between = (np.mean(np.abs(image - level) < 100) for level in (AIR, AIR / 2))
    is_body = np.mean(image > _DENSEST_BONE) < 0.02  # Industrial scanners call any grey levels Hounsfield units.
    return bool(is_body and tissue > 0.01 and (hounsfield or (air > 0.02 and min(air, tissue) > 2 * between)))


def preview(image: Array, window: Window | None = None) -> Picture:
    """An 8-bit picture of a slice, or of a volume's middle slice."""
    shown = image[len(image) // 2] if image.ndim == 3 else image
    return to_grey(shown, window or grey_window(shown))
