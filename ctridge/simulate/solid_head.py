"""The built-in phantom in three dimensions."""

from ctridge.simulate.ellipses import Ellipse
from ctridge.simulate.ellipsoids import Ellipsoid
from ctridge.simulate.phantoms import head

_SKULL, _BRAIN, _BARS = 0.76, 0.70, 0.2  # Half depths, as fractions of half the image's width.


def solid_head(size: int) -> list[Ellipsoid]:
    """Its middle slice is `head`. Above that lies a dense ball, and below it a stack of three discs."""
    (skull, brain, *organs), half = head(size), size / 2
    unit = -brain.value
    parts = [Ellipsoid(skull, 0, _SKULL * half), Ellipsoid(brain, 0, _BRAIN * half)]
    parts += [Ellipsoid(one, 0, min(max(one.half_width, one.half_height), _BARS * half)) for one in organs]
    parts += [Ellipsoid(Ellipse(0.6 * unit, 0.1 * half, 0, 0.16 * half, 0.16 * half), -0.42 * half, 0.16 * half)]
    disc = Ellipse(0.8 * unit, 0, 0, 0.3 * half, 0.3 * half)
    return parts + [Ellipsoid(disc, z * half, 0.03 * half) for z in (0.3, 0.42, 0.54)]
