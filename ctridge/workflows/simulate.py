"""A simulated scan, saved."""

from pathlib import Path
from typing import Any

from ctridge import __version__
from ctridge.inputs import Inputs
from ctridge.limits import SAMPLE_SIZE
from ctridge.names import seen_from
from ctridge.outputs.exchange import write_exchange
from ctridge.outputs.names import Place
from ctridge.provenance import command_line
from ctridge.readers.finished import read_image
from ctridge.simulate.scans import simulate_scan


def simulate_to_file(
    place: Place,
    image: str | None,
    size: int | None,
    views: int,
    photons: float,
    flaws: list[str] | None,
    **settings: Any,
) -> Path:
    """Scan `image`, or the phantom. Zero `photons` means no noise."""
    with Inputs().watching() as inputs:
        picture, pixel_size = (None, None) if image is None else read_image(Path(image), colour=True)
    place.keep.add(inputs.reached())
    destination = place.files("phantom" if image is None else Path(image).stem, ["h5"])
    destination.check()
    size = size or (SAMPLE_SIZE if picture is None else max(picture.shape))
    scan = simulate_scan(
        size, views, flaws=flaws or (), picture=picture, pixel_size=pixel_size, photons=photons or None, **settings
    )
    options = {"size": size, "angles": views, "photons": photons, "flaws": flaws and ",".join(flaws), **settings}
    command = command_line("simulate", [] if image is None else [seen_from(Path(image), Path(image))], options)
    record = {"photons": photons, "seed": settings["seed"], "ctridge": __version__, "command": command}
    return destination.write([lambda path: write_exchange(path, scan, record)])[0]
