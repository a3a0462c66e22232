"""`ctridge compare`."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from ctridge.cli import options
from ctridge.cli.console import Console, plain_value
from ctridge.cli.panels import sweep_record, table
from ctridge.cli.scans import scan_and_folder
from ctridge.option import option_name

if TYPE_CHECKING:
    from ctridge.result import Result

_OWN = ("threads", "output", "overwrite")  # These do not describe the scan.


@click.command(short_help="Show every method at its best, side by side.")
@click.argument("source", required=False, type=options.FILE, metavar="[SCAN]")
@options.scan_options
@options.threads_option
@options.output_options("DIR", "The folder to write. Default: the scan's name with _compare.")
@options.json_option
def compare(source: str | None, quiet: bool, as_json: bool, **settings: Any) -> None:
    """Reconstruct one slice of SCAN by FBP, ridge, a Gaussian filter, kernel ridge and TV, each at its automatic
    setting, and name the winner. With no SCAN, use the built-in sample.

    Writes grid.png, panels.tif and results.csv.

    \b
    Examples:
      ctridge compare
      ctridge compare scan.h5 --angles 45
    """
    given = {name: settings[name] for name in filter(options.was_given, settings) if name not in _OWN}
    description = options.take_description(settings)
    from ctridge.workflows.compare import compare as run
    from ctridge.workflows.saving import save_sweep

    console = Console(quiet, as_json)
    with scan_and_folder("compare", source, description, settings, console) as (scan, destination):
        found = run(scan, progress=console.progress, **settings)
        paths = save_sweep(found, destination)
    command = _command(source, ({"slices": "middle"} if scan.rows > 1 else {}) | given, found.winner.result)
    judge = "on held-out views" if found.reference is None else "against the reference"
    verdict = f"{found.winner.title} has the least error {judge}. To make its image:\n{command}"
    console.report_folder(source, paths, f"{table(found)}\n\n{verdict}", sweep_record(found) | {"command": command})


def _command(source: str | None, given: dict[str, Any], winner: "Result") -> str:
    """The `reconstruct` command for the scan as the user described it, with the winner's settings."""
    words = ["ctridge", "reconstruct", *([] if source is None else ["./" * source.startswith("-") + source])]
    for name, value in (given | {"method": winner.method} | winner.recipe.settings()).items():
        words.append(option_name(name))
        if isinstance(value, slice):
            words.append(f"{value.start or 0}:{value.stop or ''}")
        elif isinstance(value, tuple):
            words += [":".join(map(plain_value, value))] if name == "center" else map(plain_value, value)
        elif value is not True:
            words.append(plain_value(value))
    return shlex.join(words)
