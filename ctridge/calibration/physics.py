"""The stages of calibration for phase contrast and beam hardening: what is asked for, and naming what is not."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ctridge.arrays import Array
from ctridge.calibration.cupping import flattest
from ctridge.calibration.fit import can_check
from ctridge.calibration.view_sums import evenest
from ctridge.corrections.air import edge_width, noise_level
from ctridge.corrections.paganin import decay_length
from ctridge.corrections.pipeline import sampled
from ctridge.corrections.robust import middle, spread
from ctridge.errors import percent
from ctridge.facts import Calibration
from ctridge.geometry.spacing import lacks_wedge

_SHORTEST = 0.1  # Pixels. Such a filter takes 9 % from the finest details.
_COLUMNS, _ROWS = 192, 3
_FEWEST_VIEWS, _FEWEST_COLUMNS = 24, 48
_STEEPEST = 0.05  # The slope of a cone's rays, up to which their row passes for a fan.
_CUT_OFF = 0.05  # Of the scan's range.
_HARDENINGS, _WORTH_NAMING = (0.01, 1.5), 0.1  # C times the scan's range. No spectrum gives more.
_FRINGE, _VIEWS = 6, 64  # The columns beside an outline in which it is looked for; and in how many views.
_OUTLINE, _FAINTEST_FRINGE = 0.1, 0.04  # Of the scan's range.
_CHANCE = 2.5  # Standard deviations. Noise alone makes the brightest of those rays up to 1.6 brighter.
_log = logging.getLogger(__name__)


def phase(known: Calibration) -> Calibration:
    """Retrieve it in the sampled rows too, so that the check judges what will be reconstructed; or name fringes."""
    if ratio := known.asked.get("paganin"):
        known = replace(known, sizes={**known.sizes, "paganin": ratio})
        if (length := decay_length(known.scan, ratio)) >= _SHORTEST:
            return known
        return known.warning(
            f"--paganin changes almost nothing, since its filter's length is {length:.2g} pixels. Check it, and "
            "--energy (keV), --distance (mm) and --pixel-size (mm)."
        )
    if known.checked and can_check(known) and (brightness := _fringe(sampled(known).values[:, 0], known.span)):
        return known.warning(
            f"The object has a bright fringe, of {percent(brightness)} of the data's range, as with phase contrast. "
            "--paganin DELTA_OVER_BETA turns that into attenuation."
        )
    return known


def hardening(known: Calibration) -> Calibration:
    if (value := known.asked.get("beam_hardening")) is None:
        return known
    if value == "auto":
        value, reason = _hardening(known, thorough=True)
        if reason:
            _log.info("Left beam hardening as it is, with C = 0: %s. --beam-hardening C states one.", reason)
    return replace(known, hardening=value, sizes={**known.sizes, "beam_hardening": value})


def cupped(known: Calibration) -> Calibration:
    """Name hardening that is left. A wrong description shades the image too, so the check comes first."""
    unasked = known.hardening is None and known.misfit is not None
    if unasked and (growth := _hardening(known)[0] * known.span) >= _WORTH_NAMING:
        # Nearly every tube's scan has some, so this is no warning.
        _log.info(
            "The darkest rays attenuate about %s too little, as with beam hardening or scatter, so the image is "
            "cupped. --beam-hardening auto evens it out.",
            percent(growth / (1 + growth)),
        )
    return known


def _hardening(known: Calibration, thorough: bool = False) -> tuple[float, str]:
    """C, and why if it is 0. A `thorough` search takes more rows, and first finer pixels, which reach thin walls."""
    scan, angles, values = known.scan, known.ascending, sampled(known).values
    if angles.size < _FEWEST_VIEWS or scan.columns < _FEWEST_COLUMNS or not known.span:
        return 0.0, "the scan is too small to tell"
    if lacks_wedge(angles):
        return 0.0, "a missing wedge shades the image too"
    reach = _STEEPEST * (scan.source.distance or 0) if scan.source.is_solid else math.inf
    places = [place for place, row in enumerate(known.rows) if not place or abs(row - scan.level_row) < reach]
    centers = {place: known.corrected_center(known.rows[place]) for place in places}
    places = [place for place in places if _is_in_view(values[:, place], centers[place], known)][
        : _ROWS if thorough else 1
    ]
    if not places:
        return 0.0, "the object leaves the detector, which shades the image too"

    def estimates() -> Iterator[float]:
        for columns in [2 * _COLUMNS] * (thorough and scan.columns > _COLUMNS) + [_COLUMNS]:
            yield flattest(values[:, places], angles, [centers[place] for place in places], scan.source, columns)
        if not scan.source.beam(1, angles, scan.columns, centers[places[0]]).is_half_acquisition:
            yield evenest(values[:, places[0]], angles, centers[places[0]], scan.source.distance)

    found = next((one for one in estimates() if _HARDENINGS[0] < one * known.span < _HARDENINGS[1]), 0.0)
    return float(f"{found:.3g}"), "" if found else "the data show none clearly"


def _is_in_view(sinogram: Array, center: float, known: Calibration) -> bool:
    """In a half acquisition, the end of the detector that is near the axis does not count."""
    width, columns = edge_width(sinogram.shape[1]), sinogram.shape[1]
    ends = [sinogram[:, :width], sinogram[:, -width:]]
    if known.scan.source.beam(1, known.ascending, columns, center).is_half_acquisition:
        ends = [ends[int(center < columns / 2)]]
    noise = 2 * noise_level(np.hstack(ends)) / math.sqrt(width)
    return all(np.percentile(end.mean(axis=1), 90) < _CUT_OFF * known.span + noise for end in ends)


def _fringe(sinogram: Array, span: float) -> float:
    """How much brighter than air the brightest ray at the object's outline is, as a share of `span`; or 0.

    Absorption cannot do that. It must show on both sides, and in most views, which no stripe or zinger does.
    """
    some, found = sinogram[spread(len(sinogram), _VIEWS)], []
    noise = noise_level(np.vstack([some[:, :_FRINGE], some[:, -_FRINGE:]]))  # Air's. Fringes would pass for noise.
    for views in (some, some[:, ::-1]):
        outlines = (views > _OUTLINE * span + 5 * noise).argmax(axis=1)
        if (clear := np.flatnonzero(outlines >= _FRINGE)).size < len(views) / 2:
            return 0.0
        columns = np.clip(outlines[clear, None] + np.arange(-2 * _FRINGE, _FRINGE), 0, views.shape[1] - 1)
        near = views[clear[:, None], columns]
        found.append(float(np.median(middle(near[:, :_FRINGE], 1) - near[:, _FRINGE:].min(axis=1))))
    return sum(found) / 2 / span if min(found) > _FAINTEST_FRINGE * span + _CHANCE * noise else 0.0
