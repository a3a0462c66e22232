"""`ctridge uncertainty`."""

from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console, result_record
from ctridge.cli.scans import scan_and_folder
from ctridge.cli.values import Number


@click.command(short_help="Map the noise and the bias of a ridge image.")
@click.argument("source", required=False, type=options.FILE, metavar="[SCAN]")
@options.method_options(only="ridge", without=["sigma"])
@click.option(
    "--noise",
    type=Number(0, limits.MAX_NOISE),
    metavar="SIGMA",
    help="Standard deviation of every line integral, after any --bin. Default: each ray's, estimated from the scan.",
)
@options.scan_options
@options.threads_option
@options.output_options("DIR", "The folder to write. Default: the scan's name with _uncertainty.")
@options.json_option
def uncertainty(source: str | None, quiet: bool, as_json: bool, **settings: Any) -> None:
    """Map the standard deviation and the bias of one ridge slice of SCAN, and plot both against tau.
    With no SCAN, use the built-in sample.

    Writes std.tif, bias.tif, maps.png, bias_variance.csv and bias_variance.png.

    \b
    Examples:
      ctridge uncertainty
      ctridge uncertainty scan.h5 --tau 100 --noise 0.01
    """
    description = options.take_description(settings)
    from ctridge.workflows.saving import save_uncertainty
    from ctridge.workflows.uncertainty import uncertainty as run

    console = Console(quiet, as_json)
    with scan_and_folder("uncertainty", source, description, settings, console) as (scan, destination):
        found = run(scan, progress=console.progress, **settings)
        paths = save_uncertainty(found, destination)
    console.describe(found.result)
    (least, most), unit = found.noise, found.result.unit
    lines = [
        f"ray noise           {least:.3g}"
        + f" to {most:.3g}" * (most > least)
        + " (estimated)" * (settings["noise"] is None),
        f"standard deviation  {found.rms_std:.3g} {unit} (root mean square)",
        f"bias                {found.rms_bias:.3g} {unit} (root mean square{', estimated' * found.estimated})",
        f"least error at      tau = {found.best_tau:g}",
    ]
    record = {"ray_noise": found.noise, "std": found.rms_std, "bias": found.rms_bias, "bias_estimated": found.estimated}
    console.report_folder(
        source, paths, "\n".join(lines), result_record(found.result) | record | {"best_tau": found.best_tau}
    )
