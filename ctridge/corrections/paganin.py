"""Single-distance phase retrieval for an object of one material (Paganin et al., 2002).

Each view's transmission is filtered by ``1 / (1 + π·λ·z·(δ/β)·|f|²)``. That is ``1 / (1 + (L·k)²)`` with k = 2πf, and
the kernel falls off as ``exp(−r/L)``. It holds in the near field, where an edge has only its first fringe.
"""

import math
from functools import lru_cache

import numpy as np
import scipy

from ctridge.arrays import Array
from ctridge.block import Block
from ctridge.errors import CtridgeError, check_number
from ctridge.facts import Calibration
from ctridge.limits import ENERGIES, MAX_DISTANCE
from ctridge.scan import Scan

_WAVELENGTH_AT_1_KEV = 1.239841984e-6  # In mm.
_LENGTHS = 7  # The kernel ends after so many of L. That leaves an echo of e⁻⁷ of a step in the transmission.
_FEWEST_ROWS = 8  # A kernel that is narrower than a pixel still rings.
_VALUES_AT_ONCE = 250_000
_DARKEST = 1e-6  # Rounding and the echo may take a transmission near 0 below it.


def propagation_distance(scan: Scan) -> float | None:
    """From the object to the detector, in mm. A fan's or a cone's own distances count unless the user gives it."""
    if scan.origins.get("distance") == "option" or not (scan.distances and scan.pixel_size):
        return scan.distance
    return scan.distances[1] - scan.distances[0] or scan.distance


def decay_length(scan: Scan, delta_over_beta: float) -> float:
    """L, in detector pixels. By the Fresnel scaling theorem, a magnification M divides both z and the pixel by M."""
    distance = propagation_distance(scan)
    if not (scan.energy and distance and scan.pixel_size):
        stated = {"--energy KEV": scan.energy, "--distance MM": distance, "--pixel-size MM": scan.pixel_size}
        raise CtridgeError(
            "--paganin needs the beam's energy, a distance above 0 from the object to the detector, and the pixel size."
            f"\nFor {scan.name}, give {' and '.join(name for name, value in stated.items() if not value)}."
        )
    check_number(f"Give --energy: that of {scan.name}, in keV,", scan.energy, *ENERGIES)
    check_number(f"Give --distance: that of {scan.name}, in mm,", distance, 0, MAX_DISTANCE)
    area = _WAVELENGTH_AT_1_KEV / scan.energy * distance / scan.source.magnification * delta_over_beta / (4 * math.pi)
    if (length := math.sqrt(area) / scan.pixel_at_axis) > scan.columns:
        raise CtridgeError(
            f"--paganin {delta_over_beta:g} would spread each ray over {length:.3g} columns, and {scan.name} has "
            f"{scan.columns}.\nCheck it, and --energy {scan.energy:g} (keV), --distance {distance:g} (mm) and "
            f"--pixel-size {scan.pixel_size:g} (mm)."
        )
    return length


def rows_reached(scan: Scan, paganin: float) -> int:
    """0 if there is one row, or rows are time steps. The object is then taken to be the same above and below."""
    length = decay_length(scan, paganin)
    return 0 if scan.rows == 1 or scan.separate_rows else max(math.ceil(_LENGTHS * length), _FEWEST_ROWS)


def paganin(block: Block, known: Calibration, paganin: float) -> Block:
    """In place. The cosine transform mirrors a view at its edges, so nothing wraps around."""
    values, reach = block.values, rows_reached(known.scan, paganin)
    axes, step = (1, 2) if reach else (2,), max(1, _VALUES_AT_ONCE // values[0].size)
    response = _response(decay_length(known.scan, paganin), reach, *values.shape[1:])
    for first in range(0, len(values), step):
        views = values[first : first + step]
        terms = scipy.fft.dctn(np.exp(-np.maximum(views, math.log(_DARKEST))), axes=axes, overwrite_x=True)
        terms *= response
        views[:] = -np.log(np.maximum(scipy.fft.idctn(terms, axes=axes, overwrite_x=True), _DARKEST))
    return block


@lru_cache(maxsize=2)
def _response(length: float, reach: int, rows: int, columns: int) -> Array:
    """For each term of a view's cosine transform. The kernel ends at `reach` rows, so any slab gives the same values.

    Cutting it off would leave a step, which turns the sharp fringes into ghosts. Sampled at the odd multiples of
    π / (2·reach), it falls to zero there by itself.
    """
    along = (length * np.pi * np.arange(columns) / columns) ** 2
    if not reach:
        return np.asarray(1 / (1 + along), np.float32)
    lags, waves = np.arange(reach), np.pi * (np.arange(reach) + 0.5) / reach
    kernel = scipy.fft.dct(1 / (1 + along + (length * waves[:, None]) ** 2), axis=0)
    kernel[1:] *= 2  # For the rows on both sides.
    kernel /= kernel.sum(axis=0) * (1 + along)  # What is the same in all rows is then filtered exactly.
    return np.asarray(np.cos(np.pi * np.outer(np.arange(rows), lags) / rows) @ kernel, np.float32)
