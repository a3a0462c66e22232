"""The one exception that users see, and the checks that raise it for a setting out of range."""

from collections.abc import Collection
from numbers import Integral, Real


class CtridgeError(ValueError):
    """Input that cannot be processed. The message names the cause and the way out."""


def check_count(name: str, value: int, limit: int) -> None:
    if not isinstance(value, Integral) or not 1 <= value <= limit:
        raise CtridgeError(f"{name} must be a whole number from 1 to {limit}, not {value}.")


def check_number(name: str, value: object, least: float, most: float) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or not least <= float(value) <= most:
        raise CtridgeError(f"{name} must be a number from {least:g} to {most:g}, not {value}.")


def check_version(name: object, version: int, newest: int) -> None:
    if version > newest:
        raise CtridgeError(f"{name} has format {version}, and this ctridge reads {newest}.\nUpgrade ctridge.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        raise CtridgeError(f"{name} must be {' or '.join(map(str, choices))}, not {value!r}.")


def percent(share: float) -> str:
    """As messages give one."""
    return f"{100 * share:.{0 if share >= 0.1 else 1 if share >= 0.001 else 2}f} %"
