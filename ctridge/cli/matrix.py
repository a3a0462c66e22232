"""`ctridge matrix`."""

from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.call import Call, refuse
from ctridge.cli.options import option
from ctridge.cli.values import Number


@click.command(short_help="Save the sparse projection matrix.")
@option("--size M", options.SIZE, "Image width.", required=True)
@option("--angles N", options.VIEWS, "Views, evenly over a half turn, or with --fan or --cone a full one.")
@option("--theta FILE", options.FILE, "The angles instead: a text, CSV or NPY file.")
@options.theta_unit
@option("--columns N", click.IntRange(1, limits.MAX_COLUMNS), "Detector columns. Default: the image's diagonal, odd.")
@option("--tau T", Number(0, limits.MAX_TAU), "Above 0, append sqrt(tau) times the identity.", default=0)
@option("--center X", Number(-limits.MAX_COLUMNS, limits.MAX_COLUMNS), "The axis's column. Default: the middle.")
@option("--footprint", limits.FOOTPRINTS, "A pixel's shadow. Default: linear, or joseph in a fan or cone.")
@options.beam_option("fan", "detector pixels")
@options.beam_option("cone", "detector pixels")
@option("--rows N", click.IntRange(1, limits.MAX_ROWS), "A cone's detector rows, and its slices. Default: the size.")
@options.output_options("PATH", "An .npz file, or a folder. Default: the working folder.")
def matrix(**given: Any) -> None:
    """Save the matrix X of construct_X, for scipy.sparse.load_npz.

    \b
    Example:
      ctridge matrix --size 195 --angles 64 --tau 100 -o X.npz
    """
    theta = given["theta"]
    refuse((given["angles"] is None) == (theta is None), "Give either --angles N or --theta FILE.")
    refuse(given["theta_unit"] and theta is None, "--theta-unit applies only to --theta.")
    refuse(given["fan"] and given["cone"], "Give the beam by --fan or by --cone, not both.")
    refuse(given["rows"] and not given["cone"], "--rows applies only to --cone.")
    call = Call(given, ["npz"], [theta] if theta else [])
    from ctridge.workflows.matrix import matrix_to_file

    call.report(matrix_to_file(call.place.files(f"X_{given['size']}", ["npz"]), **given), {})
