"""A simulated scan, saved."""

from pathlib import Path
from typing import Any

from ctridge.inputs import Inputs
from ctridge.limits import SAMPLE_SIZE
from ctridge.outputs.destination import Kept
from ctridge.outputs.exchange import write_exchange
from ctridge.outputs.names import file_destination
from ctridge.readers.images import read_image
from ctridge.simulate.scans import simulate_scan


def simulate_to_file(
    image: str | None,
    output: str | None,
    overwrite: bool,
    size: int | None,
    views: int,
    photons: float,
    seed: int,
    **settings: Any,
) -> Path:
    """Scan `image`, or the phantom. Zero `photons` means no noise."""
    with Inputs().watching() as inputs:
        picture, pixel_size = (None, None) if image is None else read_image(Path(image), colour=True)
    stem = "phantom" if image is None else Path(image).stem
    destination = file_destination(output, stem, ["h5"], overwrite, Kept(inputs.reached()))
    destination.check()
    size = size or (SAMPLE_SIZE if picture is None else max(picture.shape))
    scan = simulate_scan(
        size, views, picture=picture, pixel_size=pixel_size, photons=photons or None, seed=seed, **settings
    )
    return destination.write([lambda path: write_exchange(path, scan, {"photons": photons, "seed": seed})])[0]
