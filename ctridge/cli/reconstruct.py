"""`ctridge reconstruct`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ctridge.cli import options
from ctridge.cli.console import Console, result_record
from ctridge.cli.scans import Report, each_input, open_scan
from ctridge.methods.table import take_method


@click.command(short_help="Make one image or volume per scan.")
@click.argument("scans", nargs=-1, type=options.FILE, metavar="[SCAN]...")
@options.method_options()
@options.scan_options
@options.threads_option
@options.memory_option
@click.option("--scheduler", metavar="ADDRESS", help="Solve on the workers of this Dask scheduler.")
@options.file_options
@click.option("--resume", is_flag=True, help="Finish unfinished volumes, and skip finished scans.")
@options.json_option
def reconstruct(
    scans: tuple[str, ...],
    output: str | None,
    kind: str | None,
    overwrite: bool,
    quiet: bool,
    as_json: bool,
    resume: bool,
    memory: int | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Reconstruct each SCAN. For the best image from few views, use --method tv. With no SCAN, use the built-in sample.

    \b
    Examples:
      ctridge reconstruct --angles 64 --tau 100
      ctridge reconstruct scan.h5 --method tv --slices middle -o slice.tif
      ctridge reconstruct sinogram.npy --range 0 180 --sigma 2
      ctridge reconstruct scans/*.h5 --memory 4GB --resume -o volumes/
    """
    description = options.take_description(settings)
    with options.as_usage():
        take_method(dict(settings))
    options.check_files(output, kind, len(scans))
    from ctridge.inputs import files_behind
    from ctridge.outputs.destination import Kept
    from ctridge.outputs.names import file_destination
    from ctridge.readers.formats import read_scan
    from ctridge.volume.cluster import connected
    from ctridge.volume.driver import Running
    from ctridge.volume.executors import Executor
    from ctridge.workflows.reconstruct_file import reconstruct_file

    def work(source: str | None, stem: str) -> Report:
        scan = open_scan(source, description | {"memory": memory}, settings["angles"], console)
        keep.add(scan.inputs.reached())
        destination = file_destination(output, stem, [kind or "tif", "png"], overwrite, keep)
        paths, result, stored = reconstruct_file(scan, description, destination, how, resume, **settings)
        if result is None:
            return paths, {name: stored[name] for name in stored if name not in ("job", "ctridge")} | {"skipped": True}
        console.describe(result)
        return paths, result_record(result)

    console, keep, threads = Console(quiet, as_json), Kept(map(Path, scans)), settings["threads"]
    if overwrite and len(scans) > 1:
        keep.add(files_behind(scans, lambda path: read_scan(path, description["dataset"])))
    with nullcontext(Executor(threads)) if scheduler is None else connected(scheduler, threads) as executor:
        how = Running(executor, console.progress, memory)
        each_input(scans or [None], keep, work, console)
