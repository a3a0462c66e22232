"""The table of methods. The command line's options and the panels of `compare` come from it, in its order."""

from collections import ChainMap
from collections.abc import Sized
from pkgutil import resolve_name
from typing import Any

from ctridge.errors import CtridgeError, check_choice
from ctridge.methods.auto import Auto
from ctridge.methods.method import Method
from ctridge.methods.penalised import Penalised
from ctridge.methods.ridge import Ridge
from ctridge.option import option_name

_TABLE = (
    "fbp:Fbp",
    "ridge:Ridge",
    "kernel:Kernel",
    "tv:Tv",
    "learned:Learned",
    "omp:Omp",
)
METHODS: dict[str, type[Method]] = {one.name: one for one in (resolve_name(f"{__package__}.{line}") for line in _TABLE)}
CHOICES = ChainMap[str, type[Method]](METHODS, {Auto.name: Auto})
OPTIONS = {name: option for method in METHODS.values() for name, option in method.options().items()}
DEFAULT = Auto.name
_RIDGES_OWN = ("tau", "sigma", "projector", "tol", "max_iterations")  # With no method, these ask for ridge.


def method_named(method: str | None, **settings: Any) -> Method:
    """Check what the user gave, as numbers, names, "auto" or None, and fill in the defaults."""
    if method is None:
        method = Ridge.name if any(settings.get(name) is not None for name in _RIDGES_OWN) else DEFAULT
    check_choice("method", method, CHOICES)
    options, given = CHOICES[method].options(), {}
    for name, value in settings.items():
        if value is None or value is False:
            continue
        if name not in options:
            others = " or ".join(takers(name))
            raise CtridgeError(f"{option_name(name)} does not apply to --method {method}, only to {others}.")
        given[name] = options[name].checked(name, value)
    return CHOICES[method](**CHOICES[method].defaults(given) | given)


def take_method(options: dict[str, Any], **others: Any) -> Method:
    """Move the method and its settings out of `options`, which may not hold any of the `others`."""
    return method_named(**others, **{name: options.pop(name) for name in ("method", *OPTIONS) if name in options})


def takers(option: str) -> list[str]:
    return [name for name, method in METHODS.items() if option in method.options()]


def check_lists(
    method: Method, taus: Sized | None, sigmas: Sized | None, centers: Sized | None, views: Sized | None
) -> None:
    """Refuse those that do not go together."""
    if taus is not None and not isinstance(method, Penalised):
        method_named(method.name, tau=0)  # Names the methods that take one.
    filtered = sigmas is not None and len(sigmas) > 0
    if centers is not None and views is not None:
        raise CtridgeError("Give a list for --center or for --angles, not for both.")
    if centers is not None or views is not None:
        if filtered or (taus is not None and len(taus) != 1):
            listed = "--angles" if centers is None else "--center"
            raise CtridgeError(f"A list for {listed} takes at most one value for --taus, and no --sigmas.")
    elif not isinstance(method, Penalised):
        raise CtridgeError(f"--method {method.name} has no tau to sweep.\nGive a list for --angles or --center.")
    elif filtered and not method.sweep_sigmas:
        others = " or ".join(name for name, other in METHODS.items() if getattr(other, "sweep_sigmas", ()))
        raise CtridgeError(f"--sigmas does not apply to --method {method.name}, only to {others}.")
