"""What the workflows return."""

from dataclasses import dataclass, field

from ctridge.geometry import Array, Doubles


@dataclass(frozen=True, eq=False)
class Result:
    """A slice as (y, x), or a volume as (row, y, x), with the settings that made it.

    Values are attenuation per mm if `pixel_size` is known, else per unbinned pixel.
    """

    image: Array = field(repr=False)
    method: str
    tau: float
    sigma: float | None
    views: int
    center: float
    """In unbinned columns, at the middle one of `rows`."""
    rows: range
    """The first detector row of each slice. Its step is the binning."""
    pixel_size: float | None
    """The width of an image pixel in mm."""
    iterations: int
    """The most that any slice took."""
    converged: bool
    """False if any slice stopped at the step limit."""
    rmse: float | None = None
    psnr: float | None = None
    ssim: float | None = None

    @property
    def size(self) -> int:
        return int(self.image.shape[-1])

    @property
    def unit(self) -> str:
        return "per pixel" if self.pixel_size is None else "per mm"

    def settings(self) -> dict[str, object]:
        """Everything but the image and its scores, as plain values."""
        names = ("method", "tau", "sigma", "views", "center", "size", "iterations", "converged", "pixel_size", "unit")
        return {name: getattr(self, name) for name in names} | {
            "slices": len(self.rows),
            "first_row": self.rows[0],
            "bin": self.rows.step,
        }


@dataclass(frozen=True, eq=False)
class Panel:
    """One image of a sweep, with its scores."""

    result: Result
    varied: str
    """What its row varies: "tau", "sigma" or "center"."""
    estimated_error: float | None
    noise: float | None
    sharpness: float | None
    best: bool
    """The best of its row."""

    @property
    def setting(self) -> tuple[str, float]:
        """The name and value of what its row varies."""
        return self.varied, getattr(self.result, self.varied)

    def record(self) -> dict[str, object]:
        """Its row of results.csv."""
        result = self.result
        return {
            **{name: getattr(result, name) for name in ("method", "views", "center", "tau", "sigma", "iterations")},
            **{name: getattr(self, name) for name in ("estimated_error", "noise", "sharpness")},
            **{name: getattr(result, name) for name in ("rmse", "psnr", "ssim")},
            "best": self.best,
        }


@dataclass(frozen=True, eq=False)
class Sweep:
    name: str
    ridge: tuple[Panel, ...]
    gaussian: tuple[Panel, ...]
    winner: Panel
    """The best of all or, where none can be judged, the middle one."""
    automatic: float | None
    """What `--tau auto` chooses for this slice or, in a sweep over centers, what `--center auto` finds."""
    reference: Array | None = field(repr=False)

    @property
    def panels(self) -> tuple[Panel, ...]:
        return self.ridge + self.gaussian


@dataclass(frozen=True)
class Fact:
    """One line of `info`, and its `values` for programs."""

    label: str
    text: str
    origin: str
    values: dict[str, object]


@dataclass(frozen=True, eq=False)
class Findings:
    name: str
    facts: tuple[Fact, ...]
    problem: str | None
    """Why the scan cannot be reconstructed as it is described."""
    row: int | None = None
    sinogram: Array | None = None
    """That of `row`, in the order of `angles`."""
    angles: Doubles | None = None
    center: float | None = None
    preview: Result | None = None
