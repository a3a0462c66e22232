"""Stacks of detector images, read only where they are needed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array, Indices
from ctridge.inputs import Inputs

Take = Callable[[int, Sequence[int]], NDArray[Any]]


@dataclass(frozen=True)
class Frames:
    """A stack that stays in its file until rows of it are read."""

    stored_shape: tuple[int, ...]
    take: Take
    """Reads ascending indices along one stored axis, and all of the other two."""
    order: tuple[int, ...] = (0, 1, 2)
    """The stored axes that hold the views, the rows and the columns."""
    chunk_shape: tuple[int, ...] = (1, 1, 1)
    """The block, along the stored axes, that is decoded whole to give any value in it."""
    resident: int = 0
    """The bytes that it holds in memory, once it has been read. Only this process can read such a stack."""
    dtype: np.dtype | None = None
    """The stored type, where the file's header gives it."""

    @staticmethod
    def of(array: NDArray[Any]) -> Frames:
        """Frames from a 3-D array, or from a 2-D sinogram."""
        return replace(Frames.loaded(array.shape, lambda: array, array.nbytes), dtype=array.dtype)

    @staticmethod
    def loaded(shape: tuple[int, ...], load: Callable[[], NDArray[Any]], resident: int) -> Frames:
        """The same from an array that is loaded whole, at the first read."""
        shape, held = (shape[0], 1, shape[1]) if len(shape) == 2 else shape, list[NDArray[Any]]()

        def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
            if not held:
                held.append(load().reshape(shape))
            return held[0][(slice(None),) * axis + (list(indices),)]

        return Frames(shape, take, resident=resident)

    @staticmethod
    def constant(value: float, rows: int = 1, columns: int = 1) -> Frames:
        """One frame that reads `value` everywhere."""
        shape = 1, rows, columns
        return Frames(shape, lambda axis, at: np.full((*shape[:axis], len(at), *shape[axis + 1 :]), value, np.float32))

    @staticmethod
    def joined(parts: Sequence[Frames]) -> Frames:
        """Stacks of the same height and width, one after another."""

        def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
            if axis:
                return np.concatenate([part.take(axis, indices) for part in parts])
            pages = [(part, page) for part in parts for page in range(part.stored_shape[0])]
            return np.concatenate([pages[index][0].take(0, [pages[index][1]]) for index in indices])

        page, count = parts[0].stored_shape[1:], sum(part.stored_shape[0] for part in parts)
        # Opening many files is slow too, however little is read from each.
        chunks = parts[0].chunk_shape if len(parts) == 1 else (1, *page)
        resident = sum(part.resident for part in parts)
        return Frames((count, *page), take, chunk_shape=chunks, resident=resident, dtype=parts[0].dtype)

    def pages(self, chosen: Indices) -> Frames:
        """Only the `chosen` indices of the first stored axis."""

        def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
            return self.take(axis, indices)[chosen] if axis else self.take(0, chosen[list(indices)].tolist())

        return replace(self, stored_shape=(chosen.size, *self.stored_shape[1:]), take=take)

    def flipped(self, axis: int) -> Frames:
        """With the rows (`axis` 1) or the columns (2) in reverse order."""
        stored, last = self.order[axis], self.shape[axis] - 1

        def take(along: int, indices: Sequence[int]) -> NDArray[Any]:
            wanted = [last - index for index in reversed(indices)] if along == stored else indices
            return np.flip(self.take(along, wanted), stored)

        return replace(self, take=take)

    def mapped(self, convert: Callable[[NDArray[Any]], NDArray[Any]]) -> Frames:
        """With each value converted as it is read."""
        return replace(self, take=lambda axis, indices: convert(self.take(axis, indices)), dtype=None)

    def watched(self, inputs: Inputs) -> Frames:
        """The same, but a read fails if one of its files has changed since `inputs` first saw it."""

        def take(axis: int, indices: Sequence[int]) -> NDArray[Any]:
            with inputs.watching():
                return self.take(axis, indices)

        return replace(self, take=take)

    def transposed(self, *axes: int) -> Frames:
        """The same values, stored as `numpy.transpose` would have them."""
        return replace(
            self,
            stored_shape=tuple(self.stored_shape[axis] for axis in axes),
            take=lambda axis, indices: self.take(axes[axis], indices).transpose(axes),
            chunk_shape=tuple(self.chunk_shape[axis] for axis in axes),
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        views, rows, columns = (self.stored_shape[axis] for axis in self.order)
        return views, rows, columns

    @property
    def reads_rows_alone(self) -> bool:
        return self.chunk_shape[self.order[1]] == 1

    @property
    def decoding_bytes(self) -> int:
        """The most that a read holds besides what it returns and what is resident: a chunk, packed and unpacked."""
        return 8 * math.prod(map(min, self.chunk_shape, self.stored_shape, strict=False))

    def read(self, indices: Sequence[int], axis: int = 1) -> Array:
        """The given rows, or with `axis` 0 views, as a new (view, row, column) array of unscaled values."""
        with np.errstate(over="ignore"):
            return np.array(self.take(self.order[axis], indices).transpose(self.order), np.float32, order="C")
