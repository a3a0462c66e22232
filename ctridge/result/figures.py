"""`plot` and `save` for the results that a command writes as a folder."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctridge.result.image import Window

if TYPE_CHECKING:
    from ctridge.api.showing import Figure


class Figures:
    def plot(self: Any, kind: str = "images", window: Window | None = None) -> "Figure":  # noqa: UP037  # help() evaluates it.
        """The "images" or the "curves", as a matplotlib figure. `window` is (black, white)."""
        from ctridge.api.showing import plot

        return plot(self, kind, window)

    def save(
        self: Any,
        folder: str | PathLike[str],
        *,
        window: Window | None = None,
        figure_format: str = "png",
        overwrite: bool = False,
    ) -> Path:
        """Write the command's files to `folder`, and return that. `figure_format` is "png", "pdf" or "svg"."""
        from ctridge.api.showing import save_folder

        return save_folder(self, folder, window, figure_format, overwrite)

    def _repr_png_(self) -> bytes:
        return self.plot()._repr_png_()  # type: ignore[attr-defined, no-any-return]
