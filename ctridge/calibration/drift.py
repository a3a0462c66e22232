"""The stage of calibration that finds each view's level of the beam."""

import numpy as np

from ctridge.arrays import Array, Doubles
from ctridge.corrections.air import air_edges, edge_width, noise_level, shadowed
from ctridge.corrections.pipeline import sampled
from ctridge.corrections.robust import middle, running_median
from ctridge.facts import Calibration

_FEWEST = 8
_FAINTEST = 0.01  # Of the scan's range.
_CLEARLY, _LEAP = 3.0, 12.0
_AGREES = 0.6, 1.6


def drift(known: Calibration) -> Calibration:
    """A change of the beam adds the same to every ray of a view. The object does that only if it fills the detector."""
    order, scan = known.order, known.scan
    if "drift" not in known.corrections or min(order.size, scan.columns) < _FEWEST or not known.span:
        return known
    values, levels = sampled(known).values, np.zeros(order.size)
    if scan.monitor is not None and known.signal == "intensity":
        stated = -np.log(scan.monitor[order])
        if (values.mean(axis=(1, 2)) - stated).std() < values.mean(axis=(1, 2)).std():  # Else it saw another beam.
            levels = stated
    values = values - levels[:, None, None].astype(np.float32)
    found = _from_edges(values, known)
    if found is not None and np.ptp(found) > _FAINTEST * known.span:
        # The flats, or a stated level of air, belong to the view whose edge reads nearest to nothing.
        found += min(np.median(values[..., edge] - found[:, None]) for edge in (0, -1))
        levels = levels + found - np.clip(0, found.min(), found.max())
    if not levels.any():
        return known
    in_file = np.zeros(scan.views, np.float32)
    in_file[order] = levels
    change = -np.expm1(-np.ptp(levels)) if known.signal == "intensity" else np.ptp(levels) / known.span
    return known.mending("drift", float(change), drift=in_file)


def _from_edges(values: Array, known: Calibration) -> Doubles | None:
    """The edges and the mean each show the beam, and some of the object. The steadiest of them shows the least."""
    width = max(2, 2 * edge_width(values.shape[2]))
    left, right = (middle(edge.reshape(len(edge), -1), 1) for edge in (values[..., :width], values[..., -width:]))
    left, right, mean = (one - np.median(one) for one in np.array([left, right, values.mean(axis=(1, 2))], np.float64))
    level = min((mean, (left + right) / 2, left, right, np.minimum(left, right)), key=np.std)
    noise = noise_level(values) / np.sqrt(width * values.shape[1])
    if level.std() <= (_CLEARLY * noise if level is not mean else noise):
        return None
    level = level - level.mean()
    follow = [_AGREES[0] < one @ level / (level @ level) < _AGREES[1] for one in (mean, left, right)]
    if follow[0] and any(follow[1:]):
        steady = values - level[:, None, None].astype(np.float32)
        # Where flats say that no ray is ever clear, an edge that darkens inwards is the object's.
        dim = float(np.percentile(values[..., [0, -1]], 2)) * bool(known.scan.flats)
        # Air above or below a wide object proves nothing unless it changes with the level too.
        before, after = (
            np.stack([middle(one[..., :width], 2), middle(one[..., -width:], 2)], 2).std(axis=0)
            for one in (values, steady)
        )
        if (air_edges(steady) & (after < before) & ~shadowed(steady.mean(axis=1), dim, known.span)).any():
            return np.asarray(level)
    return _without_air(mean, left, right, known)


def _without_air(mean: Doubles, left: Doubles, right: Doubles, known: Calibration) -> Doubles | None:
    """No object leaps from one view to the next, or is thicker after a whole period. The beam fades evenly between."""
    order = known.order
    if abs(np.corrcoef(order, np.arange(order.size))[0, 1]) < 0.99:  # Views that were taken out of order do leap.
        return None
    taken = np.argsort(order)
    steps = np.diff([mean[taken], left[taken], right[taken]])
    sudden = steps[0] - running_median(steps[0], 9)
    usual = np.maximum(running_median(np.abs(sudden), 15), np.abs(running_median(steps[0], 9)))
    leaps = np.abs(sudden) > _LEAP * np.maximum(usual, np.median(usual))
    leaps &= (np.abs(steps[1:] - sudden) < np.abs(sudden) / 2).all(axis=0)
    level = np.empty_like(mean)
    level[taken] = np.r_[0, np.where(leaps, sudden, 0).cumsum()]
    if known.angles is not None:
        angles, period, steady = known.ascending, known.scan.source.period, mean - level
        step = np.ptp(angles) / (angles.size - 1)
        if np.ptp(angles) + 1.5 * step > period:
            fade = np.interp(angles[0] + period, angles, steady) - steady[0]
            sides = [np.interp(angles[0] + period, angles, one) - one[0] for one in (left - level, right - level)]
            moves = np.abs(np.diff(steady))[np.r_[:3, -3:0]].max()
            centred = period == 360 or known.center is None or abs(known.center[0] / known.scan.columns - 0.5) < 0.05
            if centred and abs(fade) > 5 * moves and abs(sum(sides) / 2 - fade) < abs(fade) / 3:
                level += fade * (angles - angles[0]) / period
    return level if level.any() else None
