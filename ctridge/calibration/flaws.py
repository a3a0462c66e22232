"""The stages of calibration that say whether a scan has zingers, faint stripes, or flaws that cannot be mended."""

from dataclasses import replace

import numpy as np
import scipy

from ctridge.arrays import Array, Doubles, runs
from ctridge.calibration.levels import plain_block, some_views
from ctridge.corrections.air import value_range
from ctridge.corrections.normalise import average_frames
from ctridge.corrections.pipeline import sampled
from ctridge.corrections.robust import NORMAL, middle, running_median, spread
from ctridge.corrections.stripes import BANDS, bands_of, can_tell, sector_means
from ctridge.corrections.table import BAD_VIEWS, CORRECTIONS
from ctridge.errors import percent
from ctridge.facts import Calibration
from ctridge.geometry.spacing import widest_gap

_FAINTEST_STRIPES = 3e-4  # Of the scan's range.
_CURVATURE = 0.2  # Over the number of columns: the share that a round object itself can leave.
_AIR, _FEWEST_COLUMNS = 0.03, 32
_MOST_DEAD = 32  # Rows in one run.
_SATURATED = 0.03  # Of the rays.
_WIDEST_GAP, _MOST_LOST = 15.0, 0.1


def span(known: Calibration) -> Calibration:
    """The corrections judge faults against it, and do nothing until it is known."""
    if (
        not {one.name for one in CORRECTIONS if one.fault} & set(known.corrections)
        and BAD_VIEWS not in known.corrections
    ):
        return known
    return replace(known, span=float(np.ptp(value_range(sampled(known).values))))


def zingers(known: Calibration) -> Calibration:
    if "zingers" not in known.corrections:
        return known
    return replace(known, zingers=True) if sampled(known).totals.get("zingers") else known


def dead_rows(known: Calibration) -> Calibration:
    if "dead_rows" not in known.corrections or not known.scan.source.is_solid or not known.signal:
        return known
    views = some_views(known.scan, known.order[spread(known.order.size, 3)].tolist())
    weights = plain_block(known.scan, views, known.signal).weights
    dead = [] if weights is None else np.flatnonzero(~weights.any(axis=(0, 2))).tolist()
    rows = [
        row for run in runs(dead, known.scan.rows) if len(run) <= min(_MOST_DEAD, known.scan.rows / 2) for row in run
    ]
    if len(rows) < len(dead):
        known = known.warning(f"{len(dead) - len(rows)} detector rows have no usable reading, and count as air.")
    return known.mending("dead_rows", len(rows), dead_rows=tuple(rows)) if rows else known


def faint_stripes(known: Calibration) -> Calibration:
    """They are in most columns, in both halves of the scan, and stronger than the flats' own noise makes them."""
    if "stripes" not in known.corrections or not can_tell(known) or not known.sample:
        return known
    unmoved = known if known.shifts is None else replace(known, shifts=None)  # Stripes are the detector's.
    profiles, flats = sector_means(sampled(unmoved).values), known.sample.flats
    floors = [0.0] * len(BANDS) if flats is None or len(flats) < 3 else _flat_noise(flats, known.sample.darks)
    darkest = scipy.ndimage.maximum_filter1d(scipy.ndimage.uniform_filter1d(profiles.max(axis=0), 5), 9)
    air = darkest < np.percentile(profiles, 2) + _AIR * known.span
    # In air there is no object to mistake for them.
    where = air if air.sum() >= max(_FEWEST_COLUMNS, air.size / 10) else np.ones_like(air)
    deviations, faintest = [], _FAINTEST_STRIPES if where is air else max(_FAINTEST_STRIPES, _CURVATURE / air.shape[1])
    for band, width, floor in zip(bands_of(profiles), BANDS, floors, strict=True):
        first, second = (half.mean(axis=0) for half in np.split(band, 2))
        first, second = (one - running_median(one, int(16 * width)) for one in (first, second))  # An outline's curve.
        shared, chance = (_power((first + sign * second)[where] / 2) for sign in (1, -1))
        margin = (1 + 8 * np.sqrt(width * len(known.rows) / where.sum())) ** 2
        seen = shared > max(
            max(margin, 2) * (1 if where is air else 2) * chance + 2.5 * floor, (faintest * known.span) ** 2
        )
        seen &= air.sum() < 8 or _power((first + second)[air] / 2) > shared / 10
        if not seen or (where is not air and _is_concentric(first + second, known)):
            break
        deviations.append(float(np.sqrt(shared - chance)))
    size = sum(deviations) / known.span
    return known.mending("faint_rings", size, stripes=tuple(deviations)) if size else known


def _power(values: Doubles) -> float:
    """The variance about zero, if there are no outliers."""
    return float(np.median(np.abs(values)) / NORMAL) ** 2


def _is_concentric(profiles: Doubles, known: Calibration) -> bool:
    """Whether the rows' `profiles` are like their mirror images about the axis, or about a column near it."""
    columns, best = np.arange(profiles.shape[1]), 0.0
    for shift in np.arange(-4, 4.5, 0.5):
        places = (2 * known.center_at(row) + shift - columns for row in known.rows)
        mirrors = np.array([np.interp(at, columns, one, 0, 0) for at, one in zip(places, profiles, strict=True)])
        best = max(best, float(np.sign(profiles * mirrors).sum() / max(np.count_nonzero(mirrors), 1)))
    return best > 0.3


def _flat_noise(flats: Array, darks: Array | None) -> list[float]:
    """In each band, the variance that the flats' own noise leaves in their mean."""
    with np.errstate(all="ignore"):
        logs = np.nan_to_num(np.log(flats - (0 if darks is None else average_frames(darks))), posinf=0, neginf=0)
    half = len(logs) // 2
    changes = (logs[1 : 2 * half : 2].mean(axis=0) - logs[: 2 * half : 2].mean(axis=0)) * np.sqrt(half / 2 / len(logs))
    return [_power(band) for band in bands_of(changes)]


def saturation(known: Calibration) -> Calibration:
    """Noisy readings that often equal their maximum were cut off there."""
    if known.signal != "intensity" or not known.sample or known.scan.columns < 8 or known.scan.size:
        return known  # A scan that states its size is a computed one.
    some, kept = spread(known.order.size, 64), known.sample.part(known.rows).values
    readings = kept[known.order[some]]
    if not np.isfinite(ceiling := float(readings.max())) or ((full := readings == ceiling).mean()) < _SATURATED:
        return known
    block = sampled(known)
    share = (full if block.weights is None else full & (block.weights[some] > 0)).mean()
    free = ~np.lib.stride_tricks.sliding_window_view(full, 6, axis=2).any(axis=-1)
    roughness = np.abs(np.diff(readings, 5))[free] / 252**0.5
    noise = float(np.percentile(roughness, 25)) if roughness.size > 100 else 0.0
    # A computed scan's air is even too. Its object may be rough, but not as counts are, and its views' sums agree.
    sums = block.values[some].sum(axis=2, dtype=np.float64)
    uneven = np.median(sums.std(axis=0) / np.maximum(np.abs(middle(sums)), 1e-30)) > 0.003
    counted = ceiling > 2 and ceiling % 1 == 0 and noise**2 < ceiling
    if share < _SATURATED or noise <= max(0.5 * (ceiling > 2), 1e-4 * ceiling) or not (uneven or counted):
        return known
    return known.warning(
        f"The detector is saturated: {percent(share)} of the rays read exactly {ceiling:g}. Thin parts of the "
        "object are lost, and its values are too low."
    )


def missing_views(known: Calibration) -> Calibration:
    gap, bad = widest_gap(known.ascending, 180), int(known.sizes.get(BAD_VIEWS, 0))
    # Frames that turned out to have no angles were flats, and are no loss.
    lost = bad > _MOST_LOST * known.scan.views and (known.scan.angles is None or known.origins.get("angles") != "data")
    if lost:
        known = known.warning(f"{bad} of the {known.scan.views} views are bad, as when a scan is aborted or stalls.")
    if gap < _WIDEST_GAP and (distance := known.scan.source.distance):
        needed, arc = (
            180 + 2 * np.rad2deg(np.arctan(known.scan.columns / 2 / distance)),
            360 - widest_gap(known.ascending, 360),
        )
        if needed - arc >= _WIDEST_GAP:
            return known.warning(
                f"This {known.scan.source.kind} needs views over {needed:.0f}°, and has {arc:.0f}°. "
                "Its outer parts are smeared, least of all by TV."
            )
    if gap < _WIDEST_GAP:
        return known
    return known.warning(
        f"The scan has no views over {gap:.0f}° of the half turn. Edges that run along those directions are smeared, "
        "and values are not true."
    )
