"""`ctridge reconstruct`."""

import gc
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console, result_record
from ctridge.cli.values import Bytes, Number
from ctridge.errors import CtridgeError

if TYPE_CHECKING:
    from ctridge.workflows.reconstruct_file import Saved


@click.command(short_help="Make one image or volume per scan.")
@click.argument("scans", nargs=-1, type=options.FILE, metavar="[SCAN]...")
@options.tau_option("auto, or for ridge 0 with --sigma")
@click.option(
    "--sigma",
    type=Number(0, limits.MAX_SIGMA, ["auto"]),
    metavar="S|auto",
    help="Gaussian filter afterwards, in pixels.",
)
@options.method_options
@options.scan_options
@options.solver_options
@click.option(
    "--memory",
    type=Bytes(),
    metavar="SIZE",
    help="The most to use, as in 2GB. Default: half of what the machine allows.",
)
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
    options.check_method(settings)
    options.check_files(output, kind, len(scans))
    from ctridge.outputs.destination import Kept
    from ctridge.readers.formats import files_behind, read_scan
    from ctridge.volume.cluster import connected
    from ctridge.workflows import saving
    from ctridge.workflows.reconstruct_file import Running, reconstruct_file

    console, failed = Console(quiet, as_json), False
    sources: Sequence[str | None] = scans or [None]
    keep = Kept(map(Path, scans))
    if overwrite and len(scans) > 1:
        keep.add(files_behind(scans, lambda path: read_scan(path, description["dataset"])))
    with nullcontext() if scheduler is None else connected(scheduler) as cluster:
        running = Running(console.progress, resume, memory, cluster)
        for place, (source, stem) in enumerate(zip(sources, saving.distinct_stems(sources), strict=True), 1):
            started = time.perf_counter()
            if len(sources) > 1:
                gc.collect(1)  # The last scan's figure holds its arrays in cycles.
                console.note(f"Scan {place} of {len(sources)}: {source}")
            try:
                scan = options.open_scan(source, description, settings["angles"], console)
                keep.add(scan.inputs.reached())
                destination = saving.file_destination(output, stem, [kind or "tif", "png"], overwrite, keep)
                saved = reconstruct_file(scan, description, destination, running, **settings)
            except (CtridgeError, MemoryError) as error:
                console.fail(source, error)
                failed = True
                continue
            keep.add(saved.paths)
            _report(console, source, saved, time.perf_counter() - started)
    if failed:
        raise SystemExit(1)


def _report(console: Console, source: str | None, saved: "Saved", seconds: float) -> None:
    files = {
        "input": source,
        "output": str(saved.paths[0]),
        "preview": str(saved.paths[1]) if saved.paths[1:] else None,
    }
    if saved.result is None:
        stored = {name: value for name, value in saved.settings.items() if name not in ("job", "ctridge")}
        console.report(saved.paths[0], files | stored | {"seconds": round(seconds, 3), "skipped": True})
    else:
        console.describe(saved.result)
        console.report(saved.paths[0], files | result_record(saved.result, seconds))
