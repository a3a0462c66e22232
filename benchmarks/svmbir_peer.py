"""svmbir on the scans of objects.py and solids.py. Tuning it takes long, so its scores are kept in build/."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from objects import scans
from solids import solid_scans, volume_psnr

from ctridge.quality.metrics import reference_scores
from ctridge.scan import Scan

BUILD = Path(__file__).parents[1] / "build"
_DEFAULTS = 0.0, 30.0
Setting = tuple[float, float]


def svmbir_volume(sinograms: np.ndarray, angles: np.ndarray, size: int, **settings: Any) -> np.ndarray:
    """From parallel-beam line integrals as (view, row, column), in ctridge's orientation."""
    import svmbir

    grid = {"num_rows": size, "num_cols": size, "roi_radius": size, "svmbir_lib_path": str(BUILD / "svmbir")}
    return svmbir.recon(sinograms, np.deg2rad(angles), verbose=0, **grid, **settings).transpose(0, 2, 1)


def svmbir_image(scan: Scan, **settings: float) -> np.ndarray:
    """A simulated parallel-beam scan, in ctridge's unit."""
    sinogram = -np.log(np.maximum(scan.frames.read([0]), 0.5) / scan.flats.read([0]))
    return svmbir_volume(sinogram, scan.angles, scan.size, **settings)[0] / scan.pixel_at_axis


def _tuned(psnr: Callable[[float, float], float], best: Setting, steps: Iterable[float]) -> Setting:
    """The `sharpness` and `snr_db` that a compass search finds against the truth."""
    for step in steps:
        # The last two moves keep the weight of the prior, and change only where it turns from quadratic to sparse.
        moves = [(0, 6 * step), (0, -6 * step), (-2 * step, 7 * step), (2 * step, -7 * step)]
        while better := next(
            (there for a, b in moves if psnr(*(there := (best[0] + a, best[1] + b))) > psnr(*best) + 0.02), None
        ):
            best = better
    return best


def default_and_tuned(scan: Scan) -> tuple[float, float]:
    """PSNR at the defaults, and at the best setting."""

    @cache
    def psnr(sharpness: float, snr_db: float) -> float:
        image = svmbir_image(scan, sharpness=sharpness, snr_db=snr_db, num_threads=1)
        return reference_scores(image, scan.reference)["psnr"]

    return psnr(*_DEFAULTS), psnr(*_tuned(psnr, _DEFAULTS, (1, 0.5)))


def _volumes_tuned() -> Iterator[float]:
    """With weights. A search starts where that of the last object ended, at the same views and dose."""

    def psnr(scan: Scan, truth: np.ndarray, sharpness: float, snr_db: float) -> float:
        settings = {"sharpness": sharpness, "snr_db": snr_db, "weight_type": "transmission", "num_threads": 1}
        volume = svmbir_volume(scan.frames.read(range(scan.rows)), scan.angles, truth.shape[-1], **settings)
        return volume_psnr(volume, truth)

    found = dict[tuple[int, float], Setting]()
    for name, photons, scan, truth in solid_scans():
        at, dose = cache(partial(psnr, scan, truth)), (scan.views, photons)
        found[dose] = _tuned(at, found.get(dose, _DEFAULTS), (0.5,) if dose in found else (1, 0.5))
        print(f"svmbir, {name}, {scan.views} views, {photons:g} photons: {at(*found[dose]):.2f} dB at {found[dose]}")
        yield at(*found[dose])


def _kept(name: str, scores: Iterable[Any]) -> Any:
    kept = BUILD / name
    if not kept.exists():
        BUILD.mkdir(exist_ok=True)
        kept.write_text(json.dumps(list(scores)))
    return json.loads(kept.read_text())


def svmbir_scores() -> list[tuple[float, float]]:
    return _kept("svmbir.json", (default_and_tuned(scan) for _, scan in scans()))


def svmbir_volume_scores() -> list[float]:
    return _kept("svmbir_volumes.json", _volumes_tuned())
