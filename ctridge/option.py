"""A setting that users can give, declared once for Python and the command line. This module needs no NumPy."""

from dataclasses import dataclass
from typing import Any

from ctridge.errors import check_choice, check_count, check_number


@dataclass(frozen=True)
class Option:
    """As an attribute of a class, it reads as the instance's value, or as None where that has none."""

    help: str
    metavar: str = ""
    limits: tuple[Any, Any] | None = None
    """The least and the greatest value. If both are `int`, so is the value."""
    choices: tuple[str, ...] = ()
    """With neither these nor `limits`, the option is a flag."""
    default: Any = None
    auto: bool = False
    """Whether "auto" has it chosen from the data."""
    reported: bool = True
    """Whether it is a part of the problem, and so is stored with the result. How to solve it is not."""

    def __get__(self, instance: object, owner: type) -> Any:
        return None

    @property
    def whole(self) -> bool:
        return self.limits is not None and all(isinstance(limit, int) for limit in self.limits)

    def checked(self, name: str, value: Any) -> Any:
        """`value` as a plain one of its type."""
        if self.auto and value == "auto":
            return value
        if self.choices:
            check_choice(name, value, self.choices)
            return value
        if self.limits is None:
            check_choice(name, value, (True, False))
            return bool(value)
        if self.whole:
            check_count(name, value, int(self.limits[1]))
        check_number(name, value, *self.limits)
        return int(value) if self.whole else float(value)


def option_name(name: str) -> str:
    return "--" + name.removeprefix("angle_").replace("_", "-")


def plain_value(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
