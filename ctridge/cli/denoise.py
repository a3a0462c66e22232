"""`ctridge denoise`."""

from pathlib import Path

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console
from ctridge.cli.scans import Report, each_input
from ctridge.cli.values import Number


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
@options.memory_option
@options.file_options
@options.json_option
def denoise(
    images: tuple[str, ...],
    sigma: float | None,
    tv: float | None,
    threads: int | None,
    memory: int | None,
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
    from ctridge.inputs import files_behind
    from ctridge.outputs.destination import Kept
    from ctridge.outputs.names import file_destination
    from ctridge.readers.finished import open_finished
    from ctridge.volume.driver import Running
    from ctridge.volume.executors import Executor
    from ctridge.workflows.denoise import denoise_file

    def work(source: str, stem: str) -> Report:
        destination = file_destination(output, f"{stem}_denoised", [kind or "tif", "png"], overwrite, keep)
        how = Running(Executor(threads), console.progress, memory)
        paths, (slices, *shape) = denoise_file(Path(source), destination, sigma, tv, how)
        return paths, {"sigma": sigma, "tv": tv, "slices": slices, "shape": shape}

    console, keep = Console(quiet, as_json), Kept(map(Path, images))
    if overwrite:
        keep.add(files_behind(images, open_finished))
    each_input(images, keep, work, console)
