"""One small cone scan, laid out in the folder `bone` as each maker does. Each function returns the file to give."""

from functools import cache
from pathlib import Path

import numpy as np
import tifffile
from ole import write_ole

from ctridge import ConeBeam
from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import Ellipsoid, draw_ellipsoids, project_ellipsoids, sphere

VIEWS, ROWS, COLUMNS, CENTER = 60, 16, 48, 24.3
STEP, TO_AXIS, TO_DETECTOR, PITCH, VOXEL = 360 / VIEWS, 20.0, 50.0, 0.5, 0.2
FOLDER = Path("bone")
BONE = (
    Ellipsoid(Ellipse(0.03, 1, -2, 15, 11, 25), 0, 30),
    sphere(0.05, 8, 3, 1, 4),
    Ellipsoid(Ellipse(-0.02, -6, -6, 5, 2.5, -40), -1, 6),
)
GAIN = np.random.default_rng(0).uniform(0.9, 1.1, (ROWS, COLUMNS))


@cache
def transmission(sign=1, parts=BONE, level=None):
    """A full turn with both ends."""
    beam = ConeBeam(COLUMNS, sign * STEP * np.arange(VIEWS + 1), COLUMNS, ROWS, TO_DETECTOR / PITCH, CENTER, level)
    return np.exp(-project_ellipsoids(parts, beam))


def true_volume():
    return draw_ellipsoids(BONE, COLUMNS, ROWS) / VOXEL


def save(name, images, first=0):
    FOLDER.mkdir(exist_ok=True)
    for number, image in enumerate(images, first):
        tifffile.imwrite(FOLDER / name.format(number), np.uint16(np.round(image)))


def settings(name, text):
    (FOLDER / name).write_text("\n".join(line.strip() for line in text.splitlines()), "utf-8", newline="\r\n")
    return FOLDER / name


def edit(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode()))


def nikon(views, name="bone"):
    save(name + "_{:04d}.tif", 60_000 * views, 1)
    save(name + "{:04d}.tif", np.ones((4, COLUMNS, COLUMNS)))
    return settings(
        f"{name}.xtekct",
        f"""[XTekCT]
        Name={name}
        InputSeparator=_
        InputFolderName=
        VoxelSizeX={VOXEL}
        SrcToObject={TO_AXIS}
        SrcToDetector={TO_DETECTOR}
        DetectorPixelsX={COLUMNS}
        DetectorPixelsY={ROWS}
        DetectorPixelSizeX={PITCH}
        DetectorPixelSizeY={PITCH}
        Units=mm
        Projections={VIEWS}
        InitialAngle=0
        AngularStep={STEP}
        WhiteLevel=60000
        [DICOM]
        DICOMTags=<tags share="100%" encoding="utf-16"/>""",
    )


def bruker(views, name="bone"):
    save(name + "{:08d}.tif", 57_000 * views)
    save(name + "_rec{:08d}.tif", np.ones((4, COLUMNS, COLUMNS)))
    for preview in ("_spr.tif", "_arc.tif", "_pp1.tif"):
        save(name + preview, np.ones((1, 5, 5)))
    text = f"""[System]
        Camera X/Y Ratio=1.0020
        [Acquisition]
        Filename Prefix={name}
        Number Of Files=  {VIEWS + 1}
        Number Of Rows=  {ROWS}
        Number Of Columns=  {COLUMNS}
        Optical Axis (line)=  {(ROWS - 1) / 2}
        Object to Source (mm)={TO_AXIS}
        Camera to Source (mm)={TO_DETECTOR}
        Image Pixel Size (um)={1000 * VOXEL}
        Reference Intensity=57000
        Rotation Step (deg)={STEP}
        Rotation Direction=CC
        Flat Field Correction=ON
        Scanning Trajectory=ROUND"""
    settings(f"{name}_rec.log", f"{text}\n[File name convention]\nFilename Prefix={name}_rec")
    return settings(f"{name}.log", text)


def waygate(views, name="bone"):
    save(name + "{:05d}.tif", 9000 * views, 1)
    save(name + "_bright_100kV.tif", [9000 * GAIN])  # The scanner has applied these.
    save(name + "_Dark_333.tif", [300 * GAIN])
    return settings(
        f"{name}.pca",
        f"""[Geometry]
        FDD={TO_DETECTOR}
        FOD={TO_AXIS}
        VoxelSizeX={VOXEL}
        cy={(ROWS - 1) / 2}
        Tilt=0.0
        [CT]
        NumberImages={VIEWS}
        RotationSector=360.0
        [CalibValue]
        NumberImages=18
        [Image]
        DimX={COLUMNS}
        DimY={ROWS}
        FreeRay=9000
        [Helixscan]
        Active=0
        [Multiscan]
        Active=0""",
    )


def tescan_summary(views):
    save("scan_{:06d}.tif", 500 + 9000 * GAIN * views)
    save("io{:06d}.tif", [500 + 9000 * GAIN] * 2)
    save("di{:06d}.tif", [np.full_like(GAIN, 500)])
    return settings(
        "scan settings.txt",
        f"""START
        date: 01/02/2024; time: 10:20:30
        VC : {(ROWS - 1) / 2}
        SDD : {TO_DETECTOR}
        SOD : {TO_AXIS}
        Voxel size : {1000 * VOXEL}
        Original pixel size : {PITCH / 2}
        Binned pixel size : {PITCH}
        ROI (LTRB) : 8,4,{2 * COLUMNS + 7},{2 * ROWS + 3}""",
    )


def tescan(views):
    tescan_summary(views)
    return settings(
        "data settings XRE.txt",
        f"""[Camera settings]
        Columns = {COLUMNS}
        Rows = {ROWS}
        [Acquisition settings]
        Vertical mode = "Cone beam"
        File base name = "scan_"
        total projections = {VIEWS + 1}
        nr of sections = 1
        [CT-parameters IN]
        Start angle = "0.0"
        Last angle = "360.0"
        SOD = "{TO_AXIS}"
        SDD = "{TO_DETECTOR}"
        VC = "{(ROWS - 1) / 2}"
        Direction = "1.0"
        Pixel size = "{PITCH}"
        Voxel size = "{VOXEL}"
        """,
    )


def zeiss(views, references=1, **info):
    """The stage dithers: each view is displaced by whole columns, which the stated shifts undo."""
    FOLDER.mkdir(exist_ok=True)
    count, shifts = len(views), np.random.default_rng(1).integers(-2, 3, len(views))
    stated = {"NoOfImages": count, "ImageWidth": COLUMNS, "ImageHeight": ROWS, "DataType": 5, "XrayGeometry": 1}
    stated |= {"Angles": STEP * np.arange(count), "PixelSize": 1000 * VOXEL, "AcquisitionMode": 0}
    stated |= {"StoRADistance": [-TO_AXIS] * count, "DtoRADistance": [TO_DETECTOR - TO_AXIS] * count}
    streams = {
        f"ImageInfo/{name}": np.array(value, "<i4" if isinstance(value, int) else "<f4")
        for name, value in (stated | info).items()
    }
    streams["Alignment/X-Shifts"] = np.float32(shifts)
    for index, (view, shift) in enumerate(zip(views, shifts, strict=True)):
        streams[f"ImageData{index // 100 + 1}/Image{index + 1}"] = np.uint16(20_000 * GAIN * np.roll(view, -shift, 1))
    group = "MultiReferenceData" if references > 1 else "ReferenceData"
    for index in range(references):
        streams[f"{group}/Image{index + 1 if references > 1 else ''}"] = np.float32(20_000 * GAIN)
        streams[f"{group}/DataType"] = np.int32(10)
    (FOLDER / "bone_Drift.txrm").write_bytes(b"not the scan")
    return write_ole(FOLDER / "bone.txrm", streams)
