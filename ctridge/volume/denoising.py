"""The driver's job of filtering finished slices."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_count
from ctridge.geometry.box import Box
from ctridge.limits import MAX_SIZE
from ctridge.networks.runtime import tile_bytes
from ctridge.progress import Tick
from ctridge.readers.finished import Finished
from ctridge.solvers.denoiser import ALONE, OFFSETS, learned_filter
from ctridge.solvers.image_noise import Noise
from ctridge.solvers.likeness import are_neighbours
from ctridge.volume.budget import Needs, Storage
from ctridge.volume.driver import Running
from ctridge.volume.filtering import Filter
from ctridge.volume.job import Slab
from ctridge.volume.staging import Stage

# Measured: the images that each holds.
_SOLVING = {"gaussian": 1, "tv": 14, "learned": 10}
_PASSING, _PREVIEW, _PER_NEIGHBOUR = 2, 7, 5
_PROGRAM = 220_000_000  # With numba or ONNX Runtime. It draws no figure.
_TRIED = 3  # Slices on which a setting is chosen.


class Denoising:
    """With `across`, the learned filter sees each slice's neighbours. Its slabs have a `Noise` for each record."""

    def __init__(self, name: str, image: Finished, filter: Filter, across: bool, how: Running) -> None:
        count, height, width = image.pages.shape
        check_count(f"The width of {name}", max(height, width), MAX_SIZE)
        self.filter, self._image, self._pages = filter, image, image.pages.transposed(1, 0, 2)  # A page is then a row.
        self.crop: Box | None = None
        """What is kept. Whole slices are filtered, since the noise is measured on all of one."""
        self._reach = max(OFFSETS) * across
        self._measures = filter.is_learned or filter.is_open
        page = 4 * height * width
        network = tile_bytes(page // 4)
        solving = page * (_SOLVING[filter.name] + _PER_NEIGHBOUR * 2 * self._reach) + network * filter.is_learned
        choosing = network + page * (_SOLVING["learned"] + 2 * min(count, _TRIED) + _PASSING)
        fixed, before = _PROGRAM + choosing * filter.is_open, _PREVIEW * page  # The runtime keeps what it once took.
        self.needs = Needs(name, count, Storage.of(self._pages), solving, _PASSING * page, 25 * page, fixed, before)
        # Each further thread within a slice holds a tile of its own. Many slices are shared out instead.
        threads = how.executor.threads()
        spare = how.memory - self.needs.held - count * (solving + 2 * _PASSING * page) if how.memory else None
        further = threads if spare is None else spare // (count * network)
        self._tile_threads = max(1, min(threads // count, 1 + further))

    def settle(self, how: Running) -> Noise:
        """Choose a plain filter's setting on a few slices, with the learned filter's result standing for the truth."""
        count, pairs, noises = self.needs.slices, [], []
        with how.progress("Choosing", None) as tick:
            for index in sorted({(2 * one + 1) * count // (2 * _TRIED) for one in range(_TRIED)}):
                page = self._image.unpadded(index, self.read(range(index, index + 1))[0])[0]
                clean, noise = learned_filter(page, ALONE, self._tile_threads)
                pairs.append((page, clean))
                noises.append(noise)
            noise = Noise.pooled(noises)
            self.filter = self.filter.nearest(pairs, noise.level, how.executor.threads(), tick)
        return noise

    def pages(self, how: Running, stage: str) -> Iterator[tuple[int, Array]]:
        """Each with its index, for a survey."""
        with how.progress(stage, self.needs.slices) as tick:
            for index in range(self.needs.slices):
                yield index, self._finite(range(index, index + 1))[0]
                tick()

    def stage(self, slabs: Sequence[range], stage: Stage) -> None:
        self._pages = stage({"frames": self._pages}, range(self.needs.slices))["frames"]

    def read(self, slab: range) -> Array:
        """The slab's pages, between their neighbours."""
        return self._finite(self._seen(slab))

    def _finite(self, seen: range) -> Array:
        pages = np.ascontiguousarray(self._pages.read(seen).transpose(1, 0, 2))
        for index, page in zip(seen, pages, strict=True):
            if bad := np.count_nonzero(~np.isfinite(page)):
                where = f" in slice {index}" * (self.needs.slices > 1)
                raise CtridgeError(f"{bad} pixels of {self.needs.name}{where} are not finite numbers.")
        return pages

    def solve(self, slab: range, readings: Array, threads: int, tick: Tick) -> Slab:
        seen, noises = self._seen(slab), np.zeros((len(slab), len(Noise._fields)))
        images = np.empty_like(readings[: len(slab)]) if self._reach else readings

        def page(index: int) -> Array:
            return self._image.unpadded(index, readings[index - seen.start])[0]

        @cache
        def follows(index: int) -> bool:
            return index - 1 in seen and index in seen and are_neighbours(page(index - 1), page(index))

        def neighbour(index: int, other: int) -> Array | None:
            steps = range(min(index, other) + 1, max(index, other) + 1)
            return page(other) if self._reach and all(map(follows, steps)) else None

        for place, index in enumerate(slab):
            stored = readings[index - seen.start]
            own, padding = self._image.unpadded(index, stored)
            if self.filter.is_learned:
                neighbours = [neighbour(index, index + offset) for offset in OFFSETS]
                filtered, noises[place] = learned_filter(own, neighbours, self._tile_threads)
            else:
                filtered = self.filter.apply(own, threads, tick)
            images[place] = filtered if padding is None or not self._measures else np.where(padding, stored, filtered)
        return Slab(slab.start, self.crop.cut(images) if self.crop else images, noises)

    def _seen(self, slab: range) -> range:
        return range(max(slab.start - self._reach, 0), min(slab.stop + self._reach, self.needs.slices))
