"""A folder with a TIFF for each slice. Numbers count the slices of the whole scan, so that pieces join."""

import re
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ctridge.outputs.tiff import TiffFile
from ctridge.outputs.volume_file import Settings, SliceFiles


class TiffFolder(SliceFiles):
    @staticmethod
    def lay_out(path: Path, shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> int:
        path.mkdir()
        return 0

    @staticmethod
    def would_write(name: str) -> bool:
        return bool(re.fullmatch(r"slice_[0-9]{5}\.tif", name))

    @staticmethod
    def settings_in(path: Path) -> Settings:
        """Those of a slice; or of a folder's first, unless slices are missing."""
        if path.is_file():
            return TiffFile.settings_in(path)
        files = sorted(one for one in path.iterdir() if TiffFolder.would_write(one.name))
        settings = TiffFile.settings_in(files[0]) if files else {}
        return settings if len(files) >= settings.get("slices", 0) else {}

    def amend(self, settings: Settings) -> None:
        for path in self.files(range(self.slices)):
            TiffFile(path, self.shape[-2:], 0).amend(settings)

    def _file(self, index: int) -> Path:
        return self.path / f"slice_{self.placement.first[0] + index:05}.tif"

    def _put(self, index: int, stored: NDArray[Any]) -> None:
        TiffFile.create(self._file(index), stored.shape, self.placement.pixel_size, self.settings)._put(0, stored)

    def _get(self, index: int) -> NDArray[Any]:
        from ctridge.readers.tiff import tiff_frames

        return tiff_frames(self._file(index)).take(0, [0]).reshape(self.shape[-2:])
