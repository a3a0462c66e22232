"""`ctridge denoise`."""

import time
from pathlib import Path

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console
from ctridge.cli.values import Number
from ctridge.errors import CtridgeError


@click.command(short_help="Filter finished images or stacks.")
@click.argument("images", nargs=-1, required=True, type=options.FILE, metavar="IMAGE...")
@click.option("--sigma", type=Number(0, limits.MAX_SIGMA), metavar="S", help="A Gaussian filter, in pixels.")
@click.option(
    "--tv",
    type=Number(0, limits.MAX_TV_WEIGHT),
    metavar="WEIGHT",
    help="A filter that keeps edges. The weight is in the image's unit: start near the noise's standard deviation.",
)
@options.threads_option
@options.file_options
@options.json_option
def denoise(
    images: tuple[str, ...],
    sigma: float | None,
    tv: float | None,
    threads: int | None,
    output: str | None,
    kind: str | None,
    overwrite: bool,
    quiet: bool,
    as_json: bool,
) -> None:
    """Filter each IMAGE, or a stack slice by slice, and keep its unit and pixel size.

    \b
    Examples:
      ctridge denoise slice.tif --sigma 1.5
      ctridge denoise volume.h5 --tv 0.002 -o smooth.tif
    """
    if (sigma is None) == (tv is None):
        raise click.UsageError("Give either --sigma S or --tv WEIGHT.")
    options.check_files(output, kind, len(images))
    from ctridge.outputs.destination import Kept
    from ctridge.readers.finished import open_finished
    from ctridge.readers.formats import files_behind
    from ctridge.workflows import saving
    from ctridge.workflows.denoise_files import denoise_file

    console, failed, keep = Console(quiet, as_json), False, Kept(map(Path, images))
    if overwrite:
        keep.add(files_behind(images, open_finished))
    for source, stem in zip(images, saving.distinct_stems(images), strict=True):
        started = time.perf_counter()
        try:
            destination = saving.file_destination(output, f"{stem}_denoised", [kind or "tif", "png"], overwrite, keep)
            paths, (slices, *shape) = denoise_file(Path(source), destination, sigma, tv, threads, console.progress)
        except (CtridgeError, MemoryError) as error:
            console.fail(source, error)
            failed = True
            continue
        keep.add(paths)
        files = {"input": source, "output": str(paths[0]), "preview": str(paths[1]) if len(paths) > 1 else None}
        made = {"sigma": sigma, "tv": tv, "slices": slices, "shape": shape}
        console.report(paths[0], {**files, **made, "seconds": round(time.perf_counter() - started, 3)})
    if failed:
        raise SystemExit(1)
