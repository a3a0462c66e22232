"""Which job reconstructs a scan, and what that takes."""

from dataclasses import replace

from ctridge.geometry import Beam
from ctridge.methods.method import Method
from ctridge.scan import Scan
from ctridge.volume.budget import Needs
from ctridge.volume.problem import Problem
from ctridge.volume.reconstruction import Reconstruction, plane_needs
from ctridge.volume.region import Region
from ctridge.volume.slabs import layered
from ctridge.volume.solid_budget import solid_needs
from ctridge.volume.solid_reconstruction import SolidReconstruction
from ctridge.volume.two_passes import with_filter


def needs_of(scan: Scan, region: Region, beam: Beam, method: Method, margin: int = 0, writing: int = 0) -> Needs:
    """For the whole work on this grid, from calibration on. The corrections need `margin` rows beside a slab.

    `writing` is what the output's format takes.
    """
    needs, whole = plane_needs(scan, region, beam, method, margin), layered(scan, beam, region.rows.step, method)
    needs = replace(needs, fixed=needs.fixed + writing)
    needs = solid_needs(needs, scan, whole, region, method, margin) if whole else needs
    return with_filter(needs, scan, region.corrections)


def job_of(problem: Problem, method: Method, writing: int = 0) -> Reconstruction:
    needs = needs_of(problem.known.scan, problem.region, problem.beam, method, problem.pipeline.margin, writing)
    return (SolidReconstruction if problem.layered(method) else Reconstruction)(problem, method, needs)
