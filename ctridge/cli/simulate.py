"""`ctridge simulate`."""

from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.call import Call, refuse
from ctridge.cli.options import option
from ctridge.cli.values import Listed, Number

_VIEWS = f"Views over a half turn, or with --fan or --cone a full one. Default: {limits.SAMPLE_VIEWS}."
_ROWS = "Detector rows: the same slice, each with its own noise. Default: 1, or with --cone the image width."
_PHOTONS = "Mean count of a ray through air, for Poisson noise. Default: 0, which means no noise."
_FLAWS = f"Add those of a real instrument, of {', '.join(limits.SIMULATED_FLAWS)}."


@click.command(short_help="Make a scan of the phantom or of an image.")
@click.argument("image", required=False, type=options.FILE)
@option("--size M", options.SIZE, f"Image width. Default: IMAGE's, else {limits.SAMPLE_SIZE}.")
@option("--angles N", options.VIEWS, _VIEWS, "views", default=limits.SAMPLE_VIEWS)
@option("--rows N", click.IntRange(1, limits.MAX_ROWS), _ROWS)
@option("--photons N", Number(0, limits.MAX_PHOTONS), _PHOTONS, default=0)
@option("--seed N", options.SEED, "Seed of the noise. Default: 0.", default=0)
@option("--flaws NAMES", Listed(click.Choice(limits.SIMULATED_FLAWS)), _FLAWS)
@options.beam_option("fan", "detector pixels")
@options.beam_option("cone", "detector pixels")
@options.output_options("PATH", "An .h5 file, or a folder. Default: the working folder.")
def simulate(**given: Any) -> None:
    """Scan the head phantom, or IMAGE (PNG, JPEG, TIFF, NPY or DICOM), and save it as Data Exchange.

    The file holds the true image too, so reconstruct and sweep score themselves against it. With --cone the
    phantom is a 3-D one, and IMAGE is a cut through a long rod.

    \b
    Examples:
      ctridge simulate --size 256 --angles 90 --photons 10000 -o phantom.h5
      ctridge simulate --size 128 --cone 400 600 -o cone.h5
      ctridge simulate --photons 1e4 --flaws center,rings,zingers
      ctridge simulate slice.dcm --photons 1e5
    """
    refuse(given["fan"] and given["cone"], "Give the beam by --fan or by --cone, not both.")
    call = Call(given, ["h5", "hdf5"])
    from ctridge.workflows.simulate import simulate_to_file

    call.report(simulate_to_file(call.place, **given), {})
