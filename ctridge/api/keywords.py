"""The keywords that several functions share, declared once. Methods and corrections bring theirs from their tables."""

import difflib
import inspect
import textwrap
from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, NamedTuple

from ctridge.api.spelling import in_keywords, speaking_python
from ctridge.corrections import table as corrections
from ctridge.methods.table import METHODS, OPTIONS, takers
from ctridge.option import Option, plain_value

_OF_SAVE = ("output", "format", "dtype", "window", "figure_format", "overwrite")


class Keyword(NamedTuple):
    kind: str
    help: str


def _declared(option: Option, more: str) -> Keyword:
    number = ["int" if option.whole else "float"] * bool(option.limits)
    kinds = number + [f'"{word}"' for word in (*option.choices, *["auto"] * option.auto)]
    return Keyword(" or ".join(kinds) or "bool", f"{option.help}{more}")


def _of_methods(name: str) -> Keyword:
    defaults = {method: METHODS[method].options()[name].default for method in takers(name)}
    each = [method + f" (default {plain_value(value)})" * bool(value) for method, value in defaults.items()]
    return _declared(OPTIONS[name], f" For {', '.join(each)}." * (len(each) < len(METHODS)))


OF_METHODS = {name: _of_methods(name) for name in OPTIONS}
OF_REGION = {
    "angles": Keyword("int", "Use this many evenly spread views. Default: all."),
    "slices": Keyword('int, slice or "middle"', "Detector rows. Default: all for `reconstruct`, else the middle one."),
    "size": Keyword("int", "The image's width in binned pixels. Default: what the scan states, else the detector's."),
    "bin": Keyword("int", "Average this many columns and rows."),
    "crop": Keyword('(left, top, width, height) or "auto"', 'A rectangle of the slice. "auto" holds the object.'),
    **{
        name: _declared(one, f" Default: {plain_value(one.default)}." * bool(one.default))
        for name, one in corrections.OPTIONS.items()
    },
    "no_correct": Keyword('list of str, or "all"', f"Leave these faults as they are: {', '.join(corrections.FAULTS)}."),
    "drop_views": Keyword("list of int", "Leave out views, by their place in the file."),
    "no_check": Keyword("bool", "Go on although the scan's description does not fit its data."),
    "threads": Keyword("int", "Default: every usable CPU. The result does not depend on it."),
}
DESCRIBING = {
    "dataset": Keyword("str", "Which array of an HDF5, MAT or NPZ file."),
    "axes": Keyword("str or list of str", 'The array\'s axes in order, as in "view,row,column".'),
    "theta": Keyword("array, path or str", "The angles: a list, a file, or the name of an array in the scan's file."),
    "angle_range": Keyword("(float, float)", "Even angles instead, from the first and without the second."),
    "endpoint": Keyword("bool", "The last view is at the end of `angle_range`."),
    "theta_unit": Keyword('"deg" or "rad"', "Default: the file's, else what fits the angles."),
    "clockwise": Keyword("bool", "The scanner counts its angles the other way."),
    "flats": Keyword("array, path, str or float", "The beam alone. A path may be a folder, a glob or `file:array`."),
    "darks": Keyword("array, path, str or float", "Images with no beam, given in the same ways."),
    "signal": Keyword('"attenuation" or "intensity"', "Whether −log has been taken. Default: from the data."),
    "air": Keyword('float, "auto" or "none"', "What a ray through air reads, after flat correction."),
    "center": Keyword('float, (float, float) or "auto"', "The axis's column, or those in the first and the last row."),
    "tilt": Keyword('float or "auto"', "The axis's lean in degrees, positive if it runs down to the right."),
    "pixel_size": Keyword("float", "The detector's pitch in mm. It makes results per mm."),
    "fan": Keyword("(float, float)", "Fan beam: from the source to the axis, and to the detector, in mm."),
    "cone": Keyword("(float, float)", "Cone beam, with the same distances."),
    "center_row": Keyword("float", "Of a cone, the row that is level with the source. Default: the middle."),
    "energy": Keyword("float", "The beam's in keV, for `paganin`."),
    "distance": Keyword("float", "From the object to the detector in mm, for `paganin`."),
    "footprint": Keyword('"joseph" or "linear"', "A pixel's shadow on the detector."),
    "reference": Keyword("array or path", "The true image, or one for each row, for PSNR and SSIM."),
}


def taking[**Arguments, Returned](
    keywords: Mapping[str, Keyword],
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Put `keywords` in the place of a function's `**options`, in its signature and at the end of its docstring."""

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        signature = inspect.signature(function, annotation_format=Format.STRING)  # ArrayLike would fill a screen.
        own = {name: one for name, one in signature.parameters.items() if one.kind is not one.VAR_KEYWORD}
        others = {name: one for name, one in keywords.items() if name not in own}

        @wraps(function)
        def called(*arguments: Arguments.args, **given: Arguments.kwargs) -> Returned:
            for name in given.keys() - own.keys() - others.keys():
                near = difflib.get_close_matches("angle_range" if name == "range" else name, [*own, *others], 1)
                hint = (
                    " Give it to the result's save."
                    if name in _OF_SAVE
                    else f" Did you mean {near[0]!r}?"
                    if near
                    else ""
                )
                raise TypeError(f"{function.__name__}() has no keyword {name!r}.{hint}")
            with speaking_python():
                return function(*arguments, **given)

        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False if one.kind == "bool" else None)
            for name, one in others.items()
        ]
        called.__signature__ = signature.replace(parameters=[*own.values(), *added])  # type: ignore[attr-defined]
        called.__doc__ = f"{inspect.getdoc(function)}{_section(others)}"
        return called

    return decorate


def _section(keywords: Mapping[str, Keyword]) -> str:
    def entry(name: str, one: Keyword) -> str:
        return f"\n{name} : {one.kind}\n{textwrap.indent(textwrap.fill(in_keywords(one.help), 100), '    ')}"

    entries = "".join(entry(*item) for item in keywords.items())
    return entries and f"\n\nOther Parameters\n----------------{entries}"


def taken(options: dict[str, Any], keywords: Mapping[str, Keyword]) -> dict[str, Any]:
    """Move these `keywords` out of `options`. Returns those that have a value."""
    values = {name: options.pop(name, None) for name in keywords}
    return {name: value for name, value in values.items() if value is not None and value is not False}
