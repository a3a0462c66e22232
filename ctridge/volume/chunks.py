"""The one function that reads and solves some slices, and running it on this machine's threads."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ctridge.arrays import Array
from ctridge.methods.solver import Solve, Solver
from ctridge.methods.table import prepare
from ctridge.progress import Progress, Tick, no_tick
from ctridge.projection.projector import Projector
from ctridge.quality.metrics import reference_scores
from ctridge.recipe import Recipe
from ctridge.volume.staging import decoded_bytes, held, spooled
from ctridge.volume.unfinished import journal_type
from ctridge.workflows.plan import Plan

_DECODING_ROOM = 60_000_000  # However much is allowed: more would be no faster.


class Chunk(NamedTuple):
    first: int
    """The index of its first slice in the volume."""
    images: Array
    records: np.ndarray


@dataclass(eq=False)
class Job:
    """All that was decided once for a scan. It can be sent to another process."""

    plan: Plan
    recipe: Recipe
    solver: Solver
    threads: int
    """For one slice."""

    def __post_init__(self) -> None:
        # Rows share a solve unless the axis is tilted, or the object widens.
        self.solve_at = lru_cache(maxsize=1)(partial(_prepare, self.plan, self.recipe, self.solver, self.threads))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Job, (self.plan, self.recipe, self.solver, self.threads)


def _prepare(plan: Plan, recipe: Recipe, solver: Solver, threads: int, center: float, grid: int) -> Solve:
    return prepare(Projector(plan.projector(center, grid).geometry, threads), recipe, solver)


def solve_chunk(
    job: Job, indices: range, turn: AbstractContextManager[Any] | None = None, tick: Tick = no_tick
) -> Chunk:
    """Read some of the plan's slices, wait for `turn`, and solve them. No slice depends on the others."""
    plan = job.plan
    rows = plan.rows[indices.start : indices.stop]
    readings = plan.read(rows)
    with turn or nullcontext():
        images, records = (
            np.empty((len(rows), plan.size, plan.size), np.float32),
            np.zeros(len(rows), journal_type(plan.size)),
        )
        for index, one in enumerate(plan.slices(rows, readings)):
            tick()
            solution = job.solve_at(one.center, one.grid)(one.sinogram, tick)
            images[index] = image = plan.finish(solution.values, job.recipe.sigma)
            scores, middle = reference_scores(image, plan.reference), plan.size // 2
            rmse, ssim = (np.nan if scores.get(name) is None else scores[name] for name in ("rmse", "ssim"))
            counts = solution.iterations, solution.converged, one.repaired, True
            records[index] = image[middle], image[:, middle], rmse, ssim, *counts
    return Chunk(indices.start, images, records)


def cut(wanted: Sequence[int], most: int) -> list[range]:
    """Ascending indices as runs of at most `most`."""
    runs = ([index for _, index in run] for _, run in groupby(enumerate(wanted), lambda pair: pair[1] - pair[0]))
    return [range(start, min(start + most, run[-1] + 1)) for run in runs for start in run[::most]]


def stage(plan: Plan, chunks: Sequence[range], spare: int | None, folder: Path, progress: Progress) -> None:
    """Have `plan` read from where a chunk's rows are cheap: memory if `spare` bytes hold them, else files in `folder`.

    With `spare` None the job goes to other processes, so nothing large may stay in memory.
    """
    scan, staged = plan.survey.scan, {}
    rows = plan.detector_rows(plan.rows[chunks[0].start : chunks[-1].stop])
    room = _DECODING_ROOM if spare is None else min(spare, _DECODING_ROOM)
    for name in ("darks", "flats", "frames"):
        frames = getattr(scan, name)
        if frames is None or len(chunks) == 1 or (frames.reads_rows_alone and not (spare is None and frames.in_memory)):
            continue
        if spare is not None and 3 * decoded_bytes(frames, rows) <= room:
            staged[name], room = held(frames, rows), room - decoded_bytes(frames, rows)
        else:
            staged[name] = spooled(frames, rows, folder / f"spool-{name}", room, progress)
    plan.survey.read_from(**staged)


def run_here(job: Job, chunks: Sequence[range], solvers: int) -> Generator[Chunk, None, None]:
    """Yield chunks as they finish. One more thread than may solve is reading, and the caller writes meanwhile."""
    turn, stopping = threading.Semaphore(solvers), threading.Event()

    def tick() -> None:
        if stopping.is_set():
            raise InterruptedError

    with ThreadPoolExecutor(solvers + 1, thread_name_prefix="ctridge-chunk") as pool:
        try:
            yield from as_finished(
                lambda indices: pool.submit(solve_chunk, job, indices, turn, tick),
                lambda futures: wait(futures, return_when=FIRST_COMPLETED).done,
                chunks,
                lambda: solvers + 1,
            )
        finally:
            stopping.set()


def as_finished(
    submit: Callable[[range], Any],
    some_done: Callable[[set[Any]], Iterable[Any]],
    chunks: Sequence[range],
    window: Callable[[], int],
) -> Iterator[Chunk]:
    """Keep no more than `window` futures out, so that results never pile up."""
    waiting, out = iter(chunks), set[Any]()
    while out := out | {submit(indices) for indices in islice(waiting, max(window() - len(out), 0))}:
        for future in some_done(out):
            out.remove(future)
            yield future.result()
