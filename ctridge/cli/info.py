"""`ctridge info`."""

from typing import Any

import click

from ctridge.cli import options
from ctridge.cli.console import Console
from ctridge.cli.scans import open_scan


@click.command(short_help="Show what a scan states, and what its data imply.")
@click.argument("source", required=False, type=options.FILE, metavar="SCAN")
@options.scan_options
@options.output_options("PATH", "Draw the sinogram and a quick preview to this .png file, or in this folder.")
@options.json_option
def info(source: str | None, output: str | None, overwrite: bool, quiet: bool, as_json: bool, **settings: Any) -> None:
    """Show what was read from SCAN and what was worked out, each with its origin: file, option, data or default.

    \b
    Examples:
      ctridge info scan.h5
      ctridge info projections/ --range 0 180 -o overview.png
    """
    description = options.take_description(settings)
    options.check_suffix(output, ["png"])
    from ctridge.outputs.destination import Kept
    from ctridge.outputs.names import file_destination, stem_of
    from ctridge.workflows.info import inspect

    console, picture = Console(quiet, as_json), None
    with console.failing(source):
        scan = open_scan(source, description, settings["angles"], console)
        destination = file_destination(
            output, f"{stem_of(source)}_info", ["png"], overwrite, Kept(scan.inputs.reached())
        )
        if output:
            destination.check()
        findings = inspect(scan, picture=output is not None, **settings)
        if output:
            from ctridge.figures.overview import draw_overview
            from ctridge.outputs.png import write_png

            picture = str(destination.write([lambda path: write_png(path, draw_overview(findings))])[0])
            console.note(f"Wrote {picture}.")
    if findings.problem:
        console.warn(findings.problem)
    width = max(len(fact.text) for fact in findings.facts)
    lines = [f"{fact.label:<11} {fact.text:<{width}}  {fact.origin and f'({fact.origin})'}" for fact in findings.facts]
    record: dict[str, object] = {"input": source}
    record |= {name: value for fact in findings.facts for name, value in fact.values.items()}
    record |= {"origins": {fact.label: fact.origin or None for fact in findings.facts}}
    console.report("\n".join(map(str.rstrip, lines)), record | {"unsettled": findings.problem, "preview": picture})
