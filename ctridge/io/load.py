"""From a path and what the user states to a `Scan`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ctridge.errors import CtridgeError, check_choice, check_number
from ctridge.geometry import Doubles, even_angles
from ctridge.io.angles import read_angle_file
from ctridge.io.arrange import in_degrees, settle_axes, with_axes
from ctridge.io.images import read_image
from ctridge.io.reading import check_detector, check_numbers
from ctridge.limits import ANGLE_UNITS, FOOTPRINTS, PIXEL_SIZES, SIGNALS
from ctridge.scan import Frames, Scan
from ctridge.simulate.scans import sample_scan

Source = str | PathLike[str]

# Each module has a function read_<module>(path), and is imported only for its own files.
_READERS = {
    "npy": (".npy",),
    "tiff": (".tif", ".tiff"),
    "exchange": (".h5", ".hdf5", ".hdf"),
}


def load_scan(
    source: Source | np.ndarray | None = None,
    *,
    theta: Source | ArrayLike | None = None,
    angle_range: tuple[float, float] | None = None,
    endpoint: bool = False,
    theta_unit: str | None = None,
    clockwise: bool = False,
    axes: Sequence[str] | None = None,
    center: float | tuple[float, float] | str | None = None,
    signal: str | None = None,
    air: float | str | None = None,
    pixel_size: float | None = None,
    footprint: str | None = None,
    reference: Source | np.ndarray | None = None,
) -> Scan:
    """Open a scan: a file, a sinogram or stack in memory, or with no `source` the built-in sample.

    The other arguments are the command line's options of the same names (`angle_range` is `--range`),
    and win over what the file states. Readings stay in the file until they are needed.
    """
    scan = _read(source)
    if theta is not None and angle_range is not None:
        raise CtridgeError("Give the angles by --theta or by --range, not both.")
    if theta is not None:
        scan = _with_theta(scan, theta)
    elif angle_range is not None:
        scan = replace(scan, angles=None)
    scan = with_axes(scan, axes.split(",") if isinstance(axes, str) else axes) if axes else settle_axes(scan)
    check_detector(scan.name, *scan.frames.shape)
    if angle_range is not None:
        angles = even_angles(scan.views, *angle_range, endpoint)
        scan = replace(scan.stating("option", angles=angles), angle_unit=None, angle_source="--range")
    if scan.angles is None:
        missing = f", and there is no {scan.angle_source}" if scan.angle_source else ""
        raise CtridgeError(f"{scan.name} states no angles{missing}.\nUse --theta FILE or --range START STOP.")
    if theta_unit is not None:
        check_choice("theta_unit", theta_unit, ANGLE_UNITS)
    scan = in_degrees(scan.stating("option", angle_unit=theta_unit))
    if clockwise and scan.angles is not None:
        scan = replace(scan, angles=-scan.angles)
    return _with_reference(_with_settings(scan, center, signal, air, pixel_size, footprint), reference)


def _read(source: Source | np.ndarray | None) -> Scan:
    if source is None:
        return sample_scan()
    if isinstance(source, np.ndarray):
        check_numbers("The scan", source.shape, source.dtype, (2, 3))
        return Scan("the array", Frames.of(source))
    path = Path(source)
    if not path.exists():
        raise CtridgeError(f"{path} does not exist.")
    for module, suffixes in _READERS.items():
        if path.suffix.lower() in suffixes and not path.is_dir():
            scan: Scan = getattr(import_module(f"ctridge.io.{module}"), f"read_{module}")(path)
            return scan
    known = ", ".join(suffix for suffixes in _READERS.values() for suffix in suffixes)
    raise CtridgeError(f"{path} is not a kind of scan that ctridge reads.\nGive a file that ends in one of {known}.")


def _with_theta(scan: Scan, theta: Source | ArrayLike) -> Scan:
    angles: Doubles
    if not isinstance(theta, str | PathLike):
        angles, unit, source = np.array(theta, np.float64).ravel(), None, "theta"
    elif not Path(theta).exists() and Path(scan.name).suffix.lower() in _READERS["exchange"]:
        from ctridge.io import hdf5

        with hdf5.opened(Path(scan.name)) as file:
            if str(theta) not in file:
                raise CtridgeError(f"{theta} is neither a file nor an array in {scan.name}.")
            angles, unit = hdf5.read_angles(Path(scan.name), file, str(theta))
        source = f"{theta} in {scan.name}"
    else:
        (angles, unit), source = read_angle_file(Path(theta)), str(theta)
        scan = replace(scan, files=(*scan.files, Path(theta)))
    return replace(scan.stating("option", angles=angles), angle_unit=unit, angle_source=source)


def _with_settings(
    scan: Scan,
    center: float | tuple[float, float] | str | None,
    signal: str | None,
    air: float | str | None,
    pixel_size: float | None,
    footprint: str | None,
) -> Scan:
    if center == "auto":
        scan = replace(scan, center=None)
    elif center is not None:
        top, bottom = center if isinstance(center, tuple | list) else (center, center)
        for column in (top, bottom):
            check_number(f"The center of {scan.name}", column, 0, scan.columns - 1)
        scan = scan.stating("option", center=(float(top), float(bottom)))
    if signal is not None:
        check_choice("signal", signal, SIGNALS)
    if footprint is not None:
        check_choice("footprint", footprint, FOOTPRINTS)
    if air not in (None, "auto", "none"):
        check_number("air", air, -1e30, 1e30)
    if pixel_size is not None:
        check_number("pixel_size", pixel_size, *PIXEL_SIZES)
        if scan.reference is not None:  # The same object, in the new unit.
            scan = replace(scan, reference=scan.reference * ((scan.pixel_size or 1) / pixel_size))
    return scan.stating("option", signal=signal, air=air, pixel_size=pixel_size, footprint=footprint)


def _with_reference(scan: Scan, reference: Source | np.ndarray | None) -> Scan:
    if reference is None:
        return scan
    if isinstance(reference, np.ndarray):
        check_numbers("The reference", reference.shape, reference.dtype, (2,))
        return scan.stating("option", reference=reference.astype(np.float32))
    return replace(
        scan.stating("option", reference=read_image(Path(reference))[0]), files=(*scan.files, Path(reference))
    )
