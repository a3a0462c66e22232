"""A volume while it is being made: the folder NAME.partial beside its final name.

| File | Holds |
|---|---|
| lock | A line that marks the folder's files as ctridge's. `lock.py` keeps other runs out with it, and with a lease. |
| job.json | The format version, what was asked, and what was chosen. Until it exists there is no work to keep. |
| draft | The output file or folder, laid out in full and filled as slices finish |
| journal | One `journal_type` record a slice, marked done only once the slice is on the disk |
| draft.png | The preview: drawn last, and named first |
| spool-* | Decoded readings. Each run makes its own. |

Other files in the folder are the user's, and stay.
"""

import json
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ctridge.arrays import runs
from ctridge.block import COUNTED
from ctridge.errors import CtridgeError, check_version
from ctridge.outputs.destination import JOB_FILE, stored_settings, sync, unfinished_folder, writing
from ctridge.outputs.formats import format_of
from ctridge.outputs.volume_file import Settings
from ctridge.readers.reading import reading
from ctridge.volume.job import Slab, journal_type
from ctridge.volume.lock import LEASE, LOCK, exclusive
from ctridge.volume.version1 import completed, stamp_of

FORMAT_VERSION = 2
CLIPPED = "clipped"  # In the journal of integers.
_MARK = b"ctridge keeps an unfinished volume in this folder.\n"
_SPOOLS = ("spool-frames", "spool-flats", "spool-darks", "spool-filtered", "spool-weights")
_WORK = (JOB_FILE, "next", "draft", "journal", "draft.png")


class Unfinished:
    def __init__(self, output: Path) -> None:
        self.output, self.folder = output, unfinished_folder(output)
        self.draft, self.preview, self._journal = (self.folder / name for name in ("draft", "draft.png", "journal"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """On leaving, a folder of ours is removed if it holds neither work to keep nor files of the user's."""
        with writing(self.output):
            self._refuse_strangers()
            ours = not self.folder.exists() or (self.folder / LOCK).exists()
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                with exclusive(self.folder, self.output, _MARK) as self.check_held:
                    try:
                        yield
                    finally:
                        self._remove(*_SPOOLS)
                        if not (self.folder / JOB_FILE).exists():
                            self._remove(*_WORK, LOCK)
            finally:
                if ours:
                    with suppress(OSError):
                        self.folder.rmdir()

    def job(self) -> dict[str, Any] | None:
        """What `begin` stored, if there is work to go on with: none once the draft has been given its name."""
        path = self.folder / JOB_FILE
        if not path.exists() or not self.draft.exists() or (self.output.exists() and self.draft.samefile(self.output)):
            return None
        with reading(path):
            job = json.loads(path.read_text("utf-8"))
            check_version(self.folder, job["format_version"], FORMAT_VERSION)
            return completed(job)

    def clear(self) -> None:
        """Throw the work away."""
        stamp = self._stamp()
        if stamp and stamp == (stored_settings(self.folder / "preview.png") or {}).get("job"):  # Release 0.1.0's name.
            self._remove("preview.png")
        self._remove(*_WORK)

    def begin(self, job: dict[str, Any], shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> None:
        self.clear()
        volume = format_of(self.output).create(self.draft, shape, pixel_size, settings)
        counted = [*COUNTED, *[CLIPPED] * volume.levels.is_integer]
        # Written out, not sparse, so that a disk that fills up later still takes the record of what is done.
        self._journal.write_bytes(np.zeros(math.prod(shape[:-2]), journal_type(shape[-1], counted, shape[-2])).data)
        layout = {"format_version": FORMAT_VERSION, "shape": shape, "offset": volume.offset, "counted": counted}
        layout["settings"] = volume.settings
        scratch = self.folder / "next"
        scratch.write_text(json.dumps(layout | job, indent=1), "utf-8")
        sync(self.draft, self._journal, scratch)
        scratch.replace(self.folder / JOB_FILE)
        self.open(layout)

    def open(self, job: dict[str, Any]) -> None:
        with reading(self.folder / JOB_FILE):
            self.volume = format_of(self.output)(
                self.draft, tuple(job["shape"]), job["offset"], job.get("settings", {})
            )
            self.journal = np.fromfile(self._journal, journal_type(job["shape"][-1], job["counted"], job["shape"][-2]))
            done = runs(np.flatnonzero(self.journal["done"]).tolist(), len(self.journal)) or [range(0)]
            if len(self.journal) != self.volume.slices or not all(map(self.volume.holds, done)):
                raise CtridgeError(f"{self.folder} is cut short.\nStart again with --overwrite instead of --resume.")

    def store(self, slab: Slab) -> None:
        self.check_held()
        clipped, records = self.volume.write(slab.first, slab.images), np.zeros(len(slab.images), self.journal.dtype)
        sync(*self.volume.files(range(slab.first, slab.first + len(records))))
        for name in records.dtype.names or ():
            records[name] = clipped if name == CLIPPED else slab.records[name]
        with self._journal.open("r+b") as stream:
            stream.seek(slab.first * records.itemsize)
            stream.write(records.tobytes())
        self.journal[slab.first : slab.first + len(records)] = records

    @property
    def clipped(self) -> int:
        return int(self.journal[CLIPPED].sum()) if self.volume.levels.is_integer else 0

    def _stamp(self) -> str | None:
        """That of the job in the folder, if there is one of ours."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return stamp_of(json.loads((self.folder / JOB_FILE).read_bytes())["identity"])
        return None

    def _refuse_strangers(self) -> None:
        """Files under our names are ours only if the mark, or a job, says so. An empty lock holds nothing to lose."""
        lock = self.folder / LOCK
        if self._stamp():
            return
        with suppress(OSError), lock.open("rb") as stream:
            if stream.read(len(_MARK)) == _MARK:
                return
        taken = [self.folder / name for name in (*_WORK, *_SPOOLS, LEASE) if os.path.lexists(self.folder / name)]
        taken += [path for path in (lock, self.folder) if path.is_file() and (path != lock or path.stat().st_size)]
        if taken:
            raise CtridgeError(
                f"{taken[0]} is in the way of {self.output}, and nothing shows that ctridge wrote it.\n"
                "Move it, or choose another name with -o."
            )

    def _remove(self, *names: str) -> None:
        self.check_held()
        for name in names:
            if (path := self.folder / name) == self.draft and path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
