"""Forward + adjoint, beside ASTRA's CPU projector, which has one thread."""

from pathlib import Path

import numpy as np
from timing import array_megabytes, median_seconds, row

from ctridge import FanBeam, ParallelBeam, Projector

# Size, views, degrees covered, and the center's offset from the middle.
CASES = [(195, 64, 180, 0), (512, 180, 180, 0), (777, 233, 360, 11.3), (1024, 360, 180, 0), (2048, 1500, 180, 0)]
# Size, views, and the distance from the source to the axis.
FANS = [(512, 180, 1024), (1201, 301, 1500)]


def _compare(name: str, geometry: ParallelBeam | FanBeam, kind: str, scanner: dict) -> None:
    import astra

    theirs = astra.OpTomo(astra.create_projector(kind, scanner, astra.create_vol_geom(*geometry.image_shape)))
    image, large = np.random.default_rng(0).random(geometry.image_shape, np.float32), geometry.size > 2000
    peer, ours = median_seconds(lambda: theirs.BP(theirs.FP(image)), 1 if large else 3), []
    for projector in (Projector(geometry), Projector(geometry, threads=1)):
        held = array_megabytes(lambda p=projector: p.adjoint(p.forward(image)))
        ours.append(median_seconds(lambda p=projector: p.adjoint(p.forward(image)), 5 if large else 25))
    row(f"{name}, {geometry.size}² × {geometry.views}", peer, ours[0], held, f"{peer / ours[1]:.0f}× on one thread")


def products(folder: Path) -> None:
    import astra

    for size, views, turn, offset in CASES:
        geometry = ParallelBeam(size, np.arange(views) * turn / views, size, (size - 1) / 2 + offset)
        _compare(
            "Parallel", geometry, "linear", astra.create_proj_geom("parallel", 1, size, np.deg2rad(geometry.angles))
        )
    for size, views, distance in FANS:
        geometry = FanBeam(size, np.arange(views) * 360 / views, size, distance)
        scanner = astra.create_proj_geom("fanflat", 1, size, np.deg2rad(geometry.angles), distance, 0)
        _compare("Fan", geometry, "line_fanflat", scanner)
