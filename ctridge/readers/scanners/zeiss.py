"""Zeiss's .txrm: an OLE2 container with a stream for each view and for each setting."""

import copy
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from olefile import OleFileIO

from ctridge.arrays import Doubles
from ctridge.errors import CtridgeError, check_count
from ctridge.frames import Frames
from ctridge.geometry import ConeSource
from ctridge.limits import MAX_VIEWS
from ctridge.readers.reading import not_one_circle, reading
from ctridge.scan import Scan

_TYPES = {5: "<u2", 10: "<f4"}
_PROJECTIONS, _CONE = 0, 1
_log = logging.getLogger(__name__)


class _Container:
    """An open file."""

    def __init__(self, path: Path, ole: Any) -> None:
        self.path, self.ole = path, ole

    def values(self, name: str, dtype: str, count: int) -> NDArray[Any]:
        if not self.ole.exists(name):
            raise CtridgeError(f"{self.path} lacks {name}, so it is damaged or is no Zeiss scan.")
        content = self.ole.openstream(name).read()
        if len(content) < count * np.dtype(dtype).itemsize:
            raise CtridgeError(f"{name} in {self.path} is cut short.")
        return np.frombuffer(content, dtype, count)

    def whole(self, name: str, default: int | None = None) -> int:
        return int(self.values(name, "<i4", 1)[0]) if default is None or self.ole.exists(name) else default

    def by_view(self, name: str, views: int) -> Doubles:
        """Zeros if it is not there."""
        if not self.ole.exists(name):
            return np.zeros(views)
        values = self.values(name, "<f4", 1 if self.ole.get_size(name) == 4 else views)
        if not np.isfinite(values).all():
            raise CtridgeError(f"{name} in {self.path} holds values that are not finite, so the file is damaged.")
        return np.resize(values.astype(np.float64), views)

    def frames(self, names: Sequence[str], type_name: str) -> Frames:
        if (code := self.whole(type_name)) not in _TYPES:
            raise CtridgeError(f"{type_name} in {self.path} is {code}, but only 16-bit counts and floats are known.")
        shape, path = (self.whole("ImageInfo/ImageHeight"), self.whole("ImageInfo/ImageWidth")), self.path.absolute()

        def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
            with _opened(path) as file:
                chosen = names if axis else [names[index] for index in indices]
                pages = (file.values(name, _TYPES[code], shape[0] * shape[1]).reshape(shape) for name in chosen)
                return np.stack([page.take(indices, axis - 1) if axis else page for page in pages])

        return Frames((len(names), *shape), take, chunk_shape=(1, *shape), dtype=np.dtype(_TYPES[code]))


def read_zeiss(path: Path) -> Scan:
    with _opened(path) as file:
        planned = file.whole("ImageInfo/NoOfImages")
        views = min(planned, file.whole("ImageInfo/ImagesTaken", 0) or planned)
        if file.whole("ImageInfo/AcquisitionMode", _PROJECTIONS) != _PROJECTIONS:
            kind = "a stitched mosaic" if _is_mosaic(file) else "single images or finished slices"
            raise CtridgeError(f"{path} holds {kind}, and not the views of a scan.\nGive the scan's own .txrm.")
        check_count(f"The number of views in {path}", views, MAX_VIEWS)
        if views < planned:
            _log.warning("Warning: %s was stopped after %d of its %d views.", path, views, planned)
        names = [f"ImageData{view // 100 + 1}/Image{view + 1}" for view in range(views)]
        shifts = np.stack([file.by_view(f"Alignment/{axis}-Shifts", views) for axis in "YX"], axis=1)
        corrected = bool(file.whole("ImageInfo/OriginalDataRefCorrected", 0))
        scan = Scan(
            str(path),
            file.frames(names, "ImageInfo/DataType"),
            axes_known=True,
            angles=file.values("ImageInfo/Angles", "<f4", views).astype(np.float64),
            angle_unit="deg",
            angle_source=f"ImageInfo/Angles in {path}",
            may_repeat=True,
            flats=None if corrected else _references(file),
            corrected=corrected,
            shifts=shifts if shifts.any() else None,
            signal="intensity",
            pixel_size=float(f"{file.by_view('ImageInfo/PixelSize', 1)[0] / 1000:.7g}") or None,
            files=(path,),
        )
        return _with_geometry(scan, file)


def _references(file: _Container) -> Frames | None:
    names: list[str] = []
    while file.ole.exists(name := f"MultiReferenceData/Image{len(names) + 1}"):
        names.append(name)
    if not names and not file.ole.exists("ReferenceData/Image"):
        return None
    types = [f"{group}/DataType" for group in ["MultiReferenceData"] * bool(names) + ["ReferenceData", "ImageInfo"]]
    return file.frames(names or ["ReferenceData/Image"], next(filter(file.ole.exists, types)))


def _with_geometry(scan: Scan, file: _Container) -> Scan:
    """The stated pixel size is at the axis. Distances count from the axis, with either sign."""
    # The stage also moves by a few pixels between views, against rings. The shifts undo that.
    climb = np.ptp(file.by_view("ImageInfo/YPosition", scan.views)) / 1000
    if scan.pixel_size and climb / scan.pixel_size > scan.rows / 4 + (
        0 if scan.shifts is None else np.ptp(scan.shifts)
    ):
        raise not_one_circle(file.path, f"helical scan (the sample climbs by {climb:.3g} mm)")
    if _is_mosaic(file):
        raise not_one_circle(file.path, "stitched mosaic")
    source, behind = (np.abs(file.by_view(f"ImageInfo/{end}toRADistance", scan.views)) for end in "SD")
    if file.whole("ImageInfo/XrayGeometry", _CONE) != _CONE:
        return replace(scan, energy=_energy(file))
    if not scan.pixel_size or not source.all():
        raise CtridgeError(f"{file.path} is a cone scan that lacks its pixel size or its distances, so it is damaged.")
    if max(np.ptp(source) / source[0], np.ptp(behind) / (source + behind)[0]) > 1e-3:
        raise not_one_circle(file.path, "scan whose distances change from view to view")
    to_axis, to_detector = (float(f"{one[0]:.7g}") for one in (source, source + behind))
    pitch = scan.pixel_size * to_detector / to_axis
    assert scan.angles is not None
    cone = ConeSource(to_axis, to_detector).scaled(pitch)
    return replace(scan, angles=0 - scan.angles, either_way=True, pixel_size=pitch, source=cone)


def _energy(file: _Container) -> float | None:
    """In keV, of a microscope behind a monochromator. A tube has a voltage instead, and no one energy."""
    with suppress(CtridgeError):
        if not file.by_view("ImageInfo/Voltage", 1).any():
            return float(f"{file.by_view('ImageInfo/Energy', 1)[0] / 1000:.6g}") or None
    return None


def _is_mosaic(file: _Container) -> bool:
    return max(file.whole(f"ImageInfo/Mosiac{axis}", 0) for axis in ("Rows", "Columns")) > 1  # So spelled.


@contextmanager
def _opened(path: Path) -> Iterator[_Container]:
    with reading(path), path.open("rb") as stream:
        status = path.stat()
        ole = copy.copy(_directory(path.absolute(), status.st_size, status.st_mtime_ns))
        ole.fp = stream
        yield _Container(path, ole)


@lru_cache(maxsize=1)
def _directory(path: Path, *state: int) -> Any:
    """olefile takes seconds to index a large file, so the index outlives the stream from which it was read."""
    with path.open("rb") as stream:
        return OleFileIO(stream)
