"""The one driver. It cuts a job into slabs, has an executor solve them, and gives each to a sink as it finishes."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ctridge.arrays import Array, runs
from ctridge.progress import Progress, no_progress, no_tick
from ctridge.projection.threads import single_blas_thread
from ctridge.volume.budget import Budget
from ctridge.volume.executors import Executor
from ctridge.volume.job import Job, Slab
from ctridge.volume.staging import Stage


@dataclass(frozen=True)
class Running:
    """How to run. None of it changes the result."""

    executor: Executor
    progress: Progress = no_progress
    memory: int | None = None


def run(job: Job, wanted: Sequence[int], sink: Callable[[Slab], object], how: Running, folder: Path | None) -> None:
    """Solve the `wanted` slices. Decoded readings go in `folder`, or with none in a temporary one."""
    budget = Budget.of(job.needs, how.executor.threads(), how.memory, how.executor.remote)
    slabs, single = runs(wanted, budget.slices), job.needs.slices == budget.slices
    with ExitStack() as stack:
        stack.enter_context(single_blas_thread())
        if len(slabs) > 1 or how.executor.remote or job.needs.shared:
            job.stage(slabs, Stage(None if how.executor.remote else budget.spare, folder, stack, how.progress))
        tick = stack.enter_context(how.progress(*(("Solving", None) if single else ("Slices", len(wanted)))))
        for slab in stack.enter_context(closing(how.executor.run(job, slabs, budget, tick if single else no_tick))):
            sink(slab)
            for _ in slab.images:
                tick()


def collected(job: Job, shape: tuple[int, ...], how: Running) -> tuple[Array, np.ndarray]:
    """All of a job's slices in memory, with their records."""
    volume, records = np.empty((job.needs.slices, *shape[-2:]), np.float32), dict[int, np.ndarray]()
    job.needs = replace(job.needs, fixed=job.needs.fixed + volume.nbytes * (len(volume) > 1))

    def sink(slab: Slab) -> None:
        volume[slab.first : slab.first + len(slab.images)], records[slab.first] = slab.images, slab.records

    run(job, range(len(volume)), sink, how, None)
    return volume.reshape(shape), np.concatenate([records[first] for first in sorted(records)])
