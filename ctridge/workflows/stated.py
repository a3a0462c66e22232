"""Checking what the user states about a scan's geometry, beam and truth, and putting it in the place of the file's."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from ctridge.errors import CtridgeError, check_choice, check_number
from ctridge.frames import Frames
from ctridge.geometry import source_at
from ctridge.geometry.sources import Distances
from ctridge.limits import ENERGIES, FOOTPRINTS, MAX_DISTANCE, MAX_TILT, PIXEL_SIZES, SIGNALS
from ctridge.readers.finished import open_finished, read_image
from ctridge.readers.reading import check_numbers
from ctridge.scan import Scan

Source = str | PathLike[str]


def with_settings(
    scan: Scan,
    center: float | tuple[float, float] | str | None,
    signal: str | None,
    air: float | str | None,
    footprint: str | None,
) -> Scan:
    if center == "auto":
        scan = replace(scan, center=None)
    elif center is not None:
        top, bottom = center if isinstance(center, tuple | list) else (center, center)
        if top != bottom and scan.rows == 1:
            raise CtridgeError(f"{scan.name} has one row, so it has one center, not {top}:{bottom}.")
        for column in (top, bottom):
            scan.check_column(column)
        scan = scan.stating("option", center=(float(top), float(bottom)))
    if signal is not None:
        check_choice("signal", signal, SIGNALS)
    if footprint is not None:
        check_choice("footprint", footprint, FOOTPRINTS)
    if air not in (None, "auto", "none"):
        check_number("air", air, -1e30, 1e30)
    return scan.stating("option", signal=signal, air=air, footprint=footprint)


def with_tilt(scan: Scan, tilt: float | str | None) -> Scan:
    if tilt is None or tilt == "auto":
        return scan.stating("option", tilt=tilt)
    check_number("tilt", tilt, -MAX_TILT, MAX_TILT)
    if scan.origins.get("center") == "option" and len({*(scan.center or ())}) > 1:
        raise CtridgeError("Give the axis's lean by --tilt or by --center TOP:BOTTOM, not both.")
    return scan.stating("option", tilt=float(tilt))


def with_beam(scan: Scan, energy: float | None, distance: float | None) -> Scan:
    if energy is not None:
        check_number("--energy", energy, *ENERGIES)
    if distance is not None:
        check_number("--distance", distance, 0, MAX_DISTANCE)
    return scan.stating("option", energy=energy, distance=distance)


def with_center_row(scan: Scan, center_row: float | None) -> Scan:
    if center_row is not None and not scan.cone:
        raise CtridgeError(f"--center-row applies only to cone beam, and {scan.name} is {scan.source.kind} beam.")
    if not scan.cone:
        return replace(scan, center_row=None)
    if (scan := scan.stating("option", center_row=center_row)).center_row is not None:
        reach = max(scan.source.distance or 0, scan.rows)  # No ray may be steeper than 45°.
        check_number(f"The center row of {scan.name}", scan.center_row, scan.rows - 1 - reach, reach)
    return scan


def with_geometry(scan: Scan, pixel_size: float | None, fan: Distances | None, cone: Distances | None) -> Scan:
    stated, scan = scan, scan.stating("option", pixel_size=pixel_size)
    if scan.pixel_size is not None:
        check_number(f"The pixel size of {scan.name}, in mm,", scan.pixel_size, *PIXEL_SIZES)
    elif fan or cone:
        raise CtridgeError(
            f"--{'fan' if fan else 'cone'} needs the detector's --pixel-size. "
            "If its distances are in pixels, use --pixel-size 1."
        )
    if fan or cone:
        scan = scan.stating("option", source=source_at(fan, scan.pixel_size or 1, cone))
    else:  # Distances that the file gives in mm stay so, and those in pixels too.
        scan = replace(scan, source=source_at(stated.fan, (stated.pixel_size and scan.pixel_size) or 1, stated.cone))
    if scan.cone and scan.separate_rows:
        raise CtridgeError(f"The rows of {scan.name} are time steps or channels, so it is no cone.\nUse --fan.")
    if scan.cone and scan.rows == 1 and not scan.center_row:
        scan = replace(scan, source=source_at(scan.cone, scan.pixel_size or 1))
    ratio = np.float32(stated.pixel_at_axis / scan.pixel_at_axis)  # The same object, in the new unit.
    return replace(
        scan,
        reference=None if scan.reference is None else scan.reference * ratio,
        true_volume=scan.true_volume and scan.true_volume.mapped(partial(np.multiply, ratio)),
    )


def with_reference(scan: Scan, reference: Source | np.ndarray | None) -> Scan:
    if reference is None:
        return scan
    reference = reference if isinstance(reference, str | PathLike) else np.asarray(reference)
    files = scan.files if isinstance(reference, np.ndarray) else (*scan.files, Path(reference))
    if isinstance(reference, np.ndarray):
        check_numbers("The reference", reference.shape, reference.dtype, (2, 3))
        pages = Frames.of(np.array(reference, ndmin=3, copy=None))
    else:
        pages = (found := open_finished(Path(reference))).pages
        if found.hounsfield and found.is_stack:
            raise CtridgeError(f"{reference} has {pages.shape[0]} frames, but a DICOM reference must be one slice.")
    if pages.shape[0] == 1:
        image = pages.read([0], axis=0)[0] if isinstance(reference, np.ndarray) else read_image(Path(reference))[0]
        return replace(scan.stating("option", reference=image), true_volume=None, files=files)
    if pages.shape[0] != scan.rows or pages.shape[1] != pages.shape[2]:
        raise CtridgeError(
            f"The reference has {pages.shape[0]} pages of {pages.shape[1]} × {pages.shape[2]} pixels.\n"
            f"Give one image, or a square and uncropped one for each of the {scan.rows} rows of {scan.name}."
        )
    return replace(scan.stating("option", true_volume=pages), reference=None, files=files)
