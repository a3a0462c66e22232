"""The table of methods. The command line's options and the panels of `compare` come from it, in its order."""

from pkgutil import resolve_name
from typing import Any

from ctridge.errors import CtridgeError, check_choice
from ctridge.methods.method import Method
from ctridge.option import option_name

_TABLE = (
    "fbp:Fbp",
    "ridge:Ridge",
    "kernel:Kernel",
    "tv:Tv",
    "omp:Omp",
)
METHODS: dict[str, type[Method]] = {one.name: one for one in (resolve_name(f"{__package__}.{line}") for line in _TABLE)}
OPTIONS = {name: option for method in METHODS.values() for name, option in method.options().items()}
DEFAULT = "ridge"


def method_named(method: str | None, **settings: Any) -> Method:
    """Check what the user gave, as numbers, names, "auto" or None, and fill in the defaults."""
    check_choice("method", method := DEFAULT if method is None else method, METHODS)
    options, given = METHODS[method].options(), {}
    for name, value in settings.items():
        if value is None or value is False:
            continue
        if name not in options:
            others = " or ".join(takers(name))
            raise CtridgeError(f"{option_name(name)} does not apply to --method {method}, only to {others}.")
        given[name] = options[name].checked(name, value)
    return METHODS[method](**METHODS[method].defaults(given) | given)


def take_method(options: dict[str, Any]) -> Method:
    """Move the method and its settings out of `options`."""
    return method_named(options.pop("method", None), **{name: options.pop(name, None) for name in OPTIONS})


def takers(option: str) -> list[str]:
    return [name for name, method in METHODS.items() if option in method.options()]
