"""NXtomo, and other files in which an `image_key` tells projections from flats and darks."""

import logging
from dataclasses import replace
from pathlib import Path
from posixpath import dirname

import numpy as np

from ctridge.arrays import Doubles, Indices
from ctridge.errors import CtridgeError
from ctridge.geometry import ConeSource, FanSource
from ctridge.readers import hdf5
from ctridge.readers.container import Entries, angles_in, find_angles, find_entry, listing
from ctridge.readers.reading import KEV_PER_UNIT, MM_PER_UNIT, not_one_circle, say_if_oblong
from ctridge.scan import Scan

PROJECTION, FLAT, DARK = 0, 1, 2
_ALIGNMENT = -1  # In image_key_control. These frames count as projections in image_key.
_NARROWEST_FAN = 0.005  # The detector's half-width over its distance from the source. A synchrotron is far below it.
_LEAST_MAGNIFICATION = 1.01  # A pixel size is seldom known better than this.
_JITTER = 20  # Pixels by which a stage may move the sample between views, against rings.
_MONITORS = ("control/data", "instrument/diode/data", "diode/data")
_ENERGIES = ("instrument/beam/incident_energy", "beam/incident_energy", "instrument/monochromator/energy")
_log = logging.getLogger(__name__)


def keyed_data(path: Path, entries: Entries, dataset: str | None) -> tuple[str, str] | None:
    """The names of the frames and of their key, if this is such a file."""
    keys = [name for name in entries if name.rpartition("/")[2] == "image_key"]
    if not keys:
        return None
    stacks = [name for name, entry in entries.items() if len(entry.shape) == 3 and name.rpartition("/")[2] == "data"]
    if dataset is not None:
        stacks = [find_entry(path, entries, dataset)]
    elif not stacks:
        for key in keys:
            hdf5.report_broken_link(path, f"{dirname(key)}/data")
    pairs = [
        (data, key)
        for data in stacks
        for key in sorted(keys, key=lambda key: dirname(key) != dirname(data))
        if key.partition("/")[0] == data.partition("/")[0] or "/" not in key
    ]
    fitting = [(data, key) for data, key in pairs if entries[key].shape == entries[data].shape[:1]]
    if pairs and not fitting and dataset is None:
        data, key = pairs[0]
        raise CtridgeError(f"{key} in {path} has shape {entries[key].shape}, but {data} has {entries[data].shape}.")
    # The same frames are usually linked from several groups; the detector's come with their own key.
    detectors = [pair for pair in fitting if dirname(pair[0]) == dirname(pair[1]) and "instrument" in pair[0]]
    chosen = dict(reversed(detectors or fitting))
    if len(chosen) > 1 and (detectors or len({name.partition("/")[0] for name in chosen}) > 1):
        scans = listing({name: entries[name] for name in sorted(chosen)})
        raise CtridgeError(f"{path} has several scans:{scans}\nChoose one with --dataset NAME.")
    return next(iter(detectors or fitting), None)


def frame_kinds(entries: Entries, key: str) -> Indices:
    kinds, control = entries[key].values().astype(int), entries.get(f"{key}_control")
    if control and control.shape == kinds.shape:
        kinds[control.values() == _ALIGNMENT] = _ALIGNMENT
    return kinds


def read_nexus(path: Path, entries: Entries, data: str, key: str) -> Scan:
    kinds, frames = frame_kinds(entries, key), entries[data].frames()
    views, flats, darks = (np.flatnonzero(kinds == kind) for kind in (PROJECTION, FLAT, DARK))
    if not views.size:
        raise CtridgeError(f"{key} in {path} marks none of its {kinds.size} frames as a projection.")
    root = data.partition("/")[0]
    rotation = f"{root}/sample/rotation_angle"
    if rotation in entries:
        values, unit = angles_in(path, entries, rotation)
        angles = {"angles": values, "angle_unit": unit, "angle_source": f"{rotation} in {path}"}
    else:
        inside = {name: entry for name, entry in entries.items() if name.startswith(f"{root}/") or "/" not in name}
        angles = find_angles(path, inside, (kinds.size, views.size))
    # The key may have been found by a link in a group of plottable data, and the entry may lie inside another.
    keys = [name for name in (key, *entries) if name.startswith(f"{root}/") and name.endswith("/image_key")]
    detector = dirname(next((name for name in keys if "/instrument/" in name), key))
    entry = detector.partition("/instrument/")[0] if "/instrument/" in detector else root
    scan = Scan(
        str(path),
        frames.pages(views),
        axes_known=True,
        is_view=kinds == PROJECTION,
        flats=frames.pages(flats) if flats.size else None,
        darks=frames.pages(darks) if darks.size else None,
        monitor=_monitor(entries, entry, kinds),
        flips=_flips(path, entries, entry, detector),
        energy=hdf5.first_stated(entries, [f"{entry}/{name}" for name in _ENERGIES], KEV_PER_UNIT),
        files=(path, *entries[data].files()),
        **angles,  # type: ignore[arg-type]
    )
    return _with_distances(scan, entries, entry, detector)


def _monitor(entries: Entries, entry: str, kinds: Indices) -> Doubles | None:
    """From the first monitor that has a reading for every view, and varies."""
    for monitor in filter(None, (entries.get(f"{entry}/{name}") for name in _MONITORS)):
        owners = kinds if monitor.shape == kinds.shape else kinds[kinds == PROJECTION]
        if monitor.shape == owners.shape:
            readings = monitor.values().astype(np.float64)
            usable = np.isfinite(readings) & (readings > 0)
            views, flats = readings[owners == PROJECTION], readings[usable & (owners == FLAT)]
            if usable[owners == PROJECTION].all() and np.ptp(views):
                return np.asarray(views / (flats.mean() if flats.size else np.median(views)))
    return None


def _flips(path: Path, entries: Entries, entry: str, detector: str) -> tuple[bool, bool]:
    """Up-down and left-right, from half turns of the detector or, in older files, from two flags."""
    turned = np.zeros(2, bool)
    with hdf5.opened(path) as file:
        stated = file[entry].attrs
        # Before its version 2, the ESRF's NXtomo had z upwards and x along the beam. NeXus has y and z.
        old = "NeXus_Coordinate_System" not in stated and hdf5.text(stated.get("version", "")).startswith(("0.", "1."))
        for name in (name for name in entries if dirname(name) == f"{detector}/transformations"):
            if hdf5.text(file[name].attrs.get("transformation_type", "")) != "rotation":
                continue
            degrees = hdf5.number(entries, name) * (180 / np.pi if entries[name].unit.startswith("rad") else 1)
            axis = np.abs(np.roll(file[name].attrs.get("vector", (0, 0, 0)), -old)) > 1e-3
            if abs(degrees % 360 - 180) < 0.01 and axis.sum() == 1:
                turned ^= axis[:2] | axis[2]
            elif abs((degrees + 180) % 360 - 180) >= 0.01:
                _log.info("The detector's rotation of %g° in %s is not applied.", degrees, name)
    rows, columns = (bool(hdf5.number(entries, f"{detector}/{name}_flipped")) for name in "yx")
    return bool(turned[0]) or rows, bool(turned[1]) or columns


def _with_distances(scan: Scan, entries: Entries, entry: str, detector: str) -> Scan:
    def length(name: str) -> float | None:
        return hdf5.length_in_mm(entries, name)

    pitch, source = length(f"{detector}/x_pixel_size"), length(f"{entry}/instrument/source/distance")
    behind, stated = length(f"{detector}/distance") or 0, length(f"{entry}/sample/x_pixel_size")
    magnification = 1 + behind / source if source else 1
    at_sample = stated or length(f"{detector}/x_magnified_pixel_size")
    # A lens behind the scintillator magnifies too. Only the pixel size at the sample allows for both.
    lens = at_sample and at_sample != pitch and not np.isclose(at_sample * magnification, pitch or 0, 0.01, 0)
    seen = at_sample * magnification if at_sample and lens else pitch
    if seen and source and seen * scan.columns / 2 > _NARROWEST_FAN * (source + behind):
        near = (ConeSource if scan.rows > 1 else FanSource)(source, source + behind).scaled(seen)
        scan = replace(scan, pixel_size=seen, source=near)
        return _as_cone(scan, entries, entry, detector, pitch or seen) if scan.cone else scan
    size = at_sample or (pitch / magnification if pitch and magnification > _LEAST_MAGNIFICATION else pitch)
    # A parallel beam gives the same fringes at this distance, by the Fresnel scaling theorem.
    distance = hdf5.first_stated(entries, [f"{entry}/sample/propagation_distance"], MM_PER_UNIT)
    return replace(scan, pixel_size=size, distance=distance or behind / magnification or None)


def _as_cone(scan: Scan, entries: Entries, entry: str, detector: str, pitch: float) -> Scan:
    """`pitch` is the detector's own, behind any lens."""
    assert scan.is_view is not None
    for moves in filter(None, (entries.get(f"{entry}/sample/{axis}_translation") for axis in "yz")):
        if moves.shape == scan.is_view.shape:
            travel = np.ptp(moves.values()[scan.is_view]) * MM_PER_UNIT.get(moves.unit, 0)
            if travel > max(scan.rows / 4, _JITTER) * scan.pixel_at_axis:
                kind = f"helical or stitched scan (the sample travels {travel:.3g} mm)"
                raise not_one_circle(scan.name, kind)
    height = hdf5.length_in_mm(entries, f"{detector}/y_pixel_size") or pitch
    say_if_oblong(scan.name, pitch, height)
    row = hdf5.number(entries, name := f"{detector}/beam_center_y")
    if row and entries[name].unit in MM_PER_UNIT:  # From the detector's edge. Any other unit is pixels.
        row = row * MM_PER_UNIT[entries[name].unit] / height - 0.5
    return replace(scan, either_way=True, center_row=row or None)
