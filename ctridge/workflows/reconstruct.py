"""One image, or one volume, from a scan."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ctridge.methods.auto import Auto
from ctridge.methods.method import Method
from ctridge.methods.table import take_method
from ctridge.progress import Progress, no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.result import Result
from ctridge.scan import Scan
from ctridge.volume.contrast import shared_window
from ctridge.volume.driver import Running, collected
from ctridge.volume.executors import Executor
from ctridge.volume.jobs import job_of, needs_of
from ctridge.volume.problem import Problem
from ctridge.volume.reconstruction import Reconstruction
from ctridge.volume.region import Region
from ctridge.volume.slabs import solid_of
from ctridge.volume.surveys import framed, windowed
from ctridge.workflows.steps import calibrated, resolved, settled, volume_result


def reconstruct(
    scan: Scan,
    method: str | None = None,
    tau: float | str | None = None,
    sigma: float | str | None = None,
    *,
    memory: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Result:
    """`options` are those of the method and of a `Region`."""
    recipe = take_method(options, method=method, tau=tau, sigma=sigma)
    region = Region.of(scan, **options)
    if not region.seeks_crop:
        region.check_held()
    how = Running(Executor(region.threads), progress, memory)
    with single_blas_thread():
        job = prepared(scan, region, recipe, how)
        job.problem.region.check_held()
        return savable(job, how)


def prepared(
    scan: Scan, region: Region, method: Method, how: Running, folder: Path | None = None, writing: int = 0
) -> Reconstruction:
    """Calibrate the scan and choose what is open. The grid may be wider than the output, so it is checked again.

    `folder` is for decoded readings, and `writing` is the memory that the output's format takes.
    """
    beam = solid_of(scan, region.beam, region.rows.step) or region.beam
    likely = (method.choice(beam)[0] if isinstance(method, Auto) else method).fitted(beam)
    needs_of(scan, region, region.beam, likely, writing=writing).check(how.memory)  # Before any data are read.
    problem = Problem.of(calibrated(scan, region), region)
    problem = replace(problem, window=shared_window(problem)).lean()
    if not problem.solid:  # There the grid may change the choice.
        needs_of(scan, problem.region, problem.beam, likely, problem.pipeline.margin).check(how.memory)
    method = resolved(problem, method)
    # A row of a stack is solved as its neighbours are.
    method = method.fitted(problem.solid or problem.beam, alone=scan.rows == 1 and not method.open)
    needs_of(scan, problem.region, problem.beam, method, problem.pipeline.margin, writing).check(how.memory)
    method = settled(problem, method, how.progress)
    return job_of(framed(problem, how, folder), method, writing)


def in_memory(job: Reconstruction, how: Running) -> Result:
    image, journal = collected(job, job.problem.region.shape, how)
    return volume_result(job.problem, job.method, image, journal)


def savable(job: Reconstruction, how: Running) -> Result:
    """In memory, and able to find the scan's window. A scan of one slice needs only its own range for that."""
    problem, result = job.problem, in_memory(job, how)  # Solving leaves the job with readings that are gone afterwards.
    if problem.known.scan.rows <= problem.region.rows.step:
        return result
    return replace(result, windowing=partial(windowed, problem=problem, method=job.method, how=how))
