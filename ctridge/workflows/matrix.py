"""The projection matrix, saved."""

import logging
from pathlib import Path

import numpy as np

from ctridge.calibration.arrange import angle_unit
from ctridge.geometry import default_columns, source_at
from ctridge.geometry.angles import even_angles
from ctridge.outputs.destination import Destination
from ctridge.outputs.tables import write_matrix
from ctridge.projection.projector import Projector
from ctridge.readers.angles import read_angle_file

_log = logging.getLogger(__name__)


def matrix_to_file(
    destination: Destination,
    size: int,
    angles: int | None,
    theta: str | None,
    theta_unit: str | None,
    columns: int | None,
    tau: float,
    center: float | None,
    footprint: str | None,
    fan: tuple[float, float] | None,
    cone: tuple[float, float] | None,
    rows: int | None,
) -> Path:
    """For the angles in the file `theta`, or else a number of even ones. `fan` and `cone` are in detector pixels."""
    destination.check()
    source = source_at(fan, cone=cone)
    if theta is None:
        degrees = even_angles(angles or 0, 0, source.period)
    else:
        values, stated = read_angle_file(Path(theta))
        degrees = np.rad2deg(values) if (theta_unit or angle_unit(values, stated, theta)) == "rad" else values
    beam = source.beam(size, degrees, columns or default_columns(size), center, footprint or source.footprints[-1])
    matrix = Projector(source.solid(beam, rows or size, None) or beam).matrix(tau)
    height, width = matrix.shape
    _log.info(f"{height} x {width}, with {matrix.nnz} entries: {matrix.nnz / (height * width):.3%} are not zero.")
    return destination.write([lambda path: write_matrix(path, matrix)])[0]
