"""Opening a command's inputs, and choosing where their results go."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctridge import limits
from ctridge.cli.console import Console
from ctridge.errors import CtridgeError

if TYPE_CHECKING:
    from ctridge.outputs.destination import Destination, Kept
    from ctridge.scan import Scan

Report = tuple[list[Path], dict[str, Any]]  # The files written, and the rest of the JSON record.


def open_scan(source: str | None, description: dict[str, Any], angles: Any, console: Console) -> "Scan":
    from ctridge.workflows.load import load_scan

    if source is None:
        views = ", ".join(map(str, angles)) if isinstance(angles, list) else angles or limits.SAMPLE_VIEWS_USED
        console.note(f"No scan given: using the built-in sample at {views} views.")
    return load_scan(source, **description)


@contextmanager
def scan_and_folder(
    command: str, source: str | None, description: dict[str, Any], settings: dict[str, Any], console: Console
) -> Iterator[tuple["Scan", "Destination"]]:
    """For a command that makes a folder from one scan. It takes the output's options out of `settings`."""
    from ctridge.outputs.destination import Kept
    from ctridge.outputs.names import folder_destination, stem_of
    from ctridge.workflows.saving import FOLDERS

    output, overwrite, usual = settings.pop("output"), settings.pop("overwrite"), f"{stem_of(source)}_{command}"
    with console.failing(source):
        scan = open_scan(source, description, settings["angles"], console)
        destination = folder_destination(output, usual, FOLDERS[command], overwrite, Kept(scan.inputs.reached()))
        destination.check()
        yield scan, destination


def each_input(
    sources: Sequence[str | None], keep: "Kept", work: Callable[[Any, str], Report], console: Console
) -> None:
    """`work` gets each source, and a name for its results. One that fails is reported, and the others finish."""
    from ctridge.outputs.names import distinct_stems

    failed = False
    for place, (source, stem) in enumerate(zip(sources, distinct_stems(sources), strict=True), 1):
        started = time.perf_counter()
        if len(sources) > 1:
            gc.collect(1)  # The last one's figure holds its arrays in cycles.
            console.note(f"Scan {place} of {len(sources)}: {source}")
        try:
            paths, record = work(source, stem)
        except (CtridgeError, MemoryError) as error:
            console.fail(source, error)
            failed = True
            continue
        keep.add(paths)
        files = {"input": source, "output": str(paths[0]), "preview": str(paths[1]) if paths[1:] else None}
        console.report(paths[0], files | record | {"seconds": round(time.perf_counter() - started, 3)})
    if failed:
        raise SystemExit(1)
