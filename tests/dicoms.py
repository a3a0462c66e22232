"""DICOM files as scanners write them."""

from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

PADDING = -2000  # As stored.
_SERIES = uid.generate_uid(entropy_srcs=["series"])


def _item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def write(path, stored, syntax=uid.ExplicitVRLittleEndian, encode=None, **tags):
    """`stored` is one page, or several for a multi-frame file. `encode` compresses one."""
    pages = np.array(stored, "<i2", ndmin=3)
    dataset = _item(
        SOPClassUID=uid.CTImageStorage,
        SOPInstanceUID=uid.generate_uid(entropy_srcs=[str(path)]),
        SeriesInstanceUID=_SERIES,
        Modality="CT",
        Rows=pages.shape[1],
        Columns=pages.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
        PixelRepresentation=1,
    )
    dataset.add_new("PixelPaddingValue", "SS", PADDING)
    dataset.update(tags)
    dataset.PixelData = encapsulate([bytes(encode(page)) for page in pages]) if encode else pages.tobytes()
    dataset.ensure_file_meta()
    dataset.file_meta.TransferSyntaxUID = syntax
    Path(path).parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


def write_slice(path, stored, height, **tags):
    """A coronal slice, so that its position is not the last coordinate."""
    usual = {
        "ImageOrientationPatient": [1, 0, 0, 0, 0, -1],
        "ImagePositionPatient": [-9, height, 4],
        "PixelSpacing": [0.5, 0.5],
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    write(path, stored, **usual | tags)


def write_enhanced(path, stored, heights, intercepts, **more):
    shared = _item(
        PixelMeasuresSequence=[_item(PixelSpacing=[0.5, 0.5])],
        PlaneOrientationSequence=[_item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelValueTransformationSequence=[_item(RescaleSlope=1, RescaleIntercept=intercepts[0])],
    )
    frames = [_item(PlanePositionSequence=[_item(ImagePositionPatient=[0, 0, height])]) for height in heights]
    for frame, intercept in zip(frames, intercepts, strict=True):
        if intercept != intercepts[0]:
            frame.PixelValueTransformationSequence = [_item(RescaleSlope=1, RescaleIntercept=intercept)]
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": frames}
    write(path, stored, SOPClassUID=uid.EnhancedCTImageStorage, NumberOfFrames=len(frames), **groups, **more)
