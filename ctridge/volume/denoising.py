"""The driver's job of filtering finished slices."""

from collections.abc import Sequence

import numpy as np

from ctridge.arrays import Array
from ctridge.errors import CtridgeError, check_count, check_number
from ctridge.frames import Frames
from ctridge.limits import MAX_SIGMA, MAX_SIZE, MAX_TV_WEIGHT
from ctridge.progress import Tick
from ctridge.solvers.filters import gaussian, tv_filter
from ctridge.volume.budget import Needs, Storage
from ctridge.volume.job import Slab
from ctridge.volume.staging import Stage

_GAUSSIAN, _TV, _PASSING, _PREVIEW = 1, 10, 2, 7  # Measured: the images that each holds.
_PROGRAM = 220_000_000  # It draws no figure.


class Denoising:
    """`pages` is stored as (page, y, x)."""

    def __init__(self, name: str, pages: Frames, sigma: float | None, tv: float | None) -> None:
        if (sigma is None) == (tv is None):
            raise CtridgeError("Give either --sigma S for a Gaussian filter, or --tv WEIGHT.")
        check_number("sigma", sigma or 0, 0, MAX_SIGMA)
        check_number("tv", tv or 0, 0, MAX_TV_WEIGHT)
        count, height, width = pages.shape
        check_count(f"The width of {name}", max(height, width), MAX_SIZE)
        self._pages, self._sigma, self._tv = pages.transposed(1, 0, 2), sigma, tv  # A page is then a row.
        image, storage = 4 * height * width, Storage.of(self._pages)
        solving = image * (_GAUSSIAN if tv is None else _TV)
        self.needs = Needs(name, count, storage, solving, _PASSING * image, 25 * image, _PROGRAM, _PREVIEW * image)

    def stage(self, slabs: Sequence[range], stage: Stage) -> None:
        self._pages = stage({"frames": self._pages}, range(slabs[0].start, slabs[-1].stop))["frames"]

    def read(self, slab: range) -> Array:
        return np.ascontiguousarray(self._pages.read(slab).transpose(1, 0, 2))

    def solve(self, slab: range, readings: Array, threads: int, tick: Tick) -> Slab:
        for index, page in zip(slab, readings, strict=True):
            if bad := np.count_nonzero(~np.isfinite(page)):
                where = f" in slice {index}" * (self.needs.slices > 1)
                raise CtridgeError(f"{bad} pixels of {self.needs.name}{where} are not finite numbers.")
            page[:] = gaussian(page, self._sigma or 0) if self._tv is None else tv_filter(page, self._tv, threads, tick)
        return Slab(slab.start, readings)
