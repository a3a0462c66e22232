"""Figures as PNG, PDF or SVG. Each holds its settings, and the first of a folder also lists the others."""

import hashlib
import json
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from ctridge import __version__
from ctridge.outputs.png import PngFile, write_png
from ctridge.outputs.volume_file import Settings

if TYPE_CHECKING:
    from ctridge.figures.canvas import Figure

Listing = Mapping[str, str]
"""The names of files, with their digests."""
# A vector file has its listing among its keywords, in hexadecimal, which neither format escapes or wraps.
_LISTING, _BLANK = re.compile(b"ctridge-([0-9a-f]+)-([0-9a-f]{16})"), "0" * 16


def write_figure(path: Path, figure: Figure, settings: Settings, files: Listing | None = None) -> None:
    from ctridge.figures.canvas import render, save_vectors

    listing = {"lead": path.name, "files": files}
    if path.suffix == ".png":
        pixels = render(figure)
        own = {} if files is None else listing | {"pixels": zlib.crc32(pixels.tobytes())}
        write_png(path, pixels, {**settings, **own})
        return
    keyword = "ctridge" if files is None else f"ctridge-{json.dumps(listing).encode().hex()}-{_BLANK}"
    save_vectors(figure, path, f"ctridge {__version__}", json.dumps(settings), keyword)
    content = path.read_bytes()
    path.write_bytes(_LISTING.sub(rb"ctridge-\1-" + digest(content).encode(), content))


def listing_in(lead: Path) -> tuple[Listing, bool]:
    """The files that it lists, unless it was renamed; and whether it is itself as it was written."""
    if lead.suffix == ".png":
        listing = PngFile.settings_in(lead)
        with Image.open(lead) as picture:
            unchanged = zlib.crc32(picture.tobytes()) == listing.get("pixels")
    elif found := _LISTING.search(content := lead.read_bytes()):
        listing = json.loads(bytes.fromhex(found[1].decode()))
        unchanged = digest(_LISTING.sub(rb"ctridge-\1-" + _BLANK.encode(), content)) == found[2].decode()
    else:
        return {}, False
    return (listing["files"], unchanged) if listing.get("lead") == lead.name else ({}, False)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
