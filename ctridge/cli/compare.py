"""`ctridge compare`."""

from typing import TYPE_CHECKING, Any

import click

from ctridge.cli import options
from ctridge.cli.call import Call
from ctridge.cli.panels import sweep_record, table
from ctridge.methods.auto import Auto
from ctridge.methods.table import OPTIONS
from ctridge.provenance import command_line

if TYPE_CHECKING:
    from ctridge.result import Result


@click.command(short_help="Show every method at its best, side by side.")
@options.scan_argument
@options.setting_options(Auto.options())
@options.scan_options
@options.threads_option
@options.figure_options
@options.folder_options("compare")
def compare(source: str | None, window: Any, figure_format: str | None, threads: int | None, **given: Any) -> None:
    """Reconstruct one slice of SCAN by FBP, ridge, a Gaussian filter, kernel ridge, TV and the learned prior, each at
    its automatic setting, and name the winner. With no SCAN, use the built-in sample.

    Writes grid.png, panels.tif and results.csv.

    \b
    Examples:
      ctridge compare
      ctridge compare scan.h5 --angles 45
    """
    call = Call(given)
    from ctridge.workflows.compare import compare as run
    from ctridge.workflows.saving import names_in, save_sweep

    with call.scan_and_folder(source, "compare", names_in("sweep", False, figure_format)) as (scan, destination):
        found = run(scan, progress=call.progress, threads=threads, **given)
        paths = save_sweep(found, destination, window)
    stated = {name: one for name, one in (given | call.description).items() if one is not None and one is not False}
    stated = {name: one for name, one in stated.items() if name not in OPTIONS}  # The winner may not take them.
    command = _command(source, ({"slices": "middle"} if scan.rows > 1 else {}) | stated, found.winner.result)
    judge = "on views left out of the fit" if found.reference is None else "against the reference"
    verdict = f"{found.winner.title} has the least error {judge}. To make its image:\n{command}"
    call.report_folder(source, paths, f"{table(found)}\n\n{verdict}", sweep_record(found) | {"command": command})


def _command(source: str | None, given: dict[str, Any], winner: Result) -> str:
    """The `reconstruct` command for the scan as the user described it, with the winner's settings."""
    settings = {name: value for name, value in winner.recipe.settings().items() if value != "auto"}
    return command_line("reconstruct", [] if source is None else [source], given | {"method": winner.method} | settings)
