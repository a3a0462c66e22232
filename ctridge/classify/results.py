"""Labelled samples, and what `classify` finds in them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ctridge.arrays import Doubles, Indices

_ENOUGH = 0.01  # Of the test samples: an error this near the least is as good.


@dataclass(frozen=True, eq=False)
class Labelled:
    name: str
    X: Doubles = field(repr=False)
    """As (sample, feature)."""
    labels: Indices = field(repr=False)
    """Each sample's place in `classes`."""
    classes: tuple[str, ...]
    shape: tuple[int, ...]
    """Of a sample as a picture. It may have room for more features than there are."""

    @property
    def title(self) -> str:
        return Path(self.name).stem

    def picture(self, features: Doubles) -> Doubles:
        """One value for each feature, laid out as a sample is. Places left over are NaN."""
        spare = int(np.prod(self.shape)) - features.size
        return np.pad(features.astype(float), (0, spare), constant_values=np.nan).reshape(self.shape)


@dataclass(frozen=True)
class Trial:
    """A pursuit on raw or on standardized features, and how it does on the test samples."""

    errors: tuple[int, ...]
    """With 1, 2, … features."""
    order: tuple[int, ...]
    votes: tuple[int, ...]
    """For each of `order`: 1 if a large value speaks for the first class in the last classifier, else −1."""
    best_pair: tuple[int, ...]
    best_pair_errors: int
    tested: int

    @property
    def enough(self) -> int:
        return next(t for t, count in enumerate(self.errors, 1) if count <= min(self.errors) + _ENOUGH * self.tested)


@dataclass(frozen=True, eq=False)
class TwoClasses:
    data: Labelled
    classes: tuple[str, str]
    trained: int
    means: tuple[Doubles, Doubles] = field(repr=False)
    """Of each class's training samples."""
    trials: dict[str, Trial]
    """For "raw" and "standardized"."""

    def table(self) -> list[list[object]]:
        """The rows of errors.csv, with its head."""
        names = ("errors", "error_rate", "pixel", "vote")
        rows: list[list[object]] = [["features", *(f"{kind}_{name}" for kind in self.trials for name in names)]]
        for step in range(len(self.trials["raw"].errors)):
            rows.append([step + 1])
            for trial in self.trials.values():
                added = (trial.order[step], trial.votes[step]) if step < len(trial.order) else (None, None)
                rows[-1] += [trial.errors[step], trial.errors[step] / trial.tested, *added]
        return rows

    @property
    def standardizing_helps(self) -> bool:
        """Whether it makes fewer errors over the whole path, by more than one in a hundred samples on average."""
        raw, standardized = self.trials.values()
        return bool(np.mean(raw.errors) - np.mean(standardized.errors) > _ENOUGH * raw.tested)


@dataclass(frozen=True, eq=False)
class AllClasses:
    data: Labelled
    features: int
    standardized: bool
    threshold: float
    confusion: Indices
    """As (true class, answer), where the last answer is unknown."""
    unknown: Indices
    """The test samples that no class claimed."""

    @property
    def tested(self) -> int:
        return int(self.confusion.sum())

    @property
    def no_answer(self) -> str:
        return "(unknown)" if "unknown" in self.data.classes else "unknown"

    @property
    def right(self) -> int:
        return int(np.trace(self.confusion))

    def table(self) -> list[list[object]]:
        """The rows of confusion.csv, with its head."""
        rows = zip(self.data.classes, self.confusion.tolist(), strict=True)
        return [["true", *self.data.classes, self.no_answer], *([name, *counts] for name, counts in rows)]
