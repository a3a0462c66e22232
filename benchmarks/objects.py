"""The simulated scans on which image quality is measured. Each is projected exactly, or on a finer grid."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from scipy.spatial import KDTree
from skimage.data import camera, coins, horse, shepp_logan_phantom
from timing import real_scan

from ctridge.readers.finished import read_image
from ctridge.scan import Scan
from ctridge.simulate.scans import simulate_scan

VIEWS = 32, 64, 180
PHOTONS = 2e3, 1e5
_FINE = 1024


def _positions() -> np.ndarray:
    return np.moveaxis(np.indices((_FINE, _FINE)) / (_FINE - 1) * 2 - 1, 0, -1)


def _foam() -> np.ndarray:
    """A disc with round pores."""
    generator, positions = np.random.RandomState(1), _positions()
    solid = np.hypot(*positions.T) < 0.92
    for _ in range(90):
        middle, radius = generator.uniform(-0.62, 0.62, 2), generator.uniform(0.015, 0.08)
        solid &= np.hypot(*(positions - middle).T) > radius
    return solid.astype(np.float32)


def _grains() -> np.ndarray:
    """A square of polygons, each with its own density."""
    generator, positions = np.random.RandomState(2), _positions()
    nearest = KDTree(generator.uniform(-1, 1, (150, 2))).query(positions)[1]
    return generator.uniform(0.4, 1, 150)[nearest] * (np.abs(positions).max(axis=-1) < 0.8)


def objects() -> dict[str, dict[str, Any]]:
    """What `simulate_scan` needs for each object. The photograph stands for texture and smooth shading."""
    head, pixel_size = read_image(real_scan("head_ct/693_UNCR.dcm"))
    pictures = {"Shepp–Logan": shepp_logan_phantom(), "Foam": _foam(), "Grains": _grains(), "Photograph": camera()}
    return {
        "Clinical head": {"picture": head, "pixel_size": pixel_size},
        "Phantom": {},
        **{name: {"picture": picture.astype(np.float32)} for name, picture in pictures.items()},
    }


def unseen_objects() -> dict[str, dict[str, Any]]:
    """No network was trained on these, and no constant set: slices of real objects, a silhouette and a photograph."""
    pictures = {
        "Walnut": read_image(real_scan("walnut/walnut.png"), colour=True)[0],
        "Vertebra": read_image(Path(pydicom.__file__).with_name("data") / "test_files/CT_small.dcm")[0],
        "Silhouette": ~horse(),
        "Coins": coins(),
    }
    return {name: {"picture": picture.astype(np.float32) - picture.min()} for name, picture in pictures.items()}


def scans(size: int = 256, sources: dict[str, dict[str, Any]] | None = None) -> Iterator[tuple[str, Scan]]:
    for name, source in (sources or objects()).items():
        for views in VIEWS:
            for photons in PHOTONS:
                yield name, simulate_scan(size, views, photons=photons, seed=views, **source)
