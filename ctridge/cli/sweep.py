"""`ctridge sweep`."""

import math
from typing import TYPE_CHECKING, Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.call import Call, as_usage
from ctridge.cli.console import contrast_cost
from ctridge.cli.panels import panel_name, sweep_record, table
from ctridge.cli.values import Listed, Number
from ctridge.methods.table import check_lists, take_method
from ctridge.option import plain_value

if TYPE_CHECKING:
    from ctridge.result import Panel, Sweep

_TAUS, _SIGMAS = (",".join(map(plain_value, values)) for values in (limits.SWEEP_TAUS, limits.SWEEP_SIGMAS))
_WEIGHTS = f"Weights. Default: {_TAUS} for ridge, else six around the automatic one."
_FILTERS = f"For ridge: filters of the tau 0 image, in pixels; '' for none. Default: {_SIGMAS}."


@click.command(short_help="Compare many tau and Gaussian sigma in one picture.")
@options.scan_argument
@options.option("--taus LIST", Listed(Number(0, limits.MAX_TAU)), _WEIGHTS)
@options.option("--sigmas LIST", Listed(Number(0, limits.MAX_SIGMA), fewest=0), _FILTERS)
@options.method_options(without=("tau", "sigma"), usual="ridge")
@options.scan_options
@options.threads_option
@options.figure_options
@options.folder_options("sweep")
def sweep(source: str | None, window: Any, figure_format: str | None, **given: Any) -> None:
    """Reconstruct one slice of SCAN at many tau and sigma, and mark the best. With no SCAN, use the built-in sample.

    Writes grid.png, curves.png, panels.tif and results.csv.

    \b
    Examples:
      ctridge sweep
      ctridge sweep scan.h5 --angles 45 --taus 30,100,300 -o sweep
      ctridge sweep scan.h5 --method tv --angles 16,32,64,128
      ctridge sweep scan.h5 --center 290,293,296
    """
    call, counts = Call(given), given["angles"] if isinstance(given["angles"], list) else None
    centers = call.description.pop("center") if isinstance(call.description["center"], list) else None
    with as_usage():
        check_lists(take_method(dict(given)), given["taus"], given["sigmas"], centers, counts)
    from ctridge.workflows.saving import names_in, save_sweep
    from ctridge.workflows.sweep import sweep as run

    with call.scan_and_folder(source, "sweep", names_in("sweep", True, figure_format)) as (scan, destination):
        found = run(scan, progress=call.progress, centers=centers, **given)
        paths = save_sweep(found, destination, window)
    verdict = {"tau": _best_weight, "center": _best_center, "views": _fewest_views}[found.varied](found)
    call.report_folder(source, paths, f"{table(found)}\n\n{verdict}", sweep_record(found))


def _error(panel: Panel) -> float:
    return (panel.estimated_error if panel.result.rmse is None else panel.result.rmse) or 0


def _decibels(worse: Panel, better: Panel) -> float:
    return 20 * math.log10(_error(worse) / _error(better)) if _error(better) else 0


def _best_weight(found: Sweep) -> str:
    best = [panel for panel in found.panels if panel.best]
    lines = [contrast_cost(best[0].result)] if best[0].result.contrast_loss is not None else []
    if len(best) == 1:
        text = f"The best listed is {panel_name(best[0])}, and --tau auto chooses {found.automatic:g}."
    else:
        winner, loser = best if found.winner is best[0] else best[::-1]
        name = "ridge" if winner is best[0] else "the Gaussian filter"
        text = f"The best ridge is {panel_name(best[0])} and the best filter is {panel_name(best[1])}: {name} wins"
        text += f" by {_decibels(loser, winner):.2f} dB{', judged by a quick TV image' * (found.reference is None)}."
    for varied, row in found.rows.items():
        if len(row) > 1 and row[-1].best:
            text += f" A larger {varied} than any listed may be better still."
    return "\n".join([*lines, text])


def _best_center(found: Sweep) -> str:
    if not found.winner.best:
        return "The data do not fix the center: choose by eye the panel without arcs or doubled edges."
    if found.reference is not None:
        return f"The best is {panel_name(found.winner)}."
    return f"The best listed is {panel_name(found.winner)}: the data put it at {found.automatic:g}."


def _fewest_views(found: Sweep) -> str:
    losses = {panel.result.views: panel.loss for panel in found.panels if panel.loss}
    best, enough, limit = found.winner.result.views, found.enough_views, limits.AFFORDABLE_DB
    if not losses:
        return "All views have one direction, so none is left to judge by. Give --reference."
    others = [f"{views} lose {loss}" for views, loss in losses.items() if views != best]
    lines = [f"Against {best} views, {', '.join(others)}."] if others else []
    lines.append(f"The fewest within {limit:g} dB of the best: {enough}.")
    if unsure := [str(views) for views, loss in losses.items() if loss.least <= limit < loss.most]:
        lines[-1] += f" That is the likeliest answer: the data cannot tell for sure about {', '.join(unsure)}."
    if found.reference is None:
        lines.append("The judge is the views that the panels did not use, less their noise.")
    return "\n".join(lines)
