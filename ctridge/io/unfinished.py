"""A volume while it is being made: the folder NAME.partial beside its final name.

| File | Holds |
|---|---|
| lock | Held by the run that is writing. The system frees it when that run ends, however it ends. |
| job.json | The format version, what was asked, and what was chosen. Until it exists there is no work to keep. |
| draft | The output file, laid out in full and filled as slices finish |
| journal | One `journal_type` record a slice, marked done only once the slice is on the disk |
| preview.png | Drawn last, and named first |
| spool-* | Decoded readings. Each run makes its own. |
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ctridge.errors import CtridgeError
from ctridge.geometry import Array
from ctridge.io.destination import JOB_FILE, unfinished_folder
from ctridge.io.reading import reading
from ctridge.io.volume_file import Settings, VolumeFile

FORMAT_VERSION = 1


def journal_type(size: int) -> np.dtype:
    """`across` and `down` are the slice's middle row and column, for the preview. A missing score is NaN."""
    counts = [(name, "<i4") for name in ("iterations", "converged", "repaired", "done")]
    return np.dtype([("across", "<f4", (size,)), ("down", "<f4", (size,)), ("rmse", "<f8"), ("ssim", "<f8"), *counts])


class Unfinished:
    def __init__(self, output: Path) -> None:
        self.folder = unfinished_folder(output)
        self.draft, self._journal_file = self.folder / "draft", self.folder / "journal"
        self.preview = self.folder / "preview.png"
        # A picture is drawn from values, so those are kept as NPY.
        self._output, self._suffix = output, ".npy" if output.suffix.lower() == ".png" else output.suffix
        self._discard = False

    @contextmanager
    def locked(self) -> Iterator[None]:
        """On leaving, the folder goes too, unless it holds finished slices."""
        from filelock import FileLock, Timeout

        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock").acquire(blocking=False)
        except Timeout as error:
            raise Busy(
                f"Another run is writing {self._output}.\nWait for it, or choose another name with -o."
            ) from error
        with lock:
            try:
                yield
            finally:
                for spool in self.folder.glob("spool-*"):
                    spool.unlink()
                if self._discard or not (self.folder / JOB_FILE).exists():
                    self.clear()
                    shutil.rmtree(self.folder, ignore_errors=True)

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
        for path in (self.folder / JOB_FILE, self.draft, self._journal_file):
            path.unlink(missing_ok=True)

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
