"""The true image, on the grid of the result."""

import numpy as np

from ctridge.arrays import Array, runs
from ctridge.calibration.grid import fit_to
from ctridge.corrections.binning import bin_columns
from ctridge.errors import CtridgeError
from ctridge.scan import Scan

_VALUES_AT_ONCE = 1_000_000


def true_slice(scan: Scan, row: int, size: int, factor: int) -> Array | None:
    """Of the slice that starts at `row`. A user's one image must have that `size`; others are cropped and binned."""
    reference = scan.reference
    if scan.true_volume:
        reference = scan.true_volume.read(range(row, min(row + factor, scan.rows)), axis=0).mean(axis=0)
    elif reference is None:
        return None
    elif scan.origins.get("reference") == "option":
        if reference.shape == (size, size):
            return reference
        raise CtridgeError(
            f"The reference has {len(reference)} × {reference.shape[1]} pixels, but the image has {size} × {size}.\n"
            "Give a reference of that size, or set --size."
        )
    # In half pixels, the true image lines up with any size and binning.
    fine = reference if (len(reference) - size * factor) % 2 == 0 else reference.repeat(2, axis=0).repeat(2, axis=1)
    block = factor * len(fine) // len(reference)
    covering = min(size, len(reference) // factor + 2 + (len(reference) // factor - size) % 2)  # The rest is zeros.
    return fit_to(bin_columns(bin_columns(fit_to(fine, covering * block), block).T, block).T, size)


def true_range(scan: Scan, image: Array | None) -> float | None:
    """That of the whole true volume, so that an empty slice has scores too; or else that of the true `image`."""
    if not (volume := scan.true_volume):
        return None if image is None else float(np.ptp(image))
    slabs = (volume.read(some, axis=0) for some in runs(range(scan.rows), _VALUES_AT_ONCE // volume.shape[2] ** 2 + 1))
    return float(np.ptp([(slab.min(), slab.max()) for slab in slabs]))


def check_unit(scan: Scan, reference: Array, view_sum: float, cropped: bool) -> None:
    """An image sums to what each view does. A reference in grey levels would make every score meaningless."""
    total = float(reference.sum(dtype=np.float64))
    if view_sum <= 0 or total < 0.5 * np.abs(reference).sum(dtype=np.float64):
        return
    if total > 3 * view_sum or (3 * total < view_sum and not cropped):
        raise CtridgeError(
            f"The reference sums to {total:.4g}, but the object in {scan.name} to {view_sum:.4g}.\n"
            f"Give the reference in the unit of the result: attenuation per {'mm' if scan.pixel_size else 'pixel'}."
        )
