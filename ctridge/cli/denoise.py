"""`ctridge denoise`."""

from pathlib import Path
from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.call import Call, Made, refuse
from ctridge.cli.values import Number
from ctridge.outputs.formats import SUFFIXES

_TV = "A filter that keeps edges. The weight is in the image's unit: start near the noise's standard deviation."


@click.command(short_help="Filter finished images or stacks.")
@click.argument("images", nargs=-1, required=True, type=options.FILE, metavar="IMAGE...")
@options.option("--sigma S", Number(0, limits.MAX_SIGMA), "A Gaussian filter, in pixels.")
@options.option("--tv WEIGHT", Number(0, limits.MAX_TV_WEIGHT), _TV)
@options.threads_option
@options.memory_option
@options.file_options
def denoise(images: tuple[str, ...], sigma: float | None, tv: float | None, **given: Any) -> None:
    """Filter each IMAGE, or a stack slice by slice, and keep its unit and pixel size.

    \b
    Examples:
      ctridge denoise slice.tif --sigma 1.5
      ctridge denoise volume.h5 --tv 0.002 -o smooth.tif
    """
    refuse((sigma is None) == (tv is None), "Give either --sigma S or --tv WEIGHT.")
    call = Call(given, SUFFIXES, images)
    from ctridge.readers.finished import open_finished
    from ctridge.volume.driver import Running
    from ctridge.volume.executors import Executor
    from ctridge.workflows.denoise import denoise_file

    def work(source: str, stem: str) -> Made:
        how = Running(Executor(given["threads"]), call.progress, given["memory"])
        paths, shape = denoise_file(Path(source), call.place.files(f"{stem}_denoised", call.formats), sigma, tv, how)
        return paths, {"sigma": sigma, "tv": tv, "slices": shape[0], "shape": shape[1:]}

    call.place.protect(images, open_finished)
    call.each(images, work)
