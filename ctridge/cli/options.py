"""Options that several commands share, declared once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctridge import limits
from ctridge.cli.console import Console
from ctridge.cli.values import Center, Number, Rows, Views
from ctridge.errors import CtridgeError
from ctridge.recipe import SETTINGS, SOLVER_OPTIONS, Recipe, check_applies

if TYPE_CHECKING:
    from ctridge.scan import Scan

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

VIEWS, SIZE = click.IntRange(1, limits.MAX_VIEWS), click.IntRange(1, limits.MAX_SIZE)
_SPELLINGS = {"tiff": "tif", "hdf5": "h5"}
FOOTPRINT = click.Choice(limits.FOOTPRINTS)
FILE = click.Path(readable=False)  # A file that cannot be read is a failed scan, not wrong usage.


def together(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


theta_unit_option = click.option(
    "--theta-unit",
    type=click.Choice(limits.ANGLE_UNITS),
    help="Unit of the angles. Default: what the file states, else what the values allow.",
)


def fan_option(unit: str) -> Decorator:
    return click.option(
        "--fan",
        type=Number(0, limits.MAX_DISTANCE),
        nargs=2,
        metavar="SOURCE_AXIS SOURCE_DETECTOR",
        help=f"Fan beam on a flat detector, with these distances in {unit}.",
    )


# The arguments of `load_scan`.
_DESCRIBING = {
    "theta": click.option(
        "--theta",
        type=FILE,
        metavar="SOURCE",
        help="The angles: a text, CSV or NPY file, or an array in the scan file.",
    ),
    "angle_range": click.option(
        "--range",
        "angle_range",
        type=Number(-1e9, 1e9),
        nargs=2,
        metavar="START STOP",
        help="Evenly spaced angles instead, without STOP.",
    ),
    "endpoint": click.option("--endpoint", is_flag=True, help="The last view of --range is at STOP."),
    "theta_unit": theta_unit_option,
    "clockwise": click.option("--clockwise", is_flag=True, help="The scanner counts its angles the other way."),
    "center": click.option(
        "--center",
        type=Center(0, limits.MAX_COLUMNS, ["auto"]),
        metavar="X|TOP:BOTTOM|auto",
        help="Column of the rotation axis, or its columns in the first and last row. "
        "Default: what the file states, else auto. sweep takes a list with commas.",
    ),
    "flats": click.option("--flats", type=FILE, metavar="P", help="Images of the beam alone: a file, folder or glob."),
    "darks": click.option("--darks", type=FILE, metavar="P", help="Images with no beam: a file, folder or glob."),
    "signal": click.option(
        "--signal",
        type=click.Choice(limits.SIGNALS),
        help="Whether -log has been taken. Default: from the file, else from the data.",
    ),
    "air": click.option(
        "--air",
        type=Number(-1e30, 1e30, ["auto", "none"]),
        metavar="auto|none|VALUE",
        help="What a ray through air reads, after flat correction. Default: auto, or none for computed scans.",
    ),
    "dataset": click.option("--dataset", metavar="NAME", help="Which array of an HDF5, MAT or NPZ file."),
    "axes": click.option("--axes", metavar="view,column", help="The array's axes in order, of view, row and column."),
    "pixel_size": click.option(
        "--pixel-size", type=Number(*limits.PIXEL_SIZES), metavar="MM", help="Detector pitch. Makes results per mm."
    ),
    "fan": fan_option("the unit of --pixel-size"),
    "footprint": click.option(
        "--footprint", type=FOOTPRINT, help="A pixel's shadow. Default: linear for the course format, else joseph."
    ),
    "reference": click.option("--reference", type=FILE, metavar="IMAGE", help="The true image, for PSNR and SSIM."),
}

scan_options = together(
    click.option(
        "--angles",
        type=Views(),
        metavar="N",
        help="Use N of the views, evenly spread. Default: all. sweep takes a list with commas.",
    ),
    click.option(
        "--slices",
        type=Rows(),
        metavar="A:B|N|middle",
        help="Detector rows, without B. Default: all for reconstruct, else the middle one.",
    ),
    click.option(
        "--size",
        type=SIZE,
        metavar="M",
        help="Output width in binned pixels. Default: what the scan states, else the detector's.",
    ),
    click.option(
        "--bin", type=click.IntRange(1, limits.MAX_BIN), default=1, metavar="B", help="Average B columns and B rows."
    ),
    click.option("--remove-rings", is_flag=True, help="Filter stripes from the sinogram."),
    click.option(
        "--ring-width",
        type=click.IntRange(3, limits.MAX_RING_WIDTH),
        default=limits.RING_WIDTH,
        metavar="PX",
        help=f"The filter's window: over twice the widest stripe. Default: {limits.RING_WIDTH}.",
    ),
    *_DESCRIBING.values(),
)

method_options = together(
    click.option(
        "--method", type=click.Choice(tuple(limits.METHODS)), default="ridge", show_default=True, help="How to solve."
    ),
    click.option("--kernel", type=click.Choice(tuple(limits.KERNELS)), help="For kernel: the prior. Default: matern."),
    click.option(
        "--length-scale",
        type=Number(*limits.LENGTH_SCALES),
        metavar="PX",
        help=f"For kernel: how far pixels are alike. Default: {limits.KERNELS['matern']:g}, "
        f"or {limits.KERNELS['gaussian']:g} if gaussian.",
    ),
    click.option(
        "--filter", type=click.Choice(limits.FILTERS), help="For fbp. Default: ramp, or chosen with --cutoff auto."
    ),
    click.option(
        "--cutoff",
        type=Number(*limits.CUTOFFS, ["auto"]),
        metavar="F|auto",
        help="For fbp: where the filter ends, as a share of the Nyquist frequency. Default: 1.",
    ),
    click.option(
        "--nonzeros", type=click.IntRange(1, limits.MAX_NONZEROS), metavar="T", help="For omp: the pixels to fill."
    ),
)


def tau_option(default: str) -> Decorator:
    return click.option(
        "--tau",
        type=Number(0, limits.MAX_TAU, ["auto"]),
        metavar="T|auto",
        help=f"Weight of the penalty. Default: {default}.",
    )


threads_option = click.option(
    "--threads", type=click.IntRange(1, limits.MAX_THREADS), metavar="N", help="Default: every usable CPU."
)

solver_options = together(
    click.option(
        "--tol",
        type=Number(0, 1),
        help="Stopping tolerance. Default: {ridge:g} for ridge, {kernel:g} for kernel, {tv:g} for tv.".format(
            **limits.TOLERANCES
        ),
    ),
    click.option(
        "--max-iterations",
        type=click.IntRange(1, limits.MAX_ITERATIONS),
        metavar="N",
        help=f"Step limit. Default: {limits.STEPS_WITH_PENALTY}, or {limits.STEPS_WITHOUT_PENALTY} at tau 0.",
    ),
    click.option(
        "--projector",
        type=click.Choice(limits.FORMS),
        help="For ridge: store the matrix, or apply it without storing. Default: auto, by size.",
    ),
    threads_option,
)

json_option = click.option("--json", "as_json", is_flag=True, help="Report one JSON object a line, one per scan.")


def output_options(metavar: str, description: str) -> Decorator:
    return together(
        click.option("-o", "--output", type=FILE, metavar=metavar, help=description, callback=_not_empty),
        click.option("--overwrite", is_flag=True, help="Replace results that exist. An input is never replaced."),
        click.option("-q", "--quiet", is_flag=True, help="Keep only warnings and errors."),
    )


def _not_empty(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value == "":
        raise click.BadParameter("The path is empty.")
    return value


file_options = together(
    output_options("PATH", "A .tif, .npy, .h5 or .png file, or a folder. Default: the working folder."),
    click.option("--format", "kind", type=click.Choice(limits.FORMATS), help="What a folder gets. Default: tif."),
)


def check_suffix(output: str | None, suffixes: Sequence[str]) -> None:
    """Refuse an output file of a kind that the command does not write."""
    from ctridge.workflows.saving import is_folder

    if not is_folder(output) and Path(str(output)).suffix.lower().lstrip(".") not in suffixes:
        kinds = ", ".join(f".{suffix}" for suffix in suffixes)
        raise click.UsageError(f"-o {output} must end in {kinds}, or in / for a folder.")


def check_files(output: str | None, kind: str | None, inputs: int) -> None:
    """Refuse an `-o` and a `--format` that cannot hold one result for each input."""
    from ctridge.workflows.saving import is_folder

    if is_folder(output):
        return
    if inputs > 1:
        raise click.UsageError(f"Several inputs need a folder: end -o {output} with /.")
    check_suffix(output, [*limits.FORMATS, *_SPELLINGS])
    suffix = Path(str(output)).suffix.lower()[1:]
    if kind and kind != _SPELLINGS.get(suffix, suffix):
        raise click.UsageError(f"--format {kind} does not match -o {output}.")


def take_description(options: dict[str, Any]) -> dict[str, Any]:
    """Move the options that describe a scan out of `options`."""
    description = {name: options.pop(name) for name in _DESCRIBING}
    if description["theta"] is not None and description["angle_range"]:
        raise click.UsageError("Give the angles by --theta or by --range, not both.")
    if description["endpoint"] and not description["angle_range"]:
        raise click.UsageError("--endpoint applies only to --range.")
    if was_given("ring_width") and not options["remove_rings"]:
        raise click.UsageError("--ring-width applies only to --remove-rings.")
    if click.get_current_context().command.name != "sweep":
        if isinstance(description["center"], list):
            raise click.UsageError("Only sweep takes a list for --center. Write a fraction with a point, as in 295.5.")
        if isinstance(options["angles"], list):
            raise click.UsageError("Only sweep takes a list for --angles.")
    return description


@contextmanager
def as_usage() -> Iterator[None]:
    """Options that do not go together are wrong usage, not a failed scan."""
    try:
        yield
    except CtridgeError as error:
        raise click.UsageError(str(error)) from error


def check_method(options: dict[str, Any]) -> None:
    with as_usage():
        Recipe.of(options["method"], **{name: options.get(name) for name in SETTINGS})
        check_applies(options["method"], [name for name in SOLVER_OPTIONS if options[name] is not None])


def was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not click.core.ParameterSource.DEFAULT


def open_scan(
    source: str | None, description: dict[str, Any], angles: int | list[int] | None, console: Console
) -> "Scan":
    from ctridge.workflows.load import load_scan

    if source is None:
        views = ", ".join(map(str, angles)) if isinstance(angles, list) else angles or limits.SAMPLE_VIEWS_USED
        console.note(f"No scan given: using the built-in sample at {views} views.")
    return load_scan(source, **description)
