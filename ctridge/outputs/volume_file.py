"""A file of float32 slices that is laid out first and filled later, in any order."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ctridge.arrays import Array

Settings = Mapping[str, Any]
VALUE = np.dtype("<f4")


@dataclass(frozen=True)
class VolumeFile(ABC):
    """A format that holds its values as one plain block of bytes needs only `lay_out`, and no library to be filled."""

    path: Path
    shape: tuple[int, ...]
    """(y, x) or (slice, y, x)."""
    offset: int

    is_picture: ClassVar[bool] = False
    """Whether the values are only a draft, from which the output is drawn."""

    @staticmethod
    @abstractmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        """Write all but the values, and return where those start."""

    @staticmethod
    def settings_in(path: Path) -> Settings | None:
        """What ctridge stored in a finished file, or None if the format has no room for that."""
        return None

    def amend(self, settings: Settings) -> None:  # noqa: B027
        """Store `settings` again, with other numbers. If that is stopped halfway, it must work once more."""

    @classmethod
    def create(cls, path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> Self:
        file = cls(path, shape, cls.lay_out(path, shape, pixel_size, settings))
        os.truncate(path, max(file.end, path.stat().st_size))
        return file

    @classmethod
    def save(cls, path: Path, values: Array, pixel_size: float | None, settings: Settings) -> None:
        cls.create(path, values.shape, pixel_size, settings).write(0, values)

    @property
    def end(self) -> int:
        return self.offset + VALUE.itemsize * math.prod(self.shape)

    def write(self, first: int, slices: Array) -> None:
        with self.path.open("r+b") as stream:
            stream.seek(self._start(first))
            stream.write(np.ascontiguousarray(slices, VALUE).data)

    def read(self, index: int) -> Array:
        page = self.shape[-2:]
        return np.fromfile(self.path, VALUE, math.prod(page), offset=self._start(index)).reshape(page)

    def _start(self, index: int) -> int:
        return self.offset + index * VALUE.itemsize * math.prod(self.shape[-2:])
