"""Black and white for the pictures of a scan with several rows. They are the same whichever slices are asked for."""

import math
from dataclasses import replace

import numpy as np

from ctridge.corrections.binning import bin_columns, binned_center
from ctridge.corrections.pipeline import sampled
from ctridge.corrections.robust import spread
from ctridge.figures.window import Window, grey_window
from ctridge.projection.projector import Projector
from ctridge.volume.problem import Problem

_COLUMNS, _VIEWS = 512, 720


def shared_window(problem: Problem) -> Window | None:
    """From coarse FBP of the rows that calibration sampled. None if the scan has one slice, which shows its own."""
    known, scan, step = problem.known, problem.known.scan, problem.region.rows.step
    if scan.rows <= step:
        return None
    from ctridge.solvers.fbp import FilteredBackProjection  # Imports numba, which a small ridge solve does without.

    factor, views = math.ceil(scan.columns / _COLUMNS), spread(known.order.size, _VIEWS)
    values, size = sampled(known).values, math.ceil(problem.region.size * step / factor)
    beam, images = scan.source.scaled(factor).beam(size, known.ascending[views], scan.columns // factor), []
    for place, row in enumerate(known.rows):
        beam = replace(beam, center=binned_center(known.corrected_center(row), scan.columns, factor))
        fbp = FilteredBackProjection(Projector(beam, problem.region.threads))
        images.append(fbp(bin_columns(values[views, place], factor), "shepp-logan", 1) * beam.covered())
    return grey_window(np.vstack(images) / np.float32(factor * scan.pixel_at_axis))
