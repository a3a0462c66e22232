"""Folders of figures. The first picture lists the folder's files, so that a later result knows which it outdates."""

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from ctridge.arrays import Picture
from ctridge.errors import CtridgeError
from ctridge.outputs.destination import Destination, Writer, stored_settings, writing
from ctridge.outputs.png import write_png
from ctridge.readers.reading import reading


def write_folder(
    destination: Destination, picture: Picture, others: Sequence[Writer], leads: Sequence[str] = ()
) -> list[Path]:
    """With --overwrite, the rest of a result goes too if its first picture is this one's, or is named in `leads`."""

    def write_lead(draft: Path) -> None:
        files = {path.name: _digest(path) for path in sorted(draft.parent.iterdir())}
        write_png(draft, picture, {"lead": draft.name, "pixels": zlib.crc32(picture.tobytes()), "files": files})

    lead, earlier = destination.check()[0], list[Path]()
    for name in {lead.name, *leads} if destination.overwrite else ():
        with suppress(CtridgeError):
            earlier += _as_written(lead.with_name(name))
    paths = destination.write([write_lead, *others])
    for path in set(earlier) - set(paths) if paths[0] == lead else ():
        if path not in destination.keep:
            with writing(path):
                path.unlink(missing_ok=True)
    return paths


def _as_written(lead: Path) -> list[Path]:
    """The files of the result that `lead` heads, but none that was changed or renamed since."""
    settings = stored_settings(lead) or {}
    if settings.get("lead") != lead.name:
        return []
    listed = (path for path in lead.parent.iterdir() if path.name in settings["files"] and path.is_file())
    with reading(lead), Image.open(lead) as picture:
        unchanged = [lead] if zlib.crc32(picture.tobytes()) == settings["pixels"] else []
        return unchanged + [path for path in listed if _digest(path) == settings["files"][path.name]]


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
