"""`load_scan`, and a function for each command that makes images."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from ctridge.api.keywords import DESCRIBING, OF_METHODS, OF_REGION, taken, taking
from ctridge.arrays import Array
from ctridge.errors import CtridgeError
from ctridge.geometry.box import Crop
from ctridge.methods.auto import Auto
from ctridge.progress import Progress, no_progress, progress_bar
from ctridge.result import Result, Sweep, Uncertainty
from ctridge.scan import Scan
from ctridge.workflows import compare as comparing
from ctridge.workflows import denoise as denoising
from ctridge.workflows import load
from ctridge.workflows import reconstruct as reconstructing
from ctridge.workflows import sweep as sweeping
from ctridge.workflows import uncertainty as mapping

FilePath = str | PathLike[str]


@taking(DESCRIBING)
def load_scan(source: FilePath | ArrayLike | None = None, *, memory: int | None = None, **description: Any) -> Scan:
    """Open a scan. What is stated here wins over the file, and what neither states is worked out from the data.

    Readings stay in the file until they are needed.

    Parameters
    ----------
    source : path or array
        A file, a folder or a glob; or readings as (view, column) or (view, row, column). Default: the built-in sample.
    memory : int
        Refuse a scan that is too large to examine in this many bytes.

    Returns
    -------
    Scan
    """
    if isinstance(source, Scan):
        raise CtridgeError(f"{source.name} is loaded already. To describe it otherwise, load its path or array again.")
    return load.load_scan(source, memory=memory, **description)  # type: ignore[arg-type]


@taking(OF_METHODS | OF_REGION | DESCRIBING)
def reconstruct(
    scan: Scan | FilePath | ArrayLike | None = None,
    method: str | None = None,
    tau: float | str | None = None,
    sigma: float | str | None = None,
    *,
    memory: int | None = None,
    progress: bool | Progress = False,
    **options: Any,
) -> Result:
    """Check, correct and reconstruct a scan: minimise ‖Xβ − y‖² + tau·R(β), or back-project it.

    Parameters
    ----------
    scan : Scan, path or array
        A path or an array stands for `load_scan` of it, whose keywords may then be given here. Default: the sample.
    method : "auto", "fbp", "ridge", "kernel", "tv", "learned" or "omp"
        Default: "auto", which is TV for few views and else FBP; but "ridge" with `tau` or `sigma`.
    tau : float or "auto"
        The weight of the penalty. Default: "auto" or, for ridge with a `sigma`, 0.
    sigma : float or "auto"
        A Gaussian filter afterwards, in pixels.
    memory : int
        The most bytes to use. Default: half of the machine's.
    progress : bool
        Show a bar for each stage that takes over a second.

    Returns
    -------
    Result
        The slice or the volume in `image`, with `save` and `plot`.

    Examples
    --------
    >>> reconstruct("scan.h5", method="tv", slices="middle").save("slice.tif")
    >>> reconstruct(sinogram, angle_range=(0, 180), tau=100).plot()
    """
    opened = _opened(scan, options, memory)
    return reconstructing.reconstruct(opened, method, tau, sigma, memory=memory, progress=_shown(progress), **options)


@taking({name: one for name, one in OF_METHODS.items() if name not in ("tau", "sigma")} | OF_REGION | DESCRIBING)
def sweep(
    scan: Scan | FilePath | ArrayLike | None = None,
    taus: Sequence[float] | None = None,
    sigmas: Sequence[float] | None = None,
    *,
    method: str = "ridge",
    centers: Sequence[float] | None = None,
    angles: int | Sequence[int] | None = None,
    progress: bool | Progress = False,
    **options: Any,
) -> Sweep:
    """Reconstruct one slice at many settings, and mark the best: the nearest to the reference, if there is one.

    Parameters
    ----------
    scan : Scan, path or array
        As for `reconstruct`.
    taus : list of float
        Default: 0, 1, 10 … 10000 for ridge, else six around the automatic one.
    sigmas : list of float
        For ridge, Gaussian filters of the τ = 0 image, in pixels. Default: 1, 2, 3, 5 and 7.
    method : str
        Any of `reconstruct` but "auto".
    centers : list of float
        Compare these columns for the rotation axis instead.
    angles : int or list of int
        The number of views to use. With a list, those are compared instead.
    progress : bool
        Show a bar.

    Returns
    -------
    Sweep
        Its `panels` and their `winner`, with `save` and `plot`.
    """
    options |= {"centers": _listed("centers", centers), "angles": angles}
    opened, taus, sigmas = _opened(scan, options), _listed("taus", taus), _listed("sigmas", sigmas)
    return sweeping.sweep(opened, taus, sigmas, method=method, progress=_shown(progress), **options)


@taking({name: OF_METHODS[name] for name in Auto.options()} | OF_REGION | DESCRIBING)
def compare(
    scan: Scan | FilePath | ArrayLike | None = None, *, progress: bool | Progress = False, **options: Any
) -> Sweep:
    """Reconstruct one slice by every general method, each at its automatic setting.

    The nearest to the reference wins or, without one, the least error on views that were left out of the fit.

    Parameters
    ----------
    scan : Scan, path or array
        As for `reconstruct`.
    progress : bool
        Show a bar.

    Returns
    -------
    Sweep
        Its `panels` and their `winner`, with `save` and `plot`.
    """
    return comparing.compare(_opened(scan, options), progress=_shown(progress), **options)


@taking(OF_METHODS | OF_REGION | DESCRIBING)
def uncertainty(
    scan: Scan | FilePath | ArrayLike | None = None,
    tau: float | str | None = None,
    noise: float | None = None,
    *,
    method: str = "ridge",
    progress: bool | Progress = False,
    **options: Any,
) -> Uncertainty:
    """Map the standard deviation and the bias of one slice, and measure its resolution.

    Parameters
    ----------
    scan : Scan, path or array
        As for `reconstruct`. Without a reference, a quick TV image stands in for the truth.
    tau : float or "auto"
        The weight of the penalty.
    noise : float
        The standard deviation of every line integral, after any binning. Default: each ray's, from the scan.
    method : str
        Any of `reconstruct` but "auto".
    progress : bool
        Show a bar for each stage that takes over a second.

    Returns
    -------
    Uncertainty
        The maps `std` and `bias`, and the `resolution`, with `save` and `plot`.
    """
    return mapping.uncertainty(_opened(scan, options), tau, noise, method=method, progress=_shown(progress), **options)


@taking({})
def denoise(
    image: Result | FilePath | ArrayLike,
    sigma: float | str | None = None,
    tv: float | str | None = None,
    *,
    per_slice: bool = False,
    crop: Crop = None,
    threads: int | None = None,
    memory: int | None = None,
    progress: bool | Progress = False,
) -> Array:
    """Measure the noise in an image or a volume, and remove it with a learned filter.

    Parameters
    ----------
    image : array, Result or path
        A (y, x) or (slice, y, x) array; or a file, a folder of slices or a DICOM series.
    sigma : float or "auto"
        Instead, a Gaussian filter of this many pixels on each slice.
    tv : float or "auto"
        Instead, minimise ½‖β − image‖² + tv·TV(β) on each slice. The weight is in the image's unit.
    per_slice : bool
        Keep the learned filter from looking at neighbouring slices.
    crop : (left, top, width, height) or "auto"
        Keep only this rectangle of each slice. "auto" holds the object.
    threads : int
        Default: every usable CPU.
    memory : int
        The most bytes to use. Default: half of the machine's.
    progress : bool
        Show a bar for each stage that takes over a second.

    Returns
    -------
    ndarray
        float32, in the image's own unit.
    """
    running: dict[str, Any] = {"threads": threads, "memory": memory, "progress": _shown(progress)}
    return denoising.denoise(image, sigma, tv, per_slice=per_slice, crop=crop, **running)  # type: ignore[arg-type]


def _opened(scan: Scan | FilePath | ArrayLike | None, options: dict[str, Any], memory: int | None = None) -> Scan:
    """Takes the keywords that describe a scan out of `options`."""
    description = taken(options, DESCRIBING)
    if not isinstance(scan, Scan):
        return load_scan(scan, memory=memory, **description)
    if description:
        raise CtridgeError(f"`{next(iter(description))}` describes the scan, which is loaded. Give it to `load_scan`.")
    return scan


def _listed(name: str, values: Any) -> Sequence[float] | None:
    if values is not None and (isinstance(values, str) or not hasattr(values, "__len__")):
        raise CtridgeError(f"`{name}` must be a list of numbers, not {values!r}.")
    return None if values is None else list(values)


def _shown(progress: bool | Progress) -> Progress:
    return progress if callable(progress) else progress_bar if progress else no_progress
