"""The figures of `classify`."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from ctridge.classify.results import AllClasses, Trial, TwoClasses
from ctridge.figures.canvas import GAUSSIAN, RIDGE, RING, canvas, plain

_FOR, _AGAINST = GAUSSIAN, RIDGE
_MOST_NUMBERED_SIDE, _MOST_NUMBERED_CLASSES = 16, 24
_GALLERY_ACROSS, _GALLERY_MOST, _TILE = 10, 60, 110
_TEXT: dict[str, Any] = {"parse_math": False}


def _short(name: str, most: int = 12) -> str:
    return plain(name if len(name) <= most else name[: most - 1] + "…")


def _title(found: TwoClasses) -> str:
    return f"{found.data.title}: {' against '.join(map(_short, found.classes))}"


def draw_errors(found: TwoClasses) -> Figure:
    remark = f"{found.trained} samples to train on, and {found.trials['raw'].tested} to test."
    with canvas(1300, 560, _title(found), remark) as figure:
        layout = {"left": 0.06, "right": 0.98, "top": 0.8, "bottom": 0.11, "wspace": 0.16}
        highest = max(max(*trial.errors, trial.best_pair_errors, 1) / trial.tested for trial in found.trials.values())
        for plot, (name, trial) in zip(figure.subplots(1, 2, gridspec_kw=layout), found.trials.items(), strict=True):
            rates = 100 * np.array(trial.errors) / trial.tested
            plot.plot(np.arange(1, rates.size + 1), rates, "o-", color=RIDGE, label="matching pursuit", clip_on=False)
            plot.plot(trial.enough, rates[trial.enough - 1], label=f"enough: {trial.enough}", clip_on=False, **RING)
            pair = len(trial.best_pair), 100 * trial.best_pair_errors / trial.tested
            plot.plot(*pair, "D", color=GAUSSIAN, label="the best pair", clip_on=False)
            plot.set(
                xlabel="pixels", ylabel="test error (%)", ylim=(0, 110 * highest), xlim=(0.5, max(rates.size, 2) + 0.5)
            )
            plot.set_title(name.capitalize(), size=14)
            plot.locator_params(axis="x", integer=True)
            plot.grid(alpha=0.3)
            plot.legend(loc="upper right")
        return figure


def draw_pixels(found: TwoClasses) -> Figure:
    first, second = map(_short, found.classes)
    remark = "The mean of each class, and the order in which pixels become active."
    with canvas(1700, 560, _title(found), remark) as figure:
        layout = {"left": 0.01, "right": 0.99, "top": 0.8, "bottom": 0.1, "wspace": 0.06}
        plots = figure.subplots(1, 4, gridspec_kw=layout)
        window = {"vmin": np.min(found.means), "vmax": np.max(found.means)}
        for plot, name, mean in zip(plots, (first, second), found.means, strict=False):
            plot.imshow(found.data.picture(mean), "gray_r", **window)
            plot.set_title(f"The mean {name}", size=14, **_TEXT)
        for plot, (name, trial) in zip(plots[2:], found.trials.items(), strict=True):
            plot.imshow(found.data.picture(np.mean(found.means, axis=0)), "gray_r", alpha=0.25, **window)
            plot.set_title(name.capitalize(), size=14)
            _mark(plot, trial, found.data.shape)
        for plot in plots:
            plot.set(xticks=[], yticks=[])
        keys = [Patch(color=_FOR), Patch(color=_AGAINST), Patch(fill=False, lw=2.5, color="black")]
        names = [f"votes for {first}", f"votes against {first}", "the best pair"]
        for text in figure.legend(keys, names, loc="lower right", ncols=3, frameon=False).get_texts():
            text.set_parse_math(False)
        return figure


def _mark(plot: Axes, trial: Trial, shape: tuple[int, ...]) -> None:
    """A number fits inside a large pixel. A small one gets a numbered disc if there is room, and else a dot."""
    side, placed = max(shape), list[tuple[int, int]]()
    for number, (pixel, vote) in enumerate(zip(trial.order, trial.votes, strict=True), 1):
        (y, x), colour = divmod(pixel, shape[1]), _FOR if vote > 0 else _AGAINST
        style = {"ha": "center", "va": "center", "color": "white", "weight": "bold"}
        if side <= _MOST_NUMBERED_SIDE:
            plot.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, color=colour, lw=0))
            plot.text(x, y, str(number), size=min(16, 130 / side / (1 + (number > 99) / 2)), **style)  # type: ignore[arg-type]
        elif number < 100 and all(max(abs(x - u), abs(y - v)) > side / 18 for u, v in placed):
            plot.text(x, y, str(number), size=8, bbox={"boxstyle": "circle,pad=0.15", "color": colour}, **style)  # type: ignore[arg-type]
            placed.append((x, y))
        else:
            plot.plot(x, y, "s", color=colour, markersize=5)
    wide = max(1, side / _MOST_NUMBERED_SIDE)
    for y, x in (divmod(pixel, shape[1]) for pixel in trial.best_pair):
        plot.add_patch(Rectangle((x - wide / 2, y - wide / 2), wide, wide, fill=False, lw=2.5, color="black"))


def _heading(found: AllClasses) -> str:
    kind = "standardized" if found.standardized else "raw"
    return f"{found.data.title}: each against the rest, {found.features} {kind} pixels"


def draw_confusion(found: AllClasses) -> Figure:
    names = [_short(name) for name in found.data.classes]
    numbered = len(names) <= _MOST_NUMBERED_CLASSES
    side = max(640, len(names) * (52 if numbered else 18))
    width, height = side + 260, side + 200
    remark = f"{found.right} of {found.tested} are right, and {found.unknown.size} unknown."
    with canvas(width, height, _heading(found), remark) as figure:
        plot = figure.add_axes((190 / width, 130 / height, side / width, (side - 10) / height))
        shares = np.sqrt(found.confusion / np.maximum(found.confusion.sum(axis=1, keepdims=True), 1))
        plot.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto")
        upright = numbered and max(map(len, names)) <= 2 and len(names) <= 12
        style = {"size": 9 + 2 * upright, **_TEXT}
        plot.set_xticks(range(len(names) + 1), [*names, found.no_answer], rotation=0 if upright else 90, **style)
        plot.set_yticks(range(len(names)), names, **style)
        plot.axvline(len(names) - 0.5, color="black", lw=1)
        plot.set(xlabel="answer", ylabel="true class")
        for y, x in np.argwhere(found.confusion * numbered):
            colour = "white" if shares[y, x] > 0.6 else "black"
            plot.text(x, y, str(found.confusion[y, x]), ha="center", va="center", color=colour)
        return figure


def draw_unknown(found: AllClasses) -> Figure:
    data, shown = found.data, found.unknown[:_GALLERY_MOST]
    width, height = _GALLERY_ACROSS * _TILE + 20, 90 + math.ceil(shown.size / _GALLERY_ACROSS) * (_TILE + 20)
    some = f"The first {shown.size} of the" if shown.size < found.unknown.size else "The"
    remark = f"{some} {found.unknown.size} samples that no class claimed, under their true class."
    with canvas(width, height, _heading(found), remark if shown.size else "No sample is unknown.") as figure:
        for place, sample in enumerate(shown[np.argsort(data.labels[shown], kind="stable")]):
            down, across = divmod(place, _GALLERY_ACROSS)
            corner = (18 + across * _TILE) / width, 1 - (66 + (down + 1) * (_TILE + 20)) / height
            plot = figure.add_axes((*corner, (_TILE - 16) / width, (_TILE - 16) / height), xticks=[], yticks=[])
            plot.imshow(data.picture(data.X[sample]), "gray_r")
            plot.set_title(_short(data.classes[data.labels[sample]], 8), size=10, **_TEXT)
        return figure
