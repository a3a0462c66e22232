"""OME-Zarr 0.4, on Zarr 2, which the most viewers read. The settings are the attribute `ctridge`.

A chunk is a tile of one slice, so slices can be written in any order. The pyramid is made from them at the end.
"""

import math
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from ctridge import __version__
from ctridge.outputs.placement import Placement
from ctridge.outputs.volume_file import Settings, VolumeFolder
from ctridge.readers.levels import Levels
from ctridge.readers.ome_zarr import attributes_of

_TILE, _COARSEST = 1024, 64
_COMPRESSOR = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}
_LIBRARY, _PAGES = 30_000_000, 4  # Measured: the bytes of zarr itself, and the slices that the pyramid holds.
_CONFIG: Any = {"write_empty_chunks": True}  # So that a missing chunk is known to be lost.
Factors = tuple[int, ...]


class ZarrFolder(VolumeFolder):
    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        place = Placement.of(pixel_size, settings)
        pyramid, kind = _pyramid(shape, place), Levels.stated(settings).type
        group = zarr.create_group(path, zarr_format=2, attributes=_attributes(shape, place, settings))
        for level, factors in enumerate(pyramid):
            own = _reduced(shape, factors)
            group.create_array(
                str(level),
                shape=own,
                dtype=kind,
                chunks=(*[1] * (len(shape) - 2), *(min(length, _TILE) for length in own[-2:])),
                compressors=_COMPRESSOR,
                chunk_key_encoding={"name": "v2", "separator": "/"},
                fill_value=0,
            )
        return 0

    @staticmethod
    def would_write(name: str) -> bool:
        return bool(re.fullmatch(r"([0-9]+/)?\.z(attrs|group|array)|[0-9]+(/[0-9]+){2,3}", name))

    @classmethod
    def made(cls, files: list[Path], folder: Path) -> list[Path]:
        return files if cls.settings_in(folder) else []

    @staticmethod
    def settings_in(path: Path) -> Settings:
        return dict(attributes_of(path).get("ctridge", {}))

    @classmethod
    def working_bytes(cls, page: tuple[int, ...], levels: Levels) -> int:
        return _LIBRARY + _PAGES * 4 * math.prod(page)

    def amend(self, settings: Settings) -> None:
        zarr.open_group(self.path, mode="r+").attrs.put(_attributes(self.shape, self.placement, settings))

    def complete(self) -> None:
        for path in list(self.path.rglob("*.partial")):  # What zarr was writing when an earlier run was killed.
            path.unlink()
        pyramid = _pyramid(self.shape, self.placement)
        for level in range(1, len(pyramid)):
            fine, coarse = self._array(level - 1), self._array(level)
            steps = [now // before for now, before in zip(pyramid[level], pyramid[level - 1], strict=True)]
            for at in np.ndindex(coarse.shape[:-2]):
                some = tuple(slice(index * steps[0], (index + 1) * steps[0]) for index in at)
                means = _means(np.asarray(fine[some]), steps).reshape(coarse.shape[-2:])
                coarse[at] = (np.rint(means) if self.levels.is_integer else means).astype(coarse.dtype)

    def files(self, slices: range) -> list[Path]:
        tiles = list(np.ndindex(_reduced(self.shape[-2:], (_TILE, _TILE))))
        keys = ((0, *self._at(index), *tile) for index in slices for tile in tiles)
        return [self.path.joinpath(*map(str, key)) for key in keys]

    def _put(self, index: int, stored: NDArray[Any]) -> None:
        self._finest[self._at(index)] = stored

    def _get(self, index: int) -> NDArray[Any]:
        return np.asarray(self._finest[self._at(index)])

    def _at(self, index: int) -> tuple[int, ...]:
        return (index,) * (len(self.shape) - 2)

    @cached_property
    def _finest(self) -> Any:
        return self._array(0)

    def _array(self, level: int) -> Any:
        return zarr.open_array(self.path / str(level), mode="r+", zarr_format=2).with_config(_CONFIG)


def _pyramid(shape: tuple[int, ...], place: Placement) -> list[Factors]:
    """For each level, how many voxels of the first go into one of its own, along each axis."""
    pyramid, thickness = (
        [(1,) * len(shape)],
        place.spacing / place.pixel_size if place.spacing and place.pixel_size else 1,
    )
    while len(pyramid) < 2 or max(_reduced(shape, pyramid[-1])[place.is_time :]) > _COARSEST:
        last = pyramid[-1]
        halved = [length > 1 for length in _reduced(shape, last)]
        if len(shape) == 3:  # Time steps stay apart, and thick slices until the pixels are as wide.
            halved[0] &= not place.is_time and (thickness * last[0] < 1.5 * max(last[1:]) or not any(halved[1:]))
        if not any(halved):
            break
        pyramid.append(tuple(factor * (1 + halve) for factor, halve in zip(last, halved, strict=True)))
    return pyramid


def _reduced(shape: tuple[int, ...], factors: Factors) -> tuple[int, ...]:
    return tuple(math.ceil(length / factor) for length, factor in zip(shape, factors, strict=True))


def _means(values: NDArray[Any], steps: list[int]) -> NDArray[Any]:
    """Of each pair along the axes whose step is 2. The last of an odd count stays as it is."""
    for axis in np.flatnonzero(np.equal(steps, 2)):
        lines = np.moveaxis(values, axis, 0)
        means, pairs = lines[::2].astype(np.float32), len(lines) // 2
        means[:pairs] += lines[1::2]
        means[:pairs] /= 2
        values = np.moveaxis(means, 0, axis)
    return values


def _attributes(shape: tuple[int, ...], place: Placement, settings: Settings) -> dict[str, Any]:
    """An axis whose step is not known has no unit. Translations are to the middle of a level's first voxel."""
    steps = (place.spacing, place.pixel_size, place.pixel_size)[-len(shape) :]
    axes = [
        {"name": name, "type": "time" if name == "t" else "space"} | ({"unit": "millimeter"} if step else {})
        for name, step in zip(("tyx" if place.is_time else "zyx")[-len(shape) :], steps, strict=True)
    ]
    sizes, first = np.array([step or 1.0 for step in steps]), np.array(place.first[-len(shape) :])
    datasets = [
        {
            "path": str(level),
            "coordinateTransformations": [
                {"type": "scale", "scale": (sizes * factors).tolist()},
                {"type": "translation", "translation": (sizes * (first + (factors - 1) / 2)).tolist()},
            ],
        }
        for level, factors in enumerate(np.array(_pyramid(shape, place)))
    ]
    image = {"version": "0.4", "name": "image", "type": "mean", "axes": axes, "datasets": datasets}
    return {"multiscales": [image], "ctridge": {**settings, "ctridge": __version__}}
