"""The projection matrix, saved."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from ctridge.geometry import even_angles
from ctridge.io.angles import read_angle_file
from ctridge.io.arrange import angle_unit
from ctridge.io.writers import write_matrix
from ctridge.projection.matrix import construct_X
from ctridge.workflows.saving import file_destination

_log = logging.getLogger(__name__)


def matrix_to_file(
    output: str | None, overwrite: bool, size: int, angles: int | Path, theta_unit: str | None, **settings: Any
) -> Path:
    """`angles` is a number of views over a half turn, or a file. `settings` go to `construct_X`."""
    destination = file_destination(
        output, f"X_{size}", ["npz"], overwrite, [angles] if isinstance(angles, Path) else []
    )
    destination.check()
    if isinstance(angles, Path):
        values, stated = read_angle_file(angles)
        degrees = np.rad2deg(values) if (theta_unit or angle_unit(values, stated, str(angles))) == "rad" else values
    else:
        degrees = even_angles(angles)
    matrix = construct_X(size, degrees, **settings)
    rows, columns = matrix.shape
    _log.info(f"{rows} x {columns}, with {matrix.nnz} entries: {matrix.nnz / (rows * columns):.3%} are not zero.")
    return destination.write([lambda path: write_matrix(path, matrix)])[0]
