"""Where a result's voxels lie, as its settings say."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Placement(NamedTuple):
    pixel_size: float | None
    spacing: float | None
    """From one slice to the next in mm, if that is known."""
    is_time: bool
    """Whether the slices are time steps or channels."""
    first: tuple[int, int, int]
    """The slice, row and column of its first voxel, counted in the whole, uncropped volume."""

    @staticmethod
    def of(pixel_size: float | None, settings: Mapping[str, Any]) -> Placement:
        is_time, (left, top, *_) = bool(settings.get("separate_rows")), settings.get("crop") or (0, 0)
        # Slices that come from detector rows are a pixel apart. Of any others, only their file can say.
        spacing = settings.get("slice_spacing") or (pixel_size if "first_row" in settings else None)
        first = settings.get("first_row", 0) // settings.get("bin", 1), top, left
        return Placement(pixel_size, spacing if pixel_size and not is_time else None, is_time, first)
