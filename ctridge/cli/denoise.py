"""`ctridge denoise`."""

from pathlib import Path
from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.call import Call, Made, refuse
from ctridge.cli.values import Number
from ctridge.outputs.formats import SUFFIXES

_SIGMA = "Instead, a Gaussian filter on each slice, in pixels."
_TV = "Instead, total variation on each slice. The weight is in the image's unit, and near the noise."


@click.command(short_help="Take the noise out of finished images or volumes.")
@click.argument("images", nargs=-1, required=True, type=options.FILE, metavar="IMAGE...")
@options.option("--sigma S|auto", Number(0, limits.MAX_SIGMA, "auto"), _SIGMA)
@options.option("--tv WEIGHT|auto", Number(0, limits.MAX_TV_WEIGHT, "auto"), _TV)
@options.option("--per-slice", None, "Do not look at neighbouring slices, as for pages that are time steps.")
@options.crop_option
@options.threads_option
@options.memory_option
@options.file_options(derived=True)
def denoise(images: tuple[str, ...], sigma: Any, tv: Any, per_slice: bool, **given: Any) -> None:
    """Measure the noise in each IMAGE and remove it with a learned filter, keeping the unit and pixel size.

    A stack, a folder of slices and a DICOM series are each filtered as one volume.

    \b
    Examples:
      ctridge denoise slice.tif
      ctridge denoise series/ --memory 1GB -o smooth.h5
      ctridge denoise volume.h5 --tv auto
      ctridge denoise series/ --format dcm
    """
    refuse(sigma is not None and tv is not None, "Give --sigma or --tv, not both.")
    call = Call(given, SUFFIXES, images)
    from ctridge.readers.levels import Levels
    from ctridge.readers.slices import open_slices
    from ctridge.volume.driver import Running
    from ctridge.volume.executors import Executor
    from ctridge.volume.filtering import Filter
    from ctridge.workflows.denoise_file import denoise_file

    levels = Levels.asked(given["dtype"], given["window"])

    def work(source: str, stem: str) -> Made:
        how = Running(Executor(given["threads"]), call.progress, given["memory"])
        destination = call.place.files(f"{stem}_denoised", call.formats)
        return denoise_file(Path(source), destination, Filter(sigma, tv), per_slice, how, given["crop"], levels)

    call.place.protect(images, open_slices)
    call.each(images, work)
