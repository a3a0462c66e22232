"""`reconstruct` from a scan to its files. A volume goes to the disk as it is solved, and can be resumed."""

import logging
import shutil
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ctridge.figures.window import preview
from ctridge.machine import usable_threads
from ctridge.methods.solver import Solver
from ctridge.outputs.destination import JOB_FILE, Destination, writing
from ctridge.outputs.volume_file import write_values
from ctridge.outputs.writers import write_png
from ctridge.progress import Progress
from ctridge.projection.threads import single_blas_thread
from ctridge.readers.finished import stored_settings
from ctridge.readers.reading import reading
from ctridge.recipe import Recipe
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.volume.budget import Budget
from ctridge.volume.chunks import Job, cut, run_here, stage
from ctridge.volume.cluster import Cluster
from ctridge.volume.identity import Identity, refuse_to_resume
from ctridge.volume.unfinished import Busy, Unfinished
from ctridge.workflows.plan import Plan
from ctridge.workflows.reconstruct import fitting, one_slice, settled, split_options, summary

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Running:
    """How to run. None of it changes the result."""

    progress: Progress
    resume: bool = False
    memory: int | None = None
    cluster: Cluster | None = None


@dataclass(frozen=True)
class Saved:
    paths: list[Path]
    result: Result | None
    """None if an earlier run had finished it. Of a volume, the image is only the middle slice."""
    settings: dict[str, Any]


def reconstruct_file(
    scan: Scan, description: dict[str, Any], destination: Destination, running: Running, **options: Any
) -> Saved:
    """`description` is what `scan` was loaded with, and `options` are those of `reconstruct`."""
    recipe, solver, request = split_options(**options)
    identity = Identity.of(scan, description, recipe, solver, request)
    if running.resume:
        destination = destination.fixed(partial(_is_own, identity))
        paths = destination.names("")
        if finished := _finished(paths, identity, destination.overwrite):
            return finished
        # A preview gets its name first, so a stopped run may have left one.
        ours = [path for path in paths[1:] if (stored_settings(path) or {}).get("job") == identity.stamp]
        destination = replace(destination, resuming=True, replaceable=ours)
    first = destination.names("")[0]
    if destination.check()[0] != first and Unfinished(first).folder.exists():
        _log.warning("Warning: %s is unfinished, and is left alone. --resume would finish it.", first)
    with single_blas_thread():
        plan = Plan(scan, request, copies=0)
        solver = fitting(solver, plan, recipe)
        threads = running.cluster.threads() if running.cluster else request.threads or usable_threads()
        budget = Budget.of(plan, recipe, solver, threads, running.memory)
        if len(plan.rows) == 1 and not running.cluster and not Unfinished(destination.check()[0]).folder.exists():
            return _save_slice(one_slice(plan, recipe, solver, running.progress), identity, destination)
        while True:
            paths = destination.check()
            work = Unfinished(paths[0])
            try:
                with writing(paths[0]), work.locked():
                    claimed = destination.at(paths)
                    claimed.check()
                    recipe = _open(work, plan, recipe, solver, identity, running)
                    each = (request.threads or 1) if running.cluster else max(1, threads // budget.solvers)
                    _fill(work, Job(plan, recipe, solver, each), budget, running, paths[0])
                    return _publish(work, plan, recipe, identity, replace(claimed, resuming=True))
            except Busy:
                if not destination.numbered:
                    raise


def _is_own(identity: Identity, output: Path) -> bool:
    job = Unfinished(output).job()
    return (
        job.get("identity") == asdict(identity) if job else (stored_settings(output) or {}).get("job") == identity.stamp
    )


def _finished(paths: list[Path], identity: Identity, overwrite: bool) -> Saved | None:
    work = Unfinished(paths[0])
    if not paths[0].is_file() or (work.folder.exists() and not work.is_published()):
        return None
    # NPY holds no settings, but its preview does.
    settings = next((found for path in paths if (found := stored_settings(path)) is not None), None)
    if overwrite and (settings or {}).get("job") != identity.stamp:
        return None
    if settings is None:
        _log.warning("Warning: %s is taken as finished. An NPY file does not say how it was made.", paths[0])
    else:
        identity.check_stamp(settings.get("job"), paths[0])
        _log.info("%s is finished already.", paths[0])
    if work.folder.exists():
        with writing(paths[0]), work.locked():
            work.discard()
    return Saved([path for path in paths if path.exists()], None, settings or {})


def _save_slice(result: Result, identity: Identity, destination: Destination) -> Saved:
    settings = result.settings() | {"job": identity.stamp}

    def write(path: Path) -> None:
        if path.suffix.lower() == ".png":
            write_png(path, preview(result.image), settings)
        else:
            write_values(path, result.image, result.pixel_size, settings)

    return Saved(destination.write([write] * len(destination.names(""))), result, settings)


def _open(work: Unfinished, plan: Plan, recipe: Recipe, solver: Solver, identity: Identity, running: Running) -> Recipe:
    """Go on with the stored work, or begin anew. Returns the settings, which are chosen only the first time."""
    shape = (len(plan.rows), plan.size, plan.size)[len(plan.rows) == 1 :]
    surveyed = {"shape": list(shape), "grid": plan.geometry.size, "center": list(plan.survey.scan.center or ())}
    if running.resume and (job := work.job()):
        with reading(work.folder / JOB_FILE):
            stored, recipe = Identity(**job["identity"]), Recipe(**job["recipe"])
        identity.check_stored(stored, work.folder)
        if any(job.get(name) != value for name, value in surveyed.items()):
            refuse_to_resume(work.folder, "this version of ctridge finds another center or grid")
        work.open(job)
        _log.info("Resuming: %d of %d slices are done.", np.count_nonzero(work.journal["done"]), len(plan.rows))
        return recipe
    recipe = settled(plan, recipe, solver, running.progress)
    blank = plan.describe(np.zeros(shape[-2:], np.float32), recipe, 0, False, {})
    job = {"identity": asdict(identity), "recipe": {"method": recipe.method, **recipe.settings()}, **surveyed}
    work.begin(job, shape, blank.pixel_size, blank.settings() | {"job": identity.stamp})
    return recipe


def _fill(work: Unfinished, job: Job, budget: Budget, running: Running, output: Path) -> None:
    wanted, cluster = np.flatnonzero(work.journal["done"] == 0).tolist(), running.cluster
    if not wanted:
        return
    chunks, slice_bytes = cut(wanted, budget.slices), 4 * job.plan.size**2
    if (free := shutil.disk_usage(work.folder).free) < (needed := len(wanted) * slice_bytes):
        _log.warning("Warning: %s needs %.0f MB more, and its disk has %.0f MB free.", output, needed / 1e6, free / 1e6)
    try:
        stage(job.plan, chunks, None if cluster else budget.spare, work.folder, running.progress)
        if cluster:
            finished = cluster.run(job, chunks, budget.solvers + 1 + budget.spare // (3 * budget.slices * slice_bytes))
        else:
            finished = run_here(job, chunks, budget.solvers)
        with closing(finished), running.progress("Slices", len(wanted)) as tick:
            for chunk in finished:
                work.store(*chunk)
                for _ in chunk.records:
                    tick()
    except BaseException:
        if done := np.count_nonzero(work.journal["done"]):
            _log.warning(
                "%d of %d slices are kept in %s. Add --resume to finish.", done, len(work.journal), work.folder
            )
        else:
            work.discard()
        raise


def _publish(work: Unfinished, plan: Plan, recipe: Recipe, identity: Identity, destination: Destination) -> Saved:
    result = summary(plan, recipe, work.volume.read(len(plan.rows) // 2), work.journal)
    settings, paths = result.settings() | {"job": identity.stamp}, destination.names("")
    work.volume.amend(settings)
    drafts = [work.preview if path.suffix.lower() == ".png" else work.draft for path in paths]
    if drafts[-1] != work.draft:
        if len(plan.rows) == 1:
            pixels = preview(result.image)
        else:
            from ctridge.figures.cuts import draw_cuts

            pixels = draw_cuts(plan.survey.scan.name, result, work.journal["across"], work.journal["down"])
        drafts[-1].unlink(missing_ok=True)
        write_png(drafts[-1], pixels, settings)
    destination.publish(drafts)
    work.discard()
    return Saved(paths, result, settings)
