"""A derived DICOM series: each slice is its source's file with new pixels. One image is a file, and more are a folder.

It keeps the source's rescaling and padding, so stored values mean what they did.
"""

import json
import re
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.valuerep import format_number_as_ds

from ctridge import __version__
from ctridge.arrays import Array
from ctridge.errors import CtridgeError
from ctridge.geometry.box import Box
from ctridge.outputs.volume_file import Settings, SliceFiles
from ctridge.readers.dicom import stored_padding
from ctridge.readers.levels import Levels
from ctridge.readers.reading import reading

_MAKER, _SERIES_SHIFT, _PAGES = "ctridge", 1000, 8
_DERIVATION = "Denoised by ctridge"
# They describe the source's pixels, or its file.
_STALE = {
    *(f"{end}{kind}" for end in ("Smallest", "Largest") for kind in ("ImagePixelValue", "PixelValueInSeries")),
    *(f"{end}ImagePixelValueInPlane" for end in ("Smallest", "Largest")),
    *("PixelData", "ExtendedOffsetTable", "ExtendedOffsetTableLengths", "EncapsulatedPixelDataValueTotalLength"),
    *("IconImageSequence", "HistogramSequence", "DigitalSignaturesSequence", "MACParametersSequence"),
    *("InstanceCreatorUID", "DataSetTrailingPadding", "DerivationCodeSequence"),
}
# These are placed by pixel, and so would not follow a crop.
_SHUTTERS, _OVERLAYS = range(0x00181600, 0x00181625), range(0x60000000, 0x60200000)


@dataclass(frozen=True)
class DicomSeries(SliceFiles):
    sources: tuple[Path, ...] = ()
    crop: Box | None = None
    """Within the sources."""
    series: str = ""
    """Its UID."""

    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        if len(shape) == 3:
            path.mkdir()
        return 0

    @staticmethod
    def check_sources(name: object, sources: tuple[tuple[Path, int], ...]) -> None:
        advice = "\nWrite a .tif, .h5 or .zarr instead."
        if not sources:
            raise CtridgeError(f"DICOM is written only from DICOM, which {name} is not.{advice}")
        for path, frame in sources:
            with reading(path):
                header = pydicom.dcmread(path, stop_before_pixels=True)
            if frame or any(f"{kind}FunctionalGroupsSequence" in header for kind in ("Shared", "PerFrame")):
                raise CtridgeError(f"{path} is a multi-frame file, and --format dcm needs one for each slice.{advice}")
            if header.get("ModalityLUTSequence") or header.get("BitsAllocated") not in (8, 16):
                raise CtridgeError(f"--format dcm needs 8 or 16 bits and a linear rescaling, unlike {path}.{advice}")

    def derived_from(self, sources: tuple[tuple[Path, int], ...], crop: Box | None) -> DicomSeries:
        return replace(self, sources=tuple(path for path, _ in sources), crop=crop, series=uid.generate_uid(None))

    @staticmethod
    def would_write(name: str) -> bool:
        return bool(re.fullmatch(r"slice_[0-9]{5}\.dcm", name))

    @staticmethod
    def settings_in(path: Path) -> Settings:
        with reading(path):
            file = min(path.glob("slice_*.dcm")) if path.is_dir() else path
            makers = pydicom.dcmread(file, stop_before_pixels=True).get("ContributingEquipmentSequence")
            return dict(json.loads(makers[-1].TextValue)) if makers and makers[-1].get("Manufacturer") == _MAKER else {}

    @classmethod
    def working_bytes(cls, page: tuple[int, ...], levels: Levels) -> int:
        return _PAGES * 4 * page[0] * page[1]

    def amend(self, settings: Settings) -> None:
        for path in self.files(range(self.slices)):
            image = pydicom.dcmread(path)
            image.ContributingEquipmentSequence[-1] = _equipment(settings)
            image.save_as(path, enforce_file_format=True)

    def _file(self, index: int) -> Path:
        return self.path / f"slice_{index:05}.dcm" if len(self.shape) == 3 else self.path

    def write(self, first: int, slices: Array) -> list[int]:
        pages = slices.reshape(-1, *self.shape[-2:])
        return [self._write(index, page) for index, page in enumerate(pages, first)]

    def read(self, index: int) -> Array:
        image = pydicom.dcmread(self._file(index))
        slope, intercept = _rescaling(image)
        return np.asarray(image.pixel_array * slope + intercept, np.float32)

    def _write(self, index: int, values: Array) -> int:
        with reading(path := self.sources[index]):
            source = pydicom.dcmread(path)
            stored, clipped = _stored(values, source, self.crop)
            image = _derived(source, self.series, self.crop, self.settings)
            image.set_pixel_data(
                stored, source.PhotometricInterpretation, source.BitsStored, generate_instance_uid=False
            )
        image.save_as(self._file(index), enforce_file_format=True)
        return clipped


def _rescaling(image: Dataset) -> tuple[float, float]:
    """A slope without an intercept does not apply."""
    slope, intercept = image.get("RescaleSlope"), image.get("RescaleIntercept")
    return (1.0, 0.0) if not slope or intercept is None else (float(slope), float(intercept))


def _stored(values: Array, source: Dataset, crop: Box | None) -> tuple[np.ndarray, int]:
    """And how many were clipped. Padding stays where it was, and no other pixel gets its value."""
    (slope, intercept), signed = _rescaling(source), source.PixelRepresentation
    least = -(2 ** (source.BitsStored - 1)) * signed
    most, exact = least + 2**source.BitsStored - 1, (values.astype(np.float64) - intercept) / slope
    stored = np.rint(exact).clip(least, most)
    clipped = np.abs(stored - exact) > 0.5
    if (ends := stored_padding(source)) is not None:
        low, high = ends.tolist()
        before = crop.cut(source.pixel_array) if crop else source.pixel_array
        padding, taken = ((low <= one) & (one <= high) for one in (before, stored))
        stored[taken] = np.where(before[taken] > high, high + 1, low - 1)
        stored[padding], clipped[padding] = before[padding], False
    return stored.astype(f"<{'ui'[signed]}{source.BitsAllocated // 8}"), int(clipped.sum())


def _derived(source: Dataset, series: str, crop: Box | None, settings: Settings) -> Dataset:
    image, now = Dataset(), datetime.now()
    source.remove_private_tags()
    for element in source:
        placed = int(element.tag) in _SHUTTERS or int(element.tag) in _OVERLAYS
        if element.keyword not in _STALE and element.tag.element and not (crop and placed):  # Element 0 is a length.
            image.add(element)
    kinds = source.get("ImageType") or []
    original = _item(
        ReferencedSOPClassUID=source.SOPClassUID,
        ReferencedSOPInstanceUID=source.SOPInstanceUID,
        PurposeOfReferenceCodeSequence=[_code("121322", "Source image for image processing operation")],
        SpatialLocationsPreserved="NO" if crop else "YES",
    )
    changes = _item(
        SOPInstanceUID=uid.generate_uid(None),
        SeriesInstanceUID=series,
        SeriesNumber=(int(source.get("SeriesNumber") or 0) + _SERIES_SHIFT) % 2**31,
        SeriesDescription=f"{str(source.get('SeriesDescription') or '')[:54]} denoised".strip(),
        ImageType=["DERIVED", "SECONDARY", *([] if isinstance(kinds, str) else kinds[2:])],
        DerivationDescription="; ".join(filter(None, (source.get("DerivationDescription"), _DERIVATION)))[-1024:],
        SourceImageSequence=[original],
        ContributingEquipmentSequence=[*source.get("ContributingEquipmentSequence", ()), _equipment(settings)],
        InstanceCreationDate=f"{now:%Y%m%d}",
        InstanceCreationTime=f"{now:%H%M%S}",
    )
    if crop and all(source.get(name) for name in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")):
        (down, across), directions = source.PixelSpacing, np.array(source.ImageOrientationPatient, float).reshape(2, 3)
        corner = np.array(source.ImagePositionPatient, float) + [crop.left * across, crop.top * down] @ directions
        changes.ImagePositionPatient = [format_number_as_ds(round(one, 8)) for one in corner.tolist()]
    image.update(changes)
    image.ensure_file_meta()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return image


def _equipment(settings: Settings) -> Dataset:
    """TextValue is the standard attribute whose text may have any length."""
    return _item(
        Manufacturer=_MAKER,
        SoftwareVersions=__version__,
        PurposeOfReferenceCodeSequence=[_code("109102", "Processing Equipment")],
        TextValue=json.dumps({**settings, "ctridge": __version__}),
    )


def _code(value: str, meaning: str) -> Dataset:
    return _item(CodeValue=value, CodingSchemeDesignator="DCM", CodeMeaning=meaning)


def _item(**attributes: Any) -> Dataset:
    item = Dataset()
    for name, value in attributes.items():
        setattr(item, name, value)
    return item
