"""Orthogonal matching pursuit: least squares on a few columns, chosen greedily (Pati et al., 1993)."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg.blas import dtpsv
from scipy.sparse.linalg import LinearOperator

from ctridge.arrays import Doubles, Indices
from ctridge.errors import CtridgeError, check_count

type Matrix = ArrayLike | sparse.sparray | sparse.spmatrix | LinearOperator

_DEPENDENT = 1e-12  # A column is a combination of the active ones if this share of its squared norm is left.
_EXACT = 1e-13
_MOST_REFUSALS = 10  # In a row. The residual is then orthogonal to all columns, but for rounding.
_FORESEEN = 32


class Step(NamedTuple):
    active: Indices
    """In the order in which they became so."""
    coefficients: Doubles


def omp_regression(X: Matrix, y: ArrayLike, T: int) -> Doubles:
    """All T solutions as a D × T array: column t fits y by least squares on t + 1 columns of X.

    Each step activates the inactive column with the largest |Xⱼᵀr|, where r is the residual. Columns are not
    normalised. X is an array, a sparse matrix or a LinearOperator. Once y is fitted exactly, or no independent
    column is left, the remaining solutions repeat the last.
    """
    columns = _columns_of(X)
    check_count("T", T, columns.shape[1])
    solutions, done = np.zeros((T, columns.shape[1])), 0
    for done, step in enumerate(islice(_pursue(columns, y), T), 1):
        solutions[done - 1, step.active] = step.coefficients
    solutions[done:] = solutions[done - 1]
    return solutions.T


def omp_steps(X: Matrix, y: ArrayLike) -> Iterator[Step]:
    """The steps of `omp_regression`, for as long as one can improve the fit."""
    return _pursue(_columns_of(X), y)


class _Dense:
    """Xᵀr is Xᵀy less the Gram matrix's active rows times their coefficients, which takes no pass over X.

    The rows of the likeliest next columns are computed together, since one pass can serve them all.
    """

    def __init__(self, X: Doubles) -> None:
        self._X, self.shape, self.count = X, X.shape, 0
        self._active, self._gram = np.empty((0, X.shape[0])), np.empty((0, X.shape[1]))
        self._foreseen: dict[int, tuple[Doubles, Doubles]] = {}

    def correlations(self, y: Doubles, coefficients: Doubles) -> tuple[Doubles, Doubles]:
        """Xᵀr, and r."""
        if not self.count:
            self._first = y @ self._X
        return self._first - coefficients @ self._gram[: self.count], y - coefficients @ self._active[: self.count]

    def column(self, index: int, scores: Doubles) -> tuple[Doubles, Doubles]:
        """A column, and its products with the active ones."""
        if index not in self._foreseen:
            likely = np.argpartition(-scores, min(_FORESEEN, scores.size - 1))[:_FORESEEN].tolist()
            new = [other for other in {index, *likely} if other not in self._foreseen]
            columns = np.ascontiguousarray(self._X[:, new].T)
            kept = sorted(self._foreseen, key=lambda other: -scores[other])[: 4 * _FORESEEN]
            self._foreseen = {other: self._foreseen[other] for other in kept}
            self._foreseen |= {
                other: (one.copy(), row.copy()) for other, one, row in zip(new, columns, columns @ self._X, strict=True)
            }
        return self._foreseen[index][0], self._gram[: self.count, index].copy()

    def activate(self, index: int, column: Doubles) -> None:
        self._active, self._gram = _with_room(self._active, self.count + 1), _with_room(self._gram, self.count + 1)
        self._active[self.count], self._gram[self.count] = self._foreseen.pop(index)
        self.count += 1


class _Sparse:
    """A sparse matrix or an operator. Only the active columns' non-zero entries are kept."""

    def __init__(self, X: sparse.csc_array | LinearOperator) -> None:
        self._X, self.shape = X, X.shape
        self._values, self._rows, self._starts = np.empty(0), np.empty(0, np.intp), [0]
        self._active = sparse.csr_array((0, X.shape[0]))

    def correlations(self, y: Doubles, coefficients: Doubles) -> tuple[Doubles, Doubles]:
        residual = y - coefficients @ self._active
        return np.array(self._X.T @ residual, np.float64), residual

    def column(self, index: int, scores: Doubles) -> tuple[Doubles, Doubles]:
        if isinstance(self._X, LinearOperator):
            column = np.asarray(self._X.matvec(np.eye(1, self.shape[1], index, np.float32)[0]), np.float64)
        else:
            column = self._X[:, [index]].toarray()[:, 0]
        return column, self._active @ column

    def activate(self, index: int, column: Doubles) -> None:
        rows = np.flatnonzero(column)
        start, stop = self._starts[-1], self._starts[-1] + rows.size
        self._values, self._rows = _with_room(self._values, stop), _with_room(self._rows, stop)
        self._values[start:stop], self._rows[start:stop] = column[rows], rows
        self._starts.append(stop)
        entries = self._values[:stop], self._rows[:stop], np.array(self._starts)
        self._active = sparse.csr_array(entries, shape=(len(self._starts) - 1, self.shape[0]))


def _columns_of(X: Matrix) -> _Dense | _Sparse:
    matrix = X if isinstance(X, LinearOperator) or sparse.issparse(X) else np.asarray(X)
    shape, kind = matrix.shape, np.dtype(matrix.dtype).kind  # type: ignore[union-attr]
    if len(shape) != 2 or 0 in shape or kind not in "fiub":
        raise CtridgeError(f"X must be a real matrix, but has the shape {shape} and the type {matrix.dtype}.")  # type: ignore[union-attr]
    if isinstance(matrix, np.ndarray):
        return _Dense(np.asarray(matrix, np.float64))
    return _Sparse(matrix if isinstance(matrix, LinearOperator) else sparse.csc_array(matrix, dtype=np.float64))


def _pursue(columns: _Dense | _Sparse, y: ArrayLike) -> Iterator[Step]:
    """The active columns' Gram matrix is RᵀR. Each step appends a column to R, which is stored packed."""
    if np.iscomplexobj(y):
        raise CtridgeError("y must be real.")
    target = np.asarray(y, np.float64)
    if target.shape not in ((columns.shape[0],), (columns.shape[0], 1)):
        raise CtridgeError(
            f"y must have one value for each of X's {columns.shape[0]} rows, but has the shape {target.shape}."
        )
    unit = float(np.abs(target).max()) or 1.0
    with np.errstate(invalid="ignore"):
        target = target.ravel() / unit
    active, R, projections, coefficients = list[int](), np.empty(0), np.empty(0), np.empty(0)
    spent = np.zeros(columns.shape[1], bool)
    while True:
        with np.errstate(invalid="ignore", over="ignore"):
            correlations, residual = columns.correlations(target, coefficients)
        if not np.isfinite(correlations).all() or not np.isfinite(residual).all():
            raise CtridgeError("X and y must hold only finite numbers.")
        if np.linalg.norm(residual) <= _EXACT * np.linalg.norm(target):
            return
        scores, count = np.where(spent, -1, np.abs(correlations)), len(active)
        for _ in range(_MOST_REFUSALS):
            index = int(scores.argmax())
            if scores[index] <= 0:
                return
            column, products = columns.column(index, scores)
            above = dtpsv(count, R, products, trans=1) if count else products
            spent[index], scores[index], squared = True, -1, float(column @ column)
            if (left := squared - float(above @ above)) > _DEPENDENT * squared:
                break
        else:
            return
        columns.activate(index, column)
        active.append(index)
        start = count * (count + 1) // 2
        R = _with_room(R, start + count + 1)
        R[start : start + count], R[start + count] = above, math.sqrt(left)
        projections = np.append(projections, (column @ target - above @ projections) / math.sqrt(left))
        coefficients = dtpsv(count + 1, R, projections)
        yield Step(np.array(active), coefficients * unit)


def _with_room(array: np.ndarray, length: int) -> np.ndarray:
    """`array`, or a copy with twice the room if it is shorter than `length`."""
    if len(array) >= length:
        return array
    larger = np.empty((2 * length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
