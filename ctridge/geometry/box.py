"""A rectangle of a slice."""

from numbers import Integral
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from ctridge.errors import CtridgeError

Crop = tuple[int, int, int, int] | Literal["auto"] | None
"""As the user gives it."""


class Box(NamedTuple):
    """In pixels, from the slice's first column and row."""

    left: int
    top: int
    width: int
    height: int

    @staticmethod
    def asked(crop: Any) -> Box | None:
        """None for no crop, and for "auto"."""
        if crop is None or (isinstance(crop, str) and crop == "auto"):
            return None
        numbers = list(crop) if hasattr(crop, "__iter__") else []
        if len(numbers) == 4 and all(isinstance(one, Integral) for one in numbers):
            box = Box(*map(int, numbers))
            if min(box.left, box.top) >= 0 and min(box.shape) >= 1:
                return box
        raise CtridgeError(
            f"--crop must be auto, or the whole numbers LEFT TOP WIDTH HEIGHT with a width and a height, not {crop!r}."
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def cut(self, images: NDArray[Any]) -> NDArray[Any]:
        """A view of that part of each slice."""
        return images[..., self.top : self.top + self.height, self.left : self.left + self.width]

    def moved(self, right: int, down: int) -> Box:
        return self._replace(left=self.left + right, top=self.top + down)

    def widened(self, margin: int) -> Box:
        return Box(self.left - margin, self.top - margin, self.width + 2 * margin, self.height + 2 * margin)

    def within(self, height: int, width: int) -> Box:
        """The part of it that lies in a slice of that shape."""
        left, top = max(self.left, 0), max(self.top, 0)
        return Box(left, top, min(self.left + self.width, width) - left, min(self.top + self.height, height) - top)

    def check_within(self, height: int, width: int) -> None:
        if self.within(height, width) != self:
            raise CtridgeError(
                f"--crop {self} ends at column {self.left + self.width} and row {self.top + self.height}, but the "
                f"slices are {width} pixels wide and {height} high.\n"
                "Give LEFT TOP WIDTH HEIGHT in the pixels of the slice, after any --bin."
            )

    def __str__(self) -> str:
        return " ".join(map(str, self))
