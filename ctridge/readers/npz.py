"""NumPy archives. A large array stays in the file or, if it is compressed, in an unpacked temporary copy."""

import shutil
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ctridge.frames import Frames
from ctridge.readers.container import Entries, Entry, scan_among
from ctridge.readers.raw import raw_frames
from ctridge.readers.reading import reading
from ctridge.scan import Scan

_MOST_IN_MEMORY = 16_000_000


def read_npz(path: Path, dataset: str | None) -> Scan:
    return scan_among(path, npz_entries(path), dataset)


def npz_entries(path: Path) -> Entries:
    """Only the headers are read. Arrays of objects are left out, so nothing is unpickled."""
    entries = {}
    with reading(path), ZipFile(path) as archive:
        for member in (one for one in archive.infolist() if one.filename.endswith(".npy")):
            with archive.open(member) as stream:
                short = npy_format.read_magic(stream) == (1, 0)
                header = (npy_format.read_array_header_1_0 if short else npy_format.read_array_header_2_0)(stream)
                frames = partial(_frames, path.absolute(), member, stream.tell(), *header)
            if header[2].kind in "fiub":
                entries[member.filename.removesuffix(".npy")] = Entry(header[0], partial(_values, path, member), frames)
    return entries


def _values(path: Path, member: ZipInfo) -> NDArray[Any]:
    with reading(path), ZipFile(path) as archive, archive.open(member) as stream:
        return npy_format.read_array(stream)


def _frames(path: Path, member: ZipInfo, offset: int, shape: tuple[int, ...], fortran: bool, dtype: Any) -> Frames:
    if member.compress_type == ZIP_STORED:
        with reading(path), path.open("rb") as stream:  # The member's header ends with the lengths of two more fields.
            stream.seek(member.header_offset)
            offset += member.header_offset + 30 + sum(struct.unpack("<26x2H", stream.read(30)))
        return raw_frames(path, offset, shape, dtype, fortran)
    copy, turn = list[IO[bytes]](), threading.Lock()

    @contextmanager
    def unpacked() -> Iterator[IO[bytes]]:
        with turn:
            if not copy:
                with ZipFile(path) as archive, archive.open(member) as packed:
                    shutil.copyfileobj(packed, file := SpooledTemporaryFile(_MOST_IN_MEMORY))  # noqa: SIM115
                copy.append(file)
            yield copy[0]

    return replace(raw_frames(path, offset, shape, dtype, fortran, unpacked), resident=_MOST_IN_MEMORY)
