"""`ctridge simulate`."""

from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console
from ctridge.cli.values import Number


@click.command(short_help="Make a scan of the phantom or of an image.")
@click.argument("image", required=False, type=options.FILE)
@click.option(
    "--size", type=options.SIZE, metavar="M", help=f"Image width. Default: IMAGE's, else {limits.SAMPLE_SIZE}."
)
@click.option(
    "--angles",
    "views",
    type=options.VIEWS,
    default=limits.SAMPLE_VIEWS,
    metavar="N",
    help=f"Views over a half turn, or with --fan a full one. Default: {limits.SAMPLE_VIEWS}.",
)
@click.option(
    "--rows",
    type=click.IntRange(1, limits.MAX_ROWS),
    default=1,
    metavar="N",
    help="Detector rows: the same slice, each with its own noise. Default: 1.",
)
@click.option(
    "--photons",
    type=Number(0, limits.MAX_PHOTONS),
    default=0,
    metavar="N",
    help="Mean count of a ray through air, for Poisson noise. Default: 0, which means no noise.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Seed of the noise. Default: 0."
)
@options.fan_option("detector pixels")
@options.output_options("PATH", "An .h5 file, or a folder. Default: the working folder.")
def simulate(image: str | None, output: str | None, overwrite: bool, quiet: bool, **settings: Any) -> None:
    """Scan the head phantom, or IMAGE (PNG, JPEG, TIFF, NPY or DICOM), and save it as Data Exchange.

    The file holds the true image too, so reconstruct and sweep score themselves against it.

    \b
    Examples:
      ctridge simulate --size 256 --angles 90 --photons 10000 -o phantom.h5
      ctridge simulate slice.dcm --photons 1e5
    """
    options.check_suffix(output, ["h5", "hdf5"])
    from ctridge.workflows.simulate import simulate_to_file

    console = Console(quiet)
    console.report(simulate_to_file(image, output, overwrite, **settings), {})
