"""`ctridge info`."""

from pathlib import Path
from typing import Any

import click

from ctridge.cli import options
from ctridge.cli.call import Call, refuse
from ctridge.option import plain_value


@click.command(short_help="Show what a scan states, and what its data imply.")
@options.scan_argument
@options.scan_options
@options.output_options(
    "PATH", "Draw the sinogram, the check's residual and a preview to this .png file, or in this folder."
)
@options.json_option
def info(source: str | None, **given: Any) -> None:
    """Show what was read from SCAN and what was worked out, each with its origin: file, option, data or default.

    Of a result, show how it was made.

    \b
    Examples:
      ctridge info scan.h5
      ctridge info projections/ --range 0 180 -o overview.png
    """
    call = Call(given, ["png"])
    from ctridge.workflows.info import inspect, record_in

    if source and (made := record_in(Path(source))):
        refuse(call.place.output, f"{source} is a result, and -o draws only scans.")
        width = max(map(len, made))
        lines = (f"{name:<{width}}  {_plain(value)}" for name, value in made.items() if value is not None)
        call.report("\n".join(lines), {"input": source} | made)
        return
    destination = call.place.files(f"{call.place.stems([source])[0]}_info", ["png"]) if call.place.output else None
    with call.failing(source):
        facts, problem, picture = inspect(call.open_scan(source), destination, **given)
    if picture:
        call.note(f"Wrote {picture}.")
    if problem:
        call.warn(problem)
    width, origins = max(len(fact.text) for fact in facts), {fact.label: fact.origin or None for fact in facts}
    table = [f"{fact.label:<11} {fact.text:<{width}}  {fact.origin and f'({fact.origin})'}".rstrip() for fact in facts]
    record = {"input": source} | {name: value for fact in facts for name, value in fact.values.items()}
    call.report(
        "\n".join(table),
        record | {"origins": origins, "unsettled": problem, "warnings": call.warnings, "preview": picture},
    )


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name} {_plain(one)}" for name, one in value.items() if one is not None) or "none"
    return ", ".join(map(_plain, value)) or "none" if isinstance(value, list) else plain_value(value)
