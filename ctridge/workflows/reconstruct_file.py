"""`reconstruct` from a scan to its files. A volume goes to the disk as it is solved, and can be resumed."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ctridge.inputs import Changed
from ctridge.methods.table import take_method
from ctridge.outputs.destination import Destination
from ctridge.outputs.finishing import completed
from ctridge.outputs.formats import format_of
from ctridge.outputs.volume_file import Settings
from ctridge.projection.threads import single_blas_thread
from ctridge.readers.levels import Levels, Window
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.volume.driver import Running, run
from ctridge.volume.identity import Identity, cannot_resume
from ctridge.volume.lock import Busy
from ctridge.volume.reconstruction import Reconstruction
from ctridge.volume.region import Region
from ctridge.volume.surveys import windowed
from ctridge.volume.unfinished import Unfinished
from ctridge.workflows.export import draw, settings_of, write_result
from ctridge.workflows.reconstruct import prepared, savable
from ctridge.workflows.resuming import finished_settings, own_place, record_of, resumed
from ctridge.workflows.steps import described, volume_result

_log = logging.getLogger(__name__)


class Saved(NamedTuple):
    paths: list[Path]
    result: Result | None
    """None if an earlier run had finished it. Of a volume, the image is only the middle slice."""
    settings: Settings


def reconstruct_file(
    scan: Scan, description: dict[str, Any], destination: Destination, how: Running, resume: bool, **options: Any
) -> Saved:
    """`description` is what `scan` was loaded with, and `options` are the command's: None unless given."""
    levels = Levels.asked(options.pop("dtype", None), options.pop("window", None))
    stored_as = {"dtype": levels.dtype if levels.is_integer else None, "window": levels.window}
    identity = Identity.of(scan, description | options | stored_as | {"threads": None})
    method = take_method(options)
    region = Region.of(scan, **options)
    if resume:
        destination = own_place(destination, identity)
        if (settings := finished_settings(destination, identity)) is not None:
            return Saved([path for path in destination.names("") if path.exists()], None, settings)
    first, output = destination.names("")[0], destination.check()[0]
    if output != first and Unfinished(first).draft.exists():
        _log.warning("Warning: %s is unfinished, and is left alone. --resume would finish it.", first)
    writing = format_of(output).working_bytes(region.page, levels)
    with single_blas_thread():
        if len(region.rows) == 1 and not how.executor.remote and not Unfinished(output).folder.exists():
            return _save_slice(prepared(scan, region, method, how, writing=writing), how, levels, identity, destination)
        with _claimed(destination) as (work, destination):
            if resume and (stored := work.job()):
                if unlike := identity.unlike_job(stored):
                    raise cannot_resume(work.folder, unlike)
                job, stands = resumed(scan, options, work, stored, how, writing)
                identity = identity.of_input(stored["identity"]["input"]) if stands else identity
            else:
                job, stands = prepared(scan, region, method, how, work.folder, writing), False
            if not stands:
                _begin(work, job, windowed(levels, job.problem, job.method, how, work.folder), identity)
            _fill(work, job, how)
            return _publish(work, job, levels.window, identity, destination)


def _save_slice(
    job: Reconstruction, how: Running, levels: Levels, identity: Identity, destination: Destination
) -> Saved:
    paths, settings = write_result(result := savable(job, how), destination, levels, job=identity.stamp)
    return Saved(paths, result, settings)


@contextmanager
def _claimed(destination: Destination) -> Iterator[tuple[Unfinished, Destination]]:
    """Hold the first name that is free. Another run may take one between the look and the lock."""
    with ExitStack() as stack:
        while True:
            work = Unfinished((paths := destination.check())[0])
            try:
                stack.enter_context(work.locked())
                break
            except Busy:
                if not destination.numbered or destination.check() == paths:
                    raise
        destination.at(paths).check()
        yield work, replace(destination.at(paths), resuming=True)


def _begin(work: Unfinished, job: Reconstruction, levels: Levels, identity: Identity) -> None:
    shape = job.problem.region.shape
    blank = described(job.problem, job.method, np.empty((0, shape[-1]), np.float32), 0, False)
    settings = settings_of(blank, levels) | {"job": identity.stamp}
    work.begin({"identity": identity.stored(), **record_of(job)}, shape, blank.pixel_size, settings)


def _fill(work: Unfinished, job: Reconstruction, how: Running) -> None:
    count, wanted = len(work.journal), np.flatnonzero(work.journal["done"] == 0).tolist()
    free, needed = shutil.disk_usage(work.folder).free / 1e6, len(wanted) * work.volume.page_bytes / 1e6
    if free < needed:
        _log.warning("Warning: %s needs %.0f MB more, and its disk has %.0f MB free.", work.output, needed, free)
    try:
        if wanted:
            run(job, wanted, work.store, how, work.folder)
    except BaseException as error:
        if done := np.count_nonzero(work.journal["done"]):
            advice = "--overwrite starts again" if isinstance(error, Changed) else "Add --resume to finish"
            _log.warning("%d of %d slices are kept in %s. %s.", done, count, work.folder, advice)
        else:
            work.clear()
        raise


def _publish(
    work: Unfinished, job: Reconstruction, shown: Window | None, identity: Identity, destination: Destination
) -> Saved:
    result = volume_result(job.problem, job.method, work.volume.read(len(work.journal) // 2), work.journal)
    settings, paths = settings_of(result, work.volume.levels) | {"job": identity.stamp}, destination.names("")
    work.check_held()
    settings = completed(work.volume, settings, work.clipped)
    drafts = [work.preview if format_of(path).is_picture else work.draft for path in paths]
    if work.preview in drafts:
        cuts = (work.journal["across"], work.journal["down"]) if len(work.journal) > 1 else None
        work.preview.unlink(missing_ok=True)  # It may be a second name of the last run's picture.
        draw(work.preview, result, cuts, settings, shown, alone=len(drafts) == 1)
    work.check_held()
    destination.publish(drafts)
    work.clear()
    return Saved(paths, result, settings)
