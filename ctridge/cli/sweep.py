"""`ctridge sweep`."""

import time
from typing import TYPE_CHECKING, Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console, result_record
from ctridge.cli.values import Numbers
from ctridge.errors import CtridgeError

if TYPE_CHECKING:
    from ctridge.result import Panel, Sweep

_COLUMNS = {"estimated_error": ".4f", "noise": ".4f", "sharpness": ".3f", "rmse": ".4g", "psnr": ".2f", "ssim": ".3f"}


def _listed(values: tuple[float, ...]) -> str:
    return ",".join(f"{value:g}" for value in values)


@click.command(short_help="Compare many tau and Gaussian sigma in one picture.")
@click.argument("source", required=False, type=options.FILE, metavar="[SCAN]")
@click.option(
    "--taus",
    type=Numbers(0, limits.MAX_TAU),
    help=f"Ridge weights. Default: {_listed(limits.SWEEP_TAUS)}.",
)
@click.option(
    "--sigmas",
    type=Numbers(0, limits.MAX_SIGMA, optional=True),
    help=f"Gaussian filters for the tau 0 image, in pixels; '' for none. Default: {_listed(limits.SWEEP_SIGMAS)}.",
)
@options.scan_options
@options.solver_options
@options.output_options("DIR", "The folder to write. Default: the scan's name with _sweep.")
@options.json_option
def sweep(source: str | None, output: str | None, overwrite: bool, quiet: bool, as_json: bool, **settings: Any) -> None:
    """Reconstruct one slice of SCAN at many tau and sigma, and mark the best. With no SCAN, use the built-in sample.

    Writes grid.png, curves.png, panels.tif and results.csv.

    \b
    Examples:
      ctridge sweep
      ctridge sweep scan.h5 --angles 45 --taus 30,100,300 -o sweep
      ctridge sweep scan.h5 --center 290,293,296
    """
    description = options.take_description(settings)
    if isinstance(description["center"], list):
        settings["centers"], description["center"] = description["center"], None
        if settings["sigmas"] or len(settings["taus"] or ()) > 1:
            raise click.UsageError("A list for --center takes at most one value for --taus, and no --sigmas.")
    from ctridge.workflows import saving
    from ctridge.workflows.sweep import sweep as run

    console, started = Console(quiet, as_json), time.perf_counter()
    try:
        scan = options.open_scan(source, description, settings["angles"], console)
        destination = saving.sweep_destination(output, saving.stem_of(source), overwrite, scan.files)
        destination.check()
        found = run(scan, progress=console.progress, **settings)
        paths = saving.save_sweep(found, destination)
    except (CtridgeError, MemoryError) as error:
        console.fail(source, error)
        raise SystemExit(1) from error
    console.note(f"Wrote {paths[0]}, with {', '.join(path.name for path in paths[1:])} beside it.")
    record = {
        **{"input": source, "output": str(paths[0].parent), "preview": str(paths[0])},
        **result_record(found.winner.result, time.perf_counter() - started),
        "panels": [panel.record() for panel in found.panels],
    }
    console.report(f"{_table(found)}\n\n{_verdict(found)}", record)


def _name(panel: "Panel") -> str:
    return "{} = {:.10g}".format(*panel.setting)


def _table(found: "Sweep") -> str:
    records = [panel.record() for panel in found.panels]
    shown = {name: form for name, form in _COLUMNS.items() if any(record[name] is not None for record in records)}
    rows = [["", "steps", *(name.replace("estimated_error", "held-out") for name in shown), ""]]
    for panel, record in zip(found.panels, records, strict=True):
        scores = ["" if record[name] is None else format(record[name], form) for name, form in shown.items()]
        steps = f"{panel.result.iterations}{' ' if panel.result.converged else '*'}"
        rows.append([_name(panel), steps if panel in found.ridge else "", *scores, "best" if panel.best else ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]
    if not all(panel.result.converged for panel in found.ridge):
        lines.append("* stopped at the step limit")
    return "\n".join(lines)


def _verdict(found: "Sweep") -> str:
    best = [panel for panel in found.panels if panel.best]
    if not best:
        return "The data do not fix the center: choose by eye the panel without arcs or doubled edges."
    if found.reference is None and best[0].varied == "center":
        text = f"The best listed is {_name(best[0])}: the data put it at {found.automatic:g}."
    elif found.reference is None:
        text = (
            f"The best listed is {_name(best[0])}: held-out views choose {found.automatic:g}. "
            "Judging sigma needs --reference."
        )
    elif len(best) == 1:
        text = f"The best is {_name(best[0])}."
    else:
        scores = [panel.result.psnr for panel in best]
        margin = "" if scores[0] is None or scores[1] is None else f" by {abs(scores[0] - scores[1]):.2f} dB"
        winner = "ridge" if found.winner is best[0] else "the Gaussian filter"
        text = f"The best ridge is {_name(best[0])} and the best filter is {_name(best[1])}: {winner} wins{margin}."
    for row in (found.ridge, found.gaussian):
        if len(row) > 1 and row[-1].best and found.reference is not None:
            text += f" A larger {row[-1].setting[0]} than any listed may be better still."
    return text
