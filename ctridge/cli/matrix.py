"""`ctridge matrix`."""

from pathlib import Path
from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console
from ctridge.cli.values import Number


@click.command(short_help="Save the sparse projection matrix.")
@click.option("--size", type=options.SIZE, required=True, metavar="M", help="Image width.")
@click.option(
    "--angles",
    "views",
    type=options.VIEWS,
    metavar="N",
    help="Views, evenly over a half turn, or with --fan a full one.",
)
@click.option("--theta", type=options.FILE, metavar="FILE", help="The angles instead: a text, CSV or NPY file.")
@options.theta_unit_option
@click.option(
    "--columns",
    type=click.IntRange(1, limits.MAX_COLUMNS),
    metavar="N",
    help="Detector columns. Default: the image's diagonal, made odd.",
)
@click.option(
    "--tau",
    type=Number(0, limits.MAX_TAU),
    default=0,
    metavar="T",
    help="Above 0, append sqrt(tau) times the identity.",
)
@click.option(
    "--center",
    type=Number(-limits.MAX_COLUMNS, limits.MAX_COLUMNS),
    metavar="X",
    help="Column of the rotation axis. Default: the middle.",
)
@click.option("--footprint", type=options.FOOTPRINT, help="A pixel's shadow. Default: linear, or joseph in a fan.")
@options.fan_option("detector pixels")
@options.output_options("PATH", "An .npz file, or a folder. Default: the working folder.")
def matrix(views: int | None, theta: str | None, output: str | None, quiet: bool, **settings: Any) -> None:
    """Save the matrix X of construct_X, for scipy.sparse.load_npz.

    \b
    Example:
      ctridge matrix --size 195 --angles 64 --tau 100 -o X.npz
    """
    if (views is None) == (theta is None):
        raise click.UsageError("Give either --angles N or --theta FILE.")
    if settings["theta_unit"] and theta is None:
        raise click.UsageError("--theta-unit applies only to --theta.")
    options.check_suffix(output, ["npz"])
    from ctridge.workflows.matrix import matrix_to_file

    console = Console(quiet)
    console.report(matrix_to_file(output, angles=views or Path(str(theta)), **settings), {})
