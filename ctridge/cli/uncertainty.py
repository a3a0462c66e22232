"""`ctridge uncertainty`."""

from typing import TYPE_CHECKING, Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.call import Call, as_usage
from ctridge.cli.console import result_record
from ctridge.cli.values import Number
from ctridge.methods.table import take_method

if TYPE_CHECKING:
    from ctridge.result import Uncertainty

_NOISE = "Standard deviation of every line integral, after any --bin. Default: each ray's, estimated from the scan."


@click.command(short_help="Map an image's noise and bias, and measure its resolution.")
@options.scan_argument
@options.option("--noise SIGMA", Number(0, limits.MAX_NOISE), _NOISE)
@options.method_options(usual="ridge")
@options.scan_options
@options.threads_option
@options.figure_options
@options.folder_options("uncertainty")
def uncertainty(source: str | None, window: Any, figure_format: str | None, **given: Any) -> None:
    """Map the standard deviation and the bias of one slice of SCAN, and measure its resolution by the Fourier ring
    correlation of two halves of the views. With no SCAN, use the built-in sample.

    Writes std.tif, bias.tif and maps.png and, for ridge, bias_variance.csv and bias_variance.png.

    \b
    Examples:
      ctridge uncertainty
      ctridge uncertainty scan.h5 --tau 100 --noise 0.01
      ctridge uncertainty scan.h5 --method tv
    """
    call = Call(given)
    with as_usage():
        recipe = take_method(dict(given))
    from ctridge.workflows.saving import names_in, save_uncertainty
    from ctridge.workflows.uncertainty import has_curves
    from ctridge.workflows.uncertainty import uncertainty as run

    names = names_in("uncertainty", has_curves(recipe), figure_format)
    with call.scan_and_folder(source, "uncertainty", names) as (scan, destination):
        found = run(scan, progress=call.progress, **given)
        paths = save_uncertainty(found, destination, window)
    call.describe(found.result)
    record = {"ray_noise": found.noise, "std": found.rms_std, "bias": found.rms_bias, "bias_estimated": found.estimated}
    record |= {name: getattr(found, name) for name in ("best_tau", "split_half", "resolution", "resolution_unit")}
    call.report_folder(source, paths, _text(found, given["noise"] is None), result_record(found.result) | record)


def _text(found: Uncertainty, measured: bool) -> str:
    (least, most), unit = (f"{value:.3g}" for value in found.noise), found.result.unit
    lines = {
        "ray noise": f"{least}{f' to {most}' * (most != least)}{' (estimated)' * measured}",
        "standard deviation": f"{found.rms_std:.3g} {unit} (root mean square)",
        "bias": f"{found.rms_bias:.3g} {unit} (root mean square{', estimated' * found.estimated})",
    }
    if found.split_half is not None:
        lines["split half"] = f"{found.split_half:.3g} {unit} (noise, and the streaks of half the views)"
    lines["resolution"] = found.resolution_text() + " (Fourier ring correlation, half-bit)" * bool(found.resolution)
    if found.best_tau is not None:
        lines["least error at"] = f"tau = {found.best_tau:g}"
    return "\n".join(f"{name:20}{text}" for name, text in lines.items())
