"""`ctridge compare`."""

import shlex
import time
from typing import TYPE_CHECKING, Any

import click

from ctridge.cli import options
from ctridge.cli.console import Console, plain_value
from ctridge.cli.panels import sweep_record, table
from ctridge.limits import NAMES
from ctridge.recipe import option_name

if TYPE_CHECKING:
    from ctridge.result import Result


@click.command(short_help="Show every method at its best, side by side.")
@click.argument("source", required=False, type=options.FILE, metavar="[SCAN]")
@options.scan_options
@options.threads_option
@options.output_options("DIR", "The folder to write. Default: the scan's name with _compare.")
@options.json_option
def compare(
    source: str | None, output: str | None, overwrite: bool, quiet: bool, as_json: bool, **settings: Any
) -> None:
    """Reconstruct one slice of SCAN by FBP, ridge, a Gaussian filter, kernel ridge and TV, each at its automatic
    setting, and name the winner. With no SCAN, use the built-in sample.

    Writes grid.png, panels.tif and results.csv.

    \b
    Examples:
      ctridge compare
      ctridge compare scan.h5 --angles 45
    """
    given = {name: value for name, value in settings.items() if options.was_given(name) and name != "threads"}
    description = options.take_description(settings)
    from ctridge.outputs.destination import Kept
    from ctridge.workflows import saving
    from ctridge.workflows.compare import compare as run

    console, started = Console(quiet, as_json), time.perf_counter()
    with console.failing(source):
        scan = options.open_scan(source, description, settings["angles"], console)
        destination = saving.folder_destination(
            "compare", output, saving.stem_of(source), overwrite, Kept(scan.inputs.reached())
        )
        destination.check()
        found = run(scan, progress=console.progress, **settings)
        paths = saving.save_sweep(found, destination)
    console.wrote(paths)
    command = _command(source, ({"slices": "middle"} if scan.rows > 1 else {}) | given, found.winner.result)
    judge = "on held-out views" if found.reference is None else "against the reference"
    verdict = f"{NAMES[found.winner.family]} has the least error {judge}. To make its image:\n{command}"
    record = sweep_record(source, found, paths, time.perf_counter() - started)
    console.report(f"{table(found)}\n\n{verdict}", record | {"command": command})


def _command(source: str | None, given: dict[str, Any], winner: "Result") -> str:
    """The `reconstruct` command for the scan as the user described it, with the winner's settings."""
    words = ["ctridge", "reconstruct", *([] if source is None else ["./" * source.startswith("-") + source])]
    for name, value in (given | {"method": winner.method} | winner.recipe.settings()).items():
        words.append("--range" if name == "angle_range" else option_name(name))
        if isinstance(value, slice):
            words.append(f"{value.start or 0}:{value.stop or ''}")
        elif isinstance(value, tuple):
            words += [":".join(map(plain_value, value))] if name == "center" else map(plain_value, value)
        elif value is not True:
            words.append(plain_value(value))
    return shlex.join(words)
