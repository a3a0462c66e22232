"""The one check of a scan's description against its data."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ctridge.calibration import rotation
from ctridge.calibration.center import enough_for_center
from ctridge.calibration.fit import Fit, can_check, fit_of, smoothed
from ctridge.calibration.leeway import fit_to_check
from ctridge.calibration.rivals import (
    BETTER,
    FAR_BETTER,
    SOMEWHAT,
    Rival,
    center_of,
    centered,
    other_center,
    other_way,
    rivals,
    turned,
)
from ctridge.calibration.shaking import JITTER, shaking
from ctridge.errors import CtridgeError, percent
from ctridge.facts import Calibration

_POOR = 0.12
_TELLING = 0.35  # The share of the residual's power that names its kind.
_NEAR_AN_EDGE = 0.3  # Of the detector's width, from its middle.
_log = logging.getLogger(__name__)


def placed(known: Calibration) -> Calibration:
    """Frames that are left out may be flats, which have no angle. Then the range is that of the others."""
    scan = known.scan
    if not known.dropped or scan.angles is None or scan.angle_source != "--range" or not can_check(known):
        return known
    kept = np.sort(known.order)
    step, angles, stated = scan.angles[1] - scan.angles[0], scan.angles.copy(), fit_of(known)
    endpoint = abs((step * (scan.views - 1) + 90) % 180 - 90) < abs((step * scan.views + 90) % 180 - 90)
    angles[kept] = np.linspace(angles[0], angles[-1] + step * (not endpoint), kept.size, endpoint=endpoint)
    if turned(stated, known, angles).gain_over(turned(stated, known, scan.angles)) < SOMEWHAT:
        return known
    _log.info("The frames that are left out have no angles: the range is that of the other %d.", kept.size)
    return known.found(angles=angles)


def center(known: Calibration) -> Calibration:
    """The wrong angles, or the wrong beam, are the likeliest reason why no center fits."""
    try:
        return rotation.center(known)
    except CtridgeError:
        if known.checked and can_check(known):
            known, fit = fit_to_check(known)
            fit = centered(fit)
            _try_rivals(fit, known, (one for one in rivals(fit, known) if center_of(one.fit).uncertainty < 1))
        raise


def check(known: Calibration) -> Calibration:
    if not known.checked or not can_check(known):
        return known
    fitted, fit = fit_to_check(known)
    known = replace(known, misfit=round(fit.misfit, 4))
    _try_rivals(fit, known, rivals(fit, fitted))
    if known.shifts is not None:
        _try_unshifted(known, fit)
    if known.scan.source.is_solid:
        _try_opposites(known)
    elif len(known.rows) > 1 and known.states_a_lean:
        far, advice = fit_of(known, -1), "Use --center auto" if known.scan.tilt is None else "Use --tilt auto"
        _try_rivals(far, known, other_center(far, center_of(far), advice, f" in row {known.rows[-1]}"))
    if fit.excess > _POOR or _symptom(fit)[1]:
        fit = replace(fit, thorough=True)
    symptom, jitters = _symptom(fit)
    if fit.excess <= max(_POOR, 0.6 * fit.misfit) and not jitters:
        return known.warning(seen) if (seen := shaking(known, whole=False)) else known
    if known.origins.get("center") == "data" and abs(fit.center / known.scan.columns - 0.5) > _NEAR_AN_EDGE:
        raise CtridgeError(  # So narrow an overlap of opposite views can match by chance.
            f"With the center that was found, {percent(fit.misfit)} of the data of {known.scan.name} are unexplained.\n"
            "Give the axis's column with --center; ctridge sweep --center A,B,C compares some."
        )
    if not jitters and known.origins.get("signal") == "data":
        raise CtridgeError(
            f"The values of {known.scan.name} look like {known.signal}, but as such {percent(fit.misfit)} of them are "
            "unexplained.\nState what they are with --signal, and give --flats or --air; or go on with --no-check."
        )
    advice = "Use --align." * (not known.asked.get("align")) if jitters else shaking(known, whole=True)
    return known.warning(
        f"No object explains the data well: {percent(fit.misfit)} of them are left over, and {symptom}. "
        f"ctridge info with -o shows that residual. {advice}".rstrip()
    )


def _try_unshifted(known: Calibration, aligned: Fit) -> None:
    """Shifts can hide wrong angles. But then another description fits as well without them, which jitter forbids."""
    still, fit = fit_to_check(replace(known, shifts=None, steady=None))
    _try_rivals(fit, known, (one for one in rivals(fit, still) if one.fit.misfit < aligned.misfit))


def _try_opposites(known: Calibration) -> None:
    """What the opposite rays of a cone show in all of its rows, and a fit of one row may miss."""
    if known.backwards:
        raise _stop(known, "if the scanner turns the other way", other_way(known))
    if not known.shown_center:
        return
    shown, rows = replace(known, center=known.shown_center), known.rows if known.states_a_lean else known.rows[:1]
    apart, row = max((abs(shown.center_at(row) - known.center_at(row)), row) for row in rows)
    if apart > 2 * enough_for_center(known.scan.columns, known.order.size):
        finding = f"with the axis at column {shown.center_at(row):.1f} in row {row}, not {known.center_at(row):.1f}"
        raise _stop(known, finding, "Use --tilt auto" if isinstance(known.scan.tilt, float) else "Use --center auto")


def _stop(known: Calibration, finding: str, advice: str) -> CtridgeError:
    return CtridgeError(f"The data of {known.scan.name} fit far better {finding}.\n{advice}, or go on with --no-check.")


def _try_rivals(quick: Fit, known: Calibration, others: Iterable[Rival]) -> None:
    if quick.room < BETTER or quick.excess < quick.misfit / 3:
        return
    better = {rival: rival.fit.gain_over(quick) for rival in others if _wins(rival, quick)}
    stated = replace(quick, thorough=True)
    for best in (rival for rival, gain in better.items() if gain > 0.85 * max(better.values())):  # The simplest first.
        if _wins(best := best._replace(fit=replace(best.fit, thorough=True)), stated):
            left = f"{percent(best.fit.misfit)} of them are left unexplained, against {percent(stated.misfit)}"
            raise _stop(known, f"{best.finding}: {left}", best.advice)


def _wins(rival: Rival, stated: Fit) -> bool:
    enough = FAR_BETTER if stated.cut_off else rival.enough
    return rival.fit.gain_over(stated) > enough and stated.excess > stated.misfit / 3 and rival.fit.excess < _POOR


def _symptom(fit: Fit) -> tuple[str, bool]:
    """What the residual looks like, and whether that spoils the image however small the residual is."""
    residual = smoothed(fit.residual).astype(np.float64)
    slopes, power = np.gradient(smoothed(fit.data - fit.residual), axis=1), np.vdot(residual, residual) or 1
    shifts = (residual * slopes).sum(axis=1) / np.maximum((slopes**2).sum(axis=1), 1e-30)
    moved = float(np.sqrt(np.mean(shifts**2))) * fit.factor
    symptoms = (
        f"the views seem shifted by about {moved:.1f} columns, as with jitter or a wrong center",
        "whole views are too bright or too dark",
        "it is much the same in every view, as with uneven light or wrong flats",
        "it follows the object, as with wrong angles, motion or beam hardening",
    )
    parts = shifts[:, None] * slopes, residual.mean(axis=1), residual.mean(axis=0)
    most = int(np.argmax([*(np.mean(part**2) * residual.size / power for part in parts), _TELLING]))
    return symptoms[most], most == 0 and moved > JITTER and fit.room > FAR_BETTER
