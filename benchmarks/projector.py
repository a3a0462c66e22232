"""Forward + adjoint, beside ASTRA's CPU projector, which has one thread."""

import astra
import numpy as np
from timing import median_seconds

from ctridge import FanBeam, ParallelBeam, Projector

# Size, views, degrees covered, and the center's offset from the middle.
CASES = [(195, 64, 180, 0), (512, 180, 180, 0), (777, 233, 360, 11.3), (1024, 360, 180, 0), (2048, 360, 180, 0)]
# Size, views, and the distance from the source to the axis.
FANS = [(512, 180, 1024), (1201, 301, 1500)]


def compare(name: str, geometry: ParallelBeam | FanBeam, theirs: astra.OpTomo) -> None:
    image = np.random.default_rng(0).random(geometry.image_shape, np.float32)
    peer = median_seconds(lambda: theirs.T @ (theirs @ image.ravel()), 3 if geometry.size < 2000 else 1)
    ours = []
    for projector in (Projector(geometry), Projector(geometry, threads=1)):
        projector.adjoint(projector.forward(image))
        ours.append(median_seconds(lambda p=projector: p.adjoint(p.forward(image)), 15))
    print(
        f"| {name}, {geometry.size}² × {geometry.views} | {peer * 1e3:.0f} ms | {ours[0] * 1e3:.1f} ms "
        f"| {peer / ours[0]:.0f}× | {peer / ours[1]:.0f}× |"
    )


def main() -> None:
    print("| Beam, size × views | ASTRA | ctridge | Ratio | Ratio on one thread |\n|---|---|---|---|---|")
    for size, views, turn, offset in CASES:
        geometry = ParallelBeam(size, np.arange(views) * turn / views, size, (size - 1) / 2 + offset)
        scanner = astra.create_proj_geom("parallel", 1, size, np.deg2rad(geometry.angles))
        grid = astra.create_vol_geom(size, size)
        compare("Parallel", geometry, astra.OpTomo(astra.create_projector("linear", scanner, grid)))
    for size, views, distance in FANS:
        geometry = FanBeam(size, np.arange(views) * 360 / views, size, distance)
        scanner = astra.create_proj_geom("fanflat", 1, size, np.deg2rad(geometry.angles), distance, 0)
        grid = astra.create_vol_geom(size, size)
        compare("Fan", geometry, astra.OpTomo(astra.create_projector("line_fanflat", scanner, grid)))


if __name__ == "__main__":
    main()
