"""A volume while it is being made: the folder NAME.partial beside its final name.

| File | Holds |
|---|---|
| lock | A line that marks the folder's files as ctridge's. The run that is writing holds a lock on it. |
| job.json | The format version, what was asked, and what was chosen. Until it exists there is no work to keep. |
| draft | The output file, laid out in full and filled as slices finish |
| journal | One `journal_type` record a slice, marked done only once the slice is on the disk |
| draft.png | The preview: drawn last, and named first |
| spool-* | Decoded readings. Each run makes its own. |

Other files in the folder are the user's, and stay.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ctridge.arrays import Array
from ctridge.errors import CtridgeError
from ctridge.outputs.destination import JOB_FILE, unfinished_folder
from ctridge.outputs.volume_file import Settings, VolumeFile
from ctridge.readers.finished import stored_settings
from ctridge.readers.reading import reading

FORMAT_VERSION = 1
_MARK = b"ctridge keeps an unfinished volume in this folder.\n"
_SPOOLS = ("spool-frames", "spool-flats", "spool-darks")
_WORK = (JOB_FILE, "next", "draft", "journal", "draft.png")


def journal_type(size: int) -> np.dtype:
    """`across` and `down` are the slice's middle row and column, for the preview. A missing score is NaN."""
    counts = [(name, "<i4") for name in ("iterations", "converged", "repaired", "done")]
    return np.dtype([("across", "<f4", (size,)), ("down", "<f4", (size,)), ("rmse", "<f8"), ("ssim", "<f8"), *counts])


class Unfinished:
    def __init__(self, output: Path) -> None:
        self.folder = unfinished_folder(output)
        self.draft, self._journal_file = self.folder / "draft", self.folder / "journal"
        self.preview = self.folder / "draft.png"
        # A picture is drawn from values, so those are kept as NPY.
        self._output, self._suffix = output, ".npy" if output.suffix.lower() == ".png" else output.suffix
        self._discard = False

    @contextmanager
    def locked(self) -> Iterator[None]:
        """On leaving, the work is removed unless it holds finished slices, and so is the folder if that empties it."""
        from filelock import lock_descriptor

        self._refuse_strangers()
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("a+b", buffering=0) as lock:
            if not lock_descriptor(lock.fileno(), blocking=False):
                raise Busy(f"Another run is writing {self._output}.\nWait for it, or choose another name with -o.")
            lock.truncate(0)
            lock.write(_MARK)
            try:
                yield
            finally:
                self._remove(*_SPOOLS)
                if self._discard or not (self.folder / JOB_FILE).exists():
                    self.clear()
                    self._remove("lock")
                    with suppress(OSError):
                        self.folder.rmdir()

    def _refuse_strangers(self) -> None:
        """Files under our names are ours only if the mark, or a job, says so. An empty lock holds nothing to lose."""
        lock = self.folder / "lock"
        with suppress(OSError, ValueError, AttributeError):
            if {"format_version", "identity", "offset"} <= json.loads((self.folder / JOB_FILE).read_bytes()).keys():
                return
        if lock.is_file() and lock.stat().st_size == len(_MARK) and lock.read_bytes() == _MARK:
            return
        taken = [self.folder / name for name in (*_WORK, *_SPOOLS) if os.path.lexists(self.folder / name)]
        taken += [lock] * (lock.exists() and lock.stat().st_size > 0) + [self.folder] * self.folder.is_file()
        if taken:
            raise CtridgeError(
                f"{taken[0]} is in the way of {self._output}, and nothing shows that ctridge wrote it.\n"
                "Move it, or choose another name with -o."
            )

    def _remove(self, *names: str) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)

    def job(self) -> dict[str, Any] | None:
        """What `begin` stored, if there is work to go on with."""
        path = self.folder / JOB_FILE
        if not path.exists() or not self.draft.exists():
            return None
        with reading(path):
            job: dict[str, Any] = json.loads(path.read_text("utf-8"))
            if job["format_version"] > FORMAT_VERSION:
                raise CtridgeError(
                    f"{self.folder} has format {job['format_version']}, and this ctridge reads {FORMAT_VERSION}.\n"
                    "Upgrade ctridge."
                )
        return job

    def clear(self) -> None:
        if "job" in (stored_settings(self.folder / "preview.png") or {}):  # Release 0.1.0 draws it under this name.
            self._remove("preview.png")
        self._remove(*_WORK)

    def discard(self) -> None:
        """Remove the folder when the lock is given up."""
        self._discard = True

    def begin(self, job: dict[str, Any], shape: tuple[int, ...], pixel_size: float | None, settings: Settings) -> None:
        self.clear()
        volume = VolumeFile.create(self.draft, shape, pixel_size, settings, self._suffix)
        # Written out, not sparse, so that a disk that fills up later still takes the record of what is done.
        self._journal_file.write_bytes(np.zeros(shape[0] if len(shape) == 3 else 1, journal_type(shape[-1])).data)
        scratch = self.folder / "next"
        layout = {"format_version": FORMAT_VERSION, "shape": shape, "offset": volume.offset}
        scratch.write_text(json.dumps(layout | job, indent=1), "utf-8")
        for path in (self.draft, self._journal_file, scratch):
            _sync(path)
        scratch.replace(self.folder / JOB_FILE)
        self.open(layout)

    def open(self, job: dict[str, Any]) -> None:
        with reading(self.folder / JOB_FILE):
            self.volume = VolumeFile(self.draft, tuple(job["shape"]), job["offset"], self._suffix)
            self.journal = np.fromfile(self._journal_file, journal_type(job["shape"][-1]))
            if len(self.journal) != self.volume.slices or self.draft.stat().st_size < self.volume.end:
                raise CtridgeError(f"{self.folder} is cut short.\nStart again with --overwrite instead of --resume.")

    def store(self, first: int, slices: Array, records: np.ndarray) -> None:
        self.volume.write(first, slices)
        _sync(self.draft)
        with self._journal_file.open("r+b") as stream:
            stream.seek(first * records.itemsize)
            stream.write(records.tobytes())
        self.journal[first : first + len(records)] = records

    def is_published(self) -> bool:
        """Whether a run was stopped between giving the draft its name and tidying up."""
        with suppress(OSError):
            return not self.draft.exists() or self.draft.samefile(self._output) or self.preview.samefile(self._output)
        return False


class Busy(CtridgeError):
    """Another run holds the lock."""


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
