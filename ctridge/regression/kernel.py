"""Kernel ridge regression: ridge in dual form. docs/theory.md has the derivation."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, lsmr, minres

from ctridge.errors import CtridgeError, check_number

Floats = NDArray[np.floating[Any]]

_STEPS_PER_SAMPLE, _MOST_RESTARTS = 50, 8
_LSMR_RAN_OUT_OF_STEPS = 7


def kernel_ridge(
    K: ArrayLike | sparse.sparray | LinearOperator,
    y: ArrayLike,
    tau: float,
    *,
    preconditioner: LinearOperator | None = None,
    start: Floats | None = None,
    stop: Callable[[Floats], bool] | None = None,
) -> Floats:
    """α = (K + tau·I)⁻¹y, for a symmetric, positive semi-definite K. `y` may have several columns.

    The fit is Kα, and a new point x is predicted by Σ K(x, xᵢ)·αᵢ. Where K + tau·I is singular, α is the
    shortest least-squares solution, whose fit is the limit as tau falls to 0.

    An array is factorised. A sparse K or a LinearOperator is solved by MINRES, to about its precision, or
    until `stop` returns true for a step's α. `preconditioner` approximates the inverse, and `start` α. With
    `stop`, a singular system gives a least-squares solution in the preconditioner's norm, not the shortest.
    """
    check_number("tau", tau, 0, np.finfo(float).max)
    iterate = isinstance(K, LinearOperator) or sparse.issparse(K)
    kernel, targets = aslinearoperator(K) if iterate else np.asarray(K, np.float64), np.asarray(y)
    if targets.ndim not in (1, 2) or not targets.size or kernel.shape != (len(targets),) * 2:
        raise CtridgeError(f"K must be n × n for n values of y, but K is {kernel.shape} and y is {targets.shape}.")
    if targets.dtype.kind not in "fiub" or not np.isfinite(targets).all() or not (iterate or np.isfinite(kernel).all()):
        raise CtridgeError("K and y must hold only finite, real numbers.")
    if not iterate:
        return _factorised(kernel, targets.astype(np.float64), tau)
    columns = targets.astype(np.result_type(kernel.dtype, targets.dtype, np.float32)).reshape(len(targets), -1).T
    solved = [_iterated(kernel, column, float(tau), preconditioner, start, stop) for column in columns]
    return np.stack(solved, axis=1).reshape(targets.shape)


def _factorised(K: Floats, y: Floats, tau: float) -> Floats:
    largest = float(np.abs(K).max())
    if np.abs(K - K.T).max() > 1e-5 * largest:
        raise CtridgeError("K must be symmetric.")
    # A K that was computed in single precision has rounding errors to match.
    precision = np.finfo(np.float32 if (K.astype(np.float32) == K).all() and (K % 1).any() else np.float64).eps
    shifted = K + tau * np.eye(len(K))
    if tau > 10 * precision * np.trace(K):
        with suppress(linalg.LinAlgError):
            return np.asarray(linalg.cho_solve(linalg.cho_factor(shifted, check_finite=False), y, check_finite=False))
    return np.asarray(linalg.pinvh(shifted, rtol=len(K) ** 0.5 * 4 * precision, check_finite=False) @ y)


class _Stopped(Exception):
    """Carries α out of SciPy's solver, whose callback has no other way to end it."""


def _iterated(
    K: LinearOperator,
    y: Floats,
    tau: float,
    preconditioner: LinearOperator | None,
    start: Floats | None,
    stop: Callable[[Floats], bool] | None,
) -> Floats:
    def watch(before: Floats | float, step: Floats) -> None:
        if stop and stop(alpha := np.ldexp(before + step, exponent)):
            raise _Stopped(alpha)

    if not y.any():
        return np.zeros_like(y)
    # SciPy's MINRES counts ‖y‖ into its estimate of ‖K‖, so both are brought near 1. Powers of two do so exactly.
    exponent = _exponent(y)
    y, start = np.ldexp(y, -exponent), None if start is None else np.ldexp(start, -exponent)
    limit, tol = _STEPS_PER_SAMPLE * y.size + 10_000, 10 * float(np.finfo(y.dtype).eps)
    system = LinearOperator(K.shape, matvec=lambda alpha: K.matvec(alpha) + tau * alpha, dtype=y.dtype)
    solve = partial(minres, M=preconditioner, maxiter=limit)
    if stop:
        try:
            alpha = solve(system, y, start, rtol=0, callback=partial(watch, 0.0))[0]
            # MINRES gives up once its residual is small beside ‖K‖·‖α‖. In single precision that can be too soon.
            if tau and (residual := y - system @ alpha).any():
                alpha = alpha + solve(system, residual, rtol=0, callback=partial(watch, alpha))[0]
            return np.asarray(np.ldexp(alpha, exponent))
        except _Stopped as stopped:
            return np.asarray(stopped.args[0])
    if tau == 0:
        with np.errstate(over="ignore"):  # LSMR compares with 1e100, in y's precision.
            alpha, reason, *_ = lsmr(K, y, atol=tol**0.8, btol=tol**0.8, conlim=0, maxiter=limit)
        finished = reason != _LSMR_RAN_OUT_OF_STEPS
    else:
        # On an ill-conditioned K the true residual stalls far above MINRES's own estimate, so solve for it again.
        alpha = np.zeros_like(y) if start is None else start
        residual, shrink = y - system @ alpha, y.dtype.type(2.0 ** -_exponent(system @ y))
        for _ in range(_MOST_RESTARTS):
            alpha = alpha + shrink * solve(system * shrink, residual, rtol=tol)[0]
            residual = y - system @ alpha
            if np.linalg.norm(residual) <= tol**0.75 * np.linalg.norm(y):
                break
        finished = bool(np.linalg.norm(residual) <= tol**0.35 * np.linalg.norm(y))
    if not finished:
        raise CtridgeError("kernel_ridge did not converge.\nRaise tau, or give K as an array.")
    return np.asarray(np.ldexp(alpha, exponent))


def _exponent(values: Floats) -> int:
    """Of the power of two just above the norm."""
    return int(np.frexp(linalg.norm(values.astype(np.float64), check_finite=False))[1])
