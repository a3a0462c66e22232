"""Counts in a signed type, which either wrapped past its top or were shifted down to fit."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError
from ctridge.frames import Frames
from ctridge.scan import Scan

_ROWS_SAMPLED = 64
_log = logging.getLogger(__name__)


def with_true_counts(scan: Scan, intensities: bool) -> Scan:
    """Read wrapped values as unsigned. If they may be `intensities`, find the zero of those that lie below 0."""
    samples = {name: _sample(stack) for name, stack in scan.stacks.items() if _is_signed(stack)}
    if not any(sample.min() < 0 for sample in samples.values()):
        return scan
    # Darks, views and flats are brighter in that order, unless the brighter ones have wrapped.
    levels = [np.median(samples[name]) for name in ("darks", "frames", "flats") if name in samples]
    inverted = intensities and "flats" in samples and levels[-1] < 0 <= max(levels)
    if inverted or any(map(_has_wrapped, samples.values())):
        _log.info(
            "The values of %s wrapped past the top of their signed type, so they are read as unsigned.", scan.name
        )
        stacks: dict[str, Any] = {name: getattr(scan, name).mapped(_unsigned) for name in samples}
        return replace(scan, **stacks)
    if not intensities or scan.darks or (views := samples.get("frames")) is None:
        return scan
    (low, high), zero = np.quantile(views, [0.01, 0.99]), np.iinfo(views.dtype).min
    if low >= -0.1 * (high - low) or np.median(views[..., [0, -1]]) <= (low + high) / 2:
        return scan
    if views.itemsize == 1:  # IMOD and its like store a byte less 128.
        _log.info("The intensities of %s are signed bytes, so their dark is taken as %d.", scan.name, zero)
        return scan.stating("data", darks=Frames.constant(zero, *scan.frames.shape[1:]))
    raise CtridgeError(
        f"{scan.name} looks like counts, but goes down to {low:.0f} in signed 16 bits: they were shifted, or wrapped.\n"
        f"Use --darks {zero} if they were shifted to fit, --darks {2 * zero} if all of them wrapped, "
        "or --signal attenuation."
    )


def as_counts(field: Frames) -> Frames:
    """Flats that lie largely below zero have wrapped. Noise about zero, as in darks, has not."""
    if _is_signed(field) and ((sample := _sample(field)).max() < 0 or _has_wrapped(sample)):
        return field.mapped(_unsigned)
    return field


def _is_signed(frames: Frames) -> bool:
    return frames.dtype is not None and frames.dtype.kind == "i" and frames.dtype.itemsize <= 2


def _sample(frames: Frames) -> NDArray[Any]:
    """Some rows of some views."""
    step, indices = frames.shape[1] // _ROWS_SAMPLED + 1, np.unique(np.arange(4) * frames.shape[0] // 4).tolist()
    return np.concatenate([frames.read([index], axis=0)[:, ::step].astype(frames.dtype) for index in indices])


def _has_wrapped(values: NDArray[Any]) -> bool:
    """Wrapped values leap by nearly the type's whole range, and so do signed ones that are read as unsigned."""
    signed, unsigned = ((np.diff(one.astype(np.float64)) ** 4).sum() for one in (values, _unsigned(values)))
    return bool(unsigned < signed / 2)


def _unsigned(values: NDArray[Any]) -> NDArray[Any]:
    return values.view(values.dtype.str.replace("i", "u"))
