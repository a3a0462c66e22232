"""Telling a scanner's settings files from other files, and which of those in a folder is the scan's."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from ctridge.errors import CtridgeError
from ctridge.readers.folder import list_files, with_suffix
from ctridge.readers.images import JPEG_SUFFIXES, LOSSLESS_SUFFIXES
from ctridge.readers.reading import NotOneCircle
from ctridge.readers.scanners.bruker import is_bruker, read_bruker
from ctridge.readers.scanners.nikon import read_nikon
from ctridge.readers.scanners.series import no_projections, projections, read_series
from ctridge.readers.scanners.stated import Stated
from ctridge.readers.scanners.tescan import read_tescan
from ctridge.readers.scanners.waygate import read_waygate
from ctridge.scan import Scan

# Of two files that describe the same projections, the one that is earlier here is used.
_MAKERS: dict[str, Callable[[Path], Stated]] = {
    r".*\.xtekhelixct": read_nikon,
    r".*\.xtekct": read_nikon,
    r".*\.log": read_bruker,
    r".*\.pca": read_waygate,
    r"data[ _]settings[ _]xre\.txt": read_tescan,
    r"acquisition[ _]settings[ _]xre\.txt": read_tescan,
    r"scan[ _]settings\.txt": read_tescan,
}
_log = logging.getLogger(__name__)


def read_scanner(source: Path, given: Mapping[str, Collection[Path]], described: bool) -> Scan | None:
    """The scan of a settings file, or of a folder that has one. None for any other file or folder.

    A folder whose beam the user has `described` can do without settings that cannot be used.
    """
    if not source.is_dir():
        return next((read_series(source, read(path), given) for path, read in _settings_among([source])), None)
    try:
        return _in_folder(source, given)
    except CtridgeError as error:
        if not described or isinstance(error, NotOneCircle):
            raise
        _log.warning("Warning: The scanner's settings are not used: %s", str(error).partition("\n")[0])
        return None


def _in_folder(source: Path, given: Mapping[str, Collection[Path]]) -> Scan | None:
    listed = list_files(source)
    found = [read(path) for path, read in _settings_among(listed) if read is not read_bruker or is_bruker(path)]
    scans: dict[Path, Stated] = {}
    # A file that is named like the projections is their own. Copies are kept with slices, and with sets of scans.
    for stated in sorted(found, key=lambda one: one.prefixes[0].rstrip("_") != one.path.stem.rstrip("_")):
        if views := projections(stated):
            scans.setdefault(min(views.values()), stated)
    # Zeiss saves a few views for the measuring of drift beside each scan.
    containers = [path for path in with_suffix(listed, [".txrm"]) if not path.stem.lower().endswith("_drift")]
    if len(choices := sorted([one.path for one in scans.values()] + containers)) > 1:
        names = "".join(f"\n  {path}" for path in choices[:20])
        raise CtridgeError(f"{source} has several scans, which ctridge does not stitch:{names}\nGive one of these.")
    if choices:
        _log.info("Reading %s.", choices[0])
    if containers:
        from ctridge.readers.scanners.zeiss import read_zeiss

        return read_zeiss(containers[0])
    if found and not scans and _has_other_series(listed):
        found[0].check()
        _log.warning("Warning: %s It is not used.", no_projections(found[0]))
        return None
    return next((read_series(source, stated, given) for stated in (*scans.values(), *found)), None)


def _settings_among(paths: list[Path]) -> list[tuple[Path, Callable[[Path], Stated]]]:
    return [
        (path, read)
        for pattern, read in _MAKERS.items()
        for path in paths
        if re.fullmatch(pattern, path.name, re.IGNORECASE) and path.is_file()
    ]


def _has_other_series(listed: list[Path]) -> bool:
    """Such as projections that were renamed, but not NRecon's slices."""
    images = with_suffix(listed, LOSSLESS_SUFFIXES + JPEG_SUFFIXES)
    names = Counter(re.sub("[0-9]+", "#", path.stem.lower()) for path in images)
    return any(count > 2 and not name.endswith("_rec#") for name, count in names.items())
