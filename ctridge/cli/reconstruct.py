"""`ctridge reconstruct`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console, result_record
from ctridge.cli.values import Number
from ctridge.errors import CtridgeError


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
@options.file_options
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
    """Reconstruct each SCAN. For the best image from few views, use --method tv. With no SCAN, use the built-in sample.

    \b
    Examples:
      ctridge reconstruct --angles 64 --tau 100
      ctridge reconstruct scan.h5 --method tv --slices middle -o slice.tif
      ctridge reconstruct sinogram.npy --range 0 180 --sigma 2
    """
    description = options.take_description(settings)
    options.check_method(settings)
    options.check_files(output, kind, len(scans))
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
        console.describe(result)
        files = {"input": source, "output": str(paths[0]), "preview": str(paths[1]) if len(paths) > 1 else None}
        console.report(paths[0], {**files, **result_record(result, time.perf_counter() - started)})
    if failed:
        raise SystemExit(1)
