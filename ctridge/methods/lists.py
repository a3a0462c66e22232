"""The lists that a sweep takes with each method."""

from collections.abc import Sized

from ctridge.errors import CtridgeError
from ctridge.methods.method import Method
from ctridge.methods.penalised import Penalised
from ctridge.methods.table import METHODS, method_named


def check_lists(
    method: Method, taus: Sized | None, sigmas: Sized | None, centers: Sized | None, views: Sized | None
) -> None:
    """Refuse those that do not go together."""
    if taus is not None and not isinstance(method, Penalised):
        method_named(method.name, tau=0)  # Names the methods that take one.
    filtered = sigmas is not None and len(sigmas) > 0
    if centers is not None and views is not None:
        raise CtridgeError("Give a list for --center or for --angles, not for both.")
    if centers is not None or views is not None:
        if filtered or (taus is not None and len(taus) != 1):
            listed = "--angles" if centers is None else "--center"
            raise CtridgeError(f"A list for {listed} takes at most one value for --taus, and no --sigmas.")
    elif not isinstance(method, Penalised):
        raise CtridgeError(f"--method {method.name} has no tau to sweep.\nGive a list for --angles or --center.")
    elif filtered and not method.sweep_sigmas:
        others = " or ".join(name for name, other in METHODS.items() if getattr(other, "sweep_sigmas", ()))
        raise CtridgeError(f"--sigmas does not apply to --method {method.name}, only to {others}.")
