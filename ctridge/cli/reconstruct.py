"""`ctridge reconstruct`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console, result_record
from ctridge.cli.values import Number
from ctridge.errors import CtridgeError

if TYPE_CHECKING:
    from ctridge.result import Result

_SPELLINGS = {"tiff": "tif", "hdf5": "h5"}


@click.command(short_help="Make one image or volume per scan.")
@click.argument("scans", nargs=-1, type=options.FILE, metavar="[SCAN]...")
@click.option("--method", type=click.Choice(limits.METHODS), default="ridge", show_default=True, help="How to solve.")
@click.option(
    "--tau",
    type=Number(0, limits.MAX_TAU, ["auto"]),
    metavar="T|auto",
    help="Weight of the penalty. Default: auto, or 0 with --sigma.",
)
@click.option("--sigma", type=Number(0, limits.MAX_SIGMA), metavar="S", help="Gaussian filter afterwards, in pixels.")
@options.scan_options
@options.solver_options
@options.output_options("PATH", "A .tif, .npy, .h5 or .png file, or a folder. Default: the working folder.")
@click.option("--format", "kind", type=click.Choice(limits.FORMATS), help="What a folder gets. Default: tif.")
@options.json_option
def reconstruct(
    scans: tuple[str, ...],
    output: str | None,
    kind: str | None,
    overwrite: bool,
    quiet: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Reconstruct each SCAN by ridge regression. With no SCAN, use the built-in sample.

    \b
    Examples:
      ctridge reconstruct --angles 64 --tau 100
      ctridge reconstruct scan.h5 --slices middle -o slice.tif
      ctridge reconstruct sinogram.npy --range 0 180 --sigma 2
    """
    description = options.take_description(settings)
    _check_output(output, kind, len(scans))
    from ctridge.workflows import saving
    from ctridge.workflows.reconstruct import reconstruct as solve

    console, failed = Console(quiet, as_json), False
    sources: Sequence[str | None] = scans or [None]
    keep = [Path(scan) for scan in scans]
    for source, stem in zip(sources, saving.distinct_stems(sources), strict=True):
        started = time.perf_counter()
        try:
            scan = options.open_scan(source, description, settings["angles"], console)
            keep += scan.files
            destination = saving.file_destination(output, stem, [kind or "tif", "png"], overwrite, keep)
            destination.check()
            result = solve(scan, progress=console.progress, **settings)
            paths = saving.save_result(result, destination)
        except (CtridgeError, MemoryError) as error:
            console.fail(source, error)
            failed = True
            continue
        keep += paths
        _describe(result, console)
        files = {"input": source, "output": str(paths[0]), "preview": str(paths[1]) if len(paths) > 1 else None}
        console.report(paths[0], {**files, **result_record(result, time.perf_counter() - started)})
    if failed:
        raise SystemExit(1)


def _check_output(output: str | None, kind: str | None, scans: int) -> None:
    from ctridge.workflows.saving import is_folder

    if is_folder(output):
        return
    if scans > 1:
        raise click.UsageError(f"Several scans need a folder: end -o {output} with /.")
    options.check_suffix(output, [*limits.FORMATS, *_SPELLINGS])
    suffix = Path(str(output)).suffix.lower()[1:]
    if kind and kind != _SPELLINGS.get(suffix, suffix):
        raise click.UsageError(f"--format {kind} does not match -o {output}.")


def _describe(result: "Result", console: Console) -> None:
    parts = [f"tau {result.tau:g}", *([f"sigma {result.sigma:g}"] if result.sigma else []), f"{result.views} views"]
    parts += [" x ".join(map(str, result.image.shape)), f"{result.iterations} steps"]
    if not result.converged and result.tau == 0:
        parts[-1] += " (the limit)"
    parts += [
        form.format(score) for form, score in (("PSNR {:.2f} dB", result.psnr), ("SSIM {:.3f}", result.ssim)) if score
    ]
    console.note(f"Ridge: {', '.join(parts)}.")
    if not result.converged and result.tau > 0:
        console.warn(f"The solve hit its limit of {result.iterations} steps. Raise --max-iterations, --tol or --tau.")
