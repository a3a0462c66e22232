"""The simulated parallel-beam volumes on which priors across slices are measured. Each is projected on a finer grid."""

from collections.abc import Iterator

import numpy as np
from objects import PHOTONS, VIEWS
from scipy.spatial import KDTree
from timing import real_scan

from ctridge import ParallelBeam, load_scan, reconstruct
from ctridge.geometry import default_columns
from ctridge.geometry.angles import even_angles
from ctridge.scan import Scan
from ctridge.simulate.ellipsoids import draw_ellipsoids
from ctridge.simulate.noise import count_photons
from ctridge.simulate.pictures import project_picture
from ctridge.simulate.solid_head import solid_head

SIZE, SLICES = 96, 12
_FINER, _DARKEST = 3, 3.0


def _positions() -> np.ndarray:
    """Of the fine voxels, as (z, y, x) in half widths of the image."""
    shape = np.array([SLICES, SIZE, SIZE]) * _FINER
    return (np.moveaxis(np.indices(shape, np.float32), 0, -1) - np.float32((shape - 1) / 2)) / (SIZE * _FINER / 2)


def _inside(radius: float) -> np.ndarray:
    return np.linalg.norm(_positions()[..., 1:], axis=-1) < radius


def _foam() -> np.ndarray:
    """A cylinder with round pores, 3 to 12 voxels wide."""
    generator, positions, solid = np.random.RandomState(1), _positions(), _inside(0.92)
    (z, y, x) = positions[:, :1, :1, 0], positions[:1, :, :1, 1], positions[:1, :1, :, 2]
    for _ in range(160):
        middle, radius = generator.uniform(-1, 1, 3) * [0.25, 0.7, 0.7], generator.uniform(0.03, 0.125)
        solid &= (z - middle[0]) ** 2 + (y - middle[1]) ** 2 + (x - middle[2]) ** 2 > radius**2
    return solid


def _grains() -> np.ndarray:
    """A block of polyhedra, each with its own density."""
    generator, positions = np.random.RandomState(2), _positions()
    nearest = KDTree(generator.uniform(-1, 1, (250, 3)) * [0.3, 1, 1]).query(positions)[1]
    return generator.uniform(0.4, 1, 250)[nearest] * (np.abs(positions[..., 1:]).max(axis=-1) < 0.8)


def _fibres() -> np.ndarray:
    """Dense rods, 3 to 5 voxels thick, that run in all directions through a cylinder."""
    generator, positions = np.random.RandomState(3), _positions()
    rods, squares = np.zeros(positions.shape[:-1], bool), (positions**2).sum(axis=-1)
    for _ in range(40):
        point, along = generator.uniform(-1, 1, 3) * [0.12, 0.7, 0.7], generator.standard_normal(3)
        along /= np.linalg.norm(along)
        point -= along * (point @ along)
        near = squares - (positions @ np.float32(along)) ** 2 - 2 * positions @ np.float32(point) + point @ point
        rods |= near < generator.uniform(0.03, 0.05) ** 2
    return np.where(rods, 1, 0.4) * _inside(0.9)


def _head() -> np.ndarray:
    """The built-in phantom, from its middle up past the ends of its organs."""
    return draw_ellipsoids(solid_head(SIZE * _FINER), SIZE * _FINER, 2 * SLICES * _FINER)[: SLICES * _FINER]


def _pepper() -> np.ndarray:
    """A real object, with real texture: the FDK of a scan, whose voxels are half as wide as those here."""
    volume = reconstruct(load_scan(real_scan("pepper")), "fbp", slices=slice(60, 60 + 2 * SLICES), size=2 * SIZE).image
    return np.maximum(volume, 0)


def solids() -> Iterator[tuple[str, np.ndarray]]:
    """Each object's slices, which are still fine within themselves."""
    for name, make in {
        "Phantom": _head,
        "Foam": _foam,
        "Grains": _grains,
        "Fibres": _fibres,
        "Pepper": _pepper,
    }.items():
        fine = make()
        yield name, fine.reshape(SLICES, -1, *fine.shape[1:]).mean(axis=1, dtype=np.float32)


def solid_scans() -> Iterator[tuple[str, float, Scan, np.ndarray]]:
    """With the photons of a ray through air, and the true volume. The darkest ray transmits 5 %."""
    for name, pictures in solids():
        for views in VIEWS:
            beam = ParallelBeam(SIZE, even_angles(views), default_columns(SIZE))
            sinograms, truth = zip(*(project_picture(picture, beam) for picture in pictures), strict=True)
            scale = np.float32(_DARKEST / np.max(sinograms))
            for photons in PHOTONS:
                counts = count_photons(np.stack(sinograms, axis=1) * scale, photons, views)
                yield name, photons, _scan_of(np.maximum(counts, 0.5) / photons, beam), np.stack(truth) * scale


def _scan_of(transmission: np.ndarray, beam: ParallelBeam) -> Scan:
    stated = {"theta_unit": "deg", "signal": "attenuation", "air": "none", "center": beam.center}
    return load_scan(-np.log(transmission), theta=beam.angles, axes="view,row,column", **stated)


def volume_psnr(volume: np.ndarray, truth: np.ndarray) -> float:
    return float(20 * np.log10(np.ptp(truth) / np.sqrt(np.mean(np.square(volume - truth, dtype=np.float64)))))
