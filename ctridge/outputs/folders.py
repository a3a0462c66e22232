"""Folders of figures. The first picture lists the folder's files, so that a later result knows which it outdates."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from ctridge.arrays import Picture
from ctridge.outputs.destination import Destination, Writer, stored_settings, writing
from ctridge.outputs.png import write_png


def write_folder(
    destination: Destination, picture: Picture, others: Sequence[Writer], leads: Sequence[str] = ()
) -> list[Path]:
    """With --overwrite, the rest of a result goes too if its first picture is this one's, or is named in `leads`."""

    def write_lead(draft: Path) -> None:
        files = {path.name: _digest(path) for path in sorted(draft.parent.iterdir())}
        write_png(draft, picture, {"lead": draft.name, "files": files})

    lead = destination.check()[0]
    earlier = [path for name in {lead.name, *leads} for path in _as_written(lead.with_name(name))]
    paths = destination.write([write_lead, *others])
    for path in set(earlier) - set(paths) if destination.overwrite and paths[0] == lead else ():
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
    with writing(lead):
        return [lead, *(path for path in listed if _digest(path) == settings["files"][path.name])]


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
