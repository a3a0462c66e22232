"""A simulated scan, saved."""

from pathlib import Path
from typing import Any

from ctridge.inputs import Inputs
from ctridge.limits import SAMPLE_SIZE
from ctridge.outputs.exchange import write_exchange
from ctridge.outputs.names import Place
from ctridge.readers.finished import read_image
from ctridge.simulate.scans import simulate_scan


def simulate_to_file(place: Place, image: str | None, size: int | None, photons: float, **settings: Any) -> Path:
    """Scan `image`, or the phantom. Zero `photons` means no noise."""
    with Inputs().watching() as inputs:
        picture, pixel_size = (None, None) if image is None else read_image(Path(image), colour=True)
    place.keep.add(inputs.reached())
    destination = place.files("phantom" if image is None else Path(image).stem, ["h5"])
    destination.check()
    size = size or (SAMPLE_SIZE if picture is None else max(picture.shape))
    scan = simulate_scan(size, picture=picture, pixel_size=pixel_size, photons=photons or None, **settings)
    noise = {"photons": photons, "seed": settings["seed"]}
    return destination.write([lambda path: write_exchange(path, scan, noise)])[0]
