"""Limits, defaults and choices. This module imports nothing, so the command line checks them for free."""

MAX_SIZE = 16_384
MAX_COLUMNS = 32_768
MAX_ROWS = 32_768
MAX_VIEWS = 100_000
MAX_RAYS = 500_000_000  # In one sinogram.
MAX_MATRIX_ENTRIES = 500_000_000
MAX_VALUES_HELD = 1_000_000_000  # In a volume, a simulated scan or the panels of a sweep: 4 GB.
MAX_TAU = 1e15
MAX_SIGMA = 1000.0
MAX_NOISE = MAX_TV_WEIGHT = 1e30
MAX_ITERATIONS = 1_000_000
MAX_LIST = 40  # Values in each list of a sweep.
MAX_PHOTONS = 1e15
MAX_DISTANCE = 1e12
MAX_BIN = 64
MAX_RING_WIDTH = 201
MAX_NONZEROS = 5000
MAX_CLASSES = 100
MAX_SAMPLE_VALUES = 250_000_000  # In the X of classify: 2 GB as doubles.
MAX_THREADS = 256
PIXEL_SIZES = (1e-9, 1e6)
LENGTH_SCALES = (0.01, 1000.0)
CUTOFFS = (0.001, 1.0)

TOLERANCES = {"ridge": 1e-5, "kernel": 2e-3, "identity": 1e-4, "tv": 1e-3}  # The identity kernel is to equal ridge.
STEPS_WITH_PENALTY = 1000
STEPS_WITHOUT_PENALTY = 200  # τ = 0 does not converge to anything useful on noisy data.
RING_WIDTH = 5
DETAIL_WIDTH = 4  # Of the spot whose loss of contrast ridge reports.
FEATURES_FOR_TWO, FEATURES_FOR_ALL = 10, 20
SWEEP_TAUS = (0.0, 1.0, 10.0, 100.0, 1000.0, 10000.0)
SWEEP_SIGMAS = (1.0, 2.0, 3.0, 5.0, 7.0)

SAMPLE_SIZE = 195
SAMPLE_VIEWS = 179
SAMPLE_VIEWS_USED = 64
SAMPLE_PHOTONS = 3000

# Each method, with the options that apply to it. All of them take sigma.
METHODS = {
    "ridge": ("tau", "tol", "max_iterations", "projector"),
    "kernel": ("tau", "kernel", "length_scale", "tol", "max_iterations"),
    "tv": ("tau", "tol", "max_iterations"),
    "fbp": ("filter", "cutoff"),
    "omp": ("nonzeros",),
}
NAMES = {"ridge": "Ridge", "kernel": "Kernel ridge", "tv": "TV", "fbp": "FBP", "omp": "OMP", "gaussian": "Gaussian"}
KERNELS = {"matern": 4.0, "gaussian": 1.5, "identity": 0.0}  # With their default length scales, in pixels.
FILTERS = ("ramp", "shepp-logan", "cosine", "hamming", "hann")
FOOTPRINTS = ("joseph", "linear")
FORMS = ("auto", "matrix", "matrix-free")
SIGNALS = ("attenuation", "intensity")
ANGLE_UNITS = ("deg", "rad")
FORMATS = ("tif", "npy", "h5", "png")
