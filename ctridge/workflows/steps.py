"""The steps that the workflows share, from a scan to a result."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctridge.arrays import Array
from ctridge.block import COUNTED
from ctridge.calibration.calibrate import stages
from ctridge.calibration.signal import MORE_THAN_UNEVEN_AIR, SIGNED
from ctridge.errors import CtridgeError
from ctridge.facts import Calibration
from ctridge.methods.auto import Auto
from ctridge.methods.method import Method
from ctridge.progress import Progress, Tick
from ctridge.quality.metrics import pooled_scores, reference_scores
from ctridge.regression.solution import Solution
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.solvers.slice import Slice
from ctridge.volume.driver import Running
from ctridge.volume.executors import Executor
from ctridge.volume.problem import Problem
from ctridge.volume.region import Region
from ctridge.volume.surveys import framed
from ctridge.workflows.findings import corrections_made, say_counts, say_findings
from ctridge.workflows.provenance import provenance_of

if TYPE_CHECKING:
    from ctridge.quality.judge import Judge

_JUDGES = {
    "held-out": "views left out of the fit",
    "noise": "the noise and the misfit of the data",
    "pilot": "the distance to a quick TV image",
    "true values": "the limit for true values. --method tv goes higher, for less noise",
}
_log = logging.getLogger(__name__)


def one_row(scan: Scan, panels: int, **options: Any) -> Region:
    """For the commands that hold several images of one slice: by default the middle one."""
    options["slices"] = "middle" if options.get("slices") is None else options["slices"]
    region = Region.of(scan, **options)
    if len(region.rows) > 1:
        raise CtridgeError(f"This command shows one slice, but --slices asks for {len(region.rows)}.")
    region.check_held(panels)
    return region


def posed(scan: Scan, panels: int, methods: Sequence[Method] = (), **options: Any) -> tuple[Problem, Slice]:
    """That slice with all of the scan's views, of which the problem's `views` are the chosen ones.

    Where rays or the prior of one of these `methods` cross slices, it is a slab with the margin that they need.
    """
    region = one_row(scan, panels, **options)
    problem = framed(Problem.of(calibrated(scan, region), region), Running(Executor(region.threads)))
    problem, whole = problem.one_slice(methods)
    say_counts(whole.mended)
    return replace(problem, mended=whole.mended), whole


def calibrated(scan: Scan, region: Region) -> Calibration:
    """What was found is said even if a later stage fails, since it may be the reason."""
    known = next(calibrating := stages(scan, region.control))
    try:
        for known in calibrating:  # noqa: B007
            pass
    finally:
        say_findings(known)
    return known


def judge_of(problem: Problem, one: Slice, tick: Tick) -> Judge:
    from ctridge.quality.judge import Judge  # Imports numba, which a small ridge solve does without.

    return Judge(one, tick, signed=problem.negative_share > SIGNED)


def check_sign(problem: Problem, method: Method) -> None:
    if method.non_negative and problem.negative_share > SIGNED:
        message = (
            f"Many line integrals of {problem.known.scan.name} are well below zero, but a {method.title} image is "
            "never negative.\nUse --method kernel or, if the level of air is wrong, --flats or --air."
        )
        if problem.negative_share > MORE_THAN_UNEVEN_AIR:
            raise CtridgeError(message)
        _log.warning("Warning: %s", message)


def resolved(problem: Problem, method: Method) -> Method:
    """What `--method auto` stands for on this scan."""
    if not isinstance(method, Auto):
        return method
    chosen, reason = method.choice(problem.solid or problem.beam, problem.negative_share > SIGNED)
    _log.info("Chose --method %s %s", chosen.name, reason)
    return chosen


def settled(problem: Problem, method: Method, progress: Progress) -> Method:
    """Choose the settings that are open, on the same slice whichever rows are asked for, and say so."""
    check_sign(problem, method)
    if not method.open:
        return method
    with progress(f"Choosing {' and '.join(method.open)}", None) as tick:
        chosen = method.settled(judge_of(problem, problem.typical(method), tick))
    for name in method.open:
        judge = _JUDGES["pilot" if name == "sigma" else chosen.chooser or chosen.estimate]
        _log.info("Chose %s = %g by %s.", name, getattr(chosen, name), judge)
    return chosen


def described(
    problem: Problem, method: Method, image: Array, iterations: int, converged: bool, **scores: Any
) -> Result:
    rows, pixel_size = problem.region.rows, problem.region.pixel_width if problem.known.scan.pixel_size else None
    known, (detail, large) = problem.known, method.contrast_losses(problem.beam) or (None, None)
    found: dict[str, Any] = {
        "corrections": corrections_made(known, problem.mended),
        "center_row": known.scan.level_row if problem.solid else None,
        "misfit": known.misfit,
        "warnings": tuple(known.warnings),
        "crop": problem.region.crop,
        "whole_size": problem.region.size,
        "separate_rows": known.scan.separate_rows,
        "shifts": known.shifts,
        "window": problem.window,
        "provenance": provenance_of(problem, method),
    }
    placed = problem.views.size, problem.center(rows[len(rows) // 2]), rows, pixel_size
    return Result(image, method, *placed, iterations, converged, detail, large, **scores | found)


def slice_result(problem: Problem, method: Method, solution: Solution) -> Result:
    image = problem.region.finish(problem.picked(solution.values), method.sigma)
    scores = reference_scores(image, problem.region.shown_reference, problem.region.peak)
    return described(problem, method, image, solution.iterations, solution.converged, **scores)


def volume_result(problem: Problem, method: Method, image: Array, journal: np.ndarray) -> Result:
    """From the records of its slices."""
    mended = {name: int(journal[name].sum()) for name in COUNTED if name in (journal.dtype.names or ())}
    say_counts(mended)
    scores = pooled_scores(journal["rmse"], journal["ssim"], problem.region.peak)
    iterations, converged = int(journal["iterations"].max()), bool(journal["converged"].all())
    return described(replace(problem, mended=mended), method, image, iterations, converged, **scores)
