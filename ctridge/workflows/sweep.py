"""One slice at many settings: τ and Gaussian σ, candidate centers, or numbers of views."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ctridge.arrays import Array
from ctridge.calibration import rotation
from ctridge.errors import CtridgeError, check_choice, check_count, check_number
from ctridge.limits import MAX_COLUMNS, MAX_LIST, MAX_SIGMA, MAX_TAU, MAX_VIEWS, SWEEP_TAUS
from ctridge.methods.method import Method
from ctridge.methods.penalised import Penalised
from ctridge.methods.table import METHODS, check_lists, take_method
from ctridge.progress import Progress, Tick, no_progress
from ctridge.projection.projector import Projector
from ctridge.projection.threads import single_blas_thread
from ctridge.quality.appearance import Gauge
from ctridge.quality.dose import judge_counts
from ctridge.quality.loss import Loss, decibels
from ctridge.quality.noise_model import measured_noise
from ctridge.quality.search import two_digits
from ctridge.result import Panel, Result, Sweep
from ctridge.scan import Scan
from ctridge.solvers.filters import gaussian
from ctridge.solvers.slice import Slice
from ctridge.volume.problem import Problem
from ctridge.workflows.steps import check_sign, judge_of, posed, slice_result


def sweep(
    scan: Scan,
    taus: Sequence[float] | None = None,
    sigmas: Sequence[float] | None = None,
    *,
    method: str = "ridge",
    centers: Sequence[float] | None = None,
    angles: int | Sequence[int] | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Sweep:
    """Score `method` at each of `taus` and, for ridge, the τ = 0 image blurred by each of `sigmas`, on one row.

    With `centers`, or a list for `angles`, those are compared instead, at one τ or each at its automatic one.
    With a reference, the least RMSE is best. `options` are those of `reconstruct`; the row defaults to the middle.
    """
    counts = None if angles is None or isinstance(angles, int | np.integer) else list(angles)
    recipe = take_method(options, method=method, tau=None, sigma=None)
    check_choice("method", method, METHODS)
    check_lists(recipe, taus, sigmas, centers, counts)
    taus = None if taus is None else _checked("tau", taus, MAX_TAU)
    with single_blas_thread(), progress("Solving", None) as tick:
        if counts is not None:
            check_count("The number of view counts", len(counts), MAX_LIST)
            for count in counts:
                check_count("The number of views", count, MAX_VIEWS)
            problem, whole = posed(scan, len(counts), [recipe], angles=max(counts), **options)
            return _over_views(problem, whole, counts, recipe.using(tau=taus[0]) if taus else recipe, tick)
        if centers is not None:
            if options.get("align"):
                raise CtridgeError("--align finds the axis with the shifts, so it takes no list for --center.")
            centers = _checked("center", centers, MAX_COLUMNS)
            scan.check_column(centers[-1])
            scan = scan.stating("option", center=(centers[len(centers) // 2],) * 2)
            options["no_check"] = True  # Most of them are wrong.
            problem, whole = posed(scan, len(centers), [recipe], angles=angles, **options)
            return _over_centers(problem, whole, centers, recipe.using(tau=taus[0]) if taus else recipe, tick)
        assert isinstance(recipe, Penalised)
        sigmas = recipe.sweep_sigmas if sigmas is None else sigmas
        sigmas = _checked("sigma", sigmas, MAX_SIGMA) if len(sigmas) else []
        problem, whole = posed(scan, len(taus or SWEEP_TAUS) + len(sigmas), [recipe], angles=angles, **options)
        return _over_weights(problem, whole, taus or recipe.sweep_taus, sigmas, recipe, tick)


def judged(
    problem: Problem,
    panels: Sequence[Panel],
    guess: Callable[[Panel], float],
    estimate: str,
    automatic: float | None = None,
) -> Sweep:
    """Mark the best of each row, by RMSE or without a reference by `guess`, and measure all at the best one's edges."""

    def error(panel: Panel) -> float:
        return guess(panel) if problem.region.reference is None else panel.result.rmse or 0

    rows = dict.fromkeys(panel.varied for panel in panels)
    best = [min((panel for panel in panels if panel.varied == row), key=error) for row in rows]
    gauge, marked = Gauge(best[0].result.image), []
    for panel in panels:
        noise, sharpness = gauge.measure(panel.result.image)
        marked.append(replace(panel, noise=noise, sharpness=sharpness, best=panel in best))
    winner = marked[panels.index(min(best, key=error))]
    return Sweep(problem.known.scan.name, tuple(marked), winner, estimate, automatic, problem.region.shown_reference)


def by_estimate(panel: Panel) -> float:
    return panel.estimated_error or 0


def _over_weights(
    problem: Problem, whole: Slice, taus: Sequence[float], sigmas: Sequence[float], method: Penalised, tick: Tick
) -> Sweep:
    check_sign(problem, method)
    judge, panels = judge_of(problem, whole.select(problem.views), tick), []
    automatic = method.settled(judge).tau
    taus = taus or [two_digits(automatic * method.sweep_ratio**rung) for rung in range(-2, 4)]
    needed = sorted({*taus, 0.0}) if sigmas else taus
    solved = dict(zip(needed, method.solve_path(judge.slice, needed, tick), strict=True))
    for tau, sigma in [*((tau, None) for tau in taus), *((0.0, sigma) for sigma in sigmas)]:
        one, image = method.using(tau=tau, sigma=sigma), solved[tau].values
        if method.estimate == "held-out":
            error = one.held_out(judge)
        else:
            error = judge.distance(gaussian(image, sigma) if sigma else image) / problem.region.pixel_width
        panels.append(Panel(slice_result(problem, one, solved[tau]), "tau" if sigma is None else "sigma", error))

    def from_automatic(panel: Panel) -> float:
        return abs(math.log((panel.result.tau or 1e-300) / automatic))

    guess = by_estimate if method.estimate == "pilot" else from_automatic
    return judged(problem, panels, guess, method.estimate, automatic)


def _over_views(most: Problem, whole: Slice, counts: list[int], method: Method, tick: Tick) -> Sweep:
    check_sign(most, method)
    counts = sorted({min(count, whole.beam.views) for count in counts})  # Some views may have been left out.

    @cache
    def solved(count: int) -> tuple[Result, Array]:
        problem = most.with_views(count)
        one = whole.select(problem.views)
        settled = method.settled(judge_of(problem, one, tick))
        solution = settled.solve(one, tick)
        return slice_result(problem, settled, solution), solution.values

    panels, noise = [Panel(solved(count)[0], "views") for count in counts], measured_noise(judge_of(most, whole, tick))
    linear = method.estimate == "pilot"  # The pilot can judge only those.
    verdicts = judge_counts(whole, counts, lambda count: solved(count)[1], most.shown, noise, linear)
    for place, (error, loss) in enumerate(verdicts):
        panels[place] = replace(panels[place], estimated_error=error and error / most.region.pixel_width, loss=loss)
    if most.region.reference is not None:
        squares = [(panel.result.rmse or 0) ** 2 for panel in panels]
        losses = (decibels(square - min(squares), min(squares)) for square in squares)
        panels = [replace(panel, loss=Loss(loss, loss, loss)) for panel, loss in zip(panels, losses, strict=True)]
    return judged(most, panels, lambda one: one.loss.likely if one.loss else -one.result.views, "unused views")


def _over_centers(problem: Problem, whole: Slice, centers: list[float], method: Method, tick: Tick) -> Sweep:
    check_sign(problem, method)
    chosen, reference = whole.select(problem.views), problem.region.shown_reference

    def about(center: float) -> Slice:
        beam = replace(chosen.beam, center=problem.binned(center))
        return replace(chosen, projector=Projector(beam, chosen.projector.threads))

    found = rotation.found_center(problem.known)  # With none, users most need to judge by eye.
    automatic = found and round(replace(problem.known, center=found).axis_at(problem.region.rows[0]), 2)
    nearest = centers[len(centers) // 2] if automatic is None else min(centers, key=lambda one: abs(one - automatic))
    method = method.settled(judge_of(problem, about(nearest), tick))
    results = []
    for center in centers:
        result = slice_result(problem, method, method.solve(about(center), tick))
        results.append(replace(result, center=center, provenance=result.provenance.about(center)))
    shown = results[centers.index(nearest)] if reference is None else min(results, key=lambda one: one.rmse or 0)
    known = reference is not None or automatic is not None
    # A wrong center moves the edges, so each image is measured at its own.
    row = [Panel(one, "center", None, *Gauge(one.image).measure(one.image), known and one is shown) for one in results]
    return Sweep(problem.known.scan.name, tuple(row), row[results.index(shown)], None, automatic, reference)


def _checked(name: str, values: Sequence[float], most: float) -> list[float]:
    check_count(f"The number of {name} values", len(values), MAX_LIST)
    for value in values:
        check_number(name, value, 0, most)
    return sorted({float(value) for value in values})
