"""One slice by every general-purpose method, each at its automatic setting."""

import time
from typing import Any

from ctridge.methods.auto import Auto
from ctridge.methods.table import METHODS, method_named, takers
from ctridge.progress import Progress, no_progress
from ctridge.projection.threads import single_blas_thread
from ctridge.result import Panel, Sweep
from ctridge.scan import Scan
from ctridge.workflows.steps import judge_of, posed, slice_result
from ctridge.workflows.sweep import by_estimate, judged


def compare(scan: Scan, *, progress: Progress = no_progress, **options: Any) -> Sweep:
    """FBP, ridge, a Gaussian filter of the τ = 0 image, kernel ridge, TV and the learned prior, on one row.

    The least RMSE wins or, without a reference, the least error on held-out views: the pilot would favour TV.
    `options` are `angles`, `slices`, `size`, `bin`, `remove_rings`, `ring_width` and `threads`, and for the methods
    that take them `weights` and `per_slice`.
    """
    shared, panels = {option: options.pop(option, None) for option in Auto.options()}, []
    methods = [
        method_named(name, **one, **{option: value for option, value in shared.items() if name in takers(option)})
        for name in METHODS
        for one in METHODS[name].compared
    ]
    with single_blas_thread(), progress("Comparing", None) as tick:
        problem, whole = posed(scan, len(methods), [one for one in methods if one.sigma is None], **options)
        slab = judge_of(problem, whole.select(problem.views), tick)
        for method in methods:
            judge = slab if method.stacks else slab.alone
            method = method.chosen(judge)
            started = time.perf_counter()
            solution = method.solve(judge.slice, tick)
            seconds, method = time.perf_counter() - started, method.settled(judge, solution.values)
            result = slice_result(problem, method, solution)
            panels.append(Panel(result, "method", method.held_out(judge), seconds=seconds))
        return judged(problem, panels, by_estimate, "held-out")
