"""Ridge regression, min ‖Xβ − y‖² + τ‖β‖², by LSQR (Paige and Saunders, 1982)."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from ctridge.progress import Tick, no_tick
from ctridge.regression.solution import Solution, Vector, binary_scale

_LSQR_RAN_OUT_OF_STEPS = 7


def augment(X: LinearOperator, tau: float) -> LinearOperator:
    """X above √tau·I, or X alone if tau is 0."""
    if tau == 0:
        return X
    (samples, features), root = X.shape, math.sqrt(tau)
    return LinearOperator(
        (samples + features, features),
        matvec=lambda beta: np.concatenate([X.matvec(beta), root * beta]),
        rmatvec=lambda residual: X.rmatvec(residual[:samples]) + root * residual[samples:],
        dtype=X.dtype,
    )


def solve_augmented(system: LinearOperator, y: Vector, tol: float, limit: int, tick: Tick = no_tick) -> Solution:
    """SciPy's LSQR on a τ-augmented system. `y` gets its zeros here; `tick` is called at each step."""

    def counted(beta: Vector) -> Vector:
        tick()
        return np.asarray(system.matvec(beta))

    scale = binary_scale(y)
    target = np.zeros(system.shape[0], np.float32)
    target[: y.size] = y / scale
    watched = LinearOperator(system.shape, matvec=counted, rmatvec=system.rmatvec, dtype=np.float32)
    beta, stop, steps, *_ = lsqr(watched, target, atol=tol, btol=tol, conlim=0, iter_lim=limit)
    return Solution((beta * scale).astype(np.float32), steps, stop != _LSQR_RAN_OUT_OF_STEPS)


def ridge_path(
    X: LinearOperator,
    y: Vector,
    taus: Sequence[float],
    tol: float,
    limits: Sequence[int],
    tick: Tick = no_tick,
    observe: LinearOperator | None = None,
) -> Iterator[tuple[int, Solution]]:
    """Solve for every τ on one pass, and yield each index and solution as it finishes.

    LSQR's bidiagonalisation of X does not depend on τ; only its rotations do. So each τ costs two
    vectors and no product of its own. It stops by LSQR's tests, or at its entry in `limits`.

    With `observe`, a solution is ``observe·β``. β is never formed, and the stopping test is then the
    one on the gradient alone.
    """
    scale = binary_scale(y)
    u = (y / scale).astype(np.float32)
    y_norm = _normalise(u)
    v = np.array(X.rmatvec(u), np.float32)
    alpha = _normalise(v)
    seen = v if observe is None else observe.matvec(v)
    if alpha == 0:
        yield from ((index, Solution(np.zeros_like(seen), 0, True)) for index in range(len(taus)))
        return
    running = {index: _Rotations(tau, alpha, y_norm, seen) for index, tau in enumerate(taus)}
    step, squares = 0, 0.0
    while running:
        tick()
        step += 1
        u *= -alpha
        u += X.matvec(v)
        beta = _normalise(u)
        squares += alpha**2 + beta**2
        v *= -beta
        v += X.rmatvec(u)
        alpha = _normalise(v)
        seen = v if observe is None else observe.matvec(v)
        for index, state in list(running.items()):
            residual, gradient = state.advance(alpha, beta, seen)
            X_norm = math.sqrt(squares + step * state.tau)
            converged = gradient <= tol * X_norm * residual or (
                observe is None and residual <= tol * (y_norm + X_norm * float(np.linalg.norm(state.solution)))
            )
            if converged or step >= limits[index]:
                del running[index]
                yield index, Solution(state.solution * scale, step, converged)


class _Rotations:
    """The part of LSQR that depends on τ, in the paper's symbols."""

    def __init__(self, tau: float, alpha: float, beta: float, v: Vector) -> None:
        self.tau, self.rho_bar, self.phi_bar, self.damped_squares = tau, alpha, beta, 0.0
        self.direction, self.solution = v.copy(), np.zeros_like(v)

    def advance(self, alpha: float, beta: float, v: Vector) -> tuple[float, float]:
        """Take one step. Return the norms of the augmented residual and of the gradient."""
        damped = math.sqrt(self.rho_bar**2 + self.tau)
        self.damped_squares += self.tau * (self.phi_bar / damped) ** 2
        phi_bar = self.phi_bar * self.rho_bar / damped
        rho = math.hypot(damped, beta)
        cosine, sine = damped / rho, beta / rho
        self.solution += cosine * phi_bar / rho * self.direction
        self.direction *= -sine * alpha / rho
        self.direction += v
        self.phi_bar, self.rho_bar = sine * phi_bar, -cosine * alpha
        return math.sqrt(self.phi_bar**2 + self.damped_squares), abs(alpha * cosine * self.phi_bar)


def _normalise(vector: Vector) -> float:
    norm = float(np.linalg.norm(vector))
    if norm > 0:
        vector /= norm
    return norm
