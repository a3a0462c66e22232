"""What `--resume` finds under a result's name, and going on with it by the settings that began it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ctridge import __version__
from ctridge.calibration.calibrate import calibrate
from ctridge.corrections import table
from ctridge.errors import CtridgeError
from ctridge.machine import usable_threads
from ctridge.methods.table import METHODS
from ctridge.outputs.destination import JOB_FILE, Destination, is_result, stored_settings
from ctridge.outputs.volume_file import Settings
from ctridge.progress import no_tick
from ctridge.readers.reading import reading
from ctridge.scan import Scan
from ctridge.volume.contrast import shared_window
from ctridge.volume.driver import Running
from ctridge.volume.identity import Identity, cannot_resume
from ctridge.volume.jobs import job_of, needs_of
from ctridge.volume.lock import LOCK
from ctridge.volume.problem import Problem
from ctridge.volume.reconstruction import Reconstruction
from ctridge.volume.region import Region
from ctridge.volume.unfinished import Unfinished
from ctridge.workflows.findings import say_warnings
from ctridge.workflows.reconstruct import prepared

_FOUND = ("tilt", "misfit", "warnings")
_ROUNDING = 0.01  # What another processor can do to a solve that does not converge.
_log = logging.getLogger(__name__)


def own_place(destination: Destination, identity: Identity) -> Destination:
    """The names under which this command's work lies, or else is to go."""

    def made_it(path: Path) -> bool:
        return not identity.unlike_result(stored_settings(path))

    def is_own(output: Path) -> bool:
        job = Unfinished(output).job()
        return not identity.unlike_job(job) if job else made_it(output)

    destination = destination.fixed(is_own)
    # A preview gets its name first, so a stopped run may have left one.
    return replace(destination, resuming=True, replaceable=list(filter(made_it, destination.names(""))))


def finished_settings(destination: Destination, identity: Identity) -> Settings | None:
    """Those of this command's result, if it is whole already."""
    paths = destination.names("")
    work = Unfinished(paths[0])
    if not is_result(paths[0]) or work.job():
        return None
    # A format that holds no settings may have a preview that does.
    settings = next((found for path in paths if (found := stored_settings(path)) is not None), None)
    if (unlike := identity.unlike_result(settings)) and destination.overwrite:
        return None
    if settings is None:
        _log.warning("Warning: %s is taken as finished. Such a file does not say how it was made.", paths[0])
    elif unlike:
        raise CtridgeError(f"{paths[0]} exists, but was {unlike}.\nUse --overwrite, or choose another name with -o.")
    else:
        _log.info("%s is finished already.", paths[0])
    if (work.folder / LOCK).exists():  # A run was stopped before it had tidied up.
        with work.locked():
            work.clear()
    return settings or {}


def record_of(job: Reconstruction) -> dict[str, Any]:
    """All that `resumed` needs."""
    method, known, region = job.method, job.problem.known, job.problem.region
    return {
        "recipe": {"method": method.name, **method.settings()},
        "options": {**method.values(), **region.corrections, "bin": region.rows.step},
        "corrections": known.corrections,
        "grid": job.problem.scanner.size,
        **({"crop": region.crop, "size": region.size} if region.crop else {}),
        "center": known.center,
        **{name: getattr(known, name) for name in _FOUND},
        **{name: np.asarray(fact).tolist() for name in table.FACTS if (fact := getattr(known, name)) is not None},
        "ctridge": __version__,
    }


def resumed(
    scan: Scan, options: dict[str, Any], work: Unfinished, stored: dict[str, Any], how: Running, writing: int
) -> tuple[Reconstruction, bool]:
    """The job, and whether its finished slices stand. No default is filled in, and nothing is chosen again.

    `options` are those of a `Region`, and `writing` is the memory that the output's format takes.
    """
    work.open(stored)
    with reading(work.folder / JOB_FILE):
        method = METHODS[stored["recipe"]["method"]](**stored["options"] | stored["recipe"])
        corrections = {name: value for name, value in stored["options"].items() if name in table.OPTIONS}
        factor = int(stored["options"]["bin"])
        shape, grid, center = tuple(stored["shape"]), int(stored["grid"]), tuple(stored["center"])
        size, crop = int(stored.get("size", shape[-1])), stored.get("crop")
    options = options | {"size": size, "bin": factor, "crop": crop}
    region = Region.of(scan, **options)
    region = replace(region, control=region.control._replace(asked=corrections))
    if region.shape != shape:
        raise cannot_resume(work.folder, "it has other slices")
    needs_of(scan, region, replace(region.beam, size=grid), method).check(how.memory)
    known = calibrate(scan, region.control._replace(corrections=tuple(stored["corrections"]), check=False), stored)
    known = replace(known, center=center, **{name: stored[name] for name in _FOUND if name in stored})
    facts: dict[str, Any] = {name: np.array(stored[name])[()] for name in table.FACTS if name in stored}
    known = replace(known, **facts)
    problem = Problem.of(known, region, grid)
    job = job_of(replace(problem, window=shared_window(problem)), method, writing)
    job.needs.check(how.memory)
    if stored.get("ctridge") != __version__ and not _would_join(job, work):
        _log.warning(
            "Warning: this release reads or solves %s otherwise than the one that began %s, so all slices are made "
            "again, with the same settings.",
            scan.name,
            work.output,
        )
        return prepared(scan, region, method, how, work.folder, writing), False
    _log.info("Resuming: %d of %d slices are done.", work.journal["done"].sum(), len(work.journal))
    say_warnings(known)
    return job, True


def _would_join(job: Reconstruction, work: Unfinished) -> bool:
    """Whether the finished slice with the most in it comes out as it did."""
    done = np.flatnonzero(work.journal["done"])
    if not done.size:
        return True
    index = int(done[np.abs(work.journal["across"][done]).sum(axis=1).argmax()])
    slab, then = range(index, index + 1), work.volume.read(index)
    now = job.solve(slab, job.read(slab), job.problem.region.threads or usable_threads(), no_tick).images[0]
    now = work.volume.levels.decoded(work.volume.levels.encoded(now)[0])
    return bool(np.linalg.norm(now - then) <= _ROUNDING * np.linalg.norm(then))
