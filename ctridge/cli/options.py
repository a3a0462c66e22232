"""Options that several commands share, declared once. One that shapes a result is None, or False, unless given."""

from collections.abc import Callable, Collection
from functools import reduce
from typing import Any

import click

from ctridge import limits
from ctridge.cli.values import Bytes, Center, FourOrOne, Listed, Number, Rectangle, Rows
from ctridge.corrections import table as corrections
from ctridge.methods.table import CHOICES, METHODS, OPTIONS, takers
from ctridge.option import Option, option_name, plain_value
from ctridge.outputs.formats import DERIVED, FORMATS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

VIEWS, SIZE = click.IntRange(1, limits.MAX_VIEWS), click.IntRange(1, limits.MAX_SIZE)
SEED, COLUMN = click.IntRange(0, 2**32 - 1), Number(0, limits.MAX_COLUMNS)
_END = Number(-limits.MAX_WINDOW, limits.MAX_WINDOW)
FILE = click.Path(readable=False)  # A file that cannot be read is a failed scan, not wrong usage.


def option(usage: str, kind: Any, help: str, *name: str, **more: Any) -> Decorator:
    """`usage` is as the help shows it, with a word for each value. `kind` is a type, choices, or None for a flag."""
    flags, words = ([word for word in usage.split() if word.startswith("-") == flag] for flag in (True, False))
    if kind is None:
        return click.option(*flags, *name, is_flag=True, help=help)
    kind, shown = click.Choice(kind) if isinstance(kind, tuple) else kind, " ".join(words) or None
    return click.option(*flags, *name, type=kind, metavar=shown, nargs=len(words) or 1, help=help, **more)


def together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda decorated, one: one(decorated), reversed(options), command)


def _declared(name: str, one: Option, defaults: dict[str, Any], scope: str = "") -> Decorator:
    """An option from a table, with its default for each method that takes it."""
    kind = one.limits and (click.IntRange(*one.limits) if one.whole else Number(*one.limits, *["auto"] * one.auto))
    each = [f"{plain_value(value)} for {method}" for method, value in defaults.items()]
    usual = ", ".join(each) if len({*defaults.values()}) > 1 else plain_value(next(iter(defaults.values())))
    help = f"For {scope}: {one.help[0].lower()}{one.help[1:]}" if scope else one.help
    help += f" Default: {usual}." * any(value is not None and value is not False for value in defaults.values())
    return option(f"{option_name(name)} {one.metavar}{'|auto' * one.auto}", kind or one.choices or None, help)


def method_options(without: Collection[str] = (), usual: str | None = None) -> Decorator:
    """--method and the options of all methods. With a `usual` one, there is no auto."""
    default = usual or f"auto, which is tv up to {limits.FEW_VIEWS} views and else fbp; but ridge with --tau or --sigma"
    help = f"How to solve. Default: {default}."
    method = option("--method", tuple(METHODS if usual else CHOICES), help, default=usual)
    return together(method, setting_options([name for name in OPTIONS if name not in without]))


def setting_options(names: Collection[str]) -> Decorator:
    """These options of methods, the most widely taken first."""
    options = []
    for name in sorted(names, key=lambda name: -len(takers(name))):
        defaults = {method: METHODS[method].options()[name].default for method in takers(name)}
        options.append(_declared(name, OPTIONS[name], defaults, ", ".join(defaults) * (len(defaults) < len(METHODS))))
    return together(*options)


def beam_option(kind: str, unit: str) -> Decorator:
    help = f"{kind.title()} beam on a flat detector, with these distances in {unit}."
    return option(f"--{kind} SOURCE_AXIS SOURCE_DETECTOR", Number(0, limits.MAX_DISTANCE), help)


def output_options(metavar: str, help: str) -> Decorator:
    return together(
        option(f"-o --output {metavar}", FILE, help),
        option("--overwrite", None, "Replace results that exist. An input is never replaced."),
        option("-q --quiet", None, "Keep only warnings and errors."),
    )


def file_options(derived: bool = False) -> Decorator:
    """For the commands that write volumes. Only one that starts from an image can write the `derived` format."""
    kinds = ", ".join(name for name in FORMATS if derived or name != DERIVED)
    window = (
        "The lowest and highest integer, and black and white, in the result's unit. Default: the whole scan's range."
    )
    return together(
        output_options("PATH", f"A name that ends in a format ({kinds}), or a folder. Default: the working folder."),
        option(f"--format {kinds.replace(', ', '|')}", tuple(FORMATS), "What a folder gets. Default: tif."),
        option("--dtype", limits.DTYPES, "Integers span the window, and the file says how. Default: float32."),
        option("--window LOW HIGH", _END, window),
        json_option,
    )


def folder_options(suffix: str) -> Decorator:
    help = f"The folder to write. Default: the input's name with _{suffix}."
    return together(output_options("DIR", help), json_option)


theta_unit = option("--theta-unit", limits.ANGLE_UNITS, "Unit of the angles. Default: the file's, else what fits them.")
scan_argument = click.argument("source", required=False, type=FILE, metavar="[SCAN]")
threads_option = option("--threads N", click.IntRange(1, limits.MAX_THREADS), "Default: every usable CPU.")
memory_option = option("--memory SIZE", Bytes(), "The most to use, as in 2GB. Default: half of the machine's.")
window_option = option(
    "--window LOW HIGH", _END, "Black and white, in the result's unit. Default: the scan's own range."
)
figure_options = together(
    window_option, option("--figure-format", limits.FIGURE_FORMATS, "Default: png. In pdf and svg, text stays text.")
)
json_option = option("--json", None, "Report one JSON object a line, one per scan.")
crop_option = click.option(
    "--crop",
    cls=FourOrOne,
    type=Rectangle(),
    metavar="LEFT TOP WIDTH HEIGHT|auto",
    help="Keep this rectangle of each slice, in its pixels. auto holds the object in all slices.",
)
# The arguments of `load_scan`.
DESCRIBING = {
    "theta": option("--theta SOURCE", FILE, "The angles: a text, CSV, NPY, MAT or HDF5 file, or an array of the scan."),
    "angle_range": option("--range START STOP", Number(-1e9, 1e9), "Even angles instead, without STOP.", "angle_range"),
    "endpoint": option("--endpoint", None, "The last view of --range is at STOP."),
    "theta_unit": theta_unit,
    "clockwise": option("--clockwise", None, "The scanner counts its angles the other way."),
    "center": option(
        "--center X|TOP:BOTTOM|auto",
        Listed(COLUMN, Center(0, limits.MAX_COLUMNS, "auto")),
        "Column of the rotation axis, or its columns in the first and last row. "
        "Default: what the file states, else auto. sweep takes a list with commas.",
    ),
    "tilt": option(
        "--tilt DEG|auto",
        Number(-limits.MAX_TILT, limits.MAX_TILT, "auto"),
        "The axis's lean, positive if it runs down to the right. Default: auto.",
    ),
    "flats": option("--flats P", FILE, "The beam alone: a file, folder or glob, an array of the scan, or a number."),
    "darks": option("--darks P", FILE, "Images with no beam, given in the same ways."),
    "signal": option("--signal", limits.SIGNALS, "Whether -log has been taken. Default: from the file, else the data."),
    "air": option(
        "--air auto|none|VALUE",
        Number(-1e30, 1e30, "auto", "none"),
        "What a ray through air reads, after flat correction. Default: auto, or none for computed scans.",
    ),
    "dataset": option("--dataset NAME", str, "Which array of an HDF5, MAT or NPZ file."),
    "axes": option("--axes view,column", str, "The array's axes in order, of view, row and column."),
    "pixel_size": option("--pixel-size MM", Number(*limits.PIXEL_SIZES), "Detector pitch. Makes results per mm."),
    "fan": beam_option("fan", "the unit of --pixel-size"),
    "cone": beam_option("cone", "the unit of --pixel-size"),
    "center_row": option(
        "--center-row Y",
        Number(-limits.MAX_ROWS, limits.MAX_ROWS),
        "Of a cone, the row that is level with the source. Default: what the file states, else the middle.",
    ),
    "energy": option("--energy KEV", Number(*limits.ENERGIES), "The beam's, for --paganin. Default: the file's."),
    "distance": option(
        "--distance MM", Number(0, limits.MAX_DISTANCE), "From object to detector, for --paganin. Default: the file's."
    ),
    "footprint": option("--footprint", limits.FOOTPRINTS, "A pixel's shadow. Default: joseph; linear for course data."),
    "reference": option("--reference IMAGE", FILE, "The true image, or one for each row, for PSNR and SSIM."),
}
scan_options = together(
    option("--angles N", Listed(VIEWS, VIEWS), "Use N evenly spread views. Default: all. sweep takes a list: 8,16."),
    option("--slices A:B|N|middle", Rows(), "Detector rows, without B. Default: all for reconstruct, else the middle."),
    option("--size M", SIZE, "Output width in binned pixels. Default: what the scan states, else the detector's."),
    option("--bin B", click.IntRange(1, limits.MAX_BIN), "Average B columns and B rows."),
    crop_option,
    *(_declared(name, one, {"": one.default}) for name, one in corrections.OPTIONS.items()),
    option("--no-correct NAMES|all", str, f"Leave these faults as they are: {','.join(corrections.FAULTS)}."),
    option("--drop-views 3,17:20", str, "Leave out views, by their place in the file."),
    option("--no-check", None, "Go on although the scan's description does not fit its data."),
    *DESCRIBING.values(),
)
