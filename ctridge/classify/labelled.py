"""Samples with class labels: scikit-learn's digits, or the arrays X and y of an NPZ file."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctridge.classify.results import Labelled
from ctridge.errors import CtridgeError, check_count
from ctridge.limits import MAX_SAMPLE_VALUES
from ctridge.readers.npz import npz_entries
from ctridge.readers.reading import check_numbers, reading


def load_labelled(path: Path | None) -> Labelled:
    if path is None:
        try:
            from sklearn.datasets import load_digits
        except ImportError as error:
            raise CtridgeError("The digits come with scikit-learn: pip install 'ctridge[digits]'") from error
        digits = load_digits()
        return _labelled("the digits", digits.images, digits.target)
    entries = npz_entries(path)
    if "X" not in entries:
        raise CtridgeError(f"{path} has no array of numbers X. It has: {', '.join(entries) or 'none'}.")
    check_numbers(f"X in {path}", entries["X"].shape, float, (2, 3))
    check_count(f"The number of values of X in {path}", math.prod(entries["X"].shape), MAX_SAMPLE_VALUES)
    with reading(path), np.load(path, allow_pickle=False) as archive:
        if "y" not in archive:
            raise CtridgeError(f"{path} has no array y with the samples' classes.")
        return _labelled(str(path), archive["X"], archive["y"])


def _labelled(name: str, X: NDArray[Any], y: NDArray[Any]) -> Labelled:
    if y.shape not in ((len(X),), (len(X), 1), (1, len(X))):
        raise CtridgeError(f"X in {name} has {len(X)} samples, so y needs one class for each, not the shape {y.shape}.")
    if not np.isfinite(X).all() or (y.dtype.kind == "f" and not np.isfinite(y).all()):
        raise CtridgeError(f"X and y in {name} must hold only finite numbers.")
    values, labels = np.unique(y.ravel(), return_inverse=True)
    classes = tuple(map(_class_name, values.tolist()))
    width = math.isqrt(X[0].size - 1) + 1
    shape = X.shape[1:] if X.ndim == 3 else (math.ceil(X.shape[1] / width), width)
    return Labelled(name, X.reshape(len(X), -1).astype(np.float64), labels, classes, shape)


def _class_name(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
