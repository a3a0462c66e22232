"""How many slices to read, and to solve, at a time."""

import math
from dataclasses import dataclass

from ctridge.errors import CtridgeError
from ctridge.machine import usable_memory
from ctridge.methods.solver import Solver
from ctridge.recipe import Recipe
from ctridge.workflows.plan import Plan

_SHARE_OF_MACHINE = 0.5
_PROGRAM = 260_000_000  # Python and its libraries.
# Measured: the most images and sinograms that a solve holds, and that choosing its settings does.
_SOLVING = {"ridge": (15, 6), "kernel": (9, 18), "tv": (16, 8), "fbp": (10, 9), "omp": (12, 12)}
_CHOOSING = {"ridge": (27, 12), "kernel": (20, 22), "tv": (16, 12), "fbp": (22, 16), "omp": (26, 18)}
_PER_FOLD, _SCORING = 15, 8
_COPIES_OF_READINGS = 5
_CHUNK_BYTES, _CHUNK_SLICES = 3_000_000, 16
_CHUNK_WORK = 2_000_000_000  # Matrix entries times steps: well under a second, which is what a kill can lose.
_CHUNKS_PER_SOLVER = 16  # So that all of them finish at nearly the same time.


@dataclass(frozen=True)
class Budget:
    solvers: int
    """Slices that are solved at once."""
    slices: int
    """In a chunk."""
    spare: int
    """Bytes that are left for decoded readings."""

    @staticmethod
    def of(plan: Plan, recipe: Recipe, solver: Solver, threads: int, memory: int | None) -> "Budget":
        """Refuses a stated `memory` that one slice does not fit in. The default is only a guide."""
        geometry, scan = plan.geometry, plan.survey.scan
        image, sinogram = 4 * geometry.size**2, 4 * geometry.views * geometry.columns
        images, sinograms = _SOLVING[recipe.method]
        solving = max(images, _SCORING * (plan.reference is not None)) * image + sinograms * sinogram
        solving += (recipe.nonzeros or 0) * (12 * (recipe.nonzeros or 0) + 100 * geometry.views)
        frames = sum(part.shape[0] for part in (scan.frames, scan.flats, scan.darks) if part)
        passing = _COPIES_OF_READINGS * 4 * frames * plan.rows.step * scan.columns + 8 * plan.size**2
        fixed = _PROGRAM + 16 * plan.size * len(plan.rows) + 16 * geometry.matrix_entries * (solver.form == "matrix")
        folds = min(math.ceil(96 / geometry.views), 8) if recipe.method == "tv" else 0
        images, sinograms = _CHOOSING[recipe.method]
        choosing = (images + _PER_FOLD * folds) * image + sinograms * sinogram if recipe.open else 0
        needed = fixed + max(solving + passing * min(len(plan.rows), 2), choosing)
        if memory is not None and needed > memory:
            instead = ", or give the settings instead of auto" * (choosing > solving)
            raise CtridgeError(
                f"One slice of {scan.name} needs about {math.ceil(needed / 1e7) * 10} MB, and --memory allows "
                f"{memory / 1e6:.0f} MB.\nRaise it, or use --bin{instead}."
            )
        room = (memory or int(_SHARE_OF_MACHINE * usable_memory())) - fixed
        solvers = max(1, min(threads, len(plan.rows), (room - passing) // (solving + passing)))
        work = geometry.matrix_entries * (1 if recipe.method == "fbp" else recipe.nonzeros or 100)
        slices = min(
            (room - solvers * solving) // ((solvers + 1) * passing),  # One more chunk is being read.
            _COPIES_OF_READINGS * _CHUNK_BYTES // passing,
            _CHUNK_WORK // work,
            _CHUNK_SLICES,
            math.ceil(len(plan.rows) / (_CHUNKS_PER_SOLVER * threads)),
        )
        slices = max(1, slices)
        return Budget(solvers, slices, max(0, room - solvers * solving - (solvers + 1) * slices * passing))
