"""`ctridge uncertainty`."""

from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.call import Call
from ctridge.cli.console import result_record
from ctridge.cli.values import Number

_NOISE = "Standard deviation of every line integral, after any --bin. Default: each ray's, estimated from the scan."


@click.command(short_help="Map the noise and the bias of a ridge image.")
@options.scan_argument
@options.option("--noise SIGMA", Number(0, limits.MAX_NOISE), _NOISE)
@options.method_options(only="ridge", without=["sigma"])
@options.scan_options
@options.threads_option
@options.folder_options("uncertainty")
def uncertainty(source: str | None, **given: Any) -> None:
    """Map the standard deviation and the bias of one ridge slice of SCAN, and plot both against tau.
    With no SCAN, use the built-in sample.

    Writes std.tif, bias.tif, maps.png, bias_variance.csv and bias_variance.png.

    \b
    Examples:
      ctridge uncertainty
      ctridge uncertainty scan.h5 --tau 100 --noise 0.01
    """
    call = Call(given)
    from ctridge.workflows.saving import save_uncertainty
    from ctridge.workflows.uncertainty import uncertainty as run

    with call.scan_and_folder(source, "uncertainty") as (scan, destination):
        found = run(scan, progress=call.progress, **given)
        paths = save_uncertainty(found, destination)
    call.describe(found.result)
    (least, most), unit, origin = found.noise, found.result.unit, " (estimated)" * (given["noise"] is None)
    text = (
        f"ray noise           {least:.3g}{f' to {most:.3g}' * (most > least)}{origin}\n"
        f"standard deviation  {found.rms_std:.3g} {unit} (root mean square)\n"
        f"bias                {found.rms_bias:.3g} {unit} (root mean square{', estimated' * found.estimated})\n"
        f"least error at      tau = {found.best_tau:g}"
    )
    record = {"ray_noise": found.noise, "std": found.rms_std, "bias": found.rms_bias, "bias_estimated": found.estimated}
    call.report_folder(source, paths, text, result_record(found.result) | record | {"best_tau": found.best_tau})
