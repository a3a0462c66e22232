"""Limits, defaults and choices. This module needs no NumPy, so the command line checks them for free."""

from ctridge.errors import CtridgeError

MAX_SIZE = 16_384
MAX_COLUMNS = 32_768
MAX_ROWS = 32_768
MAX_VIEWS = 100_000
MAX_RAYS = 500_000_000  # In one sinogram.
MAX_MATRIX_ENTRIES = 500_000_000
MAX_VALUES_HELD = 1_000_000_000  # In a volume, a simulated scan or the panels of a sweep: 4 GB.
MAX_TAU = 1e15
MAX_SIGMA = 1000.0
MAX_NOISE = MAX_TV_WEIGHT = MAX_WINDOW = 1e30
MAX_ITERATIONS = 1_000_000
MAX_LIST = 40  # Values in each list of a sweep.
MAX_PHOTONS = 1e15
MAX_DISTANCE = 1e12
MAX_BIN = 64
MAX_TILT = 20.0
MAX_RING_WIDTH = 201
MAX_NONZEROS = 5000
MAX_CLASSES = 100
MAX_SAMPLE_VALUES = 250_000_000  # In the X of classify: 2 GB as doubles.
MAX_THREADS = 256
PIXEL_SIZES = (1e-9, 1e6)
ENERGIES = (0.01, 1e5)  # In keV.

AIR = -1000  # In Hounsfield units.
DETAIL_WIDTH, FEATURE_WIDTH = 4, 40  # Of the spot and the disc whose losses ridge reports.
FEW_VIEWS = 200  # Up to this many, --method auto is TV, ...
MOST_VOXELS_FOR_TV = 300_000_000  # ... unless a cone's volume has more voxels than this.
FEATURES_FOR_TWO, FEATURES_FOR_ALL = 10, 20
AFFORDABLE_DB = 1.0  # Views that lose no more against the best panel are enough.
SWEEP_TAUS = (0.0, 1.0, 10.0, 100.0, 1000.0, 10000.0)
SWEEP_SIGMAS = (1.0, 2.0, 3.0, 5.0, 7.0)

SAMPLE_SIZE = 195
SAMPLE_VIEWS = 179
SAMPLE_VIEWS_USED = 64
SAMPLE_PHOTONS = 3000
SIMULATED_FLAWS = ("center", "tilt", "zingers", "pixels", "rings", "drift", "views", "jitter", "hardening")
FIGURE_FORMATS = ("png", "pdf", "svg")
FOOTPRINTS = ("joseph", "linear")
SIGNALS = ("attenuation", "intensity")
ANGLE_UNITS = ("deg", "rad")
DTYPES = ("float32", "uint16", "uint8")


def check_storable(entries: int) -> None:
    if entries > MAX_MATRIX_ENTRIES:
        raise CtridgeError(
            f"The matrix would have {entries:,} entries, and the limit is {MAX_MATRIX_ENTRIES:,}.\n"
            "Use a smaller size, fewer views, or the matrix-free projector."
        )
