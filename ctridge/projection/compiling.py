"""How kernels are compiled: without the interpreter lock, and cached where a folder is writable."""

import logging
from collections.abc import Callable
from typing import Any, cast

from numba import njit
from numba.core import event

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nnan", "nsz"}}
_log = logging.getLogger(__name__)


class _Announcement(event.Listener):
    def __init__(self, kernel: object, message: str) -> None:
        self._kernel, self._message = kernel, message

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._kernel:
            _log.info(self._message)

    def on_end(self, ended: Any) -> None:
        pass


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that only kernels call."""
    return cast(Function, njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper for an innermost loop. It cannot allocate, so no array that it is given is reference-counted."""
    options = _OPTIONS | {"forceinline": True, "_nrt": False}
    return cast(Function, njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)(function))


def kernel[Function: Callable[..., Any]](purpose: str) -> Callable[[Function], Function]:
    """Compile a function at its first call, and say so."""

    def decorate(function: Function) -> Function:
        try:
            compiled, when = njit(cache=True, **_OPTIONS)(function), "once"
        except RuntimeError:  # Neither the install nor the user's cache folder is writable.
            compiled, when = njit(**_OPTIONS)(function), "at every run, until NUMBA_CACHE_DIR names a writable folder"
        event.register("numba:compile", _Announcement(compiled, f"Compiling {purpose}: a few seconds, {when}."))
        return cast(Function, compiled)

    return decorate
