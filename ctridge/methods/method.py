"""What a method is. Its class declares the options, and an instance holds their values."""

from abc import ABC, abstractmethod
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ctridge.limits import MAX_SIGMA
from ctridge.option import Option

if TYPE_CHECKING:
    from ctridge.arrays import Array
    from ctridge.geometry import Beam
    from ctridge.progress import Tick
    from ctridge.projection.projector import Projector
    from ctridge.quality.judge import Judge
    from ctridge.regression.solution import Solution
    from ctridge.solvers.slice import Slice, Solve


class Method(ABC):
    """A new one needs only `name`, `title`, its options and `prepare`.

    An option that has no value reads as None. That is also how it reads in work that began before it existed.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    compared: ClassVar[tuple[dict[str, Any], ...]] = ({},)
    """The settings of each of its panels in `compare`."""
    solving: ClassVar[tuple[int, int]] = 16, 18
    """Measured: the most images and sinograms that the solve of one slice holds."""
    choosing: ClassVar[tuple[int, int]] = 32, 24
    """The same while a setting is chosen."""
    additive: ClassVar[bool] = False
    """Whether a cone's volume is the sum of what it makes of each row, so that it needs no slice but those wanted."""
    crops: ClassVar[bool] = False
    """Whether it can make a rectangle of a slice without the rest. It then gives just the `box` of a `Slice`."""
    estimate: ClassVar[str] = "pilot"
    """What judges its τ without a reference: the "pilot", or "held-out" views."""
    chooser: ClassVar[str | None] = None
    """What chooses its τ, if that is something else."""
    non_negative: ClassVar[bool] = False

    tau: Any = None
    sigma = Option(
        "Gaussian filter afterwards, in pixels. Ridge's tau then defaults to 0.", "S", (0, MAX_SIGMA), auto=True
    )

    def __init__(self, **values: Any) -> None:
        """Takes `values` as they are. `table.method_named` checks a user's, and adds the defaults."""
        vars(self).update({name: value for name in self.options() if (value := values.get(name)) is not None})

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in self.settings().items())})"

    @classmethod
    @cache
    def options(cls) -> dict[str, Option]:
        found = {name: one for base in cls.__mro__[::-1] for name, one in vars(base).items()}
        return {name: one for name, one in found.items() if isinstance(one, Option)}

    @classmethod
    def defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        """For the options that are not `given`."""
        return {name: option.default for name, option in cls.options().items()}

    def using(self, **values: Any) -> Self:
        return type(self)(**vars(self) | values)

    def settings(self) -> dict[str, Any]:
        """Those that are reported with a result."""
        options = self.options()
        return {name: value for name, value in vars(self).items() if options[name].reported and value is not False}

    def values(self) -> dict[str, Any]:
        """All that it takes to solve in this way again, whatever the defaults are by then."""
        return dict(vars(self))

    @property
    def open(self) -> list[str]:
        """The settings that are still to be chosen from the data."""
        return [name for name, value in vars(self).items() if value == "auto" and self.options()[name].auto]

    @property
    def couples(self) -> bool:
        """Whether its prior may tie a cone's slices together. If not, settings are chosen on one row, as a fan."""
        return False

    @property
    def stacks(self) -> bool:
        """Whether it ties those of a parallel or fan volume too, and so is given slabs of them."""
        return False

    @abstractmethod
    def prepare(self, projector: Projector) -> Solve:
        """Do what all slices of this geometry share. The Gaussian filter is left to the caller."""

    def solve(self, one: Slice, tick: Tick) -> Solution:
        return self.prepare(one.projector)(one, tick)

    def settled(self, judge: Judge, solved: Array | None = None) -> Self:
        """With nothing left open. `solved` is the image that σ filters, if the caller has it."""
        method = self.chosen(judge)
        if method.sigma != "auto":
            return method
        solved = method.solve(judge.slice, judge.tick).values if solved is None else solved
        return method.using(sigma=judge.sigma(solved))

    def chosen(self, judge: Judge) -> Self:
        """With nothing left open but σ."""
        return self.choose(judge) if set(self.open) - {"sigma"} else self

    def choose(self, judge: Judge) -> Self:
        """Give its own open settings their values. Needed only by a method with an `auto` option."""
        raise NotImplementedError

    def held_out(self, judge: Judge) -> float | None:
        """Its error on views that it was not fitted to."""
        return judge.held_out(
            lambda fold: self.using(tau=self.tau and self.tau * fold.share).solve(fold.fitted, judge.tick).values,
            self.sigma,
        )

    def fitted(self, beam: Beam, alone: bool = False) -> Self:
        """Adapted to the geometry, which it may refuse. `alone` says that one solve is the whole job."""
        return self

    def margin(self, beam: Beam) -> int:
        """The slices on each side of a slab that are solved too, so that it equals that of the whole volume."""
        return 6

    def extra_bytes(self, beam: Beam) -> tuple[int, int, int]:
        """Besides images and sinograms: what all solves share, what each holds, and what choosing does."""
        return 0, 0, 0

    def thread_bytes(self, plane: Beam) -> int:
        """What each thread keeps, whichever solve it works for."""
        return 0

    def usual_steps(self) -> int:
        """Roughly how many products with X a slice takes."""
        return 100

    def contrast_losses(self, beam: Beam) -> tuple[float, float] | None:
        """The shares that it takes from a small detail and from a large feature, where those are known."""
        return None

    def shortfall(self, steps: int) -> str | None:
        """The warning for a solve that did not converge, unless that is to be expected."""
        return f"The solve stopped unfinished, after {steps} steps."

    def smoothing(self) -> dict[str, Any]:
        """The settings that decide how smooth the image is."""
        return self.settings()

    def caption(self) -> str:
        """Those, for a figure."""
        return ", ".join(f"{name} {value}" for name, value in self.smoothing().items())
