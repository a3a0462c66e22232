"""MRC tilt series, with their angles in a .tlt file of the same name. The tilt axis is vertical."""

import warnings
from pathlib import Path

import mrcfile
import numpy as np
from mrcfile.utils import data_dtype_from_header

from ctridge.errors import CtridgeError
from ctridge.readers.angles import read_angle_file
from ctridge.readers.raw import raw_frames
from ctridge.readers.reading import check_numbers, reading
from ctridge.scan import Scan

_MM_PER_ANGSTROM = 1e-7
_IMOD_WORDS, _IMOD_STAMP, _SIGNED_BYTES = slice(152, 160), 1146047817, 1  # imodStamp and imodFlags.


def read_mrc(path: Path) -> Scan:
    # SerialEM and IMOD have written machine stamps and map IDs that the standard does not allow.
    lenient = warnings.catch_warnings(action="ignore")
    with reading(path), lenient, mrcfile.open(path, header_only=True, permissive=True) as file:
        header, dtype = file.header, data_dtype_from_header(file.header)
        stamp, flags = np.frombuffer(header.tobytes()[_IMOD_WORDS], header.mode.dtype)
        if dtype == np.int8 and stamp == _IMOD_STAMP and not flags & _SIGNED_BYTES:
            dtype = np.dtype(np.uint8)
        shape = int(header.nz), int(header.ny), int(header.nx)
        if min(*shape, int(header.nsymbt)) < 0:
            raise CtridgeError(f"{path} does not have an MRC header.")
        check_numbers(path, shape, dtype, (3,))
        frames = raw_frames(path, header.nbytes + int(header.nsymbt), shape, dtype)
        angstroms = float(header.cella.x) / max(int(header.mx), 1)
    candidates = [path.with_suffix(suffix) for suffix in (".tlt", ".rawtlt")]
    angle_file = next((candidate for candidate in candidates if candidate.exists()), candidates[0])
    angles = read_angle_file(angle_file)[0] if angle_file.exists() else None
    return Scan(
        str(path),
        frames,
        axes_known=True,
        angles=angles,
        angle_unit="deg",
        angle_source=str(angle_file),
        pixel_size=angstroms * _MM_PER_ANGSTROM if angstroms > 0 and angstroms != 1 else None,  # 0 and 1 mean "unset".
        files=(path, angle_file),
    )
