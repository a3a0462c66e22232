"""Writing a result that is in memory, and what a streamed one shares with it: its settings and its picture."""

import os
from pathlib import Path
from typing import Any

from ctridge.arrays import Array, Picture
from ctridge.figures.window import preview
from ctridge.outputs.destination import Destination
from ctridge.outputs.finishing import completed, said_clipped
from ctridge.outputs.formats import FROM_SCANS, format_of
from ctridge.outputs.names import Place
from ctridge.outputs.png import write_png
from ctridge.outputs.volume_file import Settings
from ctridge.readers.levels import Levels, Window, without_levels
from ctridge.result import Result
from ctridge.volume.choices import chosen_window, value_range


def save_result(
    result: Result,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    dtype: Any = None,
    window: Window | None = None,
    overwrite: bool = False,
) -> Path:
    """As `-o path` would, and returns the result's own path."""
    place, levels = Place(os.fspath(path), overwrite, []), Levels.asked(dtype, window)
    place.keep.add(result.provenance.files.reached())
    stem = result.provenance.name if result.provenance.inputs else "array" if result.provenance.source else "sample"
    destination = place.files(stem, place.formats(format, FROM_SCANS))
    return write_result(result, destination, levels)[0][0]


def write_result(result: Result, destination: Destination, levels: Levels, **more: Any) -> tuple[list[Path], Settings]:
    """`more` are further settings. Returns the paths and the settings."""
    image, shown = result.image, levels.window
    with destination.drafts() as drafts:
        levels = result.windowing(levels) if result.windowing else levels
        levels = chosen_window(levels, *value_range(image)) if levels.is_open else levels
        settings = settings_of(result, levels) | more
        if not (kind := format_of(drafts[0])).is_picture:
            file = kind.create(drafts[0], image.shape, result.pixel_size, settings)
            settings = completed(file, settings, sum(file.write(0, image)))
        elif image.ndim == 2:
            settings |= said_clipped(levels, levels.encoded(image)[1], image.shape)
        if format_of(drafts[-1]).is_picture:
            cuts = (image[:, image.shape[1] // 2], image[..., image.shape[2] // 2]) if image.ndim == 3 else None
            draw(drafts[-1], result, cuts, settings, shown, alone=len(drafts) == 1)
        return destination.publish(drafts), settings


def settings_of(result: Result, levels: Levels) -> dict[str, Any]:
    """With the command that also stores it so."""
    stored = {"dtype": levels.dtype, "window": levels.window} if levels.is_integer else {}
    return result.settings() | result.provenance.using(**stored).settings() | levels.settings()


def draw(
    path: Path, result: Result, cuts: tuple[Array, Array] | None, settings: Settings, shown: Window | None, alone: bool
) -> None:
    """A volume has `cuts`. A picture that is `alone`, and not a preview, goes by the levels in the `settings`."""
    levels = Levels.stated(settings if alone else {})
    if cuts is None and levels.is_integer:
        write_png(path, levels.encoded(result.image)[0], settings)
    else:
        write_png(path, _picture(result, cuts, levels.window or shown or result.window), without_levels(settings))


def _picture(result: Result, cuts: tuple[Array, Array] | None, window: Window | None) -> Picture:
    if cuts is None:
        return preview(result.image, window)
    from ctridge.figures.canvas import render
    from ctridge.figures.cuts import draw_cuts

    return render(draw_cuts(result, *cuts, window))
