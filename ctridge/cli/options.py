"""Options that several commands share, declared once."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ctridge import limits
from ctridge.cli.console import plain_value
from ctridge.cli.values import Bytes, Center, Number, Rows, Views
from ctridge.corrections import table as corrections
from ctridge.errors import CtridgeError
from ctridge.methods.table import DEFAULT, METHODS, OPTIONS, takers
from ctridge.option import Option, option_name
from ctridge.outputs.formats import FORMATS, SUFFIXES

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

VIEWS, SIZE = click.IntRange(1, limits.MAX_VIEWS), click.IntRange(1, limits.MAX_SIZE)
FOOTPRINT = click.Choice(limits.FOOTPRINTS)
FILE = click.Path(readable=False)  # A file that cannot be read is a failed scan, not wrong usage.


def together(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def declared(name: str, option: Option, help: str) -> Decorator:
    """One from a table. Like all that shape a result, it is None or False unless given."""
    if option.limits is None:
        kind: dict[str, Any] = {"type": click.Choice(option.choices)} if option.choices else {"is_flag": True}
    elif option.whole:
        kind = {"type": click.IntRange(*option.limits), "metavar": option.metavar}
    else:
        kind = {
            "type": Number(*option.limits, ["auto"] * option.auto),
            "metavar": f"{option.metavar}{'|auto' * option.auto}",
        }
    return click.option(option_name(name), help=help, **kind)


def _default(value: object) -> str:
    return "" if value is None else f" Default: {plain_value(value)}."


def method_options(only: str | None = None, without: Collection[str] = ()) -> Decorator:
    """--method and the options of all methods, or those of `only` one."""

    def described(name: str, option: Option) -> Decorator:
        defaults = {method: METHODS[method].options()[name].default for method in ([only] if only else takers(name))}
        usual = ", ".join(f"{plain_value(value)} for {method}" for method, value in defaults.items())
        where = f" For {', '.join(defaults)}." * (not only and len(defaults) < len(METHODS))
        return declared(
            name,
            option,
            option.help
            + (
                f" Default: {usual}."
                if len({*defaults.values()}) > 1
                else _default(next(iter(defaults.values()))) + where
            ),
        )

    choice = click.option("--method", type=click.Choice(tuple(METHODS)), help=f"How to solve.{_default(DEFAULT)}")
    options = METHODS[only].options() if only else OPTIONS
    return together(*[choice] * (not only), *(described(*item) for item in options.items() if item[0] not in without))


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
    click.option("--bin", type=click.IntRange(1, limits.MAX_BIN), metavar="B", help="Average B columns and B rows."),
    *(declared(name, option, option.help + _default(option.default)) for name, option in corrections.OPTIONS.items()),
    *_DESCRIBING.values(),
)

threads_option = click.option(
    "--threads", type=click.IntRange(1, limits.MAX_THREADS), metavar="N", help="Default: every usable CPU."
)

memory_option = click.option(
    "--memory",
    type=Bytes(),
    metavar="SIZE",
    help="The most to use, as in 2GB. Default: half of what the machine allows.",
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
    output_options("PATH", f"A file ({', '.join(FORMATS)}), or a folder. Default: the working folder."),
    click.option("--format", "kind", type=click.Choice(tuple(FORMATS)), help="What a folder gets. Default: tif."),
)


def check_suffix(output: str | None, suffixes: Collection[str]) -> None:
    """Refuse an output file of a kind that the command does not write."""
    from ctridge.outputs.names import is_folder

    if not is_folder(output) and Path(str(output)).suffix.lower().lstrip(".") not in suffixes:
        kinds = ", ".join(f".{suffix}" for suffix in suffixes)
        raise click.UsageError(f"-o {output} must end in {kinds}, or in / for a folder.")


def check_files(output: str | None, kind: str | None, inputs: int) -> None:
    """Refuse an `-o` and a `--format` that cannot hold one result for each input."""
    from ctridge.outputs.names import is_folder

    if is_folder(output):
        return
    if inputs > 1:
        raise click.UsageError(f"Several inputs need a folder: end -o {output} with /.")
    check_suffix(output, SUFFIXES)
    suffix = Path(str(output)).suffix.lower()[1:]
    if kind and kind != SUFFIXES[suffix]:
        raise click.UsageError(f"--format {kind} does not match -o {output}.")


def take_description(options: dict[str, Any]) -> dict[str, Any]:
    """Move the options that describe a scan out of `options`."""
    description = {name: options.pop(name) for name in _DESCRIBING}
    if description["theta"] is not None and description["angle_range"]:
        raise click.UsageError("Give the angles by --theta or by --range, not both.")
    if description["endpoint"] and not description["angle_range"]:
        raise click.UsageError("--endpoint applies only to --range.")
    with as_usage():
        corrections.take_corrections(dict(options), strict=True)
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


def was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not click.core.ParameterSource.DEFAULT
