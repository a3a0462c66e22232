"""Small scans with known answers."""

import csv
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np

import ctridge
from ctridge import FanBeam, ParallelBeam, load_scan, reconstruct
from ctridge.simulate.ellipses import Ellipse, draw_ellipses, project_ellipses
from ctridge.volume.job import journal_type

HALF_TURN = np.arange(0, 180, 2.0)
FULL_TURN = np.arange(0, 360, 3.0)
# No symmetry, so a mirror image or a wrong center shows.
OBJECT = [Ellipse(0.02, 2, -3, 22, 17, 25), Ellipse(0.03, 11, 3, 4, 4), Ellipse(-0.01, -7, -8, 7, 3, -40)]


def make_beam(size, angles, columns, center=None, source_distance=None):
    if source_distance is None:
        return ParallelBeam(size, angles, columns, center)
    return FanBeam(size, angles, columns, source_distance, center)


def sinogram(angles=HALF_TURN, columns=64, center=None, ellipses=OBJECT, source=None):
    return project_ellipses(ellipses, make_beam(columns, angles, columns, center, source))


def stack(rows, tilt=0.0, noise=0.0):
    """Line integrals as (view, row, column), of an object that is denser in each row than in the last."""
    values = [sinogram(center=31.5 + tilt * row / rows) * (1 + row / rows) for row in range(rows)]
    return np.random.default_rng(0).normal(np.stack(values, axis=1), noise)


def truth(size=64, ellipses=OBJECT):
    return draw_ellipses(ellipses, size)


def image_of(source, tau=10, **options):
    names = ("size", "slices", "bin", "remove_rings", "no_correct", "no_check")
    request = {name: options.pop(name) for name in names if name in options}
    return reconstruct(load_scan(source, **options), tau=tau, **request).image


def scan_of(values, angles=HALF_TURN, source=None, **options):
    """Line integrals about the detector's middle, with nothing left to work out."""
    stated = {"theta_unit": "deg", "signal": "attenuation", "air": "none", "center": (values.shape[-1] - 1) / 2}
    axes = "view,column" if values.ndim == 2 else "view,row,column"
    stated |= {"fan": (source, source), "pixel_size": 1} if source else {}
    return load_scan(values, theta=angles, axes=axes, **stated | options)


def stored(scan):
    return scan.frames.read(range(scan.rows))


def distance(image, expected):
    """The relative root-mean-square difference."""
    assert np.shape(image) == np.shape(expected)
    return np.linalg.norm(np.asarray(image, float) - expected) / np.linalg.norm(np.asarray(expected, float))


def radius(size):
    return np.hypot(*(np.indices((size, size)) - (size - 1) / 2))


def counts(line_integrals, rows=1, flat=20_000.0, dark=100.0):
    """Projections, three flats and three darks, with a gain that differs from pixel to pixel."""
    beam = flat * np.random.default_rng(0).uniform(0.9, 1.1, (rows, line_integrals.shape[-1]))
    stack = line_integrals if line_integrals.ndim == 3 else line_integrals[:, None]
    return dark + beam * np.exp(-stack), np.stack([dark + beam] * 3), np.full((3, *beam.shape), dark)


def write_exchange(path, data, flats=None, darks=None, theta=HALF_TURN, axes=None, unit=None, **filters):
    with h5py.File(path, "w") as file:
        for name, values in (("data", data), ("data_white", flats), ("data_dark", darks)):
            if values is not None:
                file.create_dataset(f"exchange/{name}", data=values, **filters)
        if theta is not None:
            file["exchange/theta"] = theta
        if unit:
            file["exchange/theta"].attrs["units"] = unit
        if axes:
            file["exchange/data"].attrs["axes"] = axes
    return path


def contents(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def with_changes(changes):
    """Runs a copy of the package in which each file is new text, or has each of some texts replaced by the next."""
    copy = Path("changed/ctridge").absolute()
    shutil.copytree(Path(ctridge.__file__).parent, copy, ignore=shutil.ignore_patterns("*.pyc"))
    for name, change in changes.items():
        text = change if isinstance(change, str) else (copy / name).read_text("utf-8")
        for old, new in () if isinstance(change, str) else zip(change[::2], change[1::2], strict=True):
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        (copy / name).write_text(text, "utf-8")

    def run(words, status=0):
        command, paths = [sys.executable, "-m", "ctridge", *words.split()], {"PYTHONPATH": str(copy.parent)}
        outcome = subprocess.run(command, env=os.environ | paths, capture_output=True, text=True)
        assert outcome.returncode == status, outcome.stderr
        return outcome

    return run


def read_rows(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def slices_done(output, size=64):
    try:
        return int(np.fromfile(Path(f"{output}.partial/journal"), journal_type(size))["done"].sum())
    except FileNotFoundError:
        return 0


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
