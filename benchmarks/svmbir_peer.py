"""svmbir on the scans of objects.py. Tuning it takes long, so its scores are kept in build/."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from objects import scans

from ctridge.quality.metrics import reference_scores
from ctridge.scan import Scan

BUILD = Path(__file__).parents[1] / "build"


def svmbir_image(scan: Scan, **settings: float) -> np.ndarray:
    """A simulated parallel-beam scan, in ctridge's orientation and unit."""
    import svmbir

    sinogram = -np.log(np.maximum(scan.frames.read([0]), 0.5) / scan.flats.read([0]))
    grid = {"num_rows": scan.size, "num_cols": scan.size, "roi_radius": scan.size}
    volume = svmbir.recon(
        sinogram, np.deg2rad(scan.angles), verbose=0, svmbir_lib_path=str(BUILD / "svmbir"), **grid, **settings
    )
    return volume[0].T / scan.pixel_at_axis


def default_and_tuned(scan: Scan) -> tuple[float, float]:
    """PSNR at the defaults, and at the best `sharpness` and `snr_db` that a compass search finds against the truth."""

    @cache
    def psnr(sharpness: float, snr_db: float) -> float:
        image = svmbir_image(scan, sharpness=sharpness, snr_db=snr_db, num_threads=1)
        return reference_scores(image, scan.reference)["psnr"]

    best = default = 0.0, 30.0
    for step in (1, 0.5):
        # The last two moves keep the weight of the prior, and change only where it turns from quadratic to sparse.
        moves = [(0, 6 * step), (0, -6 * step), (-2 * step, 7 * step), (2 * step, -7 * step)]
        while better := next(
            (there for a, b in moves if psnr(*(there := (best[0] + a, best[1] + b))) > psnr(*best) + 0.02), None
        ):
            best = better
    return psnr(*default), psnr(*best)


def svmbir_scores() -> list[tuple[float, float]]:
    kept = BUILD / "svmbir.json"
    if not kept.exists():
        BUILD.mkdir(exist_ok=True)
        kept.write_text(json.dumps([default_and_tuned(scan) for _, scan in scans()]))
    return json.loads(kept.read_text())
