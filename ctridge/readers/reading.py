"""What every reader shares."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.errors import CtridgeError, check_count
from ctridge.inputs import note
from ctridge.limits import MAX_COLUMNS, MAX_RAYS, MAX_ROWS, MAX_VIEWS

_MOST_TEXT = 20_000_000  # Bytes.
MM_PER_UNIT = {"m": 1e3, "meter": 1e3, "metre": 1e3, "cm": 10.0, "mm": 1.0, "millimeter": 1.0, "nm": 1e-6}
MM_PER_UNIT |= dict.fromkeys(("um", "µm", "μm", "micron", "microns", "micrometer", "micrometre"), 1e-3)
KEV_PER_UNIT = {"ev": 1e-3, "kev": 1.0}

MOST_OBLIQUE = 3.0  # Degrees by which the beam may be off square to the axis, short of laminography.

_ROLES = {"dark": "dark.*|dc|df|di", "flat": "flat.*|white.*|bright(field)?|openbeam|ob|ff"}
_FLAT_FILES = {"ref", "refs", "io"}  # Among arrays, such a name could be anything.
_log = logging.getLogger(__name__)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in whatever goes wrong. Format libraries raise all kinds of exception on a damaged file."""
    note(path)
    try:
        if path.is_file() and path.stat().st_size == 0:
            raise CtridgeError(f"{path} is empty.")
        yield
    except CtridgeError, MemoryError:
        raise
    except FileNotFoundError as error:
        raise CtridgeError(
            f"{path} does not exist." if not path.exists() else f"Cannot read {path}: {error}"
        ) from error
    except Exception as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise CtridgeError(f"Cannot read {path}: {reason}") from error


def check_numbers(name: object, shape: tuple[int, ...], dtype: Any, dimensions: tuple[int, ...]) -> None:
    """Refuse an array that is empty, not real, or of the wrong rank, before it is read."""
    if np.dtype(dtype).kind not in "fiub":
        raise CtridgeError(f"{name} holds values of type {dtype}, but real numbers are needed.")
    if len(shape) not in dimensions or 0 in shape:
        wanted = " or ".join(f"{count}-D" for count in dimensions)
        raise CtridgeError(f"{name} holds an array of shape {tuple(shape)}, but a {wanted} array is needed.")


def check_detector(name: object, views: int, rows: int, columns: int) -> None:
    check_count(f"The number of views in {name}", views, MAX_VIEWS)
    check_count(f"The number of rows in {name}", rows, MAX_ROWS)
    check_count(f"The number of columns in {name}", columns, MAX_COLUMNS)
    check_count(f"Views times columns in {name}", views * columns, MAX_RAYS)


class NotOneCircle(CtridgeError):
    """A scan that no option can describe."""


def not_one_circle(name: object, kind: str, more: str = "") -> NotOneCircle:
    return NotOneCircle(
        f"{name} describes a {kind}, and ctridge has only single circular scans.\nUse the scanner's own software.{more}"
    )


def say_if_oblong(name: object, width: float, height: float) -> None:
    """Oblong pixels only stretch a cone's volume along the axis. A `height` of 0 is not stated."""
    if height > 0 and abs(height / width - 1) > 0.01:
        _log.warning(
            "Warning: The pixels of %s are not square, so its slices lie %.4g voxel widths apart.", name, height / width
        )


def as_grey(name: object, pixels: NDArray[Any], colour: bool = False) -> NDArray[Any]:
    """One value per pixel from (y, x) or (y, x, channel). Real colour is refused, or with `colour` is averaged."""
    if pixels.ndim == 2:
        return pixels
    channels = pixels[..., : 3 if pixels.shape[2] >= 3 else 1]  # The rest is transparency.
    if all(np.array_equal(channel, channels[..., 0], equal_nan=True) for channel in np.moveaxis(channels, -1, 0)):
        return channels[..., 0]
    if not colour:
        raise CtridgeError(f"{name} is a colour picture, so its values are not measurements.\nSave it in grey.")
    return np.asarray(channels.mean(axis=2, dtype=np.float32))


def words_in(name: str) -> set[str]:
    """The words of a name such as data_white, anglesRad or OB001, in lower case."""
    name = re.sub("(?i)open[-_ ]?beams?", "_openbeam_", name)
    return {word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def words_in_file(name: str) -> set[str]:
    """The same for a file or a folder, where a few more words stand for a flat."""
    return {"flat" if word in _FLAT_FILES else word for word in words_in(name)}


def role_of(words: set[str]) -> str | None:
    """Whether a file or array with these words in its name is a "flat" or a "dark"."""
    return next((role for role, form in _ROLES.items() if any(re.fullmatch(form, word) for word in words)), None)


def text_of(path: Path, what: str, advice: str) -> str:
    """Of a file that should hold `what`. `advice` is for one that is not UTF-8. Call it inside `reading`."""
    if path.stat().st_size > _MOST_TEXT:
        raise CtridgeError(f"{path} is too large for {what}: the limit is {_MOST_TEXT // 10**6} MB.")
    content = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in content:
        raise CtridgeError(f"{path} is not UTF-8 text.\n{advice}")
    return content
