"""DICOM slices: one file, a series of files, or the frames of an enhanced multi-frame file."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom.misc import is_dicom
from pydicom.pixels.processing import apply_modality_lut
from pydicom.pixels.utils import iter_pixels

from ctridge.arrays import Array, Doubles
from ctridge.errors import CtridgeError, check_count
from ctridge.frames import Frames
from ctridge.limits import MAX_ROWS, MAX_SIZE
from ctridge.readers.dicom_jpeg import register
from ctridge.readers.finished import Finished
from ctridge.readers.reading import reading

_SAME_PLACE = 1e-3  # Millimetres.
_RESCALING = "RescaleSlope", "RescaleIntercept", "ModalityLUTSequence"


class _Slice(NamedTuple):
    path: Path
    frame: int
    is_alone: bool
    """Whether its file holds no other."""
    series: str
    """Its identifier."""
    title: str
    shape: tuple[int, int]
    pixel_size: float | None
    orientation: tuple[float, ...]
    height: float | None
    """Its position along the slices' normal, in mm."""
    number: int
    rescaling: pydicom.Dataset
    padding: tuple[float, float]
    """The least and greatest such value, after rescaling, or NaN."""


# What the slices of one volume share.
_ALIKE: dict[str, Callable[[_Slice], object]] = {
    "several DICOM series": lambda one: one.series,
    "slices of several sizes": lambda one: (one.shape, one.pixel_size and f"{one.pixel_size:.3g}"),
    "slices in several orientations, as with a scout view": lambda one: tuple(np.round(one.orientation, 2)),
}


def is_dicom_file(path: Path) -> bool:
    """They are named in every way, and often have no suffix."""
    with reading(path):
        return path.suffix.lower() == ".dcm" or is_dicom(path)


def open_dicom(source: Path, paths: Sequence[Path]) -> Finished:
    """The images in `paths` as one volume, in rising position. Files with none, such as a DICOMDIR, are passed over."""
    register()
    slices = [one for path in paths for one in _slices_in(path)]
    if not slices:
        raise CtridgeError(f"{source} is DICOM, but holds no image.")
    _check_alike(source, slices)
    placed = all(one.height is not None for one in slices)
    slices.sort(key=lambda one: (round((one.height or 0) / _SAME_PLACE) * placed, one.number, one.frame))
    spacing, flaw = _spacing(slices) if placed else (None, _unplaced(slices))

    def take(axis: int, indices: Sequence[int]) -> Array:
        chosen = slices if axis else [slices[index] for index in indices]
        pages = np.concatenate([_decoded(list(some)) for _, some in groupby(chosen, lambda one: one.path)])
        return pages.take(indices, axis) if axis else pages

    first, padding = slices[0], np.array([one.padding for one in slices], np.float32)
    pages = Frames((len(slices), *first.shape), take, chunk_shape=(1, *first.shape))
    pages = replace(pages, resident=12 * math.prod(first.shape))  # Rescaling is in double precision.
    settings = {"slice_spacing": spacing} if spacing else {}
    found = Finished(pages, len(slices) > 1, first.pixel_size, settings, hounsfield=True, padding=padding, flaw=flaw)
    return replace(found, sources=tuple((one.path, one.frame) for one in slices))


def _slices_in(path: Path) -> list[_Slice]:
    with reading(path):
        header = pydicom.dcmread(path, stop_before_pixels=True)
        if "Rows" not in header:
            kind = header.file_meta.get("MediaStorageSOPClassUID")
            if not header or not kind or "Image Storage" in kind.name:
                raise CtridgeError(f"{path} is damaged or cut short: it states no image size.")
            return []
        if header.get("SamplesPerPixel", 1) != 1:
            raise CtridgeError(f"{path} is a colour picture, so its values are not measurements.\nLeave it out.")
        count = int(header.get("NumberOfFrames") or 1)
        check_count(f"The number of frames in {path}", count, MAX_ROWS)
        check_count(f"The width of {path}", max(header.Rows, header.Columns), MAX_SIZE)
        return [_slice_of(path.absolute(), header, frame, count == 1) for frame in range(count)]


def _slice_of(path: Path, header: pydicom.Dataset, frame: int, is_alone: bool) -> _Slice:
    own, shared = (header.get(f"{kind}FunctionalGroupsSequence") or [] for kind in ("PerFrame", "Shared"))

    def holder(group: str) -> Any:
        """Enhanced CT states a thing for one frame or for all, and plain CT in the header itself."""
        return next((one[group][0] for one in (*own[frame : frame + 1], *shared) if one.get(group)), header)

    spacing = holder("PixelMeasuresSequence").get("PixelSpacing")
    orientation = tuple(map(float, holder("PlaneOrientationSequence").get("ImageOrientationPatient") or ()))
    place = holder("PlanePositionSequence")
    position = place.get("ImagePositionPatient") if is_alone or place is not header else None
    height = (
        float(np.cross(orientation[:3], orientation[3:]) @ np.array(position)) if position and orientation else None
    )
    rescaling, stated = pydicom.Dataset(), holder("PixelValueTransformationSequence")
    rescaling.update({stated[name].tag: stated[name] for name in _RESCALING if name in stated})
    return _Slice(
        path,
        frame,
        is_alone,
        str(header.get("SeriesInstanceUID")),
        f"series {header.get('SeriesNumber') or 'with no number'} {header.get('SeriesDescription') or ''}".strip(),
        (header.Rows, header.Columns),
        float(spacing[1]) if spacing else None,
        orientation,
        height,
        int(header.get("InstanceNumber") or 0),
        rescaling,
        _padding(header, rescaling),
    )


def _padding(header: pydicom.Dataset, rescaling: pydicom.Dataset) -> tuple[float, float]:
    if (ends := stored_padding(header)) is None:
        return math.nan, math.nan
    low, high = sorted(apply_modality_lut(ends, rescaling).tolist())
    return low, high


def stored_padding(header: pydicom.Dataset) -> np.ndarray | None:
    """The least and the greatest stored value that stand for no measurement."""
    if (value := header.get("PixelPaddingValue")) is None:
        return None
    ends = np.array([value, header.get("PixelPaddingRangeLimit", value)])
    return np.sort(ends.astype("ui"[header.PixelRepresentation] + "2"))  # Some makers state −2000 as 63536.


def _decoded(slices: Sequence[_Slice]) -> Array:
    """Of one file. Only their own frames are read from a file of many."""
    with reading(path := slices[0].path):
        stored = iter_pixels(
            pydicom.dcmread(path) if slices[0].is_alone else path, indices=[one.frame for one in slices]
        )
        pairs = zip(stored, slices, strict=True)
        return np.stack([apply_modality_lut(page, one.rescaling).astype(np.float32) for page, one in pairs])


def _check_alike(source: Path, slices: Sequence[_Slice]) -> None:
    for cause, kind_of in _ALIKE.items():
        kinds = defaultdict[object, list[_Slice]](list)
        for one in slices:
            kinds[kind_of(one)].append(one)
        if len(kinds) > 1:
            listed = "".join(map(_described, sorted(kinds.values(), key=len, reverse=True)[:8]))
            raise CtridgeError(f"{source} has {cause}:{listed}\nMove each kind to a folder of its own.")


def _described(slices: Sequence[_Slice]) -> str:
    one = slices[0]
    size = f"{one.shape[0]} × {one.shape[1]} pixels" + (f" of {one.pixel_size:.3g} mm" if one.pixel_size else "")
    return f"\n  {len(slices)} like {one.path.name}: {one.title}, {size}"


def _spacing(slices: Sequence[_Slice]) -> tuple[float | None, str]:
    """The even step between slices, if there is one, and what keeps them from being one volume."""
    steps: Doubles = np.diff([one.height or 0.0 for one in slices])
    if not steps.size:
        return None, ""

    def pair(index: np.intp) -> str:
        some = slices[int(index) : int(index) + 2]
        return " and ".join(one.path.name if one.is_alone else f"frame {one.frame + 1}" for one in some)

    if steps.min() < _SAME_PLACE:
        return None, f"{pair(steps.argmin())} lie at the same position, as copies, time steps or phases do"
    # A scan may change its step once, as of the head's base and top. A lone wide step is a lost slice.
    beside = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0])
    if steps.size > 1 and (excess := steps / beside).max() > 1.5:
        wide = excess.argmax()
        return (
            None,
            f"A slice is missing: {pair(wide)} are {steps[wide]:.4g} mm apart, and their neighbours {beside[wide]:.4g}",
        )
    return float(f"{steps.mean():.6g}") if np.ptp(steps) < 0.05 * steps.mean() else None, ""


def _unplaced(slices: Sequence[_Slice]) -> str:
    numbered = len({(one.number, one.frame) for one in slices}) == len(slices)
    return "" if numbered else "The slices state neither positions nor numbers, so their order is that of their names"
