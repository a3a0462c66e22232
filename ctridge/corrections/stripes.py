"""Stripes that the data show: columns whose gain is off in every view. They would become rings.

The views are averaged in sectors of the turn. The object differs from sector to sector, and a stripe does not. What is
centred on the axis, as a tube is, does not either, but that marks both sides of the axis alike.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles
from ctridge.block import Block
from ctridge.corrections.pixels import without_columns
from ctridge.corrections.strong_stripes import strong_stripes
from ctridge.facts import Calibration

BANDS = (0.8, 1.6, 3.2)  # The Gaussian widths, in columns, between which faint stripes are told apart by their width.
_SECTORS, _FEWEST_COLUMNS, _LEAST_ARC = 8, 24, 120.0
_STANDS_OUT = 5.5  # Standard deviations.
_STRONGEST_SOFT = 0.15  # Of the scan's range.
_SOFT = 3  # Columns that are binned to find blurred stripes.


def can_tell(known: Calibration) -> bool:
    """On a short arc, parts of the object stay in one column too."""
    turns = known.angles is None or np.ptp(known.ascending) >= _LEAST_ARC
    return bool(known.span and turns and known.order.size >= _SECTORS and known.scan.columns >= _FEWEST_COLUMNS)


def stripes(block: Block, known: Calibration) -> Block:
    if not can_tell(known):
        return block
    profiles = sector_means(block.values)
    centers = np.array([known.center_at(row) if known.center else np.nan for row in block.rows])
    offsets, dead, found = strong_stripes(profiles, centers, known, _STANDS_OUT)
    columns = profiles.shape[2]
    if known.center and columns >= _SOFT * _FEWEST_COLUMNS:  # A blurred stripe is a sharp one among wider columns.
        whole = columns // _SOFT * _SOFT
        binned = (profiles - offsets)[..., :whole].reshape(_SECTORS, len(centers), -1, _SOFT).mean(axis=3)
        soft, uneven, more = strong_stripes(binned, (centers + 0.5) / _SOFT - 0.5, known, 1.5 * _STANDS_OUT)
        uneven |= (np.abs(soft) > _STRONGEST_SOFT * known.span).any(axis=1, keepdims=True)
        more *= (soft * ~uneven).any(axis=1)
        if more.any():
            offsets[:, :whole] += scipy.ndimage.uniform_filter1d((soft * ~uneven).repeat(_SOFT, axis=1), _SOFT)
            found += more
    if known.stripes and known.center:
        offsets += _faint(profiles - offsets, centers, known.stripes)
    if offsets.any():
        block.values[:] -= offsets.astype(np.float32)
    return without_columns(block.counting("rings", found), dead)


def sector_means(values: Array) -> Doubles:
    return np.array([part.mean(axis=0) for part in np.array_split(values, _SECTORS)], np.float64)


def bands_of(profiles: Doubles) -> Iterator[Doubles]:
    """Their detail, from the narrowest on."""
    for width in BANDS:
        finer, profiles = profiles, scipy.ndimage.gaussian_filter1d(profiles, width, axis=-1)
        yield finer - profiles


def _faint(profiles: Doubles, centers: Doubles, deviations: tuple[float, ...]) -> Doubles:
    """Wiener's estimate of stripes that are in every column. A strong mark with a mirror image mostly stays."""
    offsets, columns = np.zeros_like(profiles[0]), np.arange(profiles.shape[2])
    mirrors = np.rint(2 * centers[:, None] - columns).astype(int)
    seen, mirrors = (mirrors >= 0) & (mirrors < columns.size), mirrors % columns.size
    for deviation, width, band in zip(deviations, BANDS, bands_of(profiles), strict=False):
        ordered = np.sort(band, axis=0)
        doubt = ((ordered[-2] - ordered[1]) / 1.7) ** 2 * 1.3 / _SECTORS  # The variance of what the sectors share.
        shared = ordered[2:-2].mean(axis=0)
        twins = np.take_along_axis(scipy.ndimage.maximum_filter1d(np.abs(shared), 5), mirrors, axis=1)
        most = deviation * np.where(seen & (twins < np.abs(shared) / 2), 10, 3)
        doubt = scipy.ndimage.uniform_filter1d(doubt, int(6 * width) | 1)
        offsets += np.clip(shared / (1 + doubt / deviation**2), -most, most)
    return np.asarray(offsets)
