"""The source that a pair of distances states."""

import numpy as np

from ctridge.errors import CtridgeError, check_number
from ctridge.geometry.cone import ConeSource
from ctridge.geometry.fan import FanSource
from ctridge.geometry.parallel import Source
from ctridge.limits import MAX_DISTANCE

Distances = tuple[float, float]


def source_at(fan: Distances | None, pitch: float = 1, cone: Distances | None = None) -> Source:
    """At the distances of `--fan` or of `--cone`, in the unit of `pitch`. With neither, the beam is parallel."""
    if fan is not None and cone is not None:
        raise CtridgeError("Give the beam by --fan or by --cone, not both.")
    kind, distances = (FanSource, fan) if cone is None else (ConeSource, cone)
    if distances is None:
        return Source()
    if np.shape(distances) != (2,):
        raise CtridgeError(f"{kind.kind} must be two distances, to the axis and to the detector, not {distances!r}.")
    for distance in distances:
        check_number(f"A distance of the {kind.kind}", distance, 0, MAX_DISTANCE)
    if not 0 < distances[0] <= distances[1]:
        raise CtridgeError(
            f"A {kind.kind}'s source is {distances[0]:g} from the axis and {distances[1]:g} from the detector, but the "
            f"detector must lie at or behind the axis.\nUse --{kind.kind} SOURCE_AXIS SOURCE_DETECTOR, both from the "
            "source."
        )
    return kind(*map(float, distances)).scaled(pitch)
