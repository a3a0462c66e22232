"""A file of slices that is laid out first and filled later, in any order."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ctridge.arrays import Array
from ctridge.outputs.placement import Placement
from ctridge.readers.levels import Levels

Settings = Mapping[str, Any]
_ENCODING = 3  # The images that turning a slice into integers holds.


@dataclass(frozen=True)
class VolumeFile(ABC):
    """A format that holds its values as one plain block of bytes needs only `lay_out`, and no library to be filled."""

    path: Path
    shape: tuple[int, ...]
    """(y, x) or (slice, y, x)."""
    offset: int
    settings: Settings = field(default_factory=dict)
    """Those that it was laid out with. They state its `levels`."""

    is_picture: ClassVar[bool] = False
    """Whether the values are only a draft, from which the output is drawn."""

    @staticmethod
    @abstractmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        """Write all but the values, and return where those start. Their type is `Levels.stated(settings).type`."""

    @staticmethod
    def settings_in(path: Path) -> Settings | None:
        """What ctridge stored in a finished file, or None if the format has no room for that."""
        return None

    def amend(self, settings: Settings) -> None:  # noqa: B027
        """Store the final `settings`, once all slices are written. If that is stopped halfway, it must work again."""

    @classmethod
    def create(cls, path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> Self:
        file = cls(path, shape, cls.lay_out(path, shape, pixel_size, settings), {**settings, "pixel_size": pixel_size})
        file._reserve()
        return file

    @classmethod
    def save(cls, path: Path, values: Array, pixel_size: float | None, settings: Settings) -> None:
        file = cls.create(path, values.shape, pixel_size, settings)
        file.write(0, values)
        file.complete()

    @classmethod
    def working_bytes(cls, page: tuple[int, ...], levels: Levels) -> int:
        """The memory that writing slices of this shape takes, besides the slices."""
        return _ENCODING * 4 * math.prod(page) * levels.is_integer

    @property
    def levels(self) -> Levels:
        return Levels.stated(self.settings)

    @property
    def placement(self) -> Placement:
        return Placement.of(self.settings.get("pixel_size"), self.settings)

    @property
    def slices(self) -> int:
        return math.prod(self.shape[:-2])

    @property
    def page_bytes(self) -> int:
        return self.levels.type.itemsize * math.prod(self.shape[-2:])

    @property
    def end(self) -> int:
        return self._start(self.slices)

    def write(self, first: int, slices: Array) -> list[int]:
        """Returns how many values of each slice were clipped."""
        clipped = []
        for index, page in enumerate(slices.reshape(-1, *slices.shape[-2:]), first):
            stored, count = self.levels.encoded(page)
            self._put(index, stored)
            clipped.append(count)
        return clipped

    def read(self, index: int) -> Array:
        return self.levels.decoded(self._get(index))

    def complete(self) -> None:  # noqa: B027
        """Add what can be made only from all slices. If that is stopped halfway, it must work again."""

    def files(self, slices: range) -> list[Path]:
        """Those that hold these slices."""
        return [self.path]

    def holds(self, slices: range) -> bool:
        """Whether these slices, which were written, are still there."""
        return self.path.stat().st_size >= self.end

    def _reserve(self) -> None:
        os.truncate(self.path, max(self.end, self.path.stat().st_size))

    def _put(self, index: int, stored: NDArray[Any]) -> None:
        with self.path.open("r+b") as stream:
            stream.seek(self._start(index))
            stream.write(stored.data)

    def _get(self, index: int) -> NDArray[Any]:
        page = self.shape[-2:]
        return np.fromfile(self.path, self.levels.type, math.prod(page), offset=self._start(index)).reshape(page)

    def _start(self, index: int) -> int:
        return self.offset + index * self.page_bytes


class VolumeFolder(VolumeFile):
    """A format that is a folder of files. `lay_out` makes the folder, and returns 0."""

    @staticmethod
    @abstractmethod
    def would_write(name: str) -> bool:
        """Whether a result could have a file at this path within it, which has / between its parts."""

    @classmethod
    @abstractmethod
    def made(cls, files: list[Path], folder: Path) -> list[Path]:
        """Of `files` in a `folder`, whose names it `would_write`, those that belong to the result there."""

    def holds(self, slices: range) -> bool:
        return all(path.is_file() for path in self.files(slices))

    def _reserve(self) -> None:
        pass


class SliceFiles(VolumeFolder):
    """A folder with a file for each slice. `settings_in` reads one of those too."""

    @abstractmethod
    def _file(self, index: int) -> Path: ...

    @classmethod
    def made(cls, files: list[Path], folder: Path) -> list[Path]:
        """Not the slices of another result, which were moved here to join these."""
        found = cls.settings_in(files[0]) if files else {}
        return [path for path in files if found and cls.settings_in(path) == found]

    def files(self, slices: range) -> list[Path]:
        return [self._file(index) for index in slices]
