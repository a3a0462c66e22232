"""Folders of figures. The first lists the folder's files, so that a later result knows which it outdates."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ctridge.errors import CtridgeError
from ctridge.limits import FIGURE_FORMATS
from ctridge.outputs.destination import Destination, Writer, writing
from ctridge.outputs.figure_files import digest, listing_in, write_figure
from ctridge.outputs.volume_file import Settings
from ctridge.readers.reading import reading

if TYPE_CHECKING:
    from ctridge.figures.canvas import Figure


def write_folder(
    destination: Destination, figure: Figure, settings: Settings, others: Sequence[Writer], leads: Sequence[str] = ()
) -> list[Path]:
    """With --overwrite, the rest of a result goes too if its first figure is this one's, or is named in `leads`."""

    def write_lead(draft: Path) -> None:
        files = {path.name: digest(path.read_bytes()) for path in sorted(draft.parent.iterdir())}
        write_figure(draft, figure, settings, files)

    lead, earlier = destination.check()[0], list[Path]()
    for name in {lead.name, *leads} if destination.overwrite else ():
        for suffix in FIGURE_FORMATS:
            with suppress(CtridgeError):
                earlier += _as_written(lead.with_name(name).with_suffix(f".{suffix}"))
    paths = destination.write([write_lead, *others])
    for path in set(earlier) - set(paths) if paths[0] == lead else ():
        if path not in destination.keep:
            with writing(path):
                path.unlink(missing_ok=True)
    return paths


def _as_written(lead: Path) -> list[Path]:
    """The files of the result that `lead` heads, but none that was changed or renamed since."""
    if not lead.is_file():
        return []
    with reading(lead):
        files, unchanged = listing_in(lead)
        listed = (path for path in lead.parent.iterdir() if path.name in files and path.is_file())
        return [lead] * unchanged + [path for path in listed if digest(path.read_bytes()) == files[path.name]]
