"""`ctridge reconstruct`."""

from contextlib import nullcontext
from typing import Any

import click

from ctridge.cli import options
from ctridge.cli.call import Call, Made, as_usage
from ctridge.cli.console import result_record
from ctridge.methods.table import take_method
from ctridge.outputs.formats import FROM_SCANS


@click.command(short_help="Make one image or volume per scan.")
@click.argument("scans", nargs=-1, type=options.FILE, metavar="[SCAN]...")
@options.method_options()
@options.scan_options
@options.threads_option
@options.memory_option
@options.option("--scheduler ADDRESS", str, "Solve on the workers of this Dask scheduler.")
@options.option("--resume", None, "Finish unfinished volumes, and skip finished scans.")
@options.file_options()
def reconstruct(scans: tuple[str, ...], resume: bool, memory: int | None, scheduler: str | None, **given: Any) -> None:
    """Check, correct and reconstruct each SCAN. With no SCAN, use the built-in sample.

    \b
    Examples:
      ctridge reconstruct --angles 64 --tau 100
      ctridge reconstruct scan.h5 --method tv --slices middle -o slice.tif
      ctridge reconstruct sinogram.npy --range 0 180 --sigma 2
      ctridge reconstruct scans/*.h5 --memory 4GB --resume -o volumes/
      ctridge reconstruct scan.h5 --crop auto --dtype uint16 -o volume.zarr
    """
    call, threads = Call(given, FROM_SCANS, scans), given["threads"]
    with as_usage():
        take_method(dict(given))
    from ctridge.readers.formats import read_scan
    from ctridge.volume.cluster import connected
    from ctridge.volume.driver import Running
    from ctridge.volume.executors import Executor
    from ctridge.workflows.reconstruct_file import reconstruct_file

    def work(source: str | None, stem: str) -> Made:
        scan, destination = call.open_scan(source, memory), call.place.files(stem, call.formats)
        paths, result, stored = reconstruct_file(scan, call.description, destination, how, resume, **given)
        if result is None:
            return paths, {name: stored[name] for name in stored if name != "job"} | {"skipped": True}
        call.describe(result)
        return paths, result_record(result) | {name: stored[name] for name in stored if name != "job"}

    if len(scans) > 1:
        call.place.protect(scans, lambda path: read_scan(path, None))
    with nullcontext(Executor(threads)) if scheduler is None else connected(scheduler, threads) as executor:
        how = Running(executor, call.progress, memory)
        call.each(scans or [None], work)
