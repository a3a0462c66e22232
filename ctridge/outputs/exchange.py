"""A simulated scan as Data Exchange."""

from pathlib import Path

import h5py

from ctridge.readers.exchange import DARKS, DATA, FLATS, FORMAT_VERSION, PIXEL_SIZE, THETA
from ctridge.scan import Scan


def write_exchange(path: Path, scan: Scan, settings: dict[str, object]) -> None:
    """Save a simulated scan, with the `settings` that made it."""
    assert scan.flats and scan.darks
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        file["implements"] = "exchange:measurement" if scan.pixel_size else "exchange"
        stacks = (DATA, scan.frames, "theta"), (FLATS, scan.flats, "theta_white"), (DARKS, scan.darks, "theta_dark")
        for name, frames, first_axis in stacks:
            file[name] = frames.read(range(scan.rows))
            file[name].attrs.update(axes=f"{first_axis}:y:x", units="counts")
        file[THETA] = scan.angles
        file[THETA].attrs["units"] = "degrees"
        if scan.pixel_size:
            file[PIXEL_SIZE] = scan.pixel_size
            file[PIXEL_SIZE].attrs["units"] = "mm"
        volume = scan.true_volume
        file["ctridge/reference"] = volume.read(range(scan.rows), axis=0) if volume else scan.reference
        if scan.distances:
            file["ctridge"].attrs[scan.source.kind] = scan.distances
        if scan.center:
            file["ctridge"].attrs["center"] = scan.center[0]
        # The lowest that holds it, so that earlier releases can read it.
        version = FORMAT_VERSION if not scan.center else 2 if scan.cone else 1
        file["ctridge"].attrs.update(settings, format_version=version, size=scan.size)
