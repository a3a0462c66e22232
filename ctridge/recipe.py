"""A method with its settings. Like `limits`, this module needs no NumPy, so the command line checks them for free."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass, replace
from typing import Any

from ctridge import limits
from ctridge.errors import CtridgeError, check_choice, check_count, check_number

SETTINGS = ("tau", "sigma", "kernel", "length_scale", "filter", "cutoff", "nonzeros")
SOLVER_OPTIONS = ("tol", "max_iterations", "projector")
_RANGES = {
    "tau": (0, limits.MAX_TAU),
    "sigma": (0, limits.MAX_SIGMA),
    "length_scale": limits.LENGTH_SCALES,
    "cutoff": limits.CUTOFFS,
}
_CHOICES = {"kernel": limits.KERNELS, "filter": limits.FILTERS}


@dataclass(frozen=True)
class Recipe:
    """A setting is None if it does not apply, or while it is among those left `open` to be chosen from the data."""

    method: str
    tau: float | None = None
    sigma: float | None = None
    kernel: str | None = None
    length_scale: float | None = None
    filter: str | None = None
    cutoff: float | None = None
    nonzeros: int | None = None
    open: frozenset[str] = frozenset()

    @staticmethod
    def of(method: str, **settings: Any) -> "Recipe":
        """Check what the user gave, as numbers, names, "auto" or None, and fill in the defaults."""
        given = {name: value for name, value in settings.items() if value is not None}
        check_applies(method, given)
        if "tau" in limits.METHODS[method]:
            given.setdefault("tau", 0 if method == "ridge" and "sigma" in given else "auto")
        left = {name for name in ("tau", "sigma", "cutoff") if given.get(name) == "auto"}
        given = {name: value for name, value in given.items() if name not in left}
        for name, value in given.items():
            if name in _CHOICES:
                check_choice(name, value, _CHOICES[name])
            elif name == "nonzeros":
                check_count(name, value, limits.MAX_NONZEROS)
                given[name] = int(value)
            else:
                check_number(name, value, *_RANGES[name])
                given[name] = float(value)
        if method == "kernel":
            usual = limits.KERNELS[given.setdefault("kernel", "matern")]
            if usual:
                given.setdefault("length_scale", usual)
            elif "length_scale" in given:
                raise CtridgeError("--length-scale does not apply to --kernel identity.")
        if method == "omp" and "nonzeros" not in given:
            raise CtridgeError("--method omp needs --nonzeros T: somewhat more than the pixels that the object covers.")
        if method == "fbp" and not left & {"cutoff"}:
            given = {"filter": "ramp", "cutoff": 1.0} | given
        return Recipe(method, **given, open=frozenset(left))

    def choosing(self, **settings: Any) -> "Recipe":
        """A copy in which these are settled."""
        return replace(self, **settings, open=self.open - settings.keys())

    def settings(self) -> dict[str, Any]:
        """Those that have a value."""
        return {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}


def check_applies(method: str, names: Iterable[str]) -> None:
    check_choice("method", method, limits.METHODS)
    for name in names:
        if name != "sigma" and name not in limits.METHODS[method]:
            takers = " or ".join(other for other, options in limits.METHODS.items() if name in options)
            raise CtridgeError(f"{option_name(name)} does not apply to --method {method}, only to {takers}.")


def check_sweep(
    method: str, taus: Sized | None, sigmas: Sized | None, centers: Sized | None, views: Sized | None
) -> None:
    """Refuse lists that do not go together."""
    check_applies(method, [] if taus is None else ["tau"])
    filtered = sigmas is not None and len(sigmas) > 0
    if centers is not None and views is not None:
        raise CtridgeError("Give a list for --center or for --angles, not for both.")
    if centers is not None or views is not None:
        if filtered or (taus is not None and len(taus) != 1):
            listed = "--angles" if centers is None else "--center"
            raise CtridgeError(f"A list for {listed} takes at most one value for --taus, and no --sigmas.")
    elif "tau" not in limits.METHODS[method]:
        raise CtridgeError(f"--method {method} has no tau to sweep.\nGive a list for --angles or --center.")
    elif filtered and method != "ridge":
        raise CtridgeError(f"--sigmas does not apply to --method {method}, only to ridge.")


def option_name(name: str) -> str:
    return "--" + name.replace("_", "-")
