"""The stage of calibration that finds bad views: blank, shuttered, empty or frozen ones."""

import numpy as np
import scipy
from numpy.typing import NDArray

from ctridge.arrays import Array, Doubles
from ctridge.block import Block
from ctridge.corrections.air import air_edges
from ctridge.corrections.binning import bin_columns
from ctridge.corrections.pipeline import sampled
from ctridge.corrections.robust import running_median, true_runs
from ctridge.corrections.table import BAD_VIEWS
from ctridge.facts import Calibration

_FEWEST, _DENSE, _BINS = 12, 60, 32
_ABRUPT = 4.0  # Times the usual change from one view to the next.
_MASS_LOST = 0.1


def bad_views(known: Calibration) -> Calibration:
    if BAD_VIEWS not in known.corrections or (order := known.order).size < _FEWEST or not known.sample:
        return known
    block = sampled(known)
    coarse = bin_columns(block.values, max(1, known.scan.columns // (4 * _BINS)))
    coarse = scipy.ndimage.gaussian_filter1d(coarse, 2, axis=2, output=np.float64)[..., ::4]
    coarse = coarse[..., 2:-2] if coarse.shape[2] > 12 else coarse  # A bead may leave by the edge at a leap.
    coarse = coarse.reshape(order.size, -1)
    bad = _without_beam(block)
    if np.count_nonzero(~bad) < _FEWEST:
        return known
    taken = np.argsort(order)
    taken = taken[~bad[taken]]
    angles = None if known.angles is None else known.angles[order[taken]]
    bad[taken] = _frozen(coarse[taken], known.sample.values, order[taken], angles)
    whole, taken = _sees_air(block.values[~bad], known.span), taken[~bad[taken]]
    for way in (taken, taken[::-1]) if whole else ():
        bad[way[: _standing(coarse[way])]] = True
    places = np.flatnonzero(~bad)
    gaps = np.diff(places if known.angles is None else known.ascending[places])
    # Between few views, much of an object can pass the detector's edge.
    if places.size >= _DENSE or whole:
        bad[places] = _out_of_line(coarse[places], np.maximum(gaps / (np.median(gaps) or 1), 1))
    dropped = tuple(sorted([*known.dropped, *order[bad].tolist()]))
    return known.mending(BAD_VIEWS, int(bad.sum()), dropped=dropped) if bad.any() else known


def _sees_air(values: Array, span: float) -> bool:
    """On both sides, in the three quarters of the views whose sums are nearest to the usual one."""
    sums = values.sum(axis=(1, 2), dtype=np.float64)
    return bool(air_edges(values[np.sort(np.abs(sums - np.median(sums)).argsort()[: 3 * sums.size // 4])], span).all())


def _without_beam(block: Block) -> NDArray[np.bool_]:
    if block.weights is None:
        return np.zeros(len(block.values), bool)
    lost = (block.weights == 0).mean(axis=(1, 2))
    return np.asarray((lost > 0.9) | (lost > running_median(lost, 9) + 0.25))


def _standing(coarse: Doubles) -> int:
    """How many of the first views, all but one, were taken before the object began to turn."""
    noise = np.median(np.diff(coarse[:5], axis=0).std(axis=1))
    travel = (coarse - coarse[:3].mean(axis=0)).std(axis=1)
    count = int(np.argmax(running_median(travel, 3) > 2 * noise))
    if count < max(6, len(coarse) / 50) or not noise:
        return 0
    # An object may change slowly too. But then the means of many views still differ, and it gathers speed slowly.
    first, second = coarse[: count // 3 * 2].reshape(2, count // 3, -1).mean(axis=1)
    still = (first - second).std() < 1.4 * noise / np.sqrt(count // 3)
    return count - 1 if still and travel[count : count + max(3, count // 3)].max() > 6 * noise else 0


def _out_of_line(coarse: Doubles, gaps: Doubles) -> NDArray[np.bool_]:
    """The object's mass changes slowly from view to view, if at all. Where it leaps, and back, the views are bad.

    Mass is measured from each view's clearest rays, so that the beam's level does not count. `gaps` are the steps
    between the views, in ordinary ones.
    """
    mass = coarse.mean(axis=1) - np.percentile(coarse, 3, axis=1)
    leaps, changes = np.diff(mass), np.diff(coarse, axis=0).std(axis=1)
    holding = coarse.std(axis=1) >= np.percentile(coarse.std(axis=1), 90) / 15  # Most may be empty.
    least = _MASS_LOST * np.percentile(mass[holding], 75)
    abrupt = np.abs(leaps) > least / 2
    for sizes in (np.abs(leaps), changes, np.abs(np.diff(coarse.mean(axis=1)))):
        abrupt &= sizes > _ABRUPT * gaps * _usual(sizes)
    levels = np.r_[0, np.where(abrupt, leaps, 0).cumsum()]
    off = np.abs(levels - np.sort(levels[holding])[holding.sum() // 2])
    bad = off > least
    # A long stretch that is a little off is a sample that has moved. The check will say so.
    for start, stop in true_runs(bad):
        bad[start:stop] = stop - start <= bad.size / 8 or off[start:stop].min() > 4 * least
    return np.asarray(bad)


def _usual(sizes: Doubles) -> Doubles:
    return np.maximum(running_median(sizes, 15), np.percentile(sizes, 40))


def _frozen(coarse: Doubles, readings: Array, views: np.ndarray, angles: np.ndarray | None) -> NDArray[np.bool_]:
    """Views, in the order taken, that repeat the one before: to the bit, or until the stage catches up with a leap."""
    changes, frozen = np.diff(coarse, axis=0).std(axis=1), np.zeros(len(coarse), bool)
    usual, steps = np.median(changes), np.ones(changes.size) if angles is None else np.diff(angles)
    turned = np.abs((steps + 90) % 180 - 90)  # A view that is repeated, or opposite, should be the same.
    for start, stop in true_runs((changes < usual / 4) & (turned > np.median(turned) / 2)):
        before = changes[max(start - 2, 0) : start].min() if start else usual
        after = changes[stop] if stop < changes.size else np.inf
        same = all(np.array_equal(readings[views[start]], readings[view]) for view in views[start + 1 : stop + 1])
        other = views[start - 1 if start else min(stop + 1, views.size - 1)]  # Coarse levels make views the same too.
        same &= np.count_nonzero(readings[views[start]] != readings[other]) >= 20 * readings.shape[1]
        # About a mirror plane of the object, views repeat in reverse order.
        reverses = start and stop < changes.size and (coarse[start - 1] - coarse[stop + 1]).std() < before / 4
        leaps = 3 * max(before, usual) < after < np.inf
        caught_up = stop - start > 1 and leaps and turned[stop] < 2 * np.median(turned)
        frozen[start + 1 : stop + 1] = min(before, after) > usual / 2 and not reverses and (same or caught_up)
    return frozen
