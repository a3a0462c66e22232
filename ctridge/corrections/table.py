"""The corrections, in the order in which they run. The command line reads this table, so it needs no NumPy."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple

from ctridge.errors import CtridgeError, check_choice
from ctridge.limits import MAX_RING_WIDTH, MAX_VIEWS
from ctridge.option import Option, option_name


class Correction(NamedTuple):
    step: str
    """A function ``(block, calibration, **options) → block``, as module:name. Unfinished work stores the name."""
    options: dict[str, Option] = {}  # noqa: RUF012
    """If it has any, it runs only when the first is given."""
    margin: int | str = 0
    """The rows that it needs on each side of a block, or a function ``calibration → rows``."""
    library: int = 0
    """The bytes that the libraries which only it loads take."""
    fault: str = ""
    """What `--no-correct` calls it."""
    fact: str = ""
    """The field of the `Calibration` that a stage fills in for it, if its option is given. From then on it runs,
    during calibration too, and is given no options. Unfinished work stores that field."""
    reach: str = ""
    """Instead of a `margin`, for a filter that treats each view alone, in place, and needs many rows: a function
    ``(scan, **options) → rows``. A volume is taken through it once, before its first slab."""

    def runs(self, asked: Container[str]) -> bool:
        return not self.options or next(iter(self.options)) in asked

    @property
    def name(self) -> str:
        return self.step.partition(":")[2]


_RINGS = {
    "remove_rings": Option("Filter stripes from the sinogram, whether or not any were found."),
    "ring_width": Option("The filter's window: over twice the widest stripe.", "PX", (3, MAX_RING_WIDTH), default=5),
}
_PAGANIN = Option(
    "Retrieve the phase, with the material's δ/β. The result is still attenuation.", "DELTA_OVER_BETA", (1e-3, 1e6)
)
_HARDENING = Option("Replace each line integral y by y + C·y².", "C", (0, 1e6), auto=True)
_ALIGN = {"align": Option("Find and undo each view's shift, for views that jitter or drift.")}
CORRECTIONS = (
    Correction("normalise:flat_field"),
    Correction("normalise:minus_log"),
    Correction("bad_rays:unlit_columns"),
    Correction("bad_rays:gaps"),
    Correction("pixels:stuck_pixels", fault="pixels"),
    Correction("drift:drift", fault="drift"),
    Correction("zingers:zingers", fault="zingers"),
    Correction("stripes:stripes", fault="rings"),
    Correction("pixels:wayward_pixels", fault="pixels"),
    Correction("bad_rays:impossible_rays"),
    Correction("bad_rays:interpolate"),
    Correction("air:air_by_row"),
    Correction("rows:dead_rows", margin="rows:widest_dead", fault="pixels"),
    Correction("rings:rings", _RINGS, library=70_000_000),
    Correction("paganin:paganin", {"paganin": _PAGANIN}, reach="paganin:rows_reached"),
    Correction("align:align", _ALIGN, margin="align:rows_shifted", fact="shifts"),
    Correction("tilt:tilt", margin="tilt:rows_crossed", fault="tilt"),
    Correction("hardening:hardening", {"beam_hardening": _HARDENING}, fact="hardening"),
)
BAD_VIEWS = "views"  # These are left out, so they need no step.
FAULTS = ("zingers", "pixels", "drift", BAD_VIEWS, "rings", "tilt")
NAMES = (*(correction.name for correction in CORRECTIONS), BAD_VIEWS)
FAULT_OF = {correction.name: correction.fault for correction in CORRECTIONS} | {BAD_VIEWS: BAD_VIEWS}
FACTS = tuple(correction.fact for correction in CORRECTIONS if correction.fact)
OPTIONS = {name: option for correction in CORRECTIONS for name, option in correction.options.items()}


class Control(NamedTuple):
    """The user's say in what calibration does."""

    corrections: tuple[str, ...] = NAMES
    """The names of those that may run."""
    dropped: tuple[int, ...] = ()
    check: bool = True
    asked: Mapping[str, Any] = {}
    """The options of the corrections that run only if they are asked for."""

    @staticmethod
    def taken(options: dict[str, Any], strict: bool = False) -> Control:
        """Move `no_correct`, `drop_views`, `no_check` and the corrections' own options out of `options`."""
        left_out = _listed(options.pop("no_correct", None))
        for fault in left_out:
            check_choice("--no-correct", fault, (*FAULTS, "all"))
        names = (name for name, fault in FAULT_OF.items() if not (fault and {fault, "all"} & set(left_out)))
        dropped = {view for part in _listed(options.pop("drop_views", None)) for view in _views(part)}
        check = not options.pop("no_check", None)
        return Control(tuple(names), tuple(sorted(dropped)), check, _asked(options, strict))


def _asked(options: dict[str, Any], strict: bool) -> dict[str, Any]:
    """Move the corrections' options out of `options`. Returns those of the ones that are asked for, with defaults."""
    asked: dict[str, Any] = {}
    for correction in CORRECTIONS:
        values = {name: options.pop(name, None) for name in correction.options}
        given = {name: value for name, value in values.items() if value is not None and value is not False}
        given = {name: value for name in given if (value := OPTIONS[name].checked(name, given[name])) is not False}
        if (switch := next(iter(values), "")) in given:
            asked |= {name: option.default for name, option in correction.options.items()} | given
        elif given and strict:
            raise CtridgeError(f"{option_name(next(iter(given)))} applies only to {option_name(switch)}.")
    return asked


def _listed(value: object) -> list[str]:
    """Text with commas, or in Python any collection."""
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    return [] if value is None else [str(part).strip() for part in parts]


def _views(text: str) -> range:
    found = re.fullmatch("([0-9]{1,9})(?::([0-9]{1,9}))?", text)
    views = range(int(found[1]), int(found[2] or int(found[1]) + 1)) if found else range(0)
    if not views or views.stop > MAX_VIEWS:
        raise CtridgeError(f"--drop-views takes views N and ranges A:B with A below B, as in 3,17:20, not {text!r}.")
    return views
