"""Other descriptions of a scan, each with the options that would state it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ctridge.arrays import Doubles
from ctridge.calibration.center import Estimate
from ctridge.calibration.fit import Fit
from ctridge.calibration.levels import plainly
from ctridge.calibration.opposites import find_center, mismatch
from ctridge.corrections.air import air_edges, value_range
from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.facts import Calibration

_TURNS = (180, 360, 540, 720, 1080)
_GOLDEN = (180 * (5**0.5 - 1) / 2, 180 * (3 - 5**0.5), 90 * (3 - 5**0.5))  # Degrees from one view to the next.
_ARC_STEP, _FAN_STEP, _WIDEST_FAN = 0.05, 0.25, 1.5  # A fan's width is the detector's over the source's distance.
_GROSS, _DARKEST = 0.15, 3.0
_CENTER_OFF, _LEAST_ARC = 1.5, 150.0  # Columns, and degrees.
_FAN_MATCHES = 2.0
SOMEWHAT, BETTER, FAR_BETTER = 1.1, 1.25, 1.8


class Rival(NamedTuple):
    fit: Fit
    finding: str
    advice: str
    enough: float = FAR_BETTER
    """The gain at which it wins. Less will do for one that contradicts itself as easily as the stated one does."""


def rivals(stated: Fit, known: Calibration) -> Iterator[Rival]:
    """The simplest first. Those that are far from the stated one are tried only if it fails by far."""
    if known.origins.get("center", "file") != "data" and known.center:
        shown = known.shown_center and replace(known, center=known.shown_center).center_at(known.rows[0])
        found = Estimate(stated.center + shown - known.center_at(known.rows[0]), 0) if shown else center_of(stated)
        yield from other_center(stated, found, "Use --center auto")
    yield from _beams(stated, known)
    arcs = list(_arcs(stated, known))
    gross = any(arc.fit.gain_over(stated) > BETTER for arc in arcs) or stated.changing > _GROSS
    yield from _turns(stated, known, _TURNS if gross else _TURNS[:2] * (stated.room > FAR_BETTER))
    yield from _golden(stated, known) if gross else ()
    yield from arcs
    if stated.excess > max(_GROSS / 5, 0.6 * stated.misfit):
        yield from _signals(stated, known)


def other_center(stated: Fit, found: Estimate, advice: str, where: str = "") -> Iterator[Rival]:
    if abs(found.center - stated.center) >= max(_CENTER_OFF, 4 * found.uncertainty) and stated.arc > _LEAST_ARC:
        finding = f"with the axis at column {found.center:.1f}{where}, not {stated.center:.1f}"
        yield Rival(replace(stated, center=found.center), finding, advice, BETTER)


def other_way(known: Calibration) -> str:
    return f"Run it {'without' if known.scan.clockwise else 'with'} --clockwise"


def centered(fit: Fit) -> Fit:
    """With the center that its binned views show, which is as precise as the fit needs."""
    factor, columns = fit.factor, fit.sinogram.shape[1]
    coarse = replace(fit, sinogram=bin_columns(fit.sinogram, factor), distance=fit.distance and fit.distance / factor)
    return replace(fit, center=(center_of(coarse).center - binned_center(0, columns, factor)) * factor)


def center_of(fit: Fit) -> Estimate:
    order = np.argsort(fit.angles, kind="stable")
    sinogram = fit.sinogram[order]
    return find_center(sinogram, fit.angles[order], fit.distance, not air_edges(sinogram[:, None]).all())


def turned(stated: Fit, known: Calibration, angles: Doubles) -> Fit:
    """With these `angles` for the views in the file and, unless it was stated, the center that goes with them."""
    fit = replace(stated, angles=angles[known.order])
    return fit if known.center and known.origins.get("center") != "data" else centered(fit)


def _beams(stated: Fit, known: Calibration) -> Iterator[Rival]:
    scan, columns = known.scan, stated.sinogram.shape[1]
    width = columns / stated.distance if stated.distance else 0.0
    reverse = "without --clockwise" if scan.clockwise else "--clockwise"

    @cache
    def fan(width: float) -> Fit:
        """A negative `width` turns the other way."""
        return replace(
            stated,
            angles=stated.angles * math.copysign(1, width),
            distance=columns / abs(width) if abs(width) > 1e-3 else None,
        )

    if backwards := width and not scan.either_way and fan(-width).cost < stated.cost:
        yield Rival(fan(-width), "if the scanner turns the other way", other_way(known), BETTER)
    start = -width if backwards else width
    best = _downhill(lambda one: stated if one == width else fan(one), start, _FAN_STEP, max(_WIDEST_FAN, width))
    if abs(best - start) < max(0.05, 0.1 * width) or fan(best).gain_over(stated) < 1:
        return
    if known.origins.get("center") == "data" or not known.center:  # It was found for the wrong beam.
        stated = replace(stated, center=centered(fan(best)).center)
        fan.cache_clear()
    best = _downhill(fan, best, _FAN_STEP / 4, max(_WIDEST_FAN, width))
    if abs(best) < 0.05:
        yield Rival(fan(0), "as parallel beam", f"Leave out --{scan.source.kind}")
        return
    distance, unit = columns / abs(best) * (scan.pixel_size or 1), "mm" if scan.pixel_size else "columns"
    to_axis, to_detector = (float(f"{one:.3g}") for one in (distance / scan.source.magnification, distance))
    option = "cone" if scan.source.is_solid or (not width and scan.rows > 1 and not scan.separate_rows) else "fan"
    advice = f"Use --{option} {to_axis:g} {to_detector:g}" + " --pixel-size 1" * (not scan.pixel_size)
    advice += f" {reverse}" * (best < 0) + " (the data give only the second distance; the first sets the scale)"
    finding = f"as a {option} beam whose source is {to_detector:g} {unit} from the detector"
    enough = BETTER if stated.arc > 300 else FAR_BETTER
    if option == "cone" and _FAN_MATCHES * _mismatch(fan(best)) < _mismatch(fan(width)) < math.inf:
        enough = SOMEWHAT
    yield Rival(fan(best), finding, advice, enough)


def _mismatch(fit: Fit) -> float:
    """Of opposite rays. On a short scan they tell beams apart more sharply than the fit does."""
    order = np.argsort(fit.angles, kind="stable")
    return mismatch(fit.sinogram[order], fit.angles[order], fit.center, fit.distance)


def _arcs(stated: Fit, known: Calibration) -> Iterator[Rival]:
    angles = known.angles
    assert angles is not None
    steps = np.diff(angles)
    if np.ptp(steps) > 0.2 * np.abs(steps).mean() or (stated.arc < _LEAST_ARC and stated.excess < _GROSS / 5):
        return

    @cache
    def stretched(share: float) -> Fit:
        wider = angles[0] + (angles - angles[0]) * (1 + share)
        # On a half turn, a wrong center makes up for much of a wrong arc.
        return (
            turned(stated, known, wider)
            if stated.arc < 270 or stated.changing > _GROSS
            else replace(stated, angles=wider[known.order])
        )

    def fit(share: float) -> Fit:
        return stretched(round(share, 6)) if abs(share) > 1e-9 else stated

    starts: tuple[float, ...] = (0, 0.15, 0.35) if stated.arc < 270 and stated.room > FAR_BETTER else (0,)
    starts += (-0.1, -0.25) * (stated.changing > _GROSS)
    best = _downhill(fit, min(starts, key=lambda share: fit(share).cost), _ARC_STEP, 0.6)
    if abs(best) > _ARC_STEP / 3:
        fits = fit(best), turned(stated, known, angles[0] + (angles - angles[0]) * (1 + best))
        yield _over(min(fits, key=lambda one: one.cost), known, round((1 + best) * steps.mean() * angles.size))


def _turns(stated: Fit, known: Calibration, arcs: tuple[int, ...]) -> Iterator[Rival]:
    angles, count = known.angles, known.scan.views
    assert angles is not None
    for arc in _way(known) * np.array(arcs, float):
        even = angles[0] + arc * np.arange(count) / count
        if np.abs(even - angles).max() > _ARC_STEP * abs(arc):
            yield _over(turned(stated, known, even), known, arc)


def _golden(stated: Fit, known: Calibration) -> Iterator[Rival]:
    views = _way(known) * np.arange(known.scan.views, dtype=np.float64)
    for step, period in product(_GOLDEN, {known.scan.source.period, 360.0}):
        finding = f"with golden-angle steps of {step:.4f}°, modulo {period:g}°"
        yield Rival(
            turned(stated, known, step * views % period), finding, "Give the scanner's list of angles with --theta"
        )


def _way(known: Calibration) -> int:
    return -1 if known.scan.clockwise or (known.angles is not None and (np.diff(known.angles) < 0).all()) else 1


def _over(fit: Fit, known: Calibration, arc: float) -> Rival:
    assert known.angles is not None
    start, stop = (
        round(end * (-1 if known.scan.clockwise else 1), 3) + 0 for end in (known.angles[0], known.angles[0] + arc)
    )
    enough = 1.15 * BETTER if fit.arc > max(np.ptp(known.angles), _LEAST_ARC) else FAR_BETTER
    return Rival(fit, f"with even views over {abs(arc):g}°", f"Use --range {start:g} {stop:g}", enough)


def _signals(stated: Fit, known: Calibration) -> Iterator[Rival]:
    assert known.sample
    if known.scan.flats and known.signal == "intensity" and abs(value_range(stated.sinogram)[0]) < _DARKEST:
        return  # Readings of the flats' size are counts.
    other = "attenuation" if known.signal == "intensity" else "intensity"
    readings = replace(known.sample.part(known.rows[:1]), flats=None, darks=None)
    values = plainly(known.scan, readings, other)[known.order]
    values -= value_range(values)[0]
    fit = replace(stated, sinogram=values[:, 0])
    if values.any() and (stated.cut_off or not fit.cut_off):  # Without air, a fit can take up the noise too.
        finding = "as line integrals, of which −log has been taken" if other == "attenuation" else "as intensities"
        yield Rival(turned(fit, known, known.angles), finding, f"Use --signal {other}", 3)  # type: ignore[arg-type]


def _downhill(fit: Callable[[float], Fit], start: float, step: float, bound: float) -> float:
    """The least of the fits' cost, by steps from `start` and then a parabola."""

    def cost(rung: int) -> float:
        return math.sqrt(fit(start + rung * step).cost) if abs(start + rung * step) <= bound else math.inf

    best = 0
    for way in (1, -1):
        while cost(best + way) < cost(best):
            best += way
    below, here, above = (cost(best + side) for side in (-1, 0, 1))
    bend = below - 2 * here + above
    return start + step * (best + ((below - above) / bend / 2 if 0 < bend < math.inf else 0))
