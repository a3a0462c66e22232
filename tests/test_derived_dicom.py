from pathlib import Path

import dicoms
import imagecodecs
import numpy as np
import pydicom
import pytest
from helpers import contents
from pydicom import uid

from ctridge import denoise
from ctridge.outputs.dicom import DicomSeries

KEPT = {"PatientName": "Müller^Jo", "StudyInstanceUID": "1.2.3", "FrameOfReferenceUID": "1.2.4", "SliceThickness": 2}


@pytest.fixture
def series():
    stored = np.random.default_rng(0).normal(1000, 30, (3, 20, 24)).round()
    stored[:, :4] = dicoms.PADDING
    for index, page in enumerate(stored):
        dicoms.write_slice(
            f"in/{9 - index}.dcm",
            page,
            2 * index,
            SpecificCharacterSet="ISO_IR 100",
            PixelSpacing=[0.5, 0.25],
            RescaleSlope=1 + index / 2,
            ImageType=["ORIGINAL", "PRIMARY", "AXIAL"],
            **KEPT,
        )
        image = pydicom.dcmread(f"in/{9 - index}.dcm")
        image.add_new("LargestImagePixelValue", "SS", int(page.max()))
        image.private_block(0x0019, "Maker", create=True).add_new(1, "LO", "raw data")
        image.save_as(f"in/{9 - index}.dcm")


def test_a_series_is_written_back_as_a_derived_one(run, series):
    assert run("denoise in --sigma 1 --crop 4 2 16 10 --format dcm").stdout == "in_denoised.dcm\n"
    made = [pydicom.dcmread(path) for path in sorted(Path("in_denoised.dcm").iterdir())]
    sources, expected = [pydicom.dcmread(f"in/{name}.dcm") for name in (9, 8, 7)], denoise("in", sigma=1)[:, 4:12, 4:20]
    assert len({one.SOPInstanceUID for one in made + sources}) == 6
    assert len({one.SeriesInstanceUID for one in made}) == 1
    for index, (image, source) in enumerate(zip(made, sources, strict=True)):
        assert image.SeriesInstanceUID != source.SeriesInstanceUID
        assert image.file_meta.MediaStorageSOPInstanceUID == image.SOPInstanceUID
        assert image.SourceImageSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID
        assert (image.ImageType, {name: image.get(name) for name in KEPT}) == (["DERIVED", "SECONDARY", "AXIAL"], KEPT)
        assert image.ImagePositionPatient == [-9 + 4 * 0.25, 2 * index, 4 - 2 * 0.5]
        assert "LargestImagePixelValue" not in image and not any(one.is_private for one in image.iterall())
        assert (image.pixel_array[:2] == image.PixelPaddingValue).all()
        values = pydicom.pixels.apply_modality_lut(image.pixel_array, image)
        assert np.abs(values[2:] - expected[index]).max() <= 0.501 * image.RescaleSlope
    assert DicomSeries.settings_in(Path("in_denoised.dcm"))["denoise_sigma"] == 1
    assert denoise("in_denoised.dcm", sigma=0).shape == (3, 10, 16)


def test_overwriting_leaves_no_stale_slice_and_never_takes_a_series_of_the_users(run, series):
    run("denoise in --sigma 1 -o out.dcm")
    run("denoise in/[78].dcm --sigma 1 -o out.dcm --overwrite")
    assert len(list(Path("out.dcm").iterdir())) == 2
    Path("in").rename("in.dcm")
    before = contents()
    assert "never overwritten" in run("denoise out.dcm --sigma 1 -o in.dcm --overwrite", status=1).stderr
    assert contents() == before


def test_one_compressed_image_is_one_plain_file(run):
    stored = np.arange(400).reshape(20, 20)
    dicoms.write(
        "in.dcm", stored, uid.JPEG2000Lossless, lambda page: imagecodecs.jpeg2k_encode(page, 0, codecformat="J2K")
    )
    run("denoise in.dcm --sigma 0 -o out.dcm")
    np.testing.assert_array_equal(pydicom.dcmread("out.dcm").pixel_array, stored)


def test_what_cannot_be_derived_is_refused(run, series):
    dicoms.write_enhanced("enhanced.dcm", np.zeros((2, 9, 9)), [0, 1], [0, 0])
    np.save("plain.npy", np.zeros((9, 9)))
    for words, named in (
        ("enhanced.dcm", "multi-frame"),
        ("plain.npy", "only from DICOM"),
        ("in --dtype uint8", "--dtype"),
    ):
        assert named in run(f"denoise {words} -o out.dcm", status=1).stderr
    assert not Path("out.dcm").exists()
